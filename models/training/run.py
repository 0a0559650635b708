"""From a recipe to a bundle: each stage in turn, then calibration and export, or a score."""

import hashlib
import logging
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
import transformers
from msgspec.structs import replace
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from models.corpora.records import Split
from models.evaluation.measures import Report
from models.evaluation.scoring import full_report
from models.export import write_bundle
from models.network.pruning import prune
from models.network.whole import Network
from models.recipe import Recipe, Source, Stage, Teacher
from models.training.answers import answered
from models.training.base import fitted_to, keep_answers, network_from, open_base
from models.training.calibrate import calibrate
from models.training.checkpoints import (
    checkpoint_paths,
    save_whole,
    stages_for,
    teacher_name,
    teacher_recipe,
)
from models.training.distil import answers_of, distil, one_head
from models.training.examples import Data, Dialogues, Library, Targets
from models.training.forward import Forward
from models.training.stage import load_weights, train_stage
from models.training.usual import usual_inputs
from streamer import Detectors, Model, MoodlineError
from streamer.bundle import Calibration, Head

log = logging.getLogger(__name__)
_PRUNING_SAMPLE = {"text": 3000, "audio": 600}  # turns
_SCALING_SAMPLE = {"text": 400, "audio": 150}


class Training:
    """Trains the recipe's stages when made. Those with a checkpoint in `work` are only loaded.

    With `only`, just that stage and those it builds on are, so that others can run beside it.
    """

    def __init__(
        self, recipe: Recipe, data: Data, work: Path, detectors: Detectors, only: str | None = None
    ) -> None:
        self._stages = stages_for(recipe, only)
        if not recipe.emotions:
            first = Library(data, recipe, detectors).corpus(recipe.sources[0], "dev")
            recipe = replace(recipe, emotions=first.emotions)
        self._base = base = open_base(recipe)
        self.recipe = recipe = fitted_to(base, recipe) if base else recipe
        if "emotion" in recipe.heads and not recipe.emotions:
            raise MoodlineError("the corpus has no emotions. List `emotions`, or drop that head.")
        self.library = Library(data, recipe, detectors)
        self._network, self._tokenizer = starting_network(recipe, base)
        self._network.to("cuda" if torch.cuda.is_available() else "cpu")
        self.forward = Forward(self._network, recipe, self._tokenizer, work)
        work.mkdir(parents=True, exist_ok=True)
        self._data, self._work, self._detectors = data, work, detectors
        self._origin = [str(data.resolve() if isinstance(data, Path) else data), base and base.id]
        self._checkpoints, self._taught = checkpoint_paths(recipe, self._origin, work), list[Any]()
        for stage in self._stages:
            self._train(stage, self._checkpoints[stage.name])

    def export(self, out: Path) -> None:
        calibration = calibrate(self.recipe, self.forward, self.library)
        network = self._network.cpu()
        base = self._base.bundle if self._base else None
        write_bundle(
            out, self.recipe, network, self._tokenizer, calibration, self._taught, base, self._usual
        )
        network.to(self.forward.device)

    def score(self, split: Split) -> Report:
        """The last stage's checkpoint, uncalibrated, on the corpus that chose its epoch."""
        stage = self._stages[-1]
        source = next(source for source in stage.sources if source.select)
        self.forward.learn(stage.parts)
        corpus, dialogues = self.library.corpus(source, split), self.library.examples(source, split)
        corpus, pairs = answered(stage, self.recipe, self.forward, corpus, dialogues)
        protocol = f"{corpus.protocol}; a checkpoint, given {', '.join(source.modalities)}"
        name = f"{self.recipe.name} {self._checkpoints[stage.name].name}"
        return full_report(corpus, pairs, protocol, name, self.library.masked)

    def _train(self, stage: Stage, path: Path) -> None:
        if path.exists():
            log.info("%s: already trained (%s)", stage.name, path)
            self._prune(stage, [])
        else:
            self.forward.learn(stage.parts)
            examples = [self._examples(source) for source in stage.sources]
            self._prune(stage, examples)
            train_stage(stage, self.recipe, self.forward, self.library, examples, path)
        checkpoint = torch.load(path, self.forward.device)
        load_weights(self._network, checkpoint["weights"])
        self._taught += checkpoint["taught"]

    def _examples(self, source: Source) -> Dialogues:
        dialogues = self.library.examples(source, "train")
        if self._base and self.recipe.base and self.recipe.base.fusion:
            keep_answers(self._base, self.forward, dialogues)
        for name, share in source.distil.items():
            distil(dialogues, self._answers(self.recipe.teachers[name], source, dialogues), share)
        return dialogues

    def _answers(self, teacher: Teacher, source: Source, dialogues: Dialogues) -> list[Targets]:
        """The teacher's. They are kept, since it is slow and several stages may ask."""
        name = teacher_name(teacher, self.recipe, self._origin)
        asked = source.modalities, source.options, self.recipe.options.get(source.corpus)
        digest = hashlib.sha256(msgspec.json.encode(asked)).hexdigest()[:8]
        path = self._work / f"{name}-on-{source.corpus}-{digest}.pt"
        if not path.exists():
            recipe = teacher_recipe(teacher, self.recipe)
            with torch.random.fork_rng():
                trained = Training(recipe, self._data, self._work, self._detectors, teacher.stage)
            answers = trained._teach(dialogues, teacher.only)
            save_whole([{k: v.tolist() for k, v in answer.items()} for answer in answers], path)
        return [
            {k: np.array(v, np.float32) for k, v in answer.items()} for answer in torch.load(path)
        ]

    def _teach(self, dialogues: Dialogues, only: Head | None) -> list[Targets]:
        self.forward.learn(())
        if not only:
            return answers_of(self.forward, dialogues, "fusion" in self._stages[-1].parts)
        calibration = calibrate(self.recipe, self.forward, self.library).get(only, Calibration())
        return one_head(self.forward, dialogues, only, calibration)

    def _prune(self, stage: Stage, examples: list[Dialogues]) -> None:
        if stage.prune:
            part: Any = stage.parts[0]
            sample = usual_inputs(self.forward, part, examples, _PRUNING_SAMPLE[part])
            prune(self._network[part].cpu().front_end, sample, stage.prune, stage.prune_heads)
            self._network.to(self.forward.device)

    def _usual(self, part: str) -> Iterator[Tensor]:
        """What a part that has a transformer is likely to be given."""
        modality: Any = "text" if part == "aspects" else part
        if modality not in _SCALING_SAMPLE:
            return
        stages = [stage for stage in self.recipe.stages if part in stage.parts]
        sources = {
            s.corpus: s for stage in stages for s in stage.sources if modality in s.modalities
        }
        alone = [replace(source, modalities=(modality,)) for source in sources.values()]
        examples = [self.library.examples(source, "train") for source in alone]
        for inputs in usual_inputs(self.forward, modality, examples, _SCALING_SAMPLE[modality]):
            if part == "aspects" and self.recipe.aspects:
                front_end: Any = self._network["text"].eval().front_end
                with torch.no_grad():
                    shared, _ = front_end.lower(
                        inputs[None], torch.tensor([len(inputs)]), self.recipe.aspects.shared
                    )
                inputs = functional.pad(shared[0], (0, 1), value=1)
            yield inputs


def starting_network(recipe: Recipe, base: Model | None = None) -> tuple[Network, Tokenizer | None]:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    random.seed(recipe.seed)
    torch.manual_seed(recipe.seed)
    text = recipe.front_ends.get("text")
    try:
        network = network_from(base, recipe) if base else Network(recipe, {})
        if not text or not text.pretrained:
            return network, base.tokenizer if base and text and text.inherited else None
        wrapped: Any = transformers.AutoTokenizer.from_pretrained(text.pretrained)
    except (OSError, RuntimeError) as error:
        raise MoodlineError(f"cannot load a pretrained front end: {error}") from None
    tokenizer: Tokenizer = wrapped.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return network, tokenizer
