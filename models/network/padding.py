"""Padded batches of sequences."""

import torch
from torch import Tensor


def valid_steps(lengths: Tensor, sequences: Tensor) -> Tensor:
    """(batch, steps): true where a sequence has a step of its own."""
    return torch.arange(sequences.shape[1], device=lengths.device) < lengths[:, None]


def mean_over(sequences: Tensor, valid: Tensor) -> Tensor:
    weights = valid[..., None].float()
    return (sequences * weights).sum(1) / weights.sum(1)
