"""Log-mel frames on the scale that Whisper's encoder expects, in training and in serving."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from streamer.voice import RATE

MELS = 80
WINDOW, HOP = RATE // 40, RATE // 100
_MIN_FRAMES = 8
_MARGIN_FRAMES = 8
_QUIET = 10**-2.5  # of the loud frames' energy
_FLOOR = 1e-5  # hides how clean the line is, which says nothing about the speaker


@cache
def _filterbank(count: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Slaney's filters up to 8 kHz: each one's few frequency bins, and their weights, in columns.

    Those above 4 kHz stay empty.
    """
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, count + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    low, middle, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)[:, None]
    triangles = np.minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle))
    weights = np.asarray(triangles.clip(0) * 2 / (high - low), np.float32)
    bins = np.argsort(-weights, axis=0)[: np.count_nonzero(weights, axis=0).max()]
    return bins, np.take_along_axis(weights, bins, axis=0)


_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


def mel_power(samples: NDArray[np.float32], mels: int = MELS) -> NDArray[np.float32]:
    """(frames, mels), a frame for each whole window."""
    spectrum = np.fft.rfft(sliding_window_view(samples, WINDOW)[::HOP] * _HANN)
    power, (bins, weights) = np.square(spectrum.real) + np.square(spectrum.imag), _filterbank(mels)
    # A matrix product would wake numpy's threads, which then spin and double the load.
    return np.asarray(np.einsum("bmf,bm->mf", power.T[bins], weights).T, order="C")


def log_mel(samples: NDArray[np.int16] | NDArray[np.float32]) -> NDArray[np.float32]:
    """(frames, MELS) at 100 frames a second, at one loudness and without the quiet at each end."""
    padded = np.zeros(max(len(samples), WINDOW + _MIN_FRAMES * HOP), np.float32)
    padded[: len(samples)] = samples
    mel = mel_power(padded)
    energy = mel.sum(axis=1)
    level = np.sort(energy)[-max(1, len(energy) // 10) :].mean()
    heard = np.flatnonzero(energy >= level * _QUIET)
    mel = mel[max(0, heard[0] - _MARGIN_FRAMES) : heard[-1] + 1 + _MARGIN_FRAMES]
    # The natural logarithm is several times quicker than the decimal one.
    return np.asarray(
        np.log(mel * (10 / (level + 1e-9)) + _FLOOR) * (0.25 / math.log(10)) + 1, np.float32
    )
