"""Writes a trained network as a bundle."""

import logging
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Tokenizer

from models.corpora import LOADERS
from models.network.whole import Network
from models.recipe import Recipe
from streamer import bundle
from streamer.face import SIZE
from streamer.voice.features import MELS

log = logging.getLogger(__name__)
_Inputs = dict[str, tuple[torch.Tensor, int]]  # an example, and how many leading axes vary


def write_bundle(
    out: Path,
    recipe: Recipe,
    network: Network,
    tokenizer: Tokenizer | None,
    calibration: dict[str, bundle.Calibration],
    taught: Sequence[tuple[str, str]],
) -> None:
    """`taught` lists each head with each combination of modalities that it had labels for."""
    untrained = set(recipe.front_ends) - {m for _, seen in taught for m in seen.split("+")}
    for modality in sorted(untrained):
        log.warning("the training data had no %s, so the bundle will not read it", modality)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, part in network.eval().items():
            if untrained.intersection(name.split("-")):
                continue
            _export(part, *_signature(name, recipe), folder / f"{name}.onnx")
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
            data=_credits(recipe),
            recipe=msgspec.to_builtins(recipe),
            files={path.name: bundle.sha256(path) for path in sorted(folder.iterdir())},
        )
        (folder / bundle.MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        out.mkdir(parents=True, exist_ok=True)
        for path in folder.iterdir():
            shutil.copyfile(path, out / path.name)
    log.info("wrote %s to %s", bundle.Bundle(out).id, out)


def _credits(recipe: Recipe) -> dict[str, str]:
    corpora = [source.corpus for stage in recipe.stages for source in stage.sources]
    for stage in recipe.stages:
        corpora += [*stage.compose.voices, *stage.compose.faces] if stage.compose else []
    pretrained = {spec.pretrained: spec.terms for spec in recipe.front_ends.values()}
    return {name: LOADERS[name].terms for name in corpora} | pretrained


def _signature(part: str, recipe: Recipe) -> tuple[_Inputs, list[str]]:
    lengths, sequence = (torch.tensor([12, 9]), 1), (torch.zeros(2, 12, recipe.width), 2)
    if part in bundle.PAIRS:
        names = ("first", "first_lengths", "second", "second_lengths")
        return dict(zip(names, (sequence, lengths) * 2, strict=True)), ["feature"]
    if part == "fusion":
        nodes = torch.ones(2, recipe.window, len(bundle.MODALITIES), recipe.width)
        window = {"nodes": nodes, "present": nodes[..., 0], "same_speaker": nodes[..., 0, 0]}
        return {k: (v, 1) for k, v in (window | {"pairs": nodes[:, 0]}).items()}, ["heads"]
    example = {
        "text": torch.ones(2, 12, dtype=torch.int64),
        "audio": torch.zeros(2, 12, MELS),
        "video": torch.zeros(2, 12, SIZE, SIZE, dtype=torch.uint8),
    }[part]
    return {"inputs": (example, 2), "lengths": lengths}, ["sequence", "steps", "mean", "logits"]


def _export(part: torch.nn.Module, inputs: _Inputs, outputs: list[str], path: Path) -> None:
    axes = {
        name: dict(enumerate(["batch", f"{name}_steps"][:varying]))
        for name, (_, varying) in inputs.items()
    }
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            part,
            tuple(example.clone() for example, _ in inputs.values()),
            path,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=20,
            dynamo=False,  # only the tracing exporter passes the lengths to the GRU
        )
    _quantise_front_end(path)
    onnx.save(_stored_as_halves(onnx.load(path)), path)


def _quantise_front_end(path: Path) -> None:
    """A transformer's matrices and word vectors become int8. The small parts stay float."""
    nodes = [
        node.name
        for node in onnx.load(path).graph.node
        if (node.op_type == "MatMul" and node.name.startswith("/front_end/"))
        or (node.op_type == "Gather" and "word_embeddings" in node.name)
    ]
    if nodes:
        logging.disable(logging.WARNING)  # it advises a step that this graph does not need
        # Seven-bit weights cannot overflow on processors without VNNI.
        quantize_dynamic(path, path, per_channel=True, reduce_range=True, nodes_to_quantize=nodes)
        logging.disable(logging.NOTSET)


def _stored_as_halves(model: onnx.ModelProto) -> onnx.ModelProto:
    """Halves the file. The runtime folds the casts away when it loads."""
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and sum(n > 1 for n in tensor.dims) > 1:
            name, halves = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(halves, f"{name}_half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model
