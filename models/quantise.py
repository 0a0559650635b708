"""Turns a part's matrix products into int8.

The scales are fixed when the part is written. Taken from each batch, they would make one call's
result depend on the others.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from streamer.graph_writer import RUNTIME, WEIGHT_LIMIT, GraphWriter
from streamer.int8 import ADDED, PRODUCT, rewritten, weights_of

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


def quantised(model: onnx.ModelProto, inputs: Mapping[str, NDArray[Any]]) -> onnx.ModelProto:
    """`inputs` names the MatMul nodes, each with a sample of the rows that it is given."""
    weights, graph = weights_of(model), GraphWriter(ADDED)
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
        graph.op(PRODUCT, *operands, outputs=total.output, name=node.name, domain=RUNTIME)
        absorbed.add(total.name)
    return rewritten(model, graph)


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
