"""What an encoder reads of a turn, kept so that a later result need not read it again."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from streamer.parts import Encoded

_KEPT = 8
_SHORTEST_S = 0.7  # less than this says too little to be read by itself


@dataclass(slots=True, eq=False)
class Excerpt:
    raw: Any  # a string, samples at RATE, or (faces, SIZE, SIZE)
    start: float = 0
    end: float = 0
    encoded: Encoded | None = None


class Recent:
    """One stream's latest excerpts. Each provisional adds only what has come since the last."""

    def __init__(self) -> None:
        self._excerpts: deque[Excerpt] = deque(maxlen=_KEPT)

    def forget(self, before: float) -> None:
        """So that the next turn hears nothing that began in this one."""
        self._excerpts = deque((e for e in self._excerpts if e.start >= before), _KEPT)

    def covering(self, start: float, end: float, cut: Callable[[float], Any]) -> list[Excerpt]:
        """`cut` gives the stream from a time until `end`, or None if it holds nothing."""
        chosen = []
        for excerpt in sorted(self._excerpts, key=lambda excerpt: excerpt.start):
            middle = (excerpt.start + excerpt.end) / 2
            if start < middle <= end and excerpt.end < end + _SHORTEST_S:
                chosen.append(excerpt)
                start = excerpt.end
        enough = end - start >= _SHORTEST_S
        if (enough or not chosen) and (raw := cut(start)) is not None:
            chosen.append(Excerpt(raw, start, end))
            if enough:
                self._excerpts.append(chosen[-1])
        return chosen
