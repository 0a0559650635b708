"""A stretch of sound that grows at one end and is dropped from the other."""

import numpy as np

from streamer.voice.codecs import Samples

_BLOCK = 8192  # samples; one buffer that grows would leave the heap full of holes


class Tape:
    def __init__(self, first: int = 0) -> None:
        self.first = self.end = first  # in samples, on the conversation's clock
        self._blocks: dict[int, Samples] = {}

    def append(self, samples: Samples) -> None:
        while len(samples):
            number, place = divmod(self.end, _BLOCK)
            if number not in self._blocks:
                self._blocks[number] = np.zeros(_BLOCK, np.int16)
            some, samples = samples[: _BLOCK - place], samples[_BLOCK - place :]
            self._blocks[number][place : place + len(some)] = some
            self.end += len(some)

    def move_end(self, end: int) -> None:
        """Cuts the sound there, or adds silence up to there."""
        self.append(np.zeros(max(0, end - self.end), np.int16))
        self.end = end

    def forget(self, before: int) -> None:
        self.first = min(max(self.first, before), self.end)
        self._blocks = {n: b for n, b in self._blocks.items() if n >= self.first // _BLOCK}

    def between(self, first: int, stop: int) -> Samples:
        """`stop` is at most `end`. Silence stands in for what lies before the kept sound."""
        samples, at = np.zeros(stop - first, np.int16), max(first, self.first)
        while at < stop:
            number, place = divmod(at, _BLOCK)
            some = self._blocks[number][place : place + stop - at]
            samples[at - first : at - first + len(some)] = some
            at += len(some)
        return samples
