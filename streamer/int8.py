"""A part's matrix products in int8, and back again for a GPU or for more training.

The scales are fixed when the part is written. Taken from each batch, they would make one call's
result depend on the others.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from streamer.graph_writer import FLOAT, RUNTIME, WEIGHT_LIMIT, GraphWriter

_PRODUCT, _ADDED = "MatMulIntegerToFloat", "int8/"
_HEADROOM = 1.1  # over the largest value seen; what lies beyond is clipped
_WORTH_A_PASS = 0.75  # of the error


class _Coded(NamedTuple):
    """A product's weights and its input's scale, and how far its results then stray."""

    evening: NDArray[Any] | None  # multiplies the input first
    step: np.float32
    zero: np.uint8
    codes: NDArray[np.int8]
    scales: NDArray[np.float32]
    error: float


def narrowed(model: onnx.ModelProto, inputs: Mapping[str, NDArray[Any]]) -> onnx.ModelProto:
    """`inputs` names the MatMul nodes, each with a sample of the rows that it is given."""
    weights, graph = _weights(model), GraphWriter(_ADDED)
    sums = {i: node for node in model.graph.node if node.op_type == "Add" for i in node.input}
    absorbed = set()
    for node in model.graph.node:
        if node.name not in inputs:
            graph.nodes += [] if node.name in absorbed else [node]
            continue
        x, total = node.input[0], sums[node.output[0]]
        evening, step, zero, codes, scales, _ = _best(inputs[node.name], weights[node.input[1]])
        x = graph.op(
            "QuantizeLinear", x if evening is None else graph.op("Mul", x, evening), step, zero
        )
        (bias,) = set(total.input) - set(node.output)
        operands = x, codes, step, scales, zero, "", bias
        graph.op(_PRODUCT, *operands, outputs=total.output, name=node.name, domain=RUNTIME)
        absorbed.add(total.name)
    return _rewritten(model, graph)


def _best(rows: NDArray[Any], matrix: NDArray[Any]) -> _Coded:
    """Where a few features dwarf the rest, the weights take half of that, for a pass more."""
    sizes = (size.clip(size.max() / 1000 + 1e-9) for size in (abs(matrix).max(1), abs(rows).max(0)))
    plain, evened = _coded(rows, matrix, None), _coded(rows, matrix, np.sqrt(np.divide(*sizes)))
    return evened if evened.error < _WORTH_A_PASS * plain.error else plain


def _coded(rows: NDArray[Any], matrix: NDArray[Any], evening: NDArray[Any] | None) -> _Coded:
    if evening is not None:
        rows, matrix = rows * evening, matrix / evening[:, None]
    low, high = min(0, rows.min() * _HEADROOM), max(0, rows.max() * _HEADROOM)
    step = np.float32((high - low) / 255 + 1e-12)
    scales = np.abs(matrix).max(0) / WEIGHT_LIMIT + np.float32(1e-12)
    codes = (matrix / scales).round()
    error = (rows / step).round() @ codes * (step * scales) - rows @ matrix
    return _Coded(
        evening,
        step,
        np.uint8(round(-low / step)),
        codes.astype(np.int8),
        scales,
        np.abs(error).mean(),
    )


def widened(path: Path, kind: type[np.floating[Any]]) -> onnx.ModelProto:
    """The part, with each int8 product made a MatMul of this type, under the same name."""
    model = onnx.load(path)
    weights, graph = _weights(model), GraphWriter("wide/")
    makers = {output: node for node in model.graph.node for output in node.output}
    half = helper.np_dtype_to_tensor_dtype(np.dtype(kind))

    def multiply(x: str, matrix: NDArray[Any], name: str, *outputs: str) -> str:
        x = graph.op("MatMul", graph.op("Cast", x, to=half), matrix.astype(kind), name=name)
        return graph.op("Cast", x, to=FLOAT, outputs=outputs)

    for node in model.graph.node:
        cast = makers.get(node.input[0]) if node.op_type == "Mul" else None
        older = makers.get(cast.input[0]) if cast and cast.op_type == "Cast" else None
        if node.op_type == _PRODUCT:
            x = makers[node.input[0]].input[0]
            matrix = weights[node.input[1]] * weights[node.input[3]]
            if x.startswith(_ADDED):
                x, evening = makers[x].input
                matrix *= weights[evening][:, None]
            x = multiply(x, matrix, node.name)
            graph.op("Add", node.input[6], x, outputs=node.output, name=f"{node.name}-bias")
        elif older and older.op_type == "MatMulInteger":  # in a bundle without `fixed_scales`
            matrix = weights[older.input[1]] * weights[makers[node.input[1]].input[1]]
            multiply(makers[older.input[0]].input[0], matrix, older.name, *node.output)
        else:
            graph.nodes.append(node)
    return _rewritten(model, graph)


def _weights(model: onnx.ModelProto) -> dict[str, NDArray[Any]]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def _rewritten(model: onnx.ModelProto, new: GraphWriter) -> onnx.ModelProto:
    """The model with these nodes, less whatever no output needs."""
    old, kept = model.graph, []
    needed = {output.name for output in old.output}
    for node in reversed(new.nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    used = [tensor for tensor in (*old.initializer, *new.constants) if tensor.name in needed]
    old.CopyFrom(helper.make_graph(kept[::-1], old.name, old.input, old.output, used))
    return model
