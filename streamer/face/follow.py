"""A face's place and its crop, and finding it again in a later frame without the detector."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.face import SIZE
from streamer.face.pictures import Picture

_REACH = 8  # of the crop's pixels, each way
_ALIKE = 0.85  # correlation; a turned head, a step closer or a cut falls below it


class Face(NamedTuple):
    x: float  # the centre and the side of its square, in the picture's pixels
    y: float
    side: int
    crop: NDArray[np.uint8]  # (SIZE, SIZE)


def face_at(picture: Picture, x: float, y: float, side: int) -> Face:
    return Face(x, y, side, grey_square(_square(picture, x, y, side)))


def followed(face: Face, picture: Picture) -> Face | None:
    """The face, if it is near where it was and looks much the same."""
    if not np.ptp(face.crop):  # a blank matches anything
        return None
    wider = SIZE + 2 * _REACH
    near = grey_square(_square(picture, face.x, face.y, round(face.side * wider / SIZE)), wider)
    _, best, _, place = cv2.minMaxLoc(cv2.matchTemplate(near, face.crop, cv2.TM_CCOEFF_NORMED))
    right, down = ((pixels - _REACH) * face.side / SIZE for pixels in place)
    return face_at(picture, face.x + right, face.y + down, face.side) if best >= _ALIKE else None


def grey_square(picture: Picture, size: int = SIZE) -> NDArray[np.uint8]:
    return shrunk(np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8), size, size)


def shrunk(picture: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
    """Averaging over areas is slow unless the ratio is whole, so it is made whole first."""
    if (ratio := min(picture.shape[1] // width, picture.shape[0] // height)) > 1:
        picture = np.asarray(cv2.resize(picture, (ratio * width, ratio * height)), np.uint8)
    return np.asarray(cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _square(picture: Picture, x: float, y: float, side: int) -> Picture:
    return np.asarray(cv2.getRectSubPix(picture, (side, side), (x, y)), np.uint8)
