"""Silero VAD's 8 kHz network, from its own weights, as a graph that takes many frames at once.

The published graph takes one frame a call, and spends most of its time between operators.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from streamer.graph_writer import FLOAT, GraphWriter


def many_frames(path: Path) -> bytes:
    """From (streams, frames, 4, 128) samples and the state, to (frames, streams) and the next."""
    weights, graph = _weights(path), GraphWriter()
    basis = weights["stft.forward_basis_buffer"][:, 0].T / np.float32(32768)
    spectrum = graph.op("MatMul", graph.op("Reshape", "windows", [-1, 4, 128]), basis)
    graph.op("Split", graph.op("Mul", spectrum, spectrum), outputs=("real", "imaginary"), axis=2)
    x, steps = graph.op("Sqrt", graph.op("Add", "real", "imaginary")), 4
    for number, stride in enumerate((1, 2, 2, 1)):
        kernel, bias = (weights[f"encoder.{number}.reparam_conv.{n}"] for n in ("weight", "bias"))
        if steps > stride:
            taps = np.arange(0, steps, stride)[:, None] + np.arange(3)
            x = graph.op("Gather", graph.op("Pad", x, [0, 1, 0, 0, 1, 0]), taps, axis=1)
        else:  # one step is left, so the outer taps would meet only padding
            kernel = kernel[..., 1 : 1 + steps]
        matrix, steps = kernel.T.reshape(-1, len(bias)), steps // stride
        x = graph.op("Gemm", graph.op("Reshape", x, [-1, len(matrix)]), matrix, bias)
        x = graph.op("Reshape", graph.op("Relu", x), [-1, steps, len(bias)])
    inputs, recurrent, *biases = (
        _gates(weights[f"decoder.rnn.{name}"])
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    shape = graph.op("Concat", graph.op("Shape", "windows", end=2), [-1], axis=0)
    x = graph.op("Transpose", graph.op("Reshape", x, shape), perm=[1, 0, 2])
    graph.op("Split", graph.op("Transpose", "state", perm=[1, 0, 2]), outputs=("hidden", "cell"))
    x = graph.op(
        "LSTM",
        *(x, inputs, recurrent, np.hstack(biases), "", "hidden", "cell"),
        outputs=("states", "next_hidden", "next_cell"),
        hidden_size=128,
    )
    state = graph.op("Concat", "next_hidden", "next_cell", axis=0)
    x = graph.op("MatMul", graph.op("Relu", x), weights["decoder.decoder.2.weight"][0])
    x = graph.op("Sigmoid", graph.op("Add", x, weights["decoder.decoder.2.bias"]))
    outputs = (
        graph.op("Squeeze", x, [1, 3], outputs=["chances"]),
        graph.op("Transpose", state, perm=[1, 0, 2], outputs=["next_state"]),
    )
    return graph.finished({"windows": FLOAT, "state": FLOAT}, outputs)


def _weights(path: Path) -> dict[str, NDArray[Any]]:
    branches = (a.g for node in onnx.load(path).graph.node for a in node.attribute)
    tensors = (tensor for branch in branches for tensor in branch.initializer)
    return {t.name[3:]: numpy_helper.to_array(t) for t in tensors if t.name.startswith("8k/")}


def _gates(stacked: NDArray[Any]) -> NDArray[Any]:
    """From torch's order to ONNX's."""
    entry, forget, new, out = np.split(stacked, 4)
    return np.concatenate([entry, out, forget, new])[None]
