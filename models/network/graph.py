"""MMGCN (Hu et al., 2021) on the window of turns that ends at the present one."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GCN2Conv

from streamer.bundle import MODALITIES


class DenseGCN2Conv(GCN2Conv):  # type: ignore[misc]
    """GCNII on a batch of small, dense graphs, where a matrix product beats an edge list."""

    def __init__(self, width: int, nodes: int, depth: int) -> None:
        super().__init__(width, alpha=0.1, theta=0.5, layer=depth, normalize=False)
        self.nodes = nodes

    def propagate(self, edge_index: Tensor, x: Tensor, **_: Any) -> Tensor:
        return (edge_index @ x.reshape(-1, self.nodes, self.channels)).reshape(-1, self.channels)


class SpeakerGraph(nn.Module):
    def __init__(self, width: int, window: int, layers: int) -> None:
        super().__init__()
        self.speaker = nn.Parameter(torch.randn(width) * 0.5)
        # Edges carry no order, so each node is told its modality and how long ago it was.
        self.modality = nn.Parameter(torch.randn(len(MODALITIES), width) * 0.1)
        self.recency = nn.Parameter(torch.randn(window, 1, width) * 0.3)
        self.project = nn.Linear(width, width)
        self.layers = nn.ModuleList(
            DenseGCN2Conv(width, window * len(MODALITIES), depth + 1) for depth in range(layers)
        )
        self.norm = nn.LayerNorm(width)
        nodes = torch.arange(window * len(MODALITIES))
        turn, modality = nodes // len(MODALITIES), nodes % len(MODALITIES)
        joined = (turn[:, None] == turn) | (modality[:, None] == modality)
        self.joined = nn.Buffer(joined.float(), persistent=False)
        self.loops = nn.Buffer(torch.eye(len(nodes)), persistent=False)

    def forward(self, nodes: Tensor, present: Tensor, same_speaker: Tensor) -> Tensor:
        """The last turn's nodes after the graph, (batch, modalities, width).

        nodes: (batch, window, modalities, width); present: (batch, window, modalities);
        same_speaker: (batch, window).
        """
        edges = self._edges(nodes.flatten(1, 2), present.flatten(1))
        placed = (
            nodes + same_speaker[..., None, None] * self.speaker + (self.recency + self.modality)
        )
        first = states = self.project(placed.flatten(0, 2)).relu()
        for layer in self.layers:
            states = layer(states, first, edges).relu()
        last: Tensor = self.norm(states.reshape(nodes.shape)[:, -1])
        return last

    def _edges(self, nodes: Tensor, present: Tensor) -> Tensor:
        unit = functional.normalize(nodes.detach(), dim=-1)
        closeness = 1 - (unit @ unit.transpose(1, 2)).clamp(-0.9999, 0.9999).acos() / math.pi
        edges = closeness * self.joined * present[:, None] * present[..., None] + self.loops
        scale = edges.sum(-1, keepdim=True).rsqrt()
        return edges * scale * scale.transpose(1, 2)
