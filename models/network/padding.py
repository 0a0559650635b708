"""Padded batches of sequences."""

import torch
from torch import Tensor


def valid_steps(lengths: Tensor, sequences: Tensor) -> Tensor:
    """(batch, steps): true where a sequence has a step of its own."""
    return torch.arange(sequences.shape[1], device=lengths.device) < lengths[:, None]


def mean_over(sequences: Tensor, valid: Tensor) -> Tensor:
    weights = valid[..., None].float()
    return (sequences * weights).sum(1) / weights.sum(1)


class Unpadded:
    """Takes a batch's padding out, for the layers that work a step at a time, and puts it back.

    An exported part is given turns of like length, so there it does nothing.
    """

    def __init__(self, lengths: Tensor, sequences: Tensor) -> None:
        self._exporting, self._shape = torch.onnx.is_in_onnx_export(), sequences.shape[:2]
        if not self._exporting:
            self._own = valid_steps(lengths, sequences).flatten().nonzero()[:, 0]

    def pack(self, padded: Tensor) -> Tensor:
        return padded if self._exporting else padded.flatten(0, 1).index_select(0, self._own)

    def pad(self, packed: Tensor) -> Tensor:
        if self._exporting:
            return packed
        blank = packed.new_zeros(self._shape.numel(), packed.shape[1])
        return blank.index_copy_(0, self._own, packed).view(*self._shape, -1)
