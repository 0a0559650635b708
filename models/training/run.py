"""From a recipe to a bundle: each stage in turn, then calibration and export."""

import hashlib
import logging
import random
from pathlib import Path
from typing import Any

import msgspec
import torch
import transformers
from tokenizers import Tokenizer

from models.export import write_bundle
from models.network.pruning import narrow
from models.network.whole import Network
from models.recipe import Recipe, Stage
from models.training.calibrate import calibrate
from models.training.examples import Library
from models.training.forward import Forward
from models.training.stage import train_stage
from streamer.detectors import Detectors
from streamer.errors import MoodlineError
from streamer.words import token_ids

log = logging.getLogger(__name__)
_PRUNING_TEXTS = 3000


def train(
    recipe: Recipe, data: Path, out: Path, work: Path, detectors: Detectors, only: str | None = None
) -> None:
    """Writes the bundle to `out`. Stages whose checkpoint is in `work` are not run again.

    With `only`, that stage alone is trained, so that independent stages can run side by side.
    """
    if only and only not in (names := [stage.name for stage in recipe.stages]):
        raise MoodlineError(f"no stage {only}: choose from {', '.join(names)}")
    if not recipe.emotions:
        first = Library(data, recipe, detectors).corpus(recipe.stages[0].sources[0].corpus, "dev")
        recipe = msgspec.structs.replace(recipe, emotions=first.emotions)
    library = Library(data, recipe, detectors)
    network, tokenizer = _pretrained(recipe)
    work.mkdir(parents=True, exist_ok=True)
    checkpoints = _checkpoints(recipe, data.resolve(), work)
    needed = {s.name for s in recipe.stages if not only or s.name == only}
    for stage in reversed(recipe.stages):
        if stage.name in needed:
            needed |= {earlier.name for earlier in _depends_on(stage, recipe)}
    stages = [stage for stage in recipe.stages if stage.name in needed]
    forward = Forward(network.to("cuda" if torch.cuda.is_available() else "cpu"), recipe, tokenizer)
    taught: list[tuple[str, str]] = []
    for stage in stages:
        path = checkpoints[stage.name]
        if stage.prune and tokenizer:
            texts = [] if path.exists() else _texts(stage, library)
            sample = (token_ids(tokenizer, text) for text in texts)
            narrow(network["text"].cpu().front_end, stage.prune, sample)
            network.to(forward.device)
        if path.exists():
            log.info("%s: already trained (%s)", stage.name, path)
        else:
            torch.save(train_stage(stage, recipe, forward, library), path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)
        checkpoint = torch.load(path, forward.device)
        for part, weights in checkpoint["weights"].items():
            network[part].load_state_dict(weights)
        taught += checkpoint["taught"]
    if not only:
        calibration = calibrate(recipe, forward, library)
        write_bundle(out, recipe, network.cpu(), tokenizer, calibration, taught)


def _pretrained(recipe: Recipe) -> tuple[Network, Tokenizer | None]:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    random.seed(recipe.seed)
    torch.manual_seed(recipe.seed)
    try:
        network = Network(recipe)
        if "text" not in recipe.front_ends:
            return network, None
        wrapped: Any = transformers.AutoTokenizer.from_pretrained(
            recipe.front_ends["text"].pretrained
        )
    except (OSError, RuntimeError) as error:
        raise MoodlineError(f"cannot load a pretrained front end: {error}") from None
    tokenizer: Tokenizer = wrapped.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return network, tokenizer


def _depends_on(stage: Stage, recipe: Recipe) -> list[Stage]:
    """The earlier stages that train a part which this one uses."""
    uses = {*stage.parts, *(m for source in stage.sources for m in source.modalities)}
    earlier = recipe.stages[: recipe.stages.index(stage)]
    return [other for other in earlier if stage.compose or uses & set(other.parts)]


def _checkpoints(recipe: Recipe, data: Path, work: Path) -> dict[str, Path]:
    """Each stage's file, named for all that shapes it, so a changed recipe trains again."""
    shared = msgspec.structs.replace(recipe, name="", calibration={})
    shape = {
        k: v for k, v in msgspec.to_builtins(shared).items() if k not in ("stages", "front_ends")
    }
    paths: dict[str, Path] = {}
    for stage in recipe.stages:
        front_ends = [spec for name, spec in recipe.front_ends.items() if name in stage.parts]
        before = [paths[earlier.name].name for earlier in _depends_on(stage, recipe)]
        digest = hashlib.sha256(msgspec.json.encode([shape, front_ends, stage, before, str(data)]))
        paths[stage.name] = work / f"{stage.name}-{digest.hexdigest()[:8]}.pt"
    return paths


def _texts(stage: Stage, library: Library) -> list[str]:
    texts = []
    for source in stage.sources:
        dialogues = library.corpus(source.corpus, "train").dialogues
        found = [u.text for dialogue in dialogues for u in dialogue if u.text]
        texts += random.sample(found, min(len(found), source.turns or len(found)))
    return random.sample(texts, min(len(texts), _PRUNING_TEXTS))
