"""Frustration's context: how the same speaker has sounded in the window's earlier turns.

Given the graph's outputs instead, that head learns habits of its training dialogues which real
chats do not share, and ranks them worse than with no context at all.
"""

import torch
from torch import Tensor, nn

from models.recipe import Recipe
from streamer.bundle import MODALITIES, Head


class Mood(nn.Module):
    def __init__(self, recipe: Recipe, slices: dict[Head, slice]) -> None:
        super().__init__()
        self.readings = nn.Linear(recipe.width, len(MODALITIES))  # a node uses its modality's
        nn.init.zeros_(self.readings.weight)
        self.modality = nn.Buffer(torch.eye(len(MODALITIES)), persistent=False)
        outputs = torch.arange(max(where.stop for where in slices.values()))
        self.place = nn.Buffer((outputs == slices["frustration"].start).float(), persistent=False)
        earlier = torch.arange(recipe.window) < recipe.window - 1
        self.earlier = nn.Buffer(earlier.float(), persistent=False)

    def forward(self, nodes: Tensor, present: Tensor, same_speaker: Tensor) -> Tensor:
        """What to add to the heads' outputs. The shapes are `SpeakerGraph`'s."""
        own = (same_speaker * self.earlier)[..., None] * present
        # Over one more than their number, so that a single turn says less than several.
        shares = own[..., None] * self.modality / (own.sum((1, 2))[:, None, None, None] + 1)
        mean: Tensor = shares.flatten(1)[:, None] @ self.readings(nodes).flatten(1)[..., None]
        return mean[:, 0] * self.place
