"""Video streams that one core can follow, at three JPEG frames a second with provisionals."""

from pathlib import Path

import cv2

from benchmarks.rig import Rows, Setting, Way, timed
from connectors.downloads import detectors_in
from streamer import Engine, Model, Options, Video, media
from streamer.face import FRAMES_PER_SECOND
from streamer.face.pictures import encode_picture
from tests.calls import whole

INPUTS = {
    "One face, 640×480": ("talking-heads/*.mpg", (640, 480)),
    "One face, 1280×720": ("talking-heads/*.mpg", (1280, 720)),
    "MELD's scenes, with cuts and several faces, 1280×720": ("meld/dev_*/dia65_*.mp4", (1280, 720)),
}
FRAMES = 360


def frames(paths: list[Path], size: tuple[int, int]) -> list[Video]:
    """The clips one after another, each filling the frame's height."""
    encoded = []
    for path in paths:
        with media.opened(path) as clip:
            for _, picture in media.frames(clip):
                scale = min(size[0] / picture.shape[1], size[1] / picture.shape[0])
                picture = cv2.resize(picture, None, None, scale, scale)
                side, top = (size[0] - picture.shape[1]) // 2, (size[1] - picture.shape[0]) // 2
                picture = cv2.copyMakeBorder(picture, top, top, side, side, cv2.BORDER_REPLICATE)
                encoded.append(encode_picture(picture)[1])
    about = {"conversation_id": "c", "speaker": "customer", "encoding": "jpeg"}
    return [
        Video(**about, start=n / FRAMES_PER_SECOND, data=encoded[n % len(encoded)])
        for n in range(FRAMES)
    ]


def streams(model: Model, events: list[Video]) -> Way:
    settings, seconds = (model, Options(), detectors_in(None)), FRAMES / FRAMES_PER_SECOND
    whole(Engine(*settings), events[:3])
    return lambda: seconds / timed(lambda: whole(Engine(*settings), events))


def table(setting: Setting) -> Rows:
    cv2.setNumThreads(1)
    ways = {
        name: streams(setting.model, frames(sorted(setting.data.glob(pattern)), size))
        for name, (pattern, size) in INPUTS.items()
    }
    rows = [[name, f"{rate:.0f}"] for name, rate in setting.medians(ways).items()]
    return [["Video", "Streams a core"], *rows]
