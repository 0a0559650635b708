"""Padded batches of sequences."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


def valid_steps(lengths: Tensor, sequences: Tensor) -> Tensor:
    """(batch, steps): true where a sequence has a step of its own."""
    return torch.arange(sequences.shape[1], device=lengths.device) < lengths[:, None]


def mean_over(sequences: Tensor, valid: Tensor) -> Tensor:
    weights = valid[:, None].float()  # a product, since ONNX Runtime's sum varies with the batch
    return (weights @ sequences)[:, 0] / weights.sum(2)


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


def padded(sequences: Sequence[Tensor], device: torch.device) -> tuple[Tensor, Tensor]:
    lengths = torch.tensor([len(sequence) for sequence in sequences], device=device)
    return pad_sequence(list(sequences), batch_first=True).to(device), lengths


def like_lengths(sequences: dict[int, Tensor], share: float, most: int) -> Iterator[list[int]]:
    """Rows that are at least this share of their group's longest, which comes first."""
    rows = sorted(sequences, key=lambda row: -len(sequences[row]))
    while rows:
        shortest = len(sequences[rows[0]]) * share - 2
        group = [row for row in rows[:most] if len(sequences[row]) >= shortest]
        rows = rows[len(group) :]
        yield group
