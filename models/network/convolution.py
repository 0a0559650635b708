"""A convolution of width 3 over time, written as one matrix product so that it can be int8."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def convolve(layer: nn.Conv1d, states: Tensor) -> Tensor:
    """What the layer gives, with (batch, steps, width) on both sides."""
    stride, padded = layer.stride[0], functional.pad(states, (0, 0, 1, 1))
    taps = [padded[:, :-2:stride], padded[:, 1:-1:stride], padded[:, 2::stride]]
    weight = layer.weight.transpose(1, 2).reshape(layer.out_channels, -1)
    return functional.linear(torch.cat(taps, 2), weight, layer.bias)
