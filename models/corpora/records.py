"""What every corpus loader returns."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from streamer.bundle import Modality

Split = Literal["train", "dev", "test"]
SEVEN_EMOTIONS = ("anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise")


@dataclass(frozen=True, slots=True)
class Clip:
    """A media file, or a stretch or one half of it."""

    path: Path
    start: float = 0
    end: float | None = None
    half: Literal["left", "right"] | None = None


@dataclass(frozen=True, slots=True)
class Utterance:
    """One turn of a corpus. A label that the corpus lacks is None."""

    id: str
    speaker: str
    text: str | None = None
    audio: Clip | None = None
    video: Clip | None = None
    face: Path | None = None  # a picture that is already cropped to the face
    emotion: str | None = None
    votes: Mapping[str, float] | None = None
    sentiment: str | None = None
    frustration: float | None = None
    valence: float | None = None
    arousal: float | None = None
    tags: tuple[bool, ...] | None = None  # the corpus's own labels, learnt only as a side task


Dialogue = list[Utterance]


@dataclass(frozen=True)
class Corpus:
    dialogues: list[Dialogue]
    protocol: str
    emotions: tuple[str, ...] = ()  # what a bundle must know to be scored; none for frustration
    reading: Modality | None = None  # scored on this modality's own reading, not the fused one
    notes: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Loader:
    load: Callable[..., Corpus]  # (folder, split, **options)
    terms: str


def rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file)


def grouped(utterances: Iterable[tuple[str, Utterance]]) -> list[Dialogue]:
    """Dialogues from (dialogue id, utterance), in the order given."""
    dialogues: dict[str, Dialogue] = {}
    for dialogue, utterance in utterances:
        dialogues.setdefault(dialogue, []).append(utterance)
    return list(dialogues.values())


def shares(counts: Mapping[str, int]) -> dict[str, float] | None:
    total = sum(counts.values())
    return {name: count / total for name, count in counts.items()} if total else None
