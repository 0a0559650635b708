"""A user's own labelled conversations, already read from their table."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from models.corpora.records import Corpus, Dialogue, Split, Utterance
from streamer.bundle import Head
from streamer.errors import MoodlineError

NAME, TERMS = "csv", "the user's own table"
_HEADS: tuple[Head, ...] = ("emotion", "frustration", "sentiment")
_DEV_EVERY = 5
_FEWEST = 20  # labelled turns
_STRETCH = 40  # turns; with too few conversations to hold any out, they are cut into these


class OwnCalls:
    """All of it is the test split. For training, every fifth stretch is dev and the rest train."""

    def __init__(self, name: str, dialogues: Sequence[Dialogue]) -> None:
        self.name, self._dialogues = name, list(dialogues)
        self.utterances = [utterance for dialogue in dialogues for utterance in dialogue]
        self.emotions = tuple(sorted({u.emotion for u in self.utterances if u.emotion}))
        self.heads = tuple(
            head for head in _HEADS if any(getattr(u, head) is not None for u in self.utterances)
        )

    def __str__(self) -> str:
        """Changes with the table, so that training resumes only on the same one."""
        content = repr([[replace(u, id="") for u in dialogue] for dialogue in self._dialogues])
        return hashlib.sha256(content.encode()).hexdigest()

    def corpus(self, split: Split) -> Corpus:
        dialogues, part = self._dialogues, "every row"
        if split != "test":
            dev = split == "dev"
            dialogues = [
                d for n, d in enumerate(self._stretches) if (n % _DEV_EVERY == self._dev) == dev
            ]
            part = "the fifth that training holds out" if dev else "the rows that training learns"
        return Corpus(dialogues, f"{self.name}, {part}", self.emotions, also_scored=self.heads)

    @cached_property
    def _dev(self) -> int:
        """Which fifth is held out: one that leaves no label untaught, and has most of them too."""
        fifths = [
            {
                kind
                for turns in self._stretches[first::_DEV_EVERY]
                for u in turns
                for kind in _kinds(u)
            }
            for first in range(_DEV_EVERY)
        ]

        def merit(first: int) -> tuple[bool, int, int, bool]:
            taught = set().union(*fifths[:first], *fifths[first + 1 :])
            return bool(fifths[first]), len(taught), len(fifths[first]), first == 1

        return max(range(_DEV_EVERY), key=merit)

    @cached_property
    def _stretches(self) -> list[Dialogue]:
        if (labelled := sum(map(_labelled, self.utterances))) < _FEWEST:
            raise MoodlineError(
                f"{self.name} has {labelled} labelled turns. Training needs at least {_FEWEST}, "
                "and does better with some hundreds."
            )
        for head in self.heads:
            if len({getattr(u, head) for u in self.utterances} - {None}) < 2:
                raise MoodlineError(
                    f"{self.name}: every {head} label is the same. Label the other turns too, "
                    "since an empty cell teaches nothing, or remove the column."
                )
        whole = [dialogue for dialogue in self._dialogues if any(map(_labelled, dialogue))]
        if len(whole) >= _DEV_EVERY:
            return whole
        size = min(_STRETCH, labelled // _DEV_EVERY)
        cut = (dialogue[n : n + size] for dialogue in whole for n in range(0, len(dialogue), size))
        return [stretch for stretch in cut if any(map(_labelled, stretch))]


def _kinds(utterance: Utterance) -> set[tuple[Head, object]]:
    labels = ((head, getattr(utterance, head)) for head in _HEADS)
    return {(h, v >= 0.5 if h == "frustration" else v) for h, v in labels if v is not None}


def _labelled(utterance: Utterance) -> bool:
    return bool(_kinds(utterance))
