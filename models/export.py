"""Writes a trained network as a bundle."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import torch
from tokenizers import Tokenizer

from models.corpora import LOADERS, own_calls
from models.network.whole import Network
from models.part_file import write_part
from models.recipe import Recipe, load_recipe
from streamer import bundle

log = logging.getLogger(__name__)


def write_bundle(
    out: Path,
    recipe: Recipe,
    network: Network,
    tokenizer: Tokenizer | None,
    calibration: dict[str, bundle.Calibration],
    taught: Sequence[tuple[str, str]],
    base: bundle.Bundle | None,
    usual_inputs: Callable[[str], Iterable[torch.Tensor]],
) -> None:
    """`taught` lists each head with each combination of modalities that it had labels for."""
    untrained = set(recipe.front_ends) - {m for _, seen in taught for m in seen.split("+")}
    for modality in sorted(untrained):
        log.warning("the training data had no %s, so the bundle will not read it", modality)
    parts = [name for name in network if not untrained.intersection(name.split("-"))]
    copied = _unchanged(recipe, parts, base)
    readings = {}
    if base:
        was, kept = base.manifest, [m for m in bundle.MODALITIES if m in copied]
        readings = {modality: was.readings.get(modality, was.emotions) for modality in kept}
        still_right = [*kept, *(was.heads if recipe.base and recipe.base.fusion else ())]
        calibration = {k: v for k, v in was.calibration.items() if k in still_right} | calibration
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for file in [base.path(f"{name}.onnx") for name in copied] if base else ():
            shutil.copyfile(file, folder / file.name)
        shared = base.manifest.shared_layers if base and "aspects" in copied else 0
        shared = recipe.aspects.shared if recipe.aspects else shared
        for name in set(parts) - set(copied):
            part: Any = network[name].eval()
            if name == "text":
                part.front_end.shared = shared
            write_part(folder / f"{name}.onnx", part, recipe, usual_inputs(name))
        if tokenizer:
            tokenizer.save(str(folder / bundle.TOKENIZER), pretty=False)
        manifest = bundle.Manifest(
            format=bundle.FORMAT,
            name=recipe.name,
            emotions=recipe.emotions,
            languages=recipe.languages,
            heads={h: tuple(sorted({m for head, m in taught if head == h})) for h in recipe.heads},
            calibration=calibration,
            width=recipe.width,
            window=recipe.window,
            data=(base.manifest.data if base else {}) | _credits(recipe),
            recipe=msgspec.to_builtins(recipe),
            files={path.name: bundle.sha256(path) for path in sorted(folder.iterdir())},
            readings={m: names for m, names in readings.items() if names != recipe.emotions},
            shared_layers=shared,
            fixed_scales=not (base and copied) or base.manifest.fixed_scales,
        )
        (folder / bundle.MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        out.mkdir(parents=True, exist_ok=True)
        for path in folder.iterdir():
            shutil.copyfile(path, out / path.name)
    log.info("wrote %s to %s", bundle.Bundle(out).id, out)


def _unchanged(recipe: Recipe, parts: list[str], base: bundle.Bundle | None) -> list[str]:
    """The base's parts that are copied: untrained encoders, and aspects if its layers stood."""
    trained = {part for stage in recipe.stages for part in stage.parts}
    inherited = {m: spec for m, spec in recipe.front_ends.items() if spec.inherited and m in parts}
    copied: list[str] = [modality for modality in inherited if modality not in trained]
    if base and base.manifest.shared_layers and "text" in inherited:
        if "text" in copied or (inherited["text"].frozen or 0) >= base.manifest.shared_layers:
            return [*copied, "aspects"]
        log.warning("the text layers that aspects share were trained, so the bundle has no aspects")
    return copied


def _credits(recipe: Recipe) -> dict[str, str]:
    corpora = [source.corpus for source in recipe.sources]
    for stage in recipe.stages:
        corpora += [*stage.compose.voices, *stage.compose.faces] if stage.compose else []
    front_ends = [*recipe.front_ends.values()]
    for name, teacher in recipe.distilled.items():
        taught = {m for s in recipe.sources if name in s.distil for m in s.modalities}
        theirs = load_recipe(teacher.recipe).front_ends
        front_ends += [spec for modality, spec in theirs.items() if modality in taught]
    pretrained = {spec.pretrained: spec.terms for spec in front_ends if spec.pretrained}
    terms = {name: loader.terms for name, loader in LOADERS.items()} | {
        own_calls.NAME: own_calls.TERMS
    }
    return {name: terms[name] for name in corpora} | pretrained
