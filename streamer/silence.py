"""Notes when anyone speaks, and raises dead air when nobody does.

A live call's silence is timed as it happens. A replay's is found when the next speech ends it.
"""

from functools import partial

from streamer import raising
from streamer.alerts.dead_air import DeadAir
from streamer.alerts.rule import Finding
from streamer.events import UNKNOWN
from streamer.ids import leg_id
from streamer.outbox import Outbox
from streamer.results import Alert
from streamer.state import NEVER, ConversationState
from streamer.voice.speech import Speech
from streamer.voice.track import FINAL_HEARS_S

_SAME_S = 1  # speech detection and a transcript differ by less about a turn's start


class Silence:
    def __init__(self, state: ConversationState, outbox: Outbox) -> None:
        self._state, self._history, self._outbox = state, state.history, outbox
        rules = outbox.options.rules.items()
        self._rules = {name: rule for name, rule in rules if isinstance(rule, DeadAir)}
        self._shortest = min((rule.seconds for rule in self._rules.values()), default=NEVER)

    def wonders(self, time: float) -> bool:
        """Whether an agent's sound is worth searching for speech, as it is when little is known."""
        quiet = time - self._history.spoken_until
        return self._state.transcripts != "present" or quiet > self._shortest / 2

    def said(self, speaker: str, start: float | None, end: float | None, final: bool) -> None:
        if start is None or end is None:
            return
        self._history.partials |= not final
        if final:
            self._check_before(start)
            self._history.said.add(speaker, start, end)
        self._spoken(end, 0)

    def heard(self, speaker: str, speech: Speech, ahead_s: float = 0) -> None:
        if speech.over:
            if self._state.transcripts != "present":
                self._check_before(speech.start)
            self._history.heard.add(speaker, speech.start, speech.end)
        self._spoken(speech.end, ahead_s)

    @property
    def due(self) -> float:
        history = self._history
        if history.quiet_since == NEVER or self._state.ended:
            return NEVER
        waits = (r.seconds for r in self._rules.values() if r.seconds > history.quiet_raised_s)
        return history.quiet_since + min(waits, default=NEVER)

    def fire(self) -> None:
        history = self._history
        while self.due <= self._state.clock:
            seconds = self.due - history.quiet_since
            history.quiet_raised_s = seconds + 1e-3
            self._raise(history.spoken_until, history.quiet_raised_s)

    def _spoken(self, end: float, ahead_s: float) -> None:
        history, speakers = self._history, self._state.speakers.values()
        if end <= history.spoken_until:
            return
        # With finals alone, nothing comes while someone is in the middle of a turn.
        prompt = history.partials or all(s.voice or "audio" in s.withheld for s in speakers)
        history.quiet_since = self._state.clock + ahead_s + (0 if prompt else FINAL_HEARS_S)
        history.spoken_until, history.quiet_raised_s = end, 0

    def _check_before(self, start: float) -> None:
        history = self._history
        if start - history.said.reach(start) >= self._shortest:
            since = max(history.said.reach(start), history.heard.reach(start - _SAME_S))
            if since:
                self._raise(since, start - since)

    def _raise(self, since: float, seconds: float) -> None:
        state = self._state
        if all(s.role == "customer" or name == UNKNOWN for name, s in state.speakers.items()):
            return  # the other side is not being sent
        for name, rule in self._rules.items():
            if rule.seconds <= seconds:
                self._outbox.later(partial(self._alerts, name, rule, since))

    def _alerts(self, name: str, rule: DeadAir, since: float) -> list[Alert]:
        state, last = self._state, self._history.last_turn
        finding = Finding(f"Nobody has spoken for {rule.seconds:g} s", [last] if last else [])
        alert_id, at = (
            f"{leg_id(state.id, state.leg)}/{name}@{since:.3f}",
            round(since + rule.seconds, 3),
        )
        # At least its own length, or one silence would be raised live and again at its end.
        return raising.raised(
            state, name, max(rule.cooldown_s, rule.seconds), finding, alert_id, None, at
        )
