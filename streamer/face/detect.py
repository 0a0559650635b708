"""Face detection with MediaPipe's short-range BlazeFace."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.face.follow import Face, face_at, grey_square, shrunk
from streamer.face.pictures import ALREADY_CROPPED, Picture
from streamer.runtime import open_rewritten

_INPUT = 128
_GRAPH_VERSION = 1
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


class FaceDetector:
    def __init__(self, path: Path) -> None:
        self._session = open_rewritten(path, _graph, _GRAPH_VERSION)

    def faces(self, picture: Picture) -> list[Face]:
        height, width = picture.shape[:2]
        if max(height, width) <= ALREADY_CROPPED:
            return [Face(width / 2, height / 2, width, grey_square(picture))]
        # Overlapping squares. One letterboxed pass over a wide frame would miss the smaller faces.
        shorter, longer = sorted((height, width))
        scale = (shorter if 1.15 < longer / shorter < 4 else longer) / _INPUT
        small = shrunk(picture, *(max(1, round(pixels / scale)) for pixels in (width, height)))
        boxes = np.concatenate([self._boxes(small, *corner) for corner in _corners(small)])
        boxes[:, :3] *= scale
        faces = []
        while len(boxes):
            # Many anchors, and two tiles, see one face: their weighted mean is steadier than any.
            best = boxes[boxes[:, 3].argmax()]
            same = np.abs(boxes[:, :2] - best[:2]).max(axis=1) <= best[2] / 2
            x, y, side = np.average(boxes[same, :3], axis=0, weights=boxes[same, 3] ** 2)
            y, side = float(y - side * _CROP_RAISE), max(2, round(side * _CROP_SCALE))
            faces.append(face_at(picture, float(x), y, side))
            boxes = boxes[~same]
        return faces

    def _boxes(self, small: Picture, top: int, left: int) -> NDArray[np.float64]:
        """Rows of x, y, side and logit for the faces in one square of the picture."""
        tile = small[top : top + _INPUT, left : left + _INPUT]
        square = np.zeros((_INPUT, _INPUT, 3), np.uint8)
        square[: tile.shape[0], : tile.shape[1]] = tile
        blob = cv2.dnn.blobFromImage(square, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
        (offsets,), (logits,) = self._session.run(["boxes", "logits"], {"tile": blob})
        found = (logits[:, 0] >= _MIN_LOGIT) & (offsets[:, 2] > 0)
        centres = offsets[found, :2] + _ANCHORS[found] + (left, top)
        return np.column_stack([centres, offsets[found, 2], logits[found]])


def _graph(published: Path) -> bytes:
    from streamer.face.blazeface import one_tile  # onnx is slow to import

    return one_tile(published)


def _corners(small: Picture) -> Iterator[tuple[int, int]]:
    """The top and left of each square."""
    height, width = small.shape[:2]
    longer = max(height, width)
    for shift in np.linspace(0, longer - _INPUT, int(np.ceil(2 * longer / _INPUT - 1))).astype(int):
        yield (0, shift) if width > height else (shift, 0)
