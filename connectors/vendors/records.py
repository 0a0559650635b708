"""What every vendor's translator returns."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import msgspec

Document = dict[str, Any]
_Shape = TypeVar("_Shape")
_PAUSE_S = 1  # between words, that ends a turn
_LONG_S = 15  # a turn this long ends with its sentence


class Said(NamedTuple):
    """A word or a turn."""

    speaker: str | None
    text: str
    start: float
    end: float


class Saved(NamedTuple):
    turns: list[Said]
    language: str | None = None


class Vendor(NamedTuple):
    recognises: Callable[[Document], bool]
    saved: Callable[[Document], Saved]


def shaped(document: Document, shape: type[_Shape]) -> _Shape:
    """The document as typed records. Some vendors write numbers as strings."""
    return msgspec.convert(document, shape, strict=False)


def on_channel(number: int) -> str:
    """The speaker on a channel, counted from 0, until the user's names are applied."""
    return f"ch_{number}"


def channel_of(speaker: str) -> int | None:
    match = re.fullmatch(r"ch_([0-9]{1,3})", speaker)
    return int(match[1]) if match else None


def joined(words: Iterable[Said]) -> list[Said]:
    """Turns from words. A speaker's turn ends at a pause, or at a sentence's end if it is long."""
    turns: list[list[Said]] = []
    current: dict[str | None, list[Said]] = {}
    for word in words:
        turn = current.get(word.speaker)
        if turn:
            finished = turn[-1].text.endswith((".", "?", "!"))
            answered = turn is not turns[-1] or word.start - turn[0].start > _LONG_S
            if word.start - turn[-1].end < _PAUSE_S and not (finished and answered):
                turn.append(word)
                continue
        current[word.speaker] = [word]
        turns.append(current[word.speaker])
    return [
        Said(turn[0].speaker, " ".join(word.text for word in turn), turn[0].start, turn[-1].end)
        for turn in turns
    ]
