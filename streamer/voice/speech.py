"""Speech detection: Silero VAD on fixed frames, and the rule that makes stretches of them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streamer.runtime import open_session
from streamer.voice import RATE
from streamer.voice.codecs import Samples

FRAME, CONTEXT = 256, 32  # samples; Silero reads each frame after the end of the one before
FRAME_S = FRAME / RATE
NO_MEMORY = bytes(2 * 128 * 4)
_RATE = np.array(RATE, np.int64)

_STARTS, _CONTINUES = 0.5, 0.35
_MIN_SPEECH, _MIN_SILENCE, _MARGIN = 6, 19, 2  # frames: 0.2 s, 0.6 s and 0.06 s
_REPORT_EVERY, _LONGEST = 31, 468  # frames: 1 s and 15 s


class SpeechDetector:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)

    def probabilities(self, samples: Samples, memory: bytes) -> tuple[list[float], bytes]:
        """The chance of speech in each frame after the first `CONTEXT` samples, and new memory."""
        scaled = samples[None] * np.float32(1 / 32768)
        state, chances = np.frombuffer(memory, np.float32).reshape(2, 1, -1), []
        for start in range(0, len(samples) - CONTEXT, FRAME):
            frame = scaled[:, start : start + CONTEXT + FRAME]
            chance, state = self._session.run(None, {"input": frame, "state": state, "sr": _RATE})
            chances.append(chance.item())
        return chances, state.tobytes()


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
