"""The loss of a batch. Each head learns from the turns that have its label."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.training.forward import Outputs
from streamer.bundle import MODALITIES

_Measure = Callable[..., Tensor]
# Weights bring each loss to a like size, with emotion first.
_LOSSES: dict[str, tuple[_Measure, float]] = {
    "emotion": (functional.cross_entropy, 1),
    "sentiment": (functional.cross_entropy, 0.4),
    "frustration": (functional.binary_cross_entropy_with_logits, 1),
    "valence": (functional.mse_loss, 15),
    "arousal": (functional.mse_loss, 15),
    "tags": (functional.binary_cross_entropy_with_logits, 8),
}


def labelled(outputs: Outputs, name: str) -> tuple[list[int], Tensor]:
    """The rows that have a target for a head or a modality's own reading, and those targets."""
    label = "emotion" if name in MODALITIES else name
    rows = [
        row
        for row, example in enumerate(outputs.examples)
        if label in example.targets and (name in example.inputs or name not in MODALITIES)
    ]
    targets = np.array([outputs.examples[row].targets[label] for row in rows])
    return rows, torch.tensor(targets, device=outputs.nodes.device)


class Loss(nn.Module):
    def __init__(self, parts: tuple[str, ...], width: int, tags: int) -> None:
        super().__init__()
        self._parts = parts
        self.tags = nn.Linear(width, tags) if tags and "text" in parts else None
        if self.tags:
            nn.init.constant_(self.tags.bias, -3)  # each tag is rare

    def forward(self, outputs: Outputs) -> Tensor:
        logits = dict(outputs.logits)
        if self.tags:
            logits["tags"] = self.tags(outputs.nodes[:, MODALITIES.index("text")])
        total = torch.zeros((), device=outputs.nodes.device)
        for name, predicted in logits.items():
            rows, targets = labelled(outputs, name)
            if not rows or (name in MODALITIES and name not in self._parts):
                continue
            measure, weight = _LOSSES.get(name, (functional.cross_entropy, 0.5))
            losses = measure(predicted[rows], targets, reduction="none").reshape(len(rows), -1)
            if name in ("emotion", *MODALITIES):
                losses = losses * losses.new_tensor([[outputs.examples[r].weight] for r in rows])
            total = total + weight * losses.mean(1).sum()
        return total / len(outputs.examples)
