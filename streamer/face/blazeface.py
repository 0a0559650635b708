"""BlazeFace's short-range network, from its own weights, as a graph for ONNX Runtime.

OpenCV reads the published file, but takes over twice as long to run it.
"""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from streamer.graph_writer import FLOAT, GraphWriter

_BLOCKS, _HALVING = 16, (2, 5, 11)
_LANES = 8  # channels are padded to a multiple of this, or the runtime's fast layout is not used


def one_tile(path: Path) -> bytes:
    """From (1, 3, 128, 128) RGB in [-1, 1], to each anchor's `boxes` and `logits`."""
    published, graph = cv2.dnn.readNetFromTFLite(np.fromfile(path, np.uint8)), GraphWriter()

    def convolved(x: str, layer: str, **attributes: Any) -> tuple[str, int]:
        kernel, bias = (np.asarray(blob) for blob in published.getLayer(layer).blobs)
        kernel, bias = _widened(kernel, 0), _widened(bias, 0)
        if layer.startswith("depthwise"):
            attributes["group"] = len(bias)
        elif layer != "conv2d":
            kernel = _widened(kernel, 1)
        return graph.op("Conv", x, kernel, bias, auto_pad="SAME_UPPER", **attributes), len(bias)

    tile = graph.op("Reshape", "tile", [1, 3, 128, 128])  # with known shapes, the sums are fused
    x, width = convolved(tile, "conv2d", strides=[2, 2])
    stages = [graph.op("Relu", x)]
    for block in range(_BLOCKS):
        x, stride = stages[-1], 2 if block in _HALVING else 1
        name = f"depthwise_conv2d_{block}".removesuffix("_0")
        new, wider = convolved(convolved(x, name, strides=[stride] * 2)[0], f"conv2d_{block + 1}")
        if stride > 1:
            x = graph.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
        if wider > width:
            x = graph.op("Conv", x, np.eye(wider, width, dtype=np.float32)[..., None, None])
        stages.append(graph.op("Relu", graph.op("Add", new, x)))
        width = wider
    for output, head, size in (("boxes", "regressor", 16), ("logits", "classificator", 1)):
        grids = []
        for x, cell in ((stages[_HALVING[-1]], 8), (stages[-1], 16)):
            x = graph.op("Conv", x, *published.getLayer(f"{head}_{cell}").blobs)
            x = graph.op("Transpose", x, perm=[0, 2, 3, 1])
            grids.append(graph.op("Reshape", x, [0, -1, size]))
        graph.op("Concat", *grids, axis=1, outputs=[output])
    return graph.finished({"tile": FLOAT}, ["boxes", "logits"])


def _widened(weights: NDArray[Any], axis: int) -> NDArray[Any]:
    padding = [(0, -size % _LANES * (n == axis)) for n, size in enumerate(weights.shape)]
    return np.pad(weights, padding)
