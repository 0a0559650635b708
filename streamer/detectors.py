"""The speech and face detectors. Their files are other people's, so they are not in the package."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from platformdirs import user_cache_path

from streamer.errors import MissingDetector
from streamer.voice.speech import SpeechDetector

if TYPE_CHECKING:
    from streamer.face.detect import FaceDetector

SPEECH_FILE, FACE_FILE = "silero_vad.onnx", "face_detection_short_range.tflite"
_Detector = TypeVar("_Detector")


class Detectors:
    """Loads each detector when it is first needed, from `folder` or the user's cache.

    `obtain` is called with the path of a file that is not there, and may put it there.
    """

    def __init__(
        self, folder: str | Path | None = None, obtain: Callable[[Path], None] | None = None
    ) -> None:
        self.folder = Path(folder) if folder else user_cache_path("moodline")
        self._obtain = obtain

    @cached_property
    def speech(self) -> SpeechDetector:
        return self._load(SpeechDetector, SPEECH_FILE)

    @cached_property
    def face(self) -> "FaceDetector":
        from streamer.face.detect import FaceDetector  # OpenCV is slow to import

        return self._load(FaceDetector, FACE_FILE)

    def _load(self, detector: Callable[[Path], _Detector], name: str) -> _Detector:
        path = self.folder / name
        if self._obtain and not path.is_file():
            self._obtain(path)
        if not path.is_file():
            raise MissingDetector(f"{path} is missing. Run `moodline fetch` to download it.")
        try:
            return detector(path)
        except Exception as error:  # neither runtime has one class for a bad file
            raise MissingDetector(f"{path} is damaged. Run `moodline fetch` again.") from error
