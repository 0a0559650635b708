"""Narrows the text front end's feed-forward layers, which hold two thirds of its arithmetic."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_ROUNDS = 24  # were every unit to go; units that replace each other must not go together


@torch.no_grad()
def narrow(front_end: Any, width: int, sample: Iterable[list[int]]) -> None:
    """Keeps the `width` units per layer that best rebuild its output on the sample's tokens.

    With an empty sample only the shapes change, ready for a checkpoint's weights.
    """
    seen: dict[nn.Module, list[Tensor]] = {layer.intermediate: [] for layer in front_end.layers}
    hooks = [
        module.register_forward_hook(lambda module, _, output: seen[module].append(output[0]))
        for module in seen
    ]
    front_end.eval()
    for ids in sample:
        front_end(torch.tensor([ids]), torch.tensor([len(ids)]))
    for hook in hooks:
        hook.remove()
    for layer in front_end.layers:
        up, down, kept = layer.intermediate.dense, layer.output.dense, torch.arange(width)
        weight, bias = down.weight[:, kept], down.bias
        if activations := seen[layer.intermediate]:
            kept, weight, bias = _refit(torch.cat(activations), down, width)
        up.weight, up.bias = nn.Parameter(up.weight[kept]), nn.Parameter(up.bias[kept])
        down.weight, down.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)


def _refit(activations: Tensor, down: nn.Linear, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """Optimal Brain Surgeon: drop the units that the others replace best, and solve again."""
    mean, covariance = activations.mean(0), activations.T.cov().double()
    covariance += torch.eye(len(mean)) * covariance.diagonal().mean() * 0.02
    wanted = down.weight.double() @ covariance
    kept = torch.arange(len(mean))
    while True:
        inverse = covariance[kept][:, kept].inverse()
        weight = (wanted[:, kept] @ inverse).float()
        if len(kept) <= width:
            return kept, weight, down(mean) - weight @ mean[kept]
        loss = weight.square().sum(0) / inverse.diagonal()
        kept = kept[loss.topk(max(width, len(kept) - max(1, len(mean) // _ROUNDS))).indices]
