"""Which stages a stage needs, and the file that each is kept in."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec
import torch

from models.network.graph import layer_source
from models.recipe import Recipe, Stage, Teacher, load_recipe
from streamer import MoodlineError
from streamer.saving import replacing


def stages_for(recipe: Recipe, only: str | None) -> list[Stage]:
    """All the stages, or one and those that it builds on."""
    if only and only not in (names := [stage.name for stage in recipe.stages]):
        raise MoodlineError(f"no stage {only}: choose from {', '.join(names)}")
    needed = {stage.name for stage in recipe.stages if not only or stage.name == only}
    for stage in reversed(recipe.stages):
        if stage.name in needed:
            needed |= {earlier.name for earlier in _depends_on(stage, recipe)}
    return [stage for stage in recipe.stages if stage.name in needed]


def checkpoint_paths(recipe: Recipe, origin: list[Any], work: Path) -> dict[str, Path]:
    """Each stage's file, named for all that shapes it, so a changed recipe trains again."""
    apart = ("name", "calibration", "stages", "front_ends", "aspects", "wheel", "teachers")
    shape = {k: v for k, v in msgspec.to_builtins(recipe).items() if k not in apart}
    # A layer's author is likely to be editing it.
    code = [layer_source(recipe.graph_layer)] if recipe.graph_layer else []
    paths: dict[str, Path] = {}
    for stage in recipe.stages:
        used = _uses(stage)
        parts: list[Any] = [
            (s, m in recipe.wheel) for m, s in recipe.front_ends.items() if m in used
        ]
        parts += [recipe.aspects] * ("aspects" in used)
        before = [paths[earlier.name].name for earlier in _depends_on(stage, recipe)]
        for name in dict.fromkeys(name for source in stage.sources for name in source.distil):
            before.append(teacher_name(recipe.teachers[name], recipe, origin))
        digest = hashlib.sha256(msgspec.json.encode([shape, parts, stage, before, origin + code]))
        paths[stage.name] = work / f"{stage.name}-{digest.hexdigest()[:8]}.pt"
    return paths


def teacher_name(teacher: Teacher, student: Recipe, origin: list[Any]) -> str:
    """Stands for all that shapes its answers."""
    recipe = teacher_recipe(teacher, student)
    name = checkpoint_paths(recipe, origin, Path())[teacher.stage].stem
    head = teacher.only
    return f"{name}-{head}-by-{recipe.calibration.get(head)}" if head else name


def teacher_recipe(teacher: Teacher, student: Recipe) -> Recipe:
    recipe = load_recipe(teacher.recipe)
    if recipe.distilled:
        raise MoodlineError(f"the teacher {teacher.recipe} cannot have a teacher of its own")
    fuses = "fusion" in stages_for(recipe, teacher.stage)[-1].parts
    if teacher.only and not (fuses and teacher.only in recipe.heads):
        raise MoodlineError(f"{teacher.recipe}'s {teacher.stage} trains no {teacher.only} head")
    if recipe.emotions not in ((), student.emotions):
        raise MoodlineError(f"the teacher {teacher.recipe} must list the same emotions, in order")
    return msgspec.structs.replace(recipe, emotions=student.emotions)


def _depends_on(stage: Stage, recipe: Recipe) -> list[Stage]:
    """The earlier stages that train a part which this one uses."""
    earlier = recipe.stages[: recipe.stages.index(stage)]
    return [other for other in earlier if stage.compose or _uses(stage) & set(other.parts)]


def _uses(stage: Stage) -> set[str]:
    return {*stage.parts, *(m for source in stage.sources for m in source.modalities)}


def save_whole(content: object, path: Path) -> None:
    """An interrupted save leaves the earlier file."""
    with replacing(path) as partial:
        torch.save(content, partial)
