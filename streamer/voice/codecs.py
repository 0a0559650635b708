"""Bytes in a telephony encoding to 16-bit samples at the engine's rate."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from streamer.voice import RATE

Samples = NDArray[np.int16]


def _g711_tables() -> dict[str, Samples]:
    mu, a = np.arange(256) ^ 0xFF, np.arange(256) ^ 0x55
    mu_size = ((((mu & 15) << 3) + 132) << (mu >> 4 & 7)) - 132
    segment, a_step = a >> 4 & 7, ((a & 15) << 4) + 8
    a_size = np.where(segment == 0, a_step, (a_step + 256) << (segment - 1).clip(0))
    return {
        "mulaw": np.where(mu & 128, -mu_size, mu_size).astype(np.int16),
        "alaw": np.where(a & 128, a_size, -a_size).astype(np.int16),
    }


_G711 = _g711_tables()
_MULAW_CODES = np.argsort(_G711["mulaw"]).astype(np.uint8)
_MULAW_EDGES = np.convolve(_G711["mulaw"][_MULAW_CODES], [0.5, 0.5], "valid")


def decode(data: bytes, encoding: str) -> Samples:
    """The samples in `pcm_s16le`, `mulaw` or `alaw` bytes."""
    if encoding == "pcm_s16le":
        return np.frombuffer(data, "<i2")
    return _G711[encoding].take(np.frombuffer(data, np.uint8))


def encode_mulaw(samples: Samples) -> bytes:
    """The nearest mu-law code for each sample."""
    return _MULAW_CODES[np.searchsorted(_MULAW_EDGES, samples)].tobytes()


class Resampler:
    """Brings one continuous stream to `RATE`. How it is cut into chunks changes no sample."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        if rate == RATE:
            return
        import av.filter  # slow to import, and telephone audio never needs it

        # av.AudioResampler would start two threads for each stream.
        self._graph = av.filter.Graph()
        self._graph.threads = 1
        self._graph.link_nodes(
            self._graph.add("abuffer", f"sample_rate={rate}:sample_fmt=s16:channel_layout=mono"),
            self._graph.add("aresample", str(RATE)),
            self._graph.add("abuffersink"),
        ).configure()

    def resample(self, samples: Samples) -> Samples:
        """The output that is ready so far; it trails the input by about 2 ms."""
        if self.rate == RATE or not len(samples):
            return samples
        return np.concatenate([samples[:0], *self._filter(samples)])

    def _filter(self, samples: Samples) -> Iterator[Samples]:
        import av

        frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
        frame.sample_rate = self.rate
        self._graph.push(frame)
        while True:
            try:
                yield self._graph.pull().to_ndarray()[0]
            except av.BlockingIOError:
                return
