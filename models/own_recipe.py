"""Fits a recipe to what a user's own table has in it."""

import logging
import math
from collections import Counter
from collections.abc import Sequence

from msgspec import structs

from models.corpora.own_calls import NAME, OwnCalls
from models.corpora.records import Dialogue
from models.recipe import Measure, Recipe, Stage
from streamer.bundle import Head
from streamer.errors import MoodlineError

log = logging.getLogger(__name__)
_MEASURES: dict[Head, Measure] = {"frustration": "auroc", "sentiment": "sentiment_accuracy"}
_LEAST_BATCH = 6


def _long_enough(stage: Stage, dialogues: Sequence[Dialogue]) -> Stage:
    """A small table gets smaller batches and then more epochs, or it would hardly be learnt."""
    turns = sum(map(len, dialogues))
    batch = min(stage.batch, max(_LEAST_BATCH, turns * stage.epochs // stage.least_steps))
    steps = max(1, min(len(dialogues), turns // batch))
    return structs.replace(
        stage, batch=batch, epochs=max(stage.epochs, math.ceil(stage.least_steps / steps))
    )


def fitted(recipe: Recipe, calls: OwnCalls) -> Recipe:
    """The recipe, with only the modalities that the table has, and the heads that it labels."""
    if {source.corpus for source in recipe.sources} != {NAME}:
        raise MoodlineError(f"a recipe that reads {NAME} can read no other corpus")
    train = calls.corpus("train").dialogues
    taught = Counter(u.emotion for turns in train for u in turns)
    counts = "".join(f", {taught[name]} {name}" for name in calls.emotions)
    log.info(
        "%s: %d conversations; to learn from: %d turns%s",
        calls.name,
        len(calls.corpus("test").dialogues),
        taught.total(),
        counts,
    )
    has = [m for m in recipe.front_ends if any(getattr(u, m) for u in calls.utterances)]
    absent = recipe.front_ends.keys() - has
    stages = [
        structs.replace(
            _long_enough(stage, train),
            parts=tuple(part for part in stage.parts if absent.isdisjoint(part.split("-"))),
            sources=tuple(
                structs.replace(
                    source,
                    modalities=tuple(m for m in source.modalities if m in has),
                    select=source.select if calls.emotions else _MEASURES[calls.heads[0]],
                )
                for source in stage.sources
            ),
        )
        for stage in recipe.stages
    ]
    return structs.replace(
        recipe,
        heads=tuple(dict.fromkeys([*recipe.heads, *calls.heads])),
        front_ends={modality: recipe.front_ends[modality] for modality in has},
        stages=tuple(stages),
        calibration={k: v for k, v in recipe.calibration.items() if k not in absent},
    )
