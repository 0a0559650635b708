"""Turns a part's int8 products into half-precision ones, which a GPU has kernels for."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def widened(path: Path) -> bytes:
    """The part, with each quantise, MatMulInteger, cast and rescale replaced by one MatMul."""
    model = onnx.load(path)
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    makers = {output: node for node in graph.node for output in node.output}
    nodes = []
    for node in graph.node:
        cast = makers.get(node.input[0]) if node.op_type == "Mul" else None
        product = makers.get(cast.input[0]) if cast and cast.op_type == "Cast" else None
        if not product or product.op_type != "MatMulInteger":
            nodes.append(node)
            continue
        name, scales = node.output[0], makers[node.input[1]].input[1]
        codes, scale, zero = (
            numpy_helper.to_array(weights[key]).astype(np.float32)
            for key in (product.input[1], scales, product.input[3])
        )
        halves = ((codes - zero) * scale).astype(np.float16)
        graph.initializer.append(numpy_helper.from_array(halves, f"{name}_weight"))
        floats = makers[product.input[0]].input[0]
        nodes += [
            helper.make_node("Cast", [floats], [f"{name}_in"], to=TensorProto.FLOAT16),
            helper.make_node("MatMul", [f"{name}_in", f"{name}_weight"], [f"{name}_out"]),
            helper.make_node("Cast", [f"{name}_out"], [name], to=TensorProto.FLOAT),
        ]
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    used = [tensor for tensor in graph.initializer if tensor.name in needed]
    graph.CopyFrom(helper.make_graph(kept[::-1], graph.name, graph.input, graph.output, used))
    return bytes(model.SerializeToString())
