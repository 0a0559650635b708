"""A part's int8 products as they are stored, and in floats again for a GPU or for more training."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from streamer.graph_writer import FLOAT, GraphWriter

PRODUCT, ADDED = "MatMulIntegerToFloat", "int8/"


def widened(path: Path, kind: type[np.floating[Any]]) -> onnx.ModelProto:
    """The part, with each int8 product made a MatMul of this type, under the same name."""
    model = onnx.load(path)
    weights, graph = weights_of(model), GraphWriter("wide/")
    makers = {output: node for node in model.graph.node for output in node.output}
    half = helper.np_dtype_to_tensor_dtype(np.dtype(kind))

    def multiply(x: str, matrix: NDArray[Any], name: str, *outputs: str) -> str:
        x = graph.op("MatMul", graph.op("Cast", x, to=half), matrix.astype(kind), name=name)
        return graph.op("Cast", x, to=FLOAT, outputs=outputs)

    for node in model.graph.node:
        cast = makers.get(node.input[0]) if node.op_type == "Mul" else None
        older = makers.get(cast.input[0]) if cast and cast.op_type == "Cast" else None
        if node.op_type == PRODUCT:
            x = makers[node.input[0]].input[0]
            matrix = weights[node.input[1]] * weights[node.input[3]]
            if x.startswith(ADDED):
                x, evening = makers[x].input
                matrix *= weights[evening][:, None]
            x = multiply(x, matrix, node.name)
            graph.op("Add", node.input[6], x, outputs=node.output, name=f"{node.name}-bias")
        elif older and older.op_type == "MatMulInteger":  # in a bundle without `fixed_scales`
            matrix = weights[older.input[1]] * weights[makers[node.input[1]].input[1]]
            multiply(makers[older.input[0]].input[0], matrix, older.name, *node.output)
        else:
            graph.nodes.append(node)
    return rewritten(model, graph)


def weights_of(model: onnx.ModelProto) -> dict[str, NDArray[Any]]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def rewritten(model: onnx.ModelProto, new: GraphWriter) -> onnx.ModelProto:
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
