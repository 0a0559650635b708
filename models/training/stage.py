"""Trains one stage and keeps the epoch that scores best on dev data."""

import copy
import logging
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from models.metrics import classification_scores
from models.recipe import Recipe, Stage
from models.training.compose import Composer
from models.training.examples import Dialogues, Library
from models.training.forward import Forward, Outputs
from models.training.losses import Loss
from models.training.sampling import Sampler, batches, with_gaps
from streamer.bundle import combination

log = logging.getLogger(__name__)
_WARM_UP = 0.06


def train_stage(stage: Stage, recipe: Recipe, forward: Forward, library: Library) -> dict[str, Any]:
    """A checkpoint: the best weights of the stage's parts, and what each head has been taught."""
    torch.manual_seed(recipe.seed + stage.seed)
    random = np.random.default_rng(recipe.seed + stage.seed)
    sources = [(source, library.examples(source, "train")) for source in stage.sources]
    samplers = [Sampler(source, dialogues, random) for source, dialogues in sources]
    composer = Composer(stage.compose, recipe, library, random) if stage.compose else None
    dev = [(s.corpus, s.select, library.examples(s, "dev")) for s in stage.sources if s.select]
    if composer:
        dev.append(("composed", "weighted_f1", composer.dev(dev[0][2])))
    tags = max(len(e.targets.get("tags", ())) for _, all_ in sources for d in all_ for e in d)
    loss = Loss(stage.parts, recipe.width, tags).to(forward.device)
    optimiser = _optimiser(stage, forward.network, loss)
    fuse = "fusion" in stage.parts
    reading = "emotion" if fuse else stage.parts[0]
    forward.learn(stage.parts)
    taught: set[tuple[str, str]] = set()
    best, weights = -1.0, {}
    for epoch in range(stage.epochs):
        started = time.monotonic()
        drawn = [dialogue for sampler in samplers for dialogue in sampler.epoch()]
        drawn = [drawn[index] for index in random.permutation(len(drawn))]
        drawn = with_gaps(drawn, stage.drop_modalities, random)
        steps = list(batches(composer.train(drawn) if composer else drawn, stage.batch))
        total = 0.0
        for step, batch in _with_progress(steps, f"{stage.name} {epoch + 1}/{stage.epochs}"):
            outputs = forward(batch, training=True, fuse=fuse)
            total += _step(optimiser, loss(outputs), (epoch + step / len(steps)) / stage.epochs)
            if fuse:
                taught |= {(h, combination(e.inputs)) for e in outputs.examples for h in e.targets}
        scores = {
            f"{name} {metric}": _score(forward, dialogues, reading, metric, recipe)
            for name, metric, dialogues in dev
        }
        log.info(
            "%s epoch %d/%d: loss %.3f, dev %s (%.0f s)",
            *(stage.name, epoch + 1, stage.epochs, total / len(steps)),
            ", ".join(f"{name} {100 * score:.1f}" for name, score in scores.items()),
            time.monotonic() - started,
        )
        if sum(scores.values()) >= best:
            best = sum(scores.values())
            weights = {p: copy.deepcopy(forward.network[p].state_dict()) for p in stage.parts}
    return {"weights": weights, "taught": sorted(taught)}


def predictions(forward: Forward, dialogues: Dialogues, fuse: bool) -> Iterator[Outputs]:
    for batch in batches(dialogues, 128):
        with torch.no_grad():
            outputs = forward(batch, training=False, fuse=fuse)
        yield outputs


def _score(
    forward: Forward, dialogues: Dialogues, reading: str, metric: str, recipe: Recipe
) -> float:
    true, predicted = [], []
    for outputs in predictions(forward, dialogues, fuse=reading == "emotion"):
        for example, index in zip(outputs.examples, outputs.logits[reading].argmax(1), strict=True):
            if example.emotion:
                true.append(example.emotion)
                predicted.append(recipe.emotions[index])
    return float(getattr(classification_scores(true, predicted), metric)) if true else 0.0


def _optimiser(stage: Stage, network: torch.nn.ModuleDict, loss: Loss) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for module in (loss, *(network[part] for part in stage.parts)):
        for name, parameter in module.named_parameters():
            pretrained = name.startswith("front_end.")
            peak = stage.front_end_learning_rate if pretrained else stage.learning_rate
            decay = stage.weight_decay if parameter.ndim > 1 else 0
            groups.setdefault((peak, decay), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": parameters, "peak": peak, "weight_decay": decay}
            for (peak, decay), parameters in groups.items()
        ],
        fused=True,
    )


def _step(optimiser: torch.optim.Optimizer, loss: torch.Tensor, progress: float) -> float:
    if not loss.requires_grad:  # a batch of unlabelled context
        return 0
    for group in optimiser.param_groups:
        group["lr"] = group["peak"] * min(
            progress / _WARM_UP + 0.01, (1 - progress) / (1 - _WARM_UP)
        )
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    torch.nn.utils.clip_grad_norm_([p for g in optimiser.param_groups for p in g["params"]], 2)
    optimiser.step()
    return loss.item()


def _with_progress(steps: list[Dialogues], title: str) -> Iterator[tuple[int, Dialogues]]:
    console = Console(stderr=True)
    hidden = not console.is_terminal
    return enumerate(track(steps, title, console=console, transient=True, disable=hidden))
