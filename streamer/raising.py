"""Follows a conversation's finals, and raises its alerts."""

from msgspec.structs import replace

from streamer.alerts import Rules
from streamer.alerts.rule import Finding
from streamer.events import may_be_customer
from streamer.ids import escaped
from streamer.results import SCHEMA, Alert, Emotion
from streamer.state import ConversationState, Raised

_LISTED = 100  # alerts in a summary


def on_final(state: ConversationState, turn: Emotion, arrival: float, rules: Rules) -> list[Alert]:
    history, course = state.history, state.speakers[turn.speaker].course
    course.add(turn, history.turns)
    history.turns, history.last_turn, history.arrival = history.turns + 1, turn.id, arrival
    at = turn.start if turn.end is None else turn.end
    history.untimed |= at is None
    history.length_s = max(history.length_s, at or 0)
    alerts = []
    for name, rule in rules.items():
        if not (rule.agents or may_be_customer(turn.speaker, turn.role)):
            continue
        last = history.raised.get(f"{name}/{turn.speaker}/")
        fresh = course.turns - (last.turns if last else 0)
        for finding in rule.on_final(turn, course.recent, fresh):
            alert_id = f"{turn.id}/{name}" + (f"/{escaped(finding.about)}" if finding.about else "")
            alerts += raised(state, name, rule.cooldown_s, finding, alert_id, turn.speaker, at)
    return alerts


def raised(
    state: ConversationState,
    rule: str,
    cooldown_s: float,
    finding: Finding,
    alert_id: str,
    speaker: str | None,
    at: float | None,
) -> list[Alert]:
    """The alert, unless its rule is cooling down."""
    history, key = state.history, f"{rule}/{speaker or ''}/{finding.about}"
    # Turns with no times have only their arrivals to go by.
    now, last = history.arrival if at is None else at, history.raised.get(key)
    if last and last.timed == (at is not None) and now - last.at < cooldown_s:
        return []
    turns = state.speakers[speaker].course.turns if speaker else 0
    history.raised[key] = Raised(now, at is not None, turns)
    alert = Alert(
        schema=SCHEMA,
        id=alert_id,
        conversation_id=state.id,
        rule=rule,
        speaker=speaker,
        at=at,
        message=finding.message,
        evidence=finding.evidence,
        metadata=dict(state.metadata) or None,
    )
    history.alerts += [replace(alert, metadata=None)][: _LISTED - len(history.alerts)]
    return [alert]
