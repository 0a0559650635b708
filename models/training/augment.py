"""Changes that a recogniser, a phone line or a camera makes, and that change no label."""

import re
from typing import Any

import av
import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from streamer.face import SIZE
from streamer.voice import RATE, codecs

Wave = NDArray[np.float64]
_ECHO = 3072  # samples


def as_recognised(text: str) -> str:
    """Lower case and without punctuation, as speech recognisers send it."""
    return " ".join(re.findall(r"\w+(?:['\u2019]\w+)*", text.lower())) or text


def vary_voice(samples: codecs.Samples, random: Generator) -> codecs.Samples:
    if random.random() < 0.3:
        return samples
    wave = samples.astype(float)
    if random.random() < 0.3:  # a turn is rarely one whole sentence, and a provisional less
        keep = max(1, int(len(wave) * random.uniform(0.4, 0.9)))
        wave = wave[(start := random.integers(len(wave) - keep + 1)) : start + keep]
    if random.random() < 0.25:
        wave = _gated(wave, random)
    wave = _through_a_line(wave, random)
    if random.random() < 0.4:
        slope = np.arange(1, len(wave) // 2 + 2) ** -random.uniform(0, 1)
        noise = np.fft.irfft(np.fft.rfft(random.normal(size=len(wave))) * slope, len(wave))
        wave += noise * wave.std() / (noise.std() + 1e-9) * 10 ** (-random.uniform(8, 35) / 20)
    wave /= np.abs(wave).max() + 1e-9
    if random.random() < 0.15:  # automatic gain and overdriven microphones
        wave = np.tanh(wave * random.uniform(1, 4))
    varied = (wave * random.uniform(2000, 30000)).astype(np.int16)
    if random.random() < 0.12:
        varied = _compressed(varied, int(random.integers(6000, 14000)))
    return codecs.decode(codecs.encode_mulaw(varied), "mulaw") if random.random() < 0.5 else varied


def in_pieces(samples: codecs.Samples, random: Generator) -> list[codecs.Samples]:
    """Half the time, cut into seconds, as the engine reads a voice while it is speaking."""
    if random.random() < 0.5:
        return [samples]
    shortest = RATE // 2
    return np.split(samples, range(shortest + random.integers(RATE), len(samples) - shortest, RATE))


def masked(mel: NDArray[np.float32], random: Generator) -> NDArray[np.float32]:
    """With a few bands and moments blurred out, so that no one cue is relied on."""
    if random.random() < 0.5:
        for axis in (0, 0, 1):
            view = mel.swapaxes(0, axis)
            first, size = random.integers(len(view)), random.integers(len(view) // 9 + 1)
            view[first : first + size] = mel.mean(0) if axis == 0 else mel.mean(1)
    return mel


def _compressed(samples: codecs.Samples, bit_rate: int) -> codecs.Samples:
    """Through Opus, as on a mobile or an internet call."""
    encoder: Any = av.CodecContext.create("libopus", "w")
    encoder.sample_rate, encoder.layout, encoder.format = RATE, "mono", "s16"
    encoder.bit_rate, encoder.options = bit_rate, {"application": "voip", "compression_level": "0"}
    frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
    frame.sample_rate = RATE
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    decoder: Any = av.CodecContext.create("libopus", "r")
    decoder.layout = "mono"
    heard = [frame.to_ndarray()[0] for packet in packets for frame in decoder.decode(packet)]
    return np.concatenate(heard)[:: 48000 // RATE]  # it decodes at 48 kHz, with nothing above 4


def _gated(wave: Wave, random: Generator) -> Wave:
    """Noise suppression. Without it a clean line would sound like a raised voice."""
    window = np.hanning(RATE // 25)
    envelope = np.sqrt(np.convolve(wave**2, window / window.sum())[len(window) // 2 :][: len(wave)])
    threshold = np.percentile(envelope, 15) * random.uniform(1.5, 3) + 1e-9
    return np.asarray(wave * np.minimum(envelope / threshold, 1) ** 3)


def _through_a_line(wave: Wave, random: Generator) -> Wave:
    """Another microphone, room, passband and speed, in one pass through the spectrum."""
    size = -(-len(wave) // 1024) * 1024 + _ECHO
    spectrum, hertz = np.fft.rfft(wave, size), np.fft.rfftfreq(size, 1 / RATE)
    if random.random() < 0.7:
        decibels = np.interp(hertz, [0, 300, 700, 1400, 2500, 4000], random.normal(0, 3, 6))
        spectrum *= 10 ** (decibels / 20)
    if random.random() < 0.5:
        low, high = random.uniform(120, 380), random.uniform(3100, 3800)
        spectrum /= np.sqrt((1 + (low / (hertz + 1)) ** 8) * (1 + (hertz / high) ** 32))
    if random.random() < 0.25:  # it rings for 0.05 to 0.6 s
        echo = random.normal(size=_ECHO) * np.exp(-np.arange(_ECHO) / random.uniform(60, 700))
        spectrum *= 1 + np.fft.rfft(echo / np.linalg.norm(echo), size) * random.uniform(0.2, 0.8)
    stretched = round(size * random.uniform(0.94, 1.06) / 128) * 128
    return np.fft.irfft(spectrum, stretched)[: max(1, len(wave) * stretched // size)]


def vary_faces(faces: NDArray[np.uint8], random: Generator) -> NDArray[np.uint8]:
    return np.stack([_vary_face(face, random) for face in faces])


def _vary_face(face: NDArray[np.uint8], random: Generator) -> NDArray[np.uint8]:
    middle = (SIZE - 1) / 2
    move = cv2.getRotationMatrix2D(
        (middle, middle), random.normal(0, 7), random.uniform(0.88, 1.15)
    )
    move[:, 2] = move[:, 2] + random.uniform(-3, 3, 2)
    mirrored = face[:, ::-1] if random.random() < 0.5 else face
    moved = cv2.warpAffine(
        mirrored, move, (SIZE, SIZE), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    if random.random() < 0.1:
        moved = cv2.GaussianBlur(moved, (3, 3), random.uniform(0.5, 1))
    if random.random() < 0.2:  # a hand or a microphone
        (top, left), (height, width) = random.integers(0, SIZE - 8, 2), random.integers(6, 18, 2)
        moved[top : top + height, left : left + width] = random.integers(256)
    return np.asarray(255 * (moved / 255) ** np.exp(random.normal(0, 0.2)), np.uint8)
