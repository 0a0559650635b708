"""Sums up a conversation when it closes."""

from streamer.floor import Share
from streamer.ids import leg_id
from streamer.results import SCHEMA, SpeakerSummary, Summary
from streamer.state import ConversationState


def summary(state: ConversationState, model: str) -> Summary:
    history = state.history
    shares = history.said.settled() or history.heard.settled()
    length = max([history.length_s, *(share.until for share in shares.values())])
    timed = bool(length) and not history.untimed
    speakers = {
        name: _speaker(state, name, shares.get(name), length if timed else history.turns, timed)
        for name, speaker in state.speakers.items()
        if speaker.course.turns or name in shares
    }
    return Summary(
        schema=SCHEMA,
        id=f"{leg_id(state.id, state.leg)}/summary",
        conversation_id=state.id,
        turns=history.turns,
        duration_s=round(length, 3) if timed else None,
        silence_s=round(sum(s.silence_s for s in shares.values()), 3) if shares else None,
        speakers=speakers,
        alerts=history.alerts,
        model=model,
        metadata=dict(state.metadata) or None,
    )


def _speaker(
    state: ConversationState, name: str, share: Share | None, length: float, timed: bool
) -> SpeakerSummary:
    course = state.speakers[name].course
    (start, end), read = course.edges(), sum(course.emotions.values())
    commonest = sorted(course.emotions.items(), key=lambda pair: -pair[1])
    return SpeakerSummary(
        role=state.speakers[name].role,
        turns=course.turns,
        emotions={emotion: round(count / read, 4) for emotion, count in commonest},
        mood=course.overall(),
        quarters=course.quarters(length, timed),
        start=start,
        end=end,
        worst=course.worst,
        talk_s=round(share.talk_s, 3) if share else None,
        interruptions=share.interruptions if share else None,
        silence_s=round(share.silence_s, 3) if share else None,
        alerts=[alert.id for alert in state.history.alerts if alert.speaker == name],
    )
