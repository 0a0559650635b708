"""The task heads, each with its own attention over a turn's features."""

import torch
from torch import Tensor, nn

from streamer.bundle import Head


class Heads(nn.Module):
    def __init__(
        self, width: int, features: int, sizes: dict[Head, int], reads: dict[Head, int]
    ) -> None:
        """`reads` names the heads that attend to only so many of the first features."""
        super().__init__()
        limits = torch.tensor([reads.get(head, features) for head in sizes])
        self.sees = nn.Buffer((torch.arange(features)[:, None] < limits).float(), persistent=False)
        self.kind = nn.Parameter(torch.randn(features, width) * 0.1)
        self.scores = nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, len(sizes)))
        self.hidden = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Dropout(0.1))
        self.out = nn.Linear(width, sum(sizes.values()))
        owner = torch.arange(len(sizes)).repeat_interleave(torch.tensor(list(sizes.values())))
        self.owns = nn.Buffer(nn.functional.one_hot(owner).T.float(), persistent=False)

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        """Every head's outputs side by side, from (batch, features, width)."""
        features = features + self.kind
        scores = self.scores(features) + (present[..., None] * self.sees - 1) * 1e4
        attended = scores.transpose(1, 2).softmax(-1) @ features  # (batch, heads, width)
        outputs: Tensor = self.out(attended + self.hidden(attended))
        return (outputs * self.owns).sum(1)
