"""Multi-head attention with a residual and layer norm, within one sequence or across two."""

from torch import Tensor, nn

from models.network.padding import attention_bias


class Attention(nn.Module):
    HEADS = 4

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.norm = nn.LayerNorm(width)
        self.size = width // self.HEADS

    def forward(self, asking: Tensor, asked: Tensor, asked_valid: Tensor) -> Tensor:
        query, key = self._split(self.query(asking)), self._split(self.key(asked))
        scores = query @ key.transpose(2, 3) * self.size**-0.5 + attention_bias(asked_valid)
        answer = (scores.softmax(-1) @ self._split(self.value(asked))).transpose(1, 2)
        result: Tensor = self.norm(asking + self.out(answer.reshape(asking.shape)))
        return result

    def _split(self, states: Tensor) -> Tensor:
        """(batch, steps, width) to (batch, heads, steps, size)."""
        return states.reshape(states.shape[0], -1, self.HEADS, self.size).transpose(1, 2)
