"""One speaker's recent sound on the conversation's clock, and where it holds speech."""

from collections.abc import Iterable, Iterator
from math import gcd

import numpy as np
from msgspec import Struct, field

from streamer.events import Audio
from streamer.voice import RATE
from streamer.voice.codecs import Resampler, Samples, decode
from streamer.voice.speech import CONTEXT, FRAME, NO_MEMORY, Segmenter, Speech, SpeechDetector
from streamer.voice.tape import Tape

FINAL_HEARS_S, PROVISIONAL_HEARS_S = 15, 4
TRANSCRIPT_LAG_S = 30
KEPT_S = TRANSCRIPT_LAG_S + FINAL_HEARS_S
_JITTER_S = 0.01  # a chunk this near the end of the last one follows it directly
_BREAK_S = 1  # a longer gap ends the speech
_GUARD = RATE // 100  # a turn's last 10 ms may still be in the resampler, so no turn hears them
_VOICED = 0.15  # a transcript vouches for its speech, so a faint sign of it is enough


class Anchor(Struct, array_like=True):
    """Where a chunk was placed, so that a restored track can place it there again."""

    start: float
    received: int
    rate: int
    source: str | None


class VoiceState(Struct):
    rate: int = RATE
    received: int = 0  # the end of the input, in samples at `rate`
    frame: int = 0  # the next one for the speech detector
    memory: bytes = NO_MEMORY
    segmenter: Segmenter = field(default_factory=Segmenter)
    voiced: list[tuple[int, int]] = []  # first and last frames
    anchors: list[Anchor] = []


class VoiceTrack:
    def __init__(self, state: VoiceState, detector: SpeechDetector, kept_s: float = KEPT_S) -> None:
        self.state, self._detector, self._kept_s = state, detector, kept_s
        self._tape = Tape()
        self._resampler: Resampler | None = None
        self._rate, self._received = state.rate, state.received

    def add(self, chunk: Audio, source: str | None) -> Iterator[Speech]:
        """Takes in the chunk and reports its speech. Sound that was heard before is ignored."""
        state = self.state
        after_break = chunk.start - self._received / self._rate > _BREAK_S
        if after_break and (speech := self.pause()):
            yield speech
        before = Anchor(chunk.start, self._received, self._rate, source)
        if not self._place(chunk):
            return
        state.rate, state.received = self._rate, self._received
        if not state.anchors or chunk.start >= state.anchors[-1].start + 2:
            state.anchors.append(before)
            self._forget(chunk.start - self._kept_s)
        if after_break:
            state.frame, state.memory = round(chunk.start * RATE) // FRAME, NO_MEMORY
        yield from self._detect()

    def ahead(self, chunks: Iterable[Audio]) -> Iterator[Samples]:
        """What `add` will give the detector for each chunk, while they follow on at `RATE`."""
        end = self._tape.end
        rest = self._tape.between(end - end % FRAME - CONTEXT, end)
        for chunk in chunks:
            if chunk.sample_rate != RATE or abs(chunk.start - end / RATE) > _JITTER_S:
                return
            samples = decode(chunk.data, chunk.encoding)
            rest, end = np.concatenate([rest, samples]), end + len(samples)
            if (whole := (len(rest) - CONTEXT) // FRAME * FRAME) > 0:
                yield rest[: CONTEXT + whole]
                rest = rest[whole:]

    def refill(self, chunk: Audio, source: str | None) -> None:
        """Takes in again, after a restore, a chunk that the snapshot had already heard."""
        if self._resampler is None:
            same = (a for a in self.state.anchors if (a.start, a.source) == (chunk.start, source))
            if (anchor := next(same, None)) is None:
                return
            self._rate, self._received = anchor.rate, anchor.received
        self._place(chunk)

    def pause(self) -> Speech | None:
        """Ends any open speech, because the sound has stopped coming."""
        return self.state.segmenter.close(self.state.frame - 1)

    @property
    def heard(self) -> float:
        return self.state.received / self.state.rate

    def reaches(self, end: float) -> bool:
        return self._tape.end >= round(end * RATE) - _GUARD

    def between(self, start: float, end: float) -> Samples | None:
        """The sound from `start` to `end`, or None if it holds no speech."""
        first = max(round(start * RATE), self._tape.first)
        stop = min(round(end * RATE) - _GUARD, self._tape.end)
        lowest, highest = first // FRAME, stop // FRAME - 1
        spoken = any(max(a, lowest) <= min(b, highest) for a, b in self.state.voiced)
        return self._tape.between(first, stop) if spoken else None

    def _place(self, chunk: Audio) -> bool:
        """Appends what is new in the chunk, and says whether anything was."""
        samples, rate = decode(chunk.data, chunk.encoding), chunk.sample_rate
        position = round(self._received * rate / self._rate)
        gap = round(chunk.start * rate) - position
        if abs(gap) <= min(_JITTER_S * rate, len(samples) / 2):
            gap = 0
        elif gap < 0:
            samples, gap = samples[-gap:], 0
        if not len(samples):
            return False
        position += gap
        self._rate, self._received = rate, position + len(samples)
        if not self._resampler or self._resampler.rate != rate or gap > _BREAK_S * rate:
            # Start where the two sample grids meet, so that no restart shifts the sound.
            gap = position % (rate // gcd(rate, RATE))
            self._resampler = Resampler(rate)
            self._move_end((position - gap) * RATE // rate)
        if gap:
            samples = np.concatenate([np.zeros(gap, np.int16), samples])
        self._tape.append(self._resampler.resample(samples))
        return True

    def _move_end(self, end: int) -> None:
        tape = self._tape
        if tape.first < tape.end and tape.first <= end <= tape.end + self._kept_s * RATE:
            tape.move_end(end)
        else:
            self._tape = Tape(end)

    def _forget(self, before: float) -> None:
        state = self.state
        while len(state.anchors) > 1 and state.anchors[1].start <= before:
            del state.anchors[0]
        self._tape.forget(round(before * RATE))
        state.voiced = [run for run in state.voiced if run[1] >= self._tape.first // FRAME]

    def _detect(self) -> Iterator[Speech]:
        state, stop = self.state, self._tape.end // FRAME
        state.frame = max(state.frame, self._tape.first // FRAME)
        if stop <= state.frame:
            return
        samples = self._tape.between(state.frame * FRAME - CONTEXT, stop * FRAME)
        chances, state.memory = self._detector.detect(samples, state.memory)
        for frame, chance in enumerate(chances, state.frame):
            state.frame = frame + 1
            if chance >= _VOICED:
                continues = state.voiced and state.voiced[-1][1] == frame - 1
                state.voiced.append((state.voiced.pop()[0] if continues else frame, frame))
            if speech := state.segmenter.step(frame, chance):
                yield speech
