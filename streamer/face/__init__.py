"""From video chunks to what the face encoder reads."""

SIZE = 48
"""A face is a grey square of this many pixels, framed as in FER+."""

FRAMES_PER_SECOND = 3
MAX_FACES_PER_TURN = 8


def slot(time: float) -> int:
    """Which sampling interval a frame falls in; one frame of each is looked at."""
    return int(time * FRAMES_PER_SECOND + 1e-3)
