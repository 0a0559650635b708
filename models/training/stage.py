"""Trains one stage and keeps the epoch that scores best on dev data."""

import logging
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from models.evaluation.measures import measure
from models.recipe import Recipe, Stage
from models.training.answers import answered
from models.training.checkpoints import save_whole
from models.training.compose import Composer
from models.training.examples import Dialogues, Library
from models.training.forward import Forward
from models.training.losses import Loss
from models.training.progress import with_progress
from models.training.sampling import Sampler, batches, with_gaps
from streamer.bundle import combination

log = logging.getLogger(__name__)
_WARM_UP = 0.06
_ERRORS = ("mae", "mse", "kl")  # lower is better
Weights = dict[str, dict[str, torch.Tensor]]


def train_stage(
    stage: Stage,
    recipe: Recipe,
    forward: Forward,
    library: Library,
    sources: list[Dialogues],
    path: Path,
) -> None:
    """Learns each source's examples, and saves the best weights and what each head was taught.

    Until then, each epoch's end is kept beside `path`, and an interrupted stage goes on from there.
    """
    torch.manual_seed(recipe.seed + stage.seed)
    course = _Course(stage, recipe, forward, library, sources)
    loss = Loss(stage, recipe.width, course.sizes).to(forward.device)
    optimiser, unfinished = _optimiser(stage, forward.network, loss), path.with_suffix(".epoch")
    live = _learning(forward.network, stage.parts)
    state: dict[str, Any] = {"epochs": 0, "best": -np.inf, "taught": set(), "mean": _copy(live)}
    if unfinished.exists():
        state = torch.load(unfinished, forward.device)
        load_weights(forward.network, state["latest"])
        loss.load_state_dict(state["loss"])
        optimiser.load_state_dict(state["optimiser"])
        torch.set_rng_state(state["random"].cpu())
        log.info("%s: resuming after epoch %d", stage.name, state["epochs"])
    for epoch in range(stage.epochs):
        started, steps, total = time.monotonic(), course.epoch(epoch), 0.0
        if epoch < state["epochs"]:  # drawn all the same, so that the later draws are unchanged
            continue
        forward.prepare([dialogue for batch in steps for dialogue in batch])
        title = f"{stage.name} epoch {epoch + 1}/{stage.epochs}"
        for step, batch in enumerate(with_progress(steps, title)):
            outputs = forward(batch, training=True, fuse="fusion" in stage.parts)
            total += _step(optimiser, loss(outputs), (epoch + step / len(steps)) / stage.epochs)
            _follow(state["mean"], live, 1 / min(stage.average, epoch * len(steps) + step + 1))
            if "fusion" in stage.parts:
                examples = outputs.examples
                state["taught"] |= {(h, combination(e.inputs)) for e in examples for h in e.targets}
        state |= {"epochs": epoch + 1, "latest": _copy(live)}
        load_weights(forward.network, state["mean"])
        merit, scores = course.examine()
        load_weights(forward.network, state["latest"])
        seconds = time.monotonic() - started
        log.info("%s: loss %.3f, dev %s (%.0f s)", title, total / len(steps), scores, seconds)
        if merit >= state["best"]:
            state |= {"best": merit, "weights": _copy(state["mean"])}
        state |= {"loss": loss.state_dict(), "optimiser": optimiser.state_dict()}
        save_whole(state | {"random": torch.get_rng_state()}, unfinished)
    save_whole({"weights": state["weights"], "taught": sorted(state["taught"])}, path)
    unfinished.unlink()


def load_weights(network: torch.nn.ModuleDict, weights: Weights) -> None:
    for part, learnt in weights.items():
        network[part].load_state_dict(network[part].state_dict() | learnt)


def _learning(network: torch.nn.ModuleDict, parts: tuple[str, ...]) -> Weights:
    """The parts' state, without the weights that never move."""
    return {
        part: {
            name: value.detach()
            for name, value in network[part].state_dict(keep_vars=True).items()
            if value.requires_grad or not isinstance(value, torch.nn.Parameter)
        }
        for part in parts
    }


def _copy(weights: Weights) -> Weights:
    return {part: {k: v.clone() for k, v in state.items()} for part, state in weights.items()}


def _follow(mean: Weights, live: Weights, share: float) -> None:
    for part, state in live.items():
        for name, value in state.items():
            if value.is_floating_point():
                mean[part][name].lerp_(value, share)


class _Course:
    """A stage's data: each epoch's batches, and the dev sets."""

    def __init__(
        self,
        stage: Stage,
        recipe: Recipe,
        forward: Forward,
        library: Library,
        sources: list[Dialogues],
    ) -> None:
        self._stage, self._recipe, self._forward = stage, recipe, forward
        self._random = random = np.random.default_rng(recipe.seed + stage.seed)
        examples = [example for dialogues in sources for turns in dialogues for example in turns]
        self.sizes = {name: len(target) for e in examples for name, target in e.targets.items()}
        self._samplers = [
            Sampler(*both, random) for both in zip(stage.sources, sources, strict=True)
        ]
        self._composer = stage.compose and Composer(stage.compose, recipe, library, random)
        self._dev = [
            (s.corpus, s.select, library.corpus(s, "dev"), library.examples(s, "dev"))
            for s in stage.sources
            if s.select
        ]
        if self._composer:
            _, _, corpus, dialogues = self._dev[0]
            self._dev.append(("composed", "weighted_f1", corpus, self._composer.dev(dialogues)))
        self._joins: dict[int, int] = {}  # an utterance: the first epoch that has it
        if stage.curriculum > 1 and forward.mentions:
            forward.prepare([examples])
            ranks = forward.mentions.difficulty(examples, stage.curriculum, recipe.seed)
            self._joins = {id(e.utterance): rank for e, rank in zip(examples, ranks, strict=True)}

    def epoch(self, number: int) -> list[Dialogues]:
        drawn = [dialogue for sampler in self._samplers for dialogue in sampler.epoch()]
        drawn = [turns for turns in drawn if self._joins.get(id(turns[0].utterance), 0) <= number]
        drawn = [drawn[index] for index in self._random.permutation(len(drawn))]
        drawn = with_gaps(drawn, self._stage.drop_modalities, self._random)
        drawn = self._composer.train(drawn) if self._composer else drawn
        return list(batches(drawn, self._stage.batch))

    def examine(self) -> tuple[float, str]:
        """The dev scores: their sum, in which higher is better, and in words."""
        merit, scores = 0.0, []
        for name, select, corpus, dialogues in self._dev:
            report = measure(*answered(self._stage, self._recipe, self._forward, corpus, dialogues))
            if (score := report.get(select)) is None:
                scores.append(f"{name} has no {select}")
            else:
                merit += -score if select in _ERRORS else score
                scores.append(f"{name} {select} {score:.3f}")
        return merit, ", ".join(scores)


def _optimiser(stage: Stage, network: torch.nn.ModuleDict, loss: Loss) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for module in (loss, *(network[part] for part in stage.parts)):
        for name, parameter in module.named_parameters():
            if not parameter.requires_grad:
                continue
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
