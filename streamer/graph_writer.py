"""Writes an ONNX graph, a node at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
FLOAT = onnx.TensorProto.FLOAT
WEIGHT_LIMIT = 64  # of int8 weights; with more, two products can overflow AVX2's 16-bit sums


class GraphWriter:
    def __init__(self, prefix: str = "") -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._prefix = prefix

    def op(self, kind: str, *inputs: Any, outputs: Sequence[str] = (), **attributes: Any) -> str:
        """Adds a node and names its first output. An input that is no name is a constant."""
        outputs = outputs or (f"{self._prefix}n{len(self.nodes)}",)
        names = [i if isinstance(i, str) else self.constant(i) for i in inputs]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs[0]

    def constant(self, value: Any) -> str:
        name = f"{self._prefix}c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def finished(self, inputs: Mapping[str, int], outputs: Sequence[str]) -> bytes:
        graph = helper.make_graph(
            self.nodes,
            "graph",
            [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs.items()],
            [helper.make_tensor_value_info(name, FLOAT, None) for name in outputs],
            self.constants,
        )
        sets = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=sets, ir_version=8).SerializeToString())
