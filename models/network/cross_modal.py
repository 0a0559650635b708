"""Attention in both directions between two modalities of one turn."""

import torch
from torch import Tensor, nn

from models.network.attention import Attention
from models.network.padding import mean_over, valid_steps


class CrossModal(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.there, self.back = Attention(width), Attention(width)
        self.join = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(2 * width, width), nn.GELU(), nn.LayerNorm(width)
        )

    def forward(
        self, first: Tensor, first_lengths: Tensor, second: Tensor, second_lengths: Tensor
    ) -> Tensor:
        """One feature for the pair, (batch, width)."""
        in_first, in_second = valid_steps(first_lengths, first), valid_steps(second_lengths, second)
        there = mean_over(self.there(first, second, second_lengths), in_first)
        back = mean_over(self.back(second, first, first_lengths), in_second)
        feature: Tensor = self.join(torch.cat([there, back], 1))
        return feature
