"""A sample of what a front end is given, to prune it by and to fit its int8 scales to."""

import random
from collections.abc import Iterator

import numpy as np
from torch import Tensor

from models.training.augment import as_recognised
from models.training.examples import Dialogues
from models.training.forward import Forward
from streamer.bundle import Modality

_LONG_EVERY, _LONG = 50, 12  # corpora's turns are short, and some of users' are not


def usual_inputs(
    forward: Forward, modality: Modality, sources: list[Dialogues], most: int
) -> Iterator[Tensor]:
    """Drawn evenly from each source, and varied as in training."""
    draw, raws = random.Random(0), []
    for dialogues in sources:
        found = [e.inputs[modality] for turns in dialogues for e in turns if modality in e.inputs]
        raws += draw.sample(found, min(len(found), most // len(sources)))
    for number, raw in enumerate(raws):
        if number % _LONG_EVERY == 0:
            several = draw.choices(raws, k=_LONG)
            long = " ".join(several) if modality == "text" else np.concatenate(several)
            yield forward.features(modality, long)
        if modality == "text" and number % 4 == 0:
            raw = as_recognised(raw)
        yield from forward.pieces(modality, raw, training=True)
