"""The loss of a batch. Each head learns from the turns that have its label."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.recipe import Stage
from models.training.forward import Outputs
from streamer.bundle import MODALITIES, Modality

_Measure = Callable[..., Tensor]
# Weights bring each loss to a like size, with emotion first.
_LOSSES: dict[str, tuple[_Measure, float]] = {
    "emotion": (functional.cross_entropy, 1),
    "sentiment": (functional.cross_entropy, 0.4),
    "frustration": (functional.binary_cross_entropy_with_logits, 1),
    "valence": (functional.mse_loss, 15),
    "arousal": (functional.mse_loss, 15),
    "score": (functional.l1_loss, 1),
    "polarity": (functional.binary_cross_entropy_with_logits, 1),
    "intensity": (functional.l1_loss, 1),
    "aspects": (functional.cross_entropy, 0.4),
    "tags": (functional.binary_cross_entropy_with_logits, 8),
    **{f"{modality}-node": (functional.mse_loss, 2) for modality in MODALITIES},
}
_ASIDE: dict[str, Modality] = {"tags": "text", **{f"{m}-node": m for m in MODALITIES}}


def labelled(outputs: Outputs, name: str) -> tuple[list[int], Tensor]:
    """The rows that have a target for a head or a modality's own reading, and those targets."""
    label = "emotion" if name in MODALITIES else name
    rows = [
        row
        for row, example in enumerate(outputs.examples)
        if label in example.targets and (name in example.inputs or name not in MODALITIES)
    ]
    targets = np.array(
        [t for row in rows for t in np.atleast_2d(outputs.examples[row].targets[label])]
    )
    rows = list(range(len(targets))) if name == "aspects" else rows  # it has a row per mention
    return rows, torch.tensor(targets, device=outputs.nodes.device)


class Loss(nn.Module):
    def __init__(self, stage: Stage, width: int, sizes: dict[str, int]) -> None:
        """`sizes` has each kind of target. Some are read from a node, and only in training."""
        super().__init__()
        self._parts, self._extractor = stage.parts, stage.extractor_loss
        self.aside = nn.ModuleDict(
            {n: nn.Linear(width, size) for n, size in sizes.items() if _ASIDE.get(n) in stage.parts}
        )
        if "tags" in self.aside:
            nn.init.constant_(self.aside.get_parameter("tags.bias"), -3)  # each tag is rare

    def forward(self, outputs: Outputs) -> Tensor:
        logits = dict(outputs.logits)
        for name, layer in self.aside.items():
            logits[name] = layer(outputs.nodes[:, MODALITIES.index(_ASIDE[name])])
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
        total = total / len(outputs.examples)
        for column, modality in enumerate(MODALITIES):
            if self._extractor and modality != "text" and modality in self._parts:
                rows, targets = labelled(outputs, modality)
                if len(rows) > 1:
                    vectors = outputs.nodes[rows, column]
                    total = total + self._extractor * extractor_loss(vectors, targets.argmax(1))
        return total


def extractor_loss(vectors: Tensor, classes: Tensor) -> Tensor:
    """After M2FNet: a triplet loss over the batch, with features kept varied and uncorrelated."""
    unit = functional.normalize(vectors)
    apart, same = (2 - 2 * unit @ unit.T).clamp(min=1e-6).sqrt(), classes[:, None] == classes
    others = ~torch.eye(len(same), dtype=torch.bool, device=same.device)
    anchor, like, unlike = ((same & others)[..., None] & ~same[:, None]).nonzero().T
    near, far = apart[anchor, like], (apart[anchor, unlike] + apart[like, unlike]) / 2
    # The margin widens as a triplet comes right, so that it goes on teaching.
    margin = ((-near).exp() + 1 - (-far).exp()).detach() / 2
    triplet = (near - far + margin).relu().sum() / max(1, len(near))
    covariance = vectors.T.cov()
    variance = (1 - (covariance.diagonal() + 1e-4).sqrt()).relu().mean()
    correlated = (covariance - covariance.diagonal().diag()).square().sum() / len(covariance)
    return triplet + 0.25 * variance + 0.05 * correlated
