"""The faces in one speaker's recent frames, and which of them is the speaker's."""

from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from streamer.face import MAX_FACES_PER_TURN, SIZE, slot

if TYPE_CHECKING:  # OpenCV is slow to import, and most calls have no video
    from streamer.face.detect import FaceDetector
    from streamer.face.follow import Face
    from streamer.face.pictures import Picture

_DETECT_EVERY_S = 2  # at the least, so that a newcomer is seen
_MOUTH = np.s_[:, SIZE * 5 // 8 : SIZE * 15 // 16, SIZE // 4 : SIZE * 3 // 4]
_EYES = np.s_[:, SIZE // 4 : SIZE * 9 // 16, SIZE // 4 : SIZE * 3 // 4]


class FaceState(Struct):
    last_slot: int = -1
    frames: list[tuple[float, str | None]] = []  # the time and source of those with a face
    detected: float = 0  # when the detector last ran
    followed: dict[float, list[tuple[float, float, int]]] = {}  # the squares found without it


class FaceTrack:
    def __init__(self, state: FaceState, detector: "FaceDetector") -> None:
        self.state, self._detector = state, detector
        self._faces: dict[float, list[Face]] = {}

    def wants(self, time: float) -> bool:
        """Whether a frame at this time would be looked at."""
        return slot(time) > self.state.last_slot

    def add(self, time: float, picture: "Picture", source: str | None = None) -> bool:
        """Takes in the frame, and says whether it showed a face."""
        if not self.wants(time):
            return False
        self.state.last_slot = slot(time)
        if faces := self._follow(time, picture):
            self.state.followed[time] = [face[:3] for face in faces]
        else:
            faces, self.state.detected = self._detector.faces(picture), time
        if faces:
            self._faces[time] = faces
            self.state.frames.append((time, source))
        return bool(faces)

    def keeps(self, source: str | None) -> bool:
        return any(source == kept for _, kept in self.state.frames)

    def refill(self, time: float, picture: "Picture") -> None:
        """Takes in again, after a restore, a frame that the snapshot had already seen."""
        from streamer.face.follow import face_at

        if time not in self._faces and any(time == kept for kept, _ in self.state.frames):
            followed = [face_at(picture, *square) for square in self.state.followed.get(time, ())]
            self._faces[time] = followed or self._detector.faces(picture)

    def forget(self, before: float) -> None:
        while self.state.frames and self.state.frames[0][0] < before:
            time, _ = self.state.frames.pop(0)
            self._faces.pop(time, None)
            self.state.followed.pop(time, None)

    def between(self, start: float, end: float, since: float = 0) -> NDArray[np.uint8] | None:
        """The speaker's face through this stretch, (faces, SIZE, SIZE), or None.

        With a later `since`, the whole stretch shows who speaks, and only faces after it are given.
        """
        frames = {time: faces for time, faces in self._faces.items() if start <= time <= end}
        people = _people(list(frames.values())) or [[]]
        speaker = max(people, key=_speaking) if len(people) > 1 else people[0]
        if since > start:
            new = {id(face) for time, faces in frames.items() if time > since for face in faces}
            speaker = [face for face in speaker if id(face) in new]
        if not speaker:
            return None
        picks = np.linspace(0, len(speaker) - 1, min(len(speaker), MAX_FACES_PER_TURN))
        return np.stack([speaker[round(pick)].crop for pick in picks])

    def _follow(self, time: float, picture: "Picture") -> "list[Face]":
        """The faces that the detector last saw, if it saw them lately and all are still there."""
        from streamer.face.follow import followed
        from streamer.face.pictures import ALREADY_CROPPED

        due = time // _DETECT_EVERY_S != self.state.detected // _DETECT_EVERY_S
        if due or max(picture.shape) <= ALREADY_CROPPED:
            return []
        found = [followed(face, picture) for face in self._faces.get(self.state.detected, ())]
        return [face for face in found if face] if all(found) else []


def _people(frames: "list[list[Face]]") -> "list[list[Face]]":
    """The faces, joined from frame to frame by where they are."""
    if all(len(faces) == 1 for faces in frames):
        return [[faces[0] for faces in frames]] if frames else []
    people: list[list[Face]] = []
    for faces in frames:
        for face in faces:
            near = (
                p for p in people if np.hypot(p[-1].x - face.x, p[-1].y - face.y) < face.side * 0.7
            )
            if person := next(near, None):
                person.append(face)
            else:
                people.append([face])
    return people


def _speaking(person: "list[Face]") -> float:
    """High for a large face that is often seen and whose mouth moves more than its eyes."""
    movement = 0.0
    if len(person) > 1:
        crops = np.stack([face.crop for face in person]).astype(np.float32)
        change = np.abs(np.diff(crops, axis=0)) / (crops.std() + 1)
        movement = max(0.0, float(change[_MOUTH].mean() - 0.7 * change[_EYES].mean()))
    return sum(face.side for face in person) * (0.02 + movement)
