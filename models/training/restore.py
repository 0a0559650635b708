"""Reads weights back from a bundle's ONNX files, undoing what export did to them."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from onnx import numpy_helper
from torch import Tensor, nn

from models.network.front_ends import TextFrontEnd
from models.network.pruning import prune
from models.recipe import FrontEnd
from streamer.int8 import widened

_QKV = ("query", "key", "value")


class Exported:
    """One part's file. Most weights keep their names; a product's is known by its node's."""

    def __init__(self, path: Path) -> None:
        graph = widened(path, np.float32).graph
        stored = {t.name: numpy_helper.to_array(t).astype(np.float32) for t in graph.initializer}
        self._nodes, self._tensors = list(graph.node), dict[str, Tensor]()
        for name, values in stored.items():
            if name.endswith("_quantized"):
                plain = _plain(name)
                values = (values - stored.get(f"{plain}_zero_point", 0)) * stored[f"{plain}_scale"]
            self._tensors[_plain(name)] = torch.from_numpy(values)
        for node in self._nodes:  # of two equal weights, one is stored
            if node.op_type == "Identity" and node.input[0] in self._tensors:
                self._tensors[node.output[0]] = self._tensors[node.input[0]]

    def text_front_end(self, spec: FrontEnd) -> TextFrontEnd:
        """A text front end of this file's shape, to load its weights into."""
        words, positions, types = (
            self._tensors[f"front_end.embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        inner = [len(t) for n, t in self._tensors.items() if n.endswith("intermediate.dense.bias")]
        attention, norm = (
            {a.name: a for a in next(n for n in self._nodes if n.op_type == kind).attribute}
            for kind in ("MultiHeadAttention", "LayerNormalization")
        )
        heads = attention["num_heads"].i  # pruning may have left fewer than fill the width
        head_size = len(self._operands("Add")["front_end"][0]) // 3 // heads
        config: Any = transformers.BertConfig
        shape = config(
            vocab_size=len(words),
            hidden_size=words.shape[1],
            max_position_embeddings=len(positions),
            type_vocab_size=len(types),
            num_hidden_layers=len(inner),
            intermediate_size=inner[0],
            num_attention_heads=words.shape[1] // head_size,
            layer_norm_eps=norm["epsilon"].f,
        )
        front_end = TextFrontEnd(spec, transformers.AutoModel.from_config(shape))  # type: ignore[no-untyped-call]
        prune(front_end, [], None, heads)
        front_end.layers[: front_end.frozen].requires_grad_(False)
        return front_end

    def weights(self, part: nn.Module) -> dict[str, Tensor]:
        """The part's state. Its heads may be of other sizes than the file's."""
        found = dict(self._tensors)
        products = self._operands("MatMul")
        biases = self._operands("Add")["front_end"]
        for name, module in part.named_modules():
            last = name.rpartition(".")[2]
            if name.endswith(".attention.self"):  # its three products were made one
                three = zip(
                    products["front_end"].pop(0).T.chunk(3), biases.pop(0).chunk(3), strict=True
                )
                for which, (weight, bias) in zip(_QKV, three, strict=True):
                    found |= {f"{name}.{which}.weight": weight, f"{name}.{which}.bias": bias}
            elif isinstance(module, nn.Linear) and f"{name}.weight" not in found:
                found[f"{name}.weight"] = products[last].pop(0).T
            elif isinstance(module, nn.Conv1d) and f"{name}.weight" not in found:
                taps = products[""].pop().reshape(3, module.in_channels, -1)
                found[f"{name}.weight"] = taps.permute(2, 1, 0)
            elif isinstance(module, nn.GRU):
                found |= {f"{name}.{key}": value for key, value in self._gru().items()}
        if sums := [t for t in self._operands("Add")["graph"] if t.ndim == 3]:  # of these two
            found |= {"graph.recency": sums[0][:, :1], "graph.modality": sums[0][0] - sums[0][0, 0]}
        return {name: found[name] for name in part.state_dict()}

    def _operands(self, kind: str) -> dict[str, list[Tensor]]:
        """The weights of such nodes, in the order they run, by their module's last name."""
        operands: dict[str, list[Tensor]] = defaultdict(list)
        for node in self._nodes:
            if node.op_type == kind and "/" in node.name:
                module = re.sub(r"_\d+$", "", node.name.split("/")[-2]).rpartition(".")[2]
                names = [name for name in map(_plain, node.input[:2]) if name in self._tensors]
                operands[module] += [self._tensors[name] for name in names]
        return operands

    def _gru(self) -> dict[str, Tensor]:
        node = next(node for node in self._nodes if node.op_type == "GRU")
        inputs, hidden, biases = (self._tensors[name] for name in node.input[1:4])
        named = {"weight_ih": inputs, "weight_hh": hidden}
        named["bias_ih"], named["bias_hh"] = biases.chunk(2, 1)
        state = {}
        for name, directions in named.items():
            for suffix, gates in zip(("_l0", "_l0_reverse"), directions, strict=True):
                update, reset, new = gates.chunk(3)  # ONNX's order; torch has reset first
                state[name + suffix] = torch.cat([reset, update, new])
        return state


def _plain(name: str) -> str:
    return name.removesuffix("_half").removesuffix("_quantized")
