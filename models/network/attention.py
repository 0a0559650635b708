"""Multi-head attention, within one sequence or across two."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.network.padding import valid_steps


def attend(query: Tensor, key: Tensor, value: Tensor, lengths: Tensor, heads: int) -> Tensor:
    """Attention over (batch, steps, width) sequences, whose keys have these lengths."""
    if torch.onnx.is_in_onnx_export():
        return _Fused.apply(query, key, value, lengths.int(), heads)  # type: ignore[no-any-return]
    query, key, value = (x.reshape(*x.shape[:2], heads, -1) for x in (query, key, value))
    mask = valid_steps(lengths, key)[:, None, None]
    answer = functional.scaled_dot_product_attention(
        query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), mask
    )
    return answer.transpose(1, 2).flatten(2)


class _Fused(torch.autograd.Function):
    """Exports as one ONNX Runtime operator. On a short turn, twenty small ones cost more."""

    @staticmethod
    def forward(_context: Any, query: Tensor, *_: Any) -> Tensor:
        return query.clone()  # tracing needs only the shape

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, lengths: Any, heads: int) -> Any:
        no_bias = graph.op("prim::Constant").setType(torch.OptionalType.ofTensor())
        inputs = (query, key, value, no_bias, lengths)
        node = graph.op("com.microsoft::MultiHeadAttention", *inputs, num_heads_i=heads)
        return node.setType(query.type())


class Attention(nn.Module):
    """With a residual and layer norm."""

    HEADS = 4

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.norm = nn.LayerNorm(width)

    def forward(
        self,
        asking: Tensor,
        asked: Tensor,
        lengths: Tensor,
        values: Tensor | None = None,
        confidence: Tensor | None = None,
    ) -> Tensor:
        """`values` stand in for what was asked; a `confidence` per step multiplies its score."""
        query, key = self.query(asking), self.key(asked)
        key = key if confidence is None else key * confidence[..., None]
        value = self.value(asked if values is None else values)
        answer = attend(query, key, value, lengths, self.HEADS)
        result: Tensor = self.norm(asking + self.out(answer))
        return result
