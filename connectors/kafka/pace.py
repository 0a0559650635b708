"""How much a worker takes on in one step, and what it leaves undone when behind."""

import time

from streamer import Shed

_STEP_S = 0.05  # long enough to batch, short enough that a new event does not wait
_LONGEST_STEP_S = 0.25  # under a backlog, where larger batches are the quickest way out
_LATE_S = {Shed.VIDEO: 15, Shed.PROVISIONAL: 2}


class Pace:
    def __init__(self, may_shed: bool) -> None:
        self.quota = 16
        """Events for the next step."""
        self._may_shed = may_shed
        self._caught_up_at = time.monotonic()

    def stepped(self, events: int, seconds: float, oldest_s: float) -> None:
        """Notes a step's size and length, and the age of its oldest event."""
        wanted_s = min(max(_STEP_S, oldest_s / 4), _LONGEST_STEP_S)
        if seconds > 2 * wanted_s:
            self.quota = max(4, events // 2)
        elif seconds < wanted_s and events >= self.quota // 2:
            self.quota = min(4096, 2 * self.quota)
        if oldest_s <= min(_LATE_S.values()):
            self.caught_up()

    def caught_up(self) -> None:
        self._caught_up_at = time.monotonic()

    def shed(self, age_s: float) -> Shed:
        """For an event this old. A backlog that is soon worked off sheds nothing."""
        late = min(age_s, time.monotonic() - self._caught_up_at) if self._may_shed else 0
        return next((level for level, after in _LATE_S.items() if late > after), Shed.NOTHING)
