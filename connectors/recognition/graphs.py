"""Whisper as two ONNX graphs, made from its published weights.

Ready-made exports insist on 30 s of sound, and take one int8 scale for a whole batch. These take
any length, and scale each frame by itself, so that no call's words depend on another call.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from streamer.graph_writer import FLOAT, RUNTIME, WEIGHT_LIMIT, GraphWriter

Weights = Mapping[str, NDArray[Any]]
PARTS = ("encoder", "decoder")


class _Graph(GraphWriter):
    def __init__(self, weights: Weights, side: str, heads: int, quantised: bool) -> None:
        super().__init__()
        self._weights, self._side, self._heads, self._quantised = weights, side, heads, quantised
        self._rows: dict[str, tuple[str, str]] = {}

    def weight(self, name: str) -> NDArray[np.float32]:
        return self._weights[self._full(name)].astype(np.float32)

    def linear(self, x: str, name: str) -> str:
        matrix = self.weight(f"{name}.weight").T
        if self._quantised:
            scales = np.abs(matrix).max(axis=0) / WEIGHT_LIMIT + 1e-12
            codes, sizes = self._quantised_rows(x)
            product = self.op(
                "MatMulIntegerToFloat",
                *(codes, (matrix / scales).round().astype(np.int8)),
                *(np.float32(1 / 127), scales, np.uint8(128)),
                domain=RUNTIME,
            )
            x = self.op("Mul", product, sizes)
        else:
            x = self.op("MatMul", x, matrix)
        biased = self._full(f"{name}.bias") in self._weights
        return self.op("Add", x, self.weight(f"{name}.bias")) if biased else x

    def norm(self, x: str, name: str) -> str:
        return self.op(
            "LayerNormalization", x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        )

    def attention(self, *inputs: str, **settings: Any) -> str:
        return self.op(
            "MultiHeadAttention", *inputs, domain=RUNTIME, num_heads=self._heads, **settings
        )

    def self_attention(self, x: str, layer: str, *past: str, **settings: Any) -> str:
        normed = self.norm(x, f"{layer}.self_attn_layer_norm")
        projected = [self.linear(normed, f"{layer}.self_attn.{part}_proj") for part in "qkv"]
        attended = self.attention(*projected, *(("", "", "", *past) if past else ()), **settings)
        return self.op("Add", x, self.linear(attended, f"{layer}.self_attn.out_proj"))

    def feed_forward(self, x: str, layer: str) -> str:
        wide = self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        narrow = self.linear(self.op("Gelu", wide, domain=RUNTIME), f"{layer}.fc2")
        return self.op("Add", x, narrow)

    def _full(self, name: str) -> str:
        return name if name.startswith("model.") else f"model.{self._side}.{name}"

    def _quantised_rows(self, x: str) -> tuple[str, str]:
        if x not in self._rows:
            largest = self.op("ReduceMax", self.op("Abs", x), axes=[-1])
            sizes = self.op("Max", largest, np.float32(1e-12))
            unit = self.op("Mul", x, self.op("Reciprocal", sizes))
            codes = self.op("QuantizeLinear", unit, np.float32(1 / 127), np.uint8(128))
            self._rows[x] = codes, sizes
        return self._rows[x]


def encoder(weights: Weights, config: Mapping[str, Any], quantised: bool) -> bytes:
    """From `mel` (1, mels, frames) to each decoder layer's keys and values (1, heads, time, 64)."""
    heads = config["encoder_attention_heads"]
    graph, x = _Graph(weights, "encoder", heads, quantised), "mel"
    for stride, name in enumerate(("conv1", "conv2"), 1):
        kernel, bias = graph.weight(f"{name}.weight"), graph.weight(f"{name}.bias")
        x = graph.op("Conv", x, kernel, bias, pads=[1, 1], strides=[stride])
        x = graph.op("Gelu", x, domain=RUNTIME)
    length = graph.op("Shape", x, start=2)
    places = graph.op("Slice", graph.weight("embed_positions.weight"), [0], length)
    x = graph.op("Add", graph.op("Transpose", x, perm=[0, 2, 1]), places)
    for number in range(config["encoder_layers"]):
        x = graph.feed_forward(graph.self_attention(x, f"layers.{number}"), f"layers.{number}")
    x, outputs = graph.norm(x, "layer_norm"), []
    for number in range(config["decoder_layers"]):
        for part in "kv":
            flat = graph.linear(x, f"model.decoder.layers.{number}.encoder_attn.{part}_proj")
            split = graph.op("Reshape", flat, [0, 0, heads, -1])
            outputs.append(graph.op("Transpose", split, perm=[0, 2, 1, 3]))
    return graph.finished({"mel": FLOAT}, outputs)


def decoder(weights: Weights, config: Mapping[str, Any], quantised: bool) -> bytes:
    """One step, from (tokens, their places, the encoder's outputs, the past) to (logits, past)."""
    graph = _Graph(weights, "decoder", config["decoder_attention_heads"], quantised)
    table = graph.weight("embed_tokens.weight").astype(np.float16)
    x = graph.op(
        "Add",
        graph.op("Cast", graph.op("Gather", table, "tokens"), to=FLOAT),
        graph.op("Gather", graph.weight("embed_positions.weight"), "places"),
    )
    layers = range(config["decoder_layers"])
    heard, past, present = (
        [f"{kind}.{number}.{part}" for number in layers for part in "kv"]
        for kind in ("heard", "past", "present")
    )
    for number in layers:
        layer, own = f"layers.{number}", slice(2 * number, 2 * number + 2)
        outputs = (f"attended.{number}", *present[own])
        x = graph.self_attention(x, layer, *past[own], outputs=outputs, unidirectional=1)
        normed = graph.norm(x, f"{layer}.encoder_attn_layer_norm")
        attended = graph.attention(
            graph.linear(normed, f"{layer}.encoder_attn.q_proj"), *heard[own]
        )
        x = graph.op("Add", x, graph.linear(attended, f"{layer}.encoder_attn.out_proj"))
        x = graph.feed_forward(x, layer)
    last = graph.norm(graph.op("Gather", x, -1, axis=1), "layer_norm")
    inputs = dict.fromkeys(("tokens", "places"), onnx.TensorProto.INT64)
    inputs |= dict.fromkeys(heard + past, FLOAT)
    return graph.finished(inputs, [graph.linear(last, "embed_tokens"), *present])
