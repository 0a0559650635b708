"""Face detection with MediaPipe's short-range BlazeFace, run by OpenCV."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.face import SIZE
from streamer.face.pictures import ALREADY_CROPPED, Picture

_INPUT = 128
_MIN_LOGIT = np.log(0.7 / 0.3)  # at even odds, hair passes for a face
# FER+ frames a face this much larger than the detector's box, and this far above its centre.
_CROP_SCALE, _CROP_RAISE = 1.17, 0.09


def _anchor_centres() -> NDArray[np.float64]:
    grids = [
        (np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5).repeat(each, axis=0) / cells
        for cells, each in ((16, 2), (8, 6))
    ]
    return np.asarray(np.concatenate(grids) * _INPUT)


_ANCHORS = _anchor_centres()


class Face(NamedTuple):
    x: float  # the centre and the side of its square, in the picture's pixels
    y: float
    side: float
    crop: NDArray[np.uint8]  # (SIZE, SIZE)


class FaceDetector:
    def __init__(self, path: Path) -> None:
        self._network = cv2.dnn.readNetFromTFLite(np.fromfile(path, np.uint8))

    def faces(self, picture: Picture) -> list[Face]:
        height, width = picture.shape[:2]
        if max(height, width) <= ALREADY_CROPPED:
            return [Face(width / 2, height / 2, width, grey_square(picture))]
        boxes = np.concatenate([self._boxes(picture, *tile) for tile in _tiles(height, width)])
        faces = []
        while len(boxes):
            # Many anchors, and two tiles, see one face: their weighted mean is steadier than any.
            best = boxes[boxes[:, 3].argmax()]
            same = np.abs(boxes[:, :2] - best[:2]).max(axis=1) <= best[2] / 2
            x, y, side = np.average(boxes[same, :3], axis=0, weights=boxes[same, 3] ** 2)
            y, side = y - side * _CROP_RAISE, max(2, round(side * _CROP_SCALE))
            crop = cv2.getRectSubPix(picture, (side, side), (x, y))
            faces.append(Face(x, y, side, grey_square(np.asarray(crop, np.uint8))))
            boxes = boxes[~same]
        return faces

    def _boxes(self, picture: Picture, top: int, left: int, side: int) -> NDArray[np.float64]:
        """Rows of x, y, side and logit for the faces in one square of the picture."""
        tile, scale = picture[top : top + side, left : left + side], side / _INPUT
        size = [max(1, round(pixels / scale)) for pixels in tile.shape[1::-1]]
        square = np.zeros((_INPUT, _INPUT, 3), np.uint8)
        square[: size[1], : size[0]] = _shrunk(tile, *size)
        self._network.setInput(
            cv2.dnn.blobFromImage(square, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
        )
        offsets, logits = (
            out[0] for out in self._network.forward(["regressors", "classificators"])
        )
        found = (logits[:, 0] >= _MIN_LOGIT) & (offsets[:, 2] > 0)
        centres = (offsets[found, :2] + _ANCHORS[found]) * scale + (left, top)
        return np.column_stack([centres, offsets[found, 2] * scale, logits[found]])


def _tiles(height: int, width: int) -> Iterator[tuple[int, int, int]]:
    """Overlapping squares. One letterboxed pass over a wide frame would miss the smaller faces."""
    side, longer = min(height, width), max(height, width)
    if not 1.15 < longer / side < 4:
        yield 0, 0, longer
        return
    for shift in np.linspace(0, longer - side, int(np.ceil(2 * longer / side - 1))).astype(int):
        yield (0, shift, side) if width > height else (shift, 0, side)


def _shrunk(picture: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
    return np.asarray(cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def grey_square(picture: Picture) -> NDArray[np.uint8]:
    return _shrunk(np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8), SIZE, SIZE)
