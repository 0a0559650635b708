"""One conversation: its speakers, its clock, and the route of each event to its turns."""

from msgspec.structs import replace

from streamer import limits
from streamer.bundle import Modality
from streamer.detectors import Detectors
from streamer.errors import InvalidEvent
from streamer.events import (
    ANYONE,
    Audio,
    End,
    Event,
    Shed,
    Transcript,
    Video,
    check_metadata,
    role_named,
)
from streamer.outbox import Outbox
from streamer.silence import Silence
from streamer.speaker import Speaker
from streamer.state import NEVER, Closed, ConversationState, SpeakerState
from streamer.summary import summary
from streamer.turns import Turns
from streamer.voice.track import TRANSCRIPT_LAG_S

QUIET_AFTER_END_S = 10


class Conversation:
    def __init__(self, state: ConversationState, outbox: Outbox, detectors: Detectors) -> None:
        self.state, self._outbox, self._detectors = state, outbox, detectors
        self.speakers = {name: Speaker(kept, detectors) for name, kept in state.speakers.items()}
        self._silence = Silence(state, outbox)
        self._turns = Turns(state, self.speakers, outbox, self._silence)
        self.closed = False
        self.due = self._next_due()
        """When the next timer runs out."""

    def receive(self, event: Event, arrival: float, source: str | None) -> None:
        state = self.state
        state.clock = max(state.clock, arrival)
        state.ended |= isinstance(event, End)
        state.closes_at = state.clock + (
            QUIET_AFTER_END_S if state.ended else self._outbox.options.idle_s
        )
        try:
            if event.metadata and event.metadata.items() - state.metadata.items():
                check_metadata(merged := state.metadata | event.metadata)
                state.metadata = merged
            state.language = event.language or state.language
            if isinstance(event, Transcript) and event.piece and event.speaker == ANYONE:
                for name in [turn.speaker for turn in state.open if turn.pieces]:
                    self._route(replace(event, speaker=name), source)
            elif not isinstance(event, End):
                self._route(event, source)
        finally:
            self.due = self._next_due()

    def advance(self, now: float) -> None:
        """Runs each timer that is due by `now`, at its own time."""
        state = self.state
        while self.due <= now and not self.closed:
            state.clock = max(state.clock, self.due)
            for name, speaker in self.speakers.items():
                if speaker.state.pauses_at <= state.clock:
                    self._pause(name)
            self._turns.fire()
            self._silence.fire()
            for name, speaker in self.speakers.items():
                if speaker.state.forgets_at <= state.clock:
                    self._turns.settle_before(name, NEVER)
                    speaker.forget_media()
            if state.closes_at <= state.clock:
                self.close()
            self.due = self._next_due()

    def skip_to(self, now: float) -> None:
        """On media time, a gap between events does not show that nobody has been speaking."""
        self._turns.extend_endless(now)
        self.state.history.quiet_since = NEVER
        self.due = self._next_due()

    def close(self) -> None:
        for name, speaker in self.speakers.items():
            self._pause(name)
            if speech := speaker.end_timing():
                self._silence.heard(name, speech)
        self._turns.close()
        if self.speakers:
            self._outbox.later(lambda: [summary(self.state, self._outbox.model.id)])
        self.closed = True

    def remains(self) -> Closed:
        known = dict.fromkeys(self.state.agents, "agent") | {
            n: s.role for n, s in self.state.speakers.items()
        }
        agents = [name for name, role in known.items() if role == "agent" != role_named(name)]
        return Closed(self.state.leg, tuple(agents[-limits.SPEAKERS :]))

    def _route(self, event: Transcript | Audio | Video, source: str | None) -> None:
        name, speaker, turns = event.speaker, self._speaker(event), self._turns
        if isinstance(event, Transcript):
            turns.on_transcript(event, speaker.state.language or self.state.language)
            return
        modality: Modality = "audio" if isinstance(event, Audio) else "video"
        if modality not in self._outbox.model.modalities:
            return
        if self._withholds(speaker):
            speaker.state.withheld.add(modality)
            if isinstance(event, Audio) and self._silence.wonders(event.start):
                for speech in speaker.time_speech(event):
                    self._silence.heard(name, speech, max(0, speech.end - event.start))
            return
        turns.settle_before(name, event.start - TRANSCRIPT_LAG_S)
        if isinstance(event, Audio):
            if not speaker.voice:
                turns.retract("face", name)
            for speech in speaker.hear(event, self.state.clock, source):
                turns.on_speech(name, speech, max(0, speech.end - event.start))
            turns.release()
        elif self._outbox.shed >= Shed.VIDEO:
            speaker.shed(event)
            self._outbox.frames_shed += 1
        else:
            for time in speaker.see(event, self.state.clock, source):
                turns.on_face(name, time)

    def _speaker(self, event: Transcript | Audio | Video) -> Speaker:
        name = event.speaker
        if name not in self.speakers:
            if len(self.speakers) >= limits.SPEAKERS:
                raise InvalidEvent(
                    f"the conversation is at its limit of {limits.SPEAKERS} speakers"
                )
            self.state.speakers[name] = SpeakerState(
                "agent" if name in self.state.agents else role_named(name)
            )
            self.speakers[name] = Speaker(self.state.speakers[name], self._detectors)
        speaker = self.speakers[name]
        speaker.state.role = event.role or speaker.state.role
        speaker.state.language = event.language or speaker.state.language
        if not self._withholds(speaker):
            speaker.state.withheld.clear()
        elif speaker.voice or speaker.faces:
            self._turns.retract("voice", name)
            self._turns.retract("face", name)
            speaker.withhold_media()
        return speaker

    def _withholds(self, speaker: Speaker) -> bool:
        return speaker.state.role == "agent" and not self._outbox.options.read_agents

    def _pause(self, name: str) -> None:
        speaker = self.speakers[name]
        speaker.state.pauses_at = NEVER
        if speaker.voice and (speech := speaker.voice.pause()):
            self._turns.on_speech(name, speech)

    def _next_due(self) -> float:
        due = min(self.state.closes_at, self._turns.due, self._silence.due)
        for speaker in self.state.speakers.values():
            due = min(due, speaker.pauses_at, speaker.forgets_at)
        return due
