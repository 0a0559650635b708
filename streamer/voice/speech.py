"""Speech detection: Silero VAD on fixed frames, and the rule that makes stretches of them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view

from streamer.runtime import open_rewritten
from streamer.voice import RATE
from streamer.voice.codecs import Samples

FRAME, CONTEXT = 256, 32  # samples; Silero reads each frame after the end of the one before
FRAME_S = FRAME / RATE
NO_MEMORY = bytes(2 * 128 * 4)
_GRAPH_VERSION = 1
_AT_ONCE = 64  # frames
_OUTPUTS = ["chances", "next_state"]
_WORTH_A_BATCH = 3  # streams
# (frames, 4, 128): the samples of each frame's four spectra. The last runs into its reflection.
_WINDOWS = (
    FRAME * np.arange(_AT_ONCE)[:, None, None]
    + sliding_window_view(np.pad(np.arange(CONTEXT + FRAME), (0, CONTEXT), "reflect"), 128)[::64]
)

_STARTS, _CONTINUES = 0.5, 0.35
_MIN_SPEECH, _MIN_SILENCE, _MARGIN = 6, 19, 2  # frames: 0.2 s, 0.6 s and 0.06 s
_REPORT_EVERY, _LONGEST = 31, 468  # frames: 1 s and 15 s


Detected = tuple[list[float], bytes]  # the chance of speech in each frame, and the memory after


class SpeechDetector:
    def __init__(self, path: Path) -> None:
        self._session = open_rewritten(path, _graph, _GRAPH_VERSION)
        self._foreseen: dict[bytes, Detected] = {}

    def detect(self, samples: Samples, memory: bytes) -> Detected:
        """For whole frames, which follow `CONTEXT` samples."""
        if self._foreseen and (found := self._foreseen.get(_digest(samples, memory))):
            return found
        chances = []
        for first in range(0, len(samples) - CONTEXT, _AT_ONCE * FRAME):
            some = samples[first : first + CONTEXT + _AT_ONCE * FRAME]
            ((more, memory),) = self._run([some], [memory])
            chances += more
        return chances, memory

    def foresee(self, streams: Sequence[tuple[Iterator[Samples], bytes]]) -> None:
        """Works out in batches what `detect` is expected to be asked, stream by stream.

        An answer is used only for the very same question, so a wrong guess costs only time.
        """
        self._foreseen = {}
        while len(streams) >= _WORTH_A_BATCH:
            by_length = defaultdict(list)
            for coming, memory in streams:
                if (samples := next(coming, None)) is not None and len(samples) < _AT_ONCE * FRAME:
                    by_length[len(samples)].append((coming, samples, memory))
            streams = []
            for length, alike in by_length.items():
                for first in range(0, len(alike), most := 2 * _AT_ONCE * FRAME // length):
                    comings, sounds, memories = zip(*alike[first : first + most], strict=True)
                    answers = self._run(sounds, memories)
                    asked = map(_digest, sounds, memories)
                    self._foreseen.update(zip(asked, answers, strict=True))
                    streams += zip(comings, (memory for _, memory in answers), strict=True)

    def _run(self, sounds: Sequence[Samples], memories: Sequence[bytes]) -> list[Detected]:
        """The sounds are of one length. Each gets exactly what it would get alone."""
        windows = np.array(sounds, np.float32).take(_WINDOWS[: len(sounds[0]) // FRAME], axis=1)
        state = np.frombuffer(b"".join(memories), np.float32).reshape(len(sounds), 2, -1)
        chances, state = self._session.run(_OUTPUTS, {"windows": windows, "state": state})
        return list(zip(chances.T.tolist(), (row.tobytes() for row in state), strict=True))


def _digest(samples: Samples, memory: bytes) -> bytes:
    """Stands for the question, so that no sound is kept with its answer."""
    return hashlib.sha256(samples.tobytes() + memory).digest()


def _graph(published: Path) -> bytes:
    from streamer.voice.silero import many_frames  # onnx is slow to import

    return many_frames(published)


class Speech(NamedTuple):
    """A stretch of speech so far, in seconds."""

    start: float
    end: float
    over: bool


class Segmenter(Struct):
    """Reports a stretch of speech each second, and when it is over. Fields count frames."""

    first: int | None = None
    last: int = 0
    reported: int = 0

    def step(self, frame: int, chance: float) -> Speech | None:
        if self.first is None:
            if chance >= _STARTS:
                self.first = self.last = self.reported = frame
            return None
        if chance >= _CONTINUES:
            self.last = frame
        if frame - self.last >= _MIN_SILENCE or frame - self.first >= _LONGEST - 2 * _MARGIN:
            return self.close(frame)
        if self.last - self.reported >= _REPORT_EVERY:
            self.reported = frame
            return _speech(self.first, frame, over=False)
        return None

    def close(self, frame: int) -> Speech | None:
        """Ends the open stretch at `frame` or before. A click is too short to be one."""
        first, self.first = self.first, None
        if first is None or self.last - first + 1 < _MIN_SPEECH:
            return None
        return _speech(first, min(frame, self.last + _MARGIN), over=True)


def _speech(first: int, last: int, over: bool) -> Speech:
    start, end = max(0, first - _MARGIN) * FRAME_S, (last + 1) * FRAME_S
    return Speech(round(start, 3), round(end, 3), over)
