"""Sound and frames out of any container that FFmpeg reads, a piece at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from streamer import limits
from streamer.errors import UndecodableMedia
from streamer.face import slot

PICTURE_LIMIT = {"max_pixels": str(limits.PIXELS)}


@dataclass(frozen=True, slots=True)
class Sound:
    start: float
    rate: int
    channels: NDArray[np.int16]  # (channels, samples)

    def mono(self) -> NDArray[np.int16]:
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


def sounds(media: InputContainer) -> Iterator[Sound]:
    """The first audio stream, at its own rate and timed from the start of the file."""
    if not media.streams.audio:
        return
    fifo, to_float = av.AudioFifo(), av.AudioResampler("flt")
    position: float | None = None
    for frame in media.decode(audio=0):
        if position is None:
            position = _seconds_in(media, frame.time)
        frame.pts = None
        try:
            for converted in to_float.resample(frame):
                fifo.write(converted)
        except ValueError:
            raise UndecodableMedia("cannot be decoded: its audio format changes midway") from None
        while (piece := fifo.read(frame.sample_rate // 4)) is not None:
            yield _sound(position, piece)
            position += piece.samples / piece.sample_rate
    if position is not None and (piece := fifo.read()) is not None:
        yield _sound(position, piece)


def _sound(start: float, frame: av.AudioFrame) -> Sound:
    scaled = (frame.to_ndarray().reshape(frame.samples, -1).T * 32768).round()
    return Sound(start, frame.sample_rate, scaled.clip(-32768, 32767).astype(np.int16, order="C"))


def frames(media: InputContainer, start: float = 0) -> Iterator[tuple[float, NDArray[np.uint8]]]:
    """(time, BGR picture) for `FRAMES_PER_SECOND` frames a second, from `start` on."""
    moving = [
        stream
        for stream in media.streams.video
        if not stream.disposition & av.stream.Disposition.attached_pic  # an MP3's cover
    ]
    if not moving:
        return
    moving[0].codec_context.options = dict(PICTURE_LIMIT)
    if start:
        media.seek(int(start * av.time_base))
    last_slot = -1
    for frame in media.decode(moving[0]):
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
