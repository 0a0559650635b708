"""Pictures to and from the bytes of a video event."""

import io
from collections.abc import Iterator
from typing import Literal, cast

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from streamer import limits, media
from streamer.errors import UndecodableMedia
from streamer.events import Video

Picture = NDArray[np.uint8]  # (height, width, 3), BGR
ALREADY_CROPPED = 64  # pixels; too small to detect a face in, and the size that corpora crop to
_WIDEST = 1280  # more pixels do nothing for a 48-pixel face
_HALVED_FROM = 720  # pixels on the shorter side; a face that can be detected keeps its detail


def pictures(chunk: Video) -> Iterator[tuple[float, Picture]]:
    """(time, picture) for a frame, or for a few frames a second of a clip."""
    if chunk.encoding != "mp4":
        halved = _halved(chunk.data) if chunk.encoding == "jpeg" else None
        yield chunk.start, decode_picture(chunk.data, chunk.encoding) if halved is None else halved
        return
    time = None
    with media.opened(io.BytesIO(chunk.data), "mp4") as clip:
        for time, picture in media.frames(clip):
            if time > limits.CLIP_SECONDS:
                raise UndecodableMedia(f"is over the limit of {limits.CLIP_SECONDS} s for a clip")
            yield chunk.start + time, picture
    if time is None:
        raise UndecodableMedia("holds no frame")


def decode_picture(data: bytes, encoding: str) -> Picture:
    try:
        frame = _decoder(encoding).decode(av.Packet(data))[0]
        return np.asarray(frame.to_ndarray(format="bgr24", threads=1), np.uint8)
    except (av.FFmpegError, IndexError):
        raise UndecodableMedia(
            f"is not a {encoding.upper()} picture of at most {limits.PIXELS} pixels"
        ) from None


def encode_picture(picture: Picture) -> tuple[Literal["jpeg", "png"], bytes]:
    """An event's `encoding` and `data`. A face that is already cropped loses nothing."""
    if max(picture.shape) <= ALREADY_CROPPED:
        return "png", cv2.imencode(".png", picture)[1].tobytes()
    if (scale := _WIDEST / max(picture.shape)) < 1:
        picture = np.asarray(
            cv2.resize(picture, None, None, scale, scale, cv2.INTER_AREA), np.uint8
        )
    return "jpeg", cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def _halved(jpeg: bytes) -> Picture | None:
    """A large JPEG at half size, which OpenCV decodes in a fraction of the time."""
    header = _decoder("jpeg", skip_frame="all")
    try:
        header.decode(av.Packet(jpeg))
    except av.FFmpegError:
        return None
    if min(header.width, header.height) < _HALVED_FROM:
        return None
    flags = cv2.IMREAD_REDUCED_COLOR_2 | cv2.IMREAD_IGNORE_ORIENTATION
    return cast(Picture | None, cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags))


def _decoder(encoding: str, **options: str) -> av.VideoCodecContext:
    decoder = av.CodecContext.create("png" if encoding == "png" else "mjpeg", "r")
    decoder.options, decoder.thread_count = media.PICTURE_LIMIT | options, 1
    return decoder
