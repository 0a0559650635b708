"""Padded batches of sequences."""

import torch
from torch import Tensor


def valid_steps(lengths: Tensor, sequences: Tensor) -> Tensor:
    """(batch, steps): true where a sequence has a step of its own."""
    return torch.arange(sequences.shape[1], device=lengths.device) < lengths[:, None]


def attention_bias(valid: Tensor) -> Tensor:
    """(batch, 1, 1, steps), to add to attention scores. Finite, so an empty row gives no NaN."""
    return (valid[:, None, None].float() - 1) * 1e4


def mean_over(sequences: Tensor, valid: Tensor) -> Tensor:
    weights = valid[..., None].float()
    return (sequences * weights).sum(1) / weights.sum(1)
