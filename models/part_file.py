"""Writes one part of the network as an ONNX file, with its large products in int8."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from models.quantise import quantised
from models.recipe import Recipe
from streamer import bundle
from streamer.face import SIZE
from streamer.graph_writer import FLOAT, GraphWriter
from streamer.runtime import open_session
from streamer.voice.features import MELS

_Inputs = dict[str, tuple[torch.Tensor, int]]  # an example, and how many leading axes vary
_LARGE = ("/front_end/", "/MatMul")  # the second is the encoder's convolution


def write_part(path: Path, part: Any, recipe: Recipe, usual: Iterable[torch.Tensor]) -> None:
    """The int8 scales are fitted to the `usual` inputs. With none, the part stays in float."""
    inputs, outputs = _signature(path.stem, part, recipe)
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
    model = quantised(onnx.load(path), _inputs_seen(onnx.load(path), usual))
    onnx.save(_stored_as_halves(_words_as_bytes(model)), path)


def _signature(part: str, module: Any, recipe: Recipe) -> tuple[_Inputs, list[str]]:
    lengths, sequence = (torch.tensor([12, 9]), 1), (torch.zeros(2, 12, recipe.width), 2)
    if part in bundle.PAIRS:
        names = ("first", "first_lengths", "second", "second_lengths")
        return dict(zip(names, (sequence, lengths) * 2, strict=True)), ["feature"]
    if part == "aspects":
        marked = torch.ones(2, 12, module.front_end.width + 1)
        return {"marked": (marked, 2), "lengths": lengths}, ["logits"]
    if part == "fusion":
        nodes = torch.ones(2, recipe.window, len(bundle.MODALITIES), recipe.width)
        window = {"nodes": nodes, "present": nodes[..., 0], "same_speaker": nodes[..., 0, 0]}
        return {k: (v, 1) for k, v in (window | {"pairs": nodes[:, 0]}).items()}, ["heads"]
    example = {
        "text": torch.ones(2, 12, dtype=torch.int64),
        "audio": torch.zeros(2, 12, MELS),
        "video": torch.zeros(2, 12, SIZE, SIZE, dtype=torch.uint8),
    }[part]
    outputs = ["sequence", "steps", "mean", "logits"]
    shared = ["shared"] if part == "text" and module.front_end.shared else []
    return {"inputs": (example, 2), "lengths": lengths}, outputs + shared


def _inputs_seen(model: onnx.ModelProto, usual: Iterable[torch.Tensor]) -> dict[str, NDArray[Any]]:
    """For each large product, some of the rows that it is given, and each feature's extremes."""
    graph, session = model.graph, None
    stored = {tensor.name for tensor in graph.initializer}
    products = {
        node.name: node.input[0]
        for node in graph.node
        if node.op_type == "MatMul" and node.name.startswith(_LARGE) and node.input[1] in stored
    }
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in products.values())
    rows, extremes = defaultdict[str, list[Any]](list), dict[str, NDArray[Any]]()
    for number, features in enumerate(usual):
        session = session or open_session(model.SerializeToString())
        feed = {graph.input[0].name: features[None].numpy(), "lengths": np.array([len(features)])}
        for name, (x,) in zip(products, session.run(list(products.values()), feed), strict=True):
            rows[name].append(x[number % len(x)].copy())
            x = np.vstack([x, extremes.get(name, x[:1])])
            extremes[name] = np.array([x.min(0), x.max(0)])
    return {name: np.vstack([*rows[name], extremes[name]]) for name in rows}


def _words_as_bytes(model: onnx.ModelProto) -> onnx.ModelProto:
    """Word vectors are most of a text part. They stay bytes in memory too, a scale to each."""
    graph = model.graph
    for table in [t for t in graph.initializer if t.name.endswith("word_embeddings.weight")]:
        vectors, name = numpy_helper.to_array(table), table.name
        scales = np.abs(vectors).max(1, keepdims=True) / 127 + np.float32(1e-12)
        codes = (vectors / scales).round().astype(np.int8)
        table.CopyFrom(numpy_helper.from_array(codes, f"{name}_quantized"))
        graph.initializer.append(numpy_helper.from_array(scales, f"{name}_scale"))
        place, node = next((n, node) for n, node in enumerate(graph.node) if name in node.input)
        new, tokens = GraphWriter("words/"), node.input[1]
        found = new.op("Cast", new.op("Gather", f"{name}_quantized", tokens), to=FLOAT)
        new.op("Mul", found, new.op("Gather", f"{name}_scale", tokens), outputs=node.output)
        del graph.node[place]
        for added in reversed(new.nodes):
            graph.node.insert(place, added)
    return model


def _stored_as_halves(model: onnx.ModelProto) -> onnx.ModelProto:
    """Halves the file. The runtime folds the casts away when it loads."""
    for tensor in model.graph.initializer:
        if tensor.data_type == FLOAT and sum(n > 1 for n in tensor.dims) > 1:
            name, halves = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(halves, f"{name}_half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=FLOAT)
            model.graph.node.insert(0, cast)
    return model
