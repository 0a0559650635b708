"""A bundle on disk: a manifest, a tokenizer and an ONNX file per part."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from streamer.errors import BundleError

FORMAT = 1
DEFAULT = Path(__file__).parent / "default"
MANIFEST, TOKENIZER = "manifest.json", "tokenizer.json"

Modality = Literal["text", "audio", "video"]
Head = Literal[
    "emotion", "sentiment", "frustration", "valence", "arousal", "score", "polarity", "intensity"
]
MODALITIES: tuple[Modality, ...] = ("text", "audio", "video")
PAIRS: dict[str, tuple[Modality, Modality]] = {
    "text-audio": ("text", "audio"),
    "text-video": ("text", "video"),
    "audio-video": ("audio", "video"),
}
SENTIMENTS = ("negative", "neutral", "positive")
TOP_SCORE = 3  # the score head runs from minus this to this, and is reported as valence


def head_slices(heads: Iterable[Head], emotions: int) -> dict[Head, slice]:
    """Where each head sits in the fusion part's output."""
    slices, start = {}, 0
    for head in heads:
        size = {"emotion": emotions, "sentiment": len(SENTIMENTS)}.get(head, 1)
        slices[head] = slice(start, start + size)
        start += size
    return slices


def combination(modalities: Iterable[str]) -> str:
    """A set of modalities as the manifest spells it, such as `text+audio`."""
    present = set(modalities)
    return "+".join(modality for modality in MODALITIES if modality in present)


class Calibration(Struct, frozen=True):
    """Logits become `scale * logits + shift`, as fitted on `data`."""

    scale: float = 1
    shift: float = 0
    data: str = "none"


class Manifest(Struct, frozen=True, omit_defaults=True):  # so a new field changes no older id
    format: int
    name: str
    emotions: tuple[str, ...]
    languages: tuple[str, ...]
    heads: dict[Head, tuple[str, ...]]  # in output order: the combinations each was trained on
    calibration: dict[str, Calibration]  # by head, or by modality for its own reading
    width: Annotated[int, Meta(gt=0)]
    window: Annotated[int, Meta(gt=0)]
    data: dict[str, str]  # corpus or pretrained model: its source and terms
    recipe: dict[str, Any]
    files: dict[Annotated[str, Meta(pattern=r"^[\w-]+\.\w+$")], str]  # name: SHA-256
    readings: dict[Modality, tuple[str, ...]] = {}  # an encoder's own emotions, where they differ
    shared_layers: int = 0  # of the text encoder, under the aspects part; 0 without one
    fixed_scales: bool = False  # otherwise int8 takes its scales from each batch


class _Format(Struct):
    format: int


class Bundle:
    """A bundle whose manifest and files have been checked against each other."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.manifest = self._read_manifest()
        for name, expected in self.manifest.files.items():
            if self._sha256(name) != expected:
                raise self.damaged(f"{name} does not match its hash in {MANIFEST}")
        self.modalities = tuple(m for m in MODALITIES if f"{m}.onnx" in self.manifest.files)
        digest = hashlib.sha256(msgspec.json.encode(self.manifest)).hexdigest()
        self.id = f"{self.manifest.name}-{digest[:8]}"

    def path(self, name: str) -> Path:
        if name not in self.manifest.files:
            raise self.damaged(f"{MANIFEST} does not list {name}")
        return self.folder / name

    def damaged(self, cause: str) -> BundleError:
        return BundleError(
            f"the bundle {self.folder} is damaged: {cause}. Copy, install or train it again."
        )

    def _read_manifest(self) -> Manifest:
        try:
            text = (self.folder / MANIFEST).read_bytes()
            if (found := msgspec.json.decode(text, type=_Format).format) != FORMAT:
                raise BundleError(
                    f"the bundle {self.folder} has format {found} and this Moodline reads "
                    f"format {FORMAT}. Upgrade Moodline."
                )
            return msgspec.json.decode(text, type=Manifest)
        except OSError as error:
            raise BundleError(
                f"{self.folder} is not a bundle ({MANIFEST}: {error.strerror}). "
                "Name a folder that `moodline train` wrote."
            ) from None
        except ValueError as error:
            raise self.damaged(f"{MANIFEST}: {error}") from None

    def _sha256(self, name: str) -> str:
        try:
            return sha256(self.folder / name)
        except OSError as error:
            raise self.damaged(f"{name}: {error.strerror}") from None


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
