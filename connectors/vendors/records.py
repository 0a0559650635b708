"""What every vendor's translator returns."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec

from connectors.speakers import NOBODY, named
from streamer import End, Event, Transcript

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


class Stream(NamedTuple):
    """What is known about a live message from outside it. Most name no conversation."""

    conversation: str
    speaker: str | None = None  # if the whole stream is one person's
    channels: Sequence[str] = ()

    def says(self, said: Said, **fields: Any) -> Transcript:
        timed = said.start or said.end or "piece" in fields
        return Transcript(
            conversation_id=self.conversation,
            speaker=self.speaker or named(said.speaker or NOBODY, self.channels),
            text=said.text,
            start=round(said.start, 3) if timed else None,
            end=round(said.end, 3) if timed else None,
            **fields,
        )

    def diarised(self, said: Said, label: str | None, final: bool, **fields: Any) -> list[Event]:
        """Only a final is sure of its speaker, so partials go unnamed and are then withdrawn."""
        if not (final and label) or said.speaker or self.speaker:
            return [self.says(said, final=final, **fields)]
        parts = (said._replace(text=""), said._replace(speaker=label))
        return [self.says(part, **fields) for part in parts]

    def ends(self) -> End:
        return End(conversation_id=self.conversation)


class LiveVendor(NamedTuple):
    recognises: Callable[[Document], bool]
    events: Callable[[Document, Stream], list[Event]]


def shaped(document: Document, shape: type[_Shape]) -> _Shape:
    """The document as typed records. Some vendors write numbers as strings."""
    return msgspec.convert(document, shape, strict=False)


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
