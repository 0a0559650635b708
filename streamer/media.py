"""Sound and frames out of any container that FFmpeg reads, a piece at a time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from streamer import limits
from streamer.errors import UndecodableMedia
from streamer.face import slot

PICTURE_LIMIT = {"max_pixels": str(limits.PIXELS)}
CHUNK_S = 0.25
_GAP_S = 0.05  # of missing sound, past which the time is taken from the file again


@dataclass(frozen=True, slots=True)
class Sound:
    start: float
    rate: int
    channels: NDArray[np.int16]  # (channels, samples)

    def mono(self) -> NDArray[np.int16]:
        if len(self.channels) == 1:
            return np.asarray(self.channels[0])
        return np.asarray(self.channels.mean(axis=0).round(), np.int16)


@contextmanager
def opened(source: Path | BinaryIO, container: str | None = None) -> Iterator[InputContainer]:
    """The open container. Any failure to decode it becomes `UndecodableMedia`."""
    # An absolute path cannot be taken for a URL, and a playlist may name nothing but files.
    file = str(source.absolute()) if isinstance(source, Path) else source
    options = {"protocol_whitelist": "file"} | PICTURE_LIMIT
    try:
        with av.open(file, "r", container, options, metadata_errors="ignore") as media:
            yield media
    except av.FFmpegError as error:
        raise UndecodableMedia(f"cannot be decoded: {error.strerror}") from None


def sounds(media: InputContainer, chunk_s: float = CHUNK_S) -> Iterator[Sound]:
    """The first audio stream, at its own rate and timed from the start of the file."""
    if not media.streams.audio:
        return
    fifo, to_shorts = av.AudioFifo(), av.AudioResampler("s16")
    position = -math.inf  # of the first sample in the queue

    def queued(samples: int) -> Iterator[Sound]:
        nonlocal position
        while fifo.samples and (piece := fifo.read(samples)):
            yield _sound(position, piece)
            position += piece.samples / piece.sample_rate

    try:
        for frame in _decoded(media, media.streams.audio[0]):
            time = _seconds_in(media, frame.time)
            if time > position + fifo.samples / frame.sample_rate + _GAP_S:
                yield from queued(0)
                position = time
            frame.pts = None
            for converted in to_shorts.resample(frame):
                fifo.write(converted)
            yield from queued(int(frame.sample_rate * chunk_s))
    except ValueError:
        raise UndecodableMedia("cannot be decoded: its audio format changes midway") from None
    except UndecodableMedia:
        yield from queued(0)
        raise
    yield from queued(0)


def _decoded(media: InputContainer, stream: av.stream.Stream) -> Iterator[Any]:
    """Every frame that can be decoded. If any could not, raises after the last."""
    if stream.codec_context is None:
        raise UndecodableMedia("cannot be decoded: its codec is unknown")
    stream.codec_context.options, damaged = dict(PICTURE_LIMIT), 0
    try:
        for packet in media.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                damaged += 1
    except av.FFmpegError as error:
        raise UndecodableMedia(f"cannot be decoded to its end: {error.strerror}") from None
    if damaged:
        raise UndecodableMedia(f"cannot be decoded in {damaged} of its packets")


def _sound(start: float, frame: av.AudioFrame) -> Sound:
    channels = frame.to_ndarray().reshape(frame.samples, -1).T
    return Sound(start, frame.sample_rate, channels.astype(np.int16, order="C"))


def moving_pictures(media: InputContainer) -> list[av.VideoStream]:
    cover = av.stream.Disposition.attached_pic  # as an MP3 has
    return [stream for stream in media.streams.video if not stream.disposition & cover]


def frames(media: InputContainer, start: float = 0) -> Iterator[tuple[float, NDArray[np.uint8]]]:
    """(time, BGR picture) for `FRAMES_PER_SECOND` frames a second, from `start` on."""
    if not (moving := moving_pictures(media)):
        return
    if start:
        media.seek(int(start * av.time_base))
    last_slot = -1
    for frame in _decoded(media, moving[0]):
        time = _seconds_in(media, frame.time)
        if time >= start and slot(time) > last_slot:
            last_slot = slot(time)
            picture = frame.to_ndarray(format="bgr24")
            # Phones store upright video on its side, with a note to turn it.
            yield (
                time,
                np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)), np.uint8),
            )


def _seconds_in(media: InputContainer, time: float | None) -> float:
    return max(0.0, (time or 0.0) - (media.start_time or 0) / av.time_base)
