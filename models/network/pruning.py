"""Narrows a front end's feed-forward layers and its attention, keeping what rebuilds them best."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

_ROUNDS = 24  # were every unit to go; units that replace each other must not go together


@torch.no_grad()
def prune(front_end: Any, sample: Iterable[Tensor], units: int | None, heads: int | None) -> None:
    """Keeps this many feed-forward units in each layer, and in a text front end's this many heads.

    With an empty sample only the shapes change, ready for a checkpoint's weights.
    """
    # The layers that make a group of features, the one that reads them, a group's size, how many.
    cuts = [([up], down, 1, units) for up, down in front_end.feed_forwards() if units]
    attentions = [layer.attention for layer in front_end.layers] if heads else []
    for attention in attentions:
        own = attention.self
        makers = [own.query, own.key, own.value]
        cuts.append((makers, attention.output.dense, own.attention_head_size, heads or 0))
    seen = _inputs_of([reader for _, reader, _, _ in cuts], front_end, sample)
    for makers, reader, size, count in cuts:
        kept = torch.arange(min(size * count, reader.weight.shape[1]))
        weight, bias = reader.weight[:, kept], reader.bias
        if seen[reader]:
            kept, weight, bias = _refit(torch.cat(seen[reader]), reader, size, count)
        reader.weight, reader.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
        for maker in makers:
            maker.weight, maker.bias = (nn.Parameter(x[kept]) for x in (maker.weight, maker.bias))
    for own in (attention.self for attention in attentions):
        own.all_head_size = len(own.query.weight)
        own.num_attention_heads = own.all_head_size // own.attention_head_size


def _inputs_of(
    layers: Sequence[nn.Module], front_end: nn.Module, sample: Iterable[Tensor]
) -> dict[nn.Module, list[Tensor]]:
    seen: dict[nn.Module, list[Tensor]] = {layer: [] for layer in layers}
    hooks = [
        layer.register_forward_pre_hook(lambda module, inputs: seen[module].append(inputs[0]))
        for layer in layers
    ]
    front_end.eval()
    for features in sample:
        front_end(features[None], torch.tensor([len(features)]))
    for hook in hooks:
        hook.remove()
    return seen


def _refit(features: Tensor, reader: nn.Linear, size: int, count: int) -> tuple[Tensor, ...]:
    """Optimal Brain Surgeon: drop the groups that the others replace best, and solve again."""
    mean, covariance = features.mean(0), features.T.cov().double()
    covariance += torch.eye(len(mean)) * covariance.diagonal().mean() * 0.02
    wanted = reader.weight.double() @ covariance
    groups = torch.arange(len(mean)).reshape(-1, size)
    at_a_time = max(1, len(groups) // _ROUNDS)
    while True:
        kept = groups.flatten()
        inverse = covariance[kept][:, kept].inverse()
        weight = wanted[:, kept] @ inverse
        if len(groups) <= count:
            return kept, weight.float(), reader(mean) - weight.float() @ mean[kept]
        blocks = inverse.reshape(len(groups), size, -1, size).diagonal(0, 0, 2).permute(2, 0, 1)
        own = weight.T.reshape(len(groups), size, -1)
        loss = (own * (blocks.inverse() @ own)).sum((1, 2))
        groups = groups[loss.topk(max(count, len(groups) - at_a_time)).indices]
