"""Starting from a bundle: its parts run as they are, or are read back to learn further."""

from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from models.network.encoder import Encoder
from models.network.padding import padded
from models.network.whole import Network
from models.recipe import USUAL_WINDOW, Recipe
from models.training.examples import Dialogues
from models.training.forward import Forward
from models.training.restore import Exported
from streamer import Model, MoodlineError
from streamer.bundle import DEFAULT, PAIRS, Head, Modality, combination, head_slices


def open_base(recipe: Recipe) -> Model | None:
    if not recipe.base:
        return None
    return Model(DEFAULT if recipe.base.bundle == "default" else recipe.base.bundle)


def fitted_to(base: Model, recipe: Recipe) -> Recipe:
    """The recipe, with the sizes that the base's parts have."""
    manifest = base.manifest
    for modality, spec in recipe.front_ends.items():
        if spec.inherited and modality not in base.modalities:
            raise MoodlineError(f"the bundle {base.id} has no {modality} part to start from")
    recipe = replace(recipe, width=manifest.width, languages=manifest.languages)
    if not (recipe.base and recipe.base.fusion):
        return recipe
    if recipe.window not in (manifest.window, USUAL_WINDOW):
        raise MoodlineError(f"with base.fusion, the window is the base bundle's: {manifest.window}")
    return replace(
        recipe,
        heads=tuple(dict.fromkeys([*manifest.heads, *recipe.heads])),
        emotions=recipe.emotions or manifest.emotions,
        window=manifest.window,
        graph_layers=manifest.recipe.get("graph_layers", recipe.graph_layers),
        frustration_context=manifest.recipe.get("frustration_context", "graph"),
    )


class Unchanged(nn.Module):
    """A base's encoder that no stage trains. It runs from its file, which the new bundle gets."""

    def __init__(self, base: Model, modality: Modality) -> None:
        super().__init__()
        self._parts, self._modality = base.parts, modality

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        rows = [row[:length].cpu().numpy() for row, length in zip(inputs, lengths, strict=True)]
        encoded = self._parts.encode(self._modality, rows)
        return padded([torch.from_numpy(each.sequence) for each in encoded], inputs.device)


def network_from(base: Model, recipe: Recipe) -> Network:
    encoders: dict[str, nn.Module] = {
        modality: Unchanged(base, modality)
        for modality, spec in recipe.front_ends.items()
        if spec.inherited
    }
    restored = [*PAIRS, "fusion"] if recipe.base and recipe.base.fusion else []
    try:
        files = {
            p: Exported(base.bundle.folder / f"{p}.onnx")
            for p in restored
            if p in recipe.parts and f"{p}.onnx" in base.manifest.files
        }
        if "text" in encoders and any("text" in stage.parts for stage in recipe.stages):
            files["text"] = Exported(base.bundle.path("text.onnx"))
            front_end = files["text"].text_front_end(recipe.front_ends["text"])
            encoders["text"] = Encoder(front_end, recipe)
        network = Network(recipe, encoders)
        for name, file in files.items():
            _load(network[name], file.weights(network[name]), base, recipe)
        if "text" in files and not _reads_alike(network["text"], base):
            raise LookupError("its text encoder is not a BERT")
    except (LookupError, RuntimeError) as error:
        raise MoodlineError(
            f"cannot read the weights of {base.id} back ({error}). Start from another bundle."
        ) from None
    return network


def _load(part: nn.Module, weights: dict[str, Tensor], base: Model, recipe: Recipe) -> None:
    """A head or an emotion that the base has keeps its row of weights. A new one starts afresh."""
    old, state = base.manifest, part.state_dict()
    own = old.readings.get("text", old.emotions), recipe.emotions
    rows: dict[str, tuple[Any, Any]] = {
        "head": own,
        "heads.scores.2": (list(old.heads), recipe.heads),
        "heads.out": (_outputs(tuple(old.heads), old.emotions), _outputs(recipe.heads, own[1])),
    }
    for name, value in weights.items():
        if names := rows.get(name.rpartition(".")[0]):
            known = dict(zip(names[0], value, strict=False))
            fresh = zip(names[1] or [None], state[name], strict=True)
            weights[name] = torch.stack([known.get(output, row) for output, row in fresh])
    part.load_state_dict(weights)


def _outputs(heads: tuple[Head, ...], emotions: tuple[str, ...]) -> list[tuple[str, object]]:
    return [
        (head, emotions[row] if head == "emotion" else row)
        for head, where in head_slices(heads, len(emotions)).items()
        for row in range(where.stop - where.start)
    ]


@torch.no_grad()
def _reads_alike(encoder: nn.Module, base: Model) -> bool:
    tokens = base.features("text", "Is this read as it was before?")
    (theirs,) = base.parts.encode("text", [tokens])
    _, _, ours, _ = encoder.eval()(torch.from_numpy(tokens)[None], torch.tensor([len(tokens)]))
    return bool(np.corrcoef(theirs.mean, ours[0].numpy())[0, 1] > 0.98)


def keep_answers(base: Model, forward: Forward, dialogues: Dialogues) -> None:
    """Makes the base's answers the targets of the heads that these turns never label.

    Otherwise those heads would drift as the layers under them learn.
    """
    labelled = {head for turns in dialogues for example in turns for head in example.targets}
    for outputs in forward.predictions(dialogues, fuse=True):
        for head in base.manifest.heads.keys() - labelled:
            for example, answer in zip(outputs.examples, outputs.as_targets(head), strict=True):
                if combination(example.inputs) in base.manifest.heads[head]:
                    example.targets[head] = answer
