"""MMGCN (Hu et al., 2021): on the window that ends at the present turn, or as published."""

import inspect
import math
import pkgutil
import sys
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch_geometric.nn import GCN2Conv

from models.recipe import Recipe
from streamer.bundle import MODALITIES
from streamer.errors import MoodlineError


class DenseGCN2Conv(GCN2Conv):  # type: ignore[misc]
    """GCNII on a batch of small, dense graphs, where a matrix product beats an edge list."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__(width, alpha=0.1, theta=0.5, layer=depth, normalize=False)

    def propagate(self, edge_index: Tensor, x: Tensor, **_: Any) -> Tensor:
        nodes = edge_index.shape[-1]
        return (edge_index @ x.reshape(-1, nodes, self.channels)).reshape(-1, self.channels)


def _layer_class(path: str | None) -> Any:
    try:
        return pkgutil.resolve_name(path) if path else DenseGCN2Conv
    except (ImportError, AttributeError, ValueError) as error:
        raise MoodlineError(
            f"cannot import the graph layer {path}: {error}. "
            "Write it as module:Class, with the module's folder in PYTHONPATH."
        ) from None


def layer_source(path: str) -> str:
    """The code of the module that a layer is in."""
    return inspect.getsource(sys.modules[_layer_class(path).__module__])


def _try_out(layer: Any, width: int, path: str) -> None:
    states = torch.ones(2 * len(MODALITIES), width)
    try:
        with torch.random.fork_rng():
            given = layer(width, 1)(states, states, torch.eye(len(states))[None])
        if given.shape != states.shape:
            raise ValueError(f"it gives {tuple(given.shape)} for {tuple(states.shape)}")
    except Exception as error:  # it is the user's code
        raise MoodlineError(
            f"the graph layer {path} must be made as Layer(width, depth), and called as "
            f"layer(states, first, edges) to give new states: {error!r}"
        ) from None


class _Graph(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        width, layer = recipe.width, _layer_class(recipe.graph_layer)
        if recipe.graph_layer:
            _try_out(layer, width, recipe.graph_layer)
        # Edges have no kinds, so each node is told its modality.
        self.modality = nn.Parameter(torch.randn(len(MODALITIES), width) * 0.1)
        self.project = nn.Linear(width, width)
        self.layers = nn.ModuleList(layer(width, depth + 1) for depth in range(recipe.graph_layers))
        self.norm = nn.LayerNorm(width)

    def _convolve(self, placed: Tensor, edges: Tensor) -> Tensor:
        first = states = self.project(placed.flatten(0, 2)).relu()
        for layer in self.layers:
            states = layer(states, first, edges).relu()
        return states  # type: ignore[no-any-return]


def _joined(turns: int) -> Tensor:
    """Which nodes have an edge: those of one turn, and those of one modality."""
    nodes = torch.arange(turns * len(MODALITIES))
    turn, modality = nodes // len(MODALITIES), nodes % len(MODALITIES)
    return ((turn[:, None] == turn) | (modality[:, None] == modality)).float()


def _edges(nodes: Tensor, present: Tensor, joined: Tensor, loops: Tensor) -> Tensor:
    unit = functional.normalize(nodes.detach(), dim=-1)
    closeness = 1 - (unit @ unit.transpose(1, 2)).clamp(-0.9999, 0.9999).acos() / math.pi
    edges = closeness * joined * present[:, None] * present[..., None] + loops
    scale = edges.sum(-1, keepdim=True).rsqrt()
    return edges * scale * scale.transpose(1, 2)


class SpeakerGraph(_Graph):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.speaker = nn.Parameter(torch.randn(recipe.width) * 0.5)
        # Edges carry no order, so each node is told how long ago it was.
        self.recency = nn.Parameter(torch.randn(recipe.window, 1, recipe.width) * 0.3)
        self.joined = nn.Buffer(_joined(recipe.window), persistent=False)
        self.loops = nn.Buffer(torch.eye(len(self.joined)), persistent=False)
        self.columns = nn.Buffer(torch.eye(len(MODALITIES)), persistent=False)
        firsts = torch.arange(recipe.window)[:, None] * len(MODALITIES)
        self.firsts = nn.Buffer(firsts, persistent=False)

    def forward(self, nodes: Tensor, present: Tensor, same_speaker: Tensor) -> Tensor:
        """The last turn's nodes after the graph, (batch, modalities, width).

        nodes: (batch, window, modalities, width); present: (batch, window, modalities);
        same_speaker: (batch, window).
        """
        placed = (
            nodes + same_speaker[..., None, None] * self.speaker + (self.recency + self.modality)
        )
        # A modality that no window has would only be work: text alone is a third of the nodes.
        used = present.amax((0, 1)).nonzero()[:, 0]
        nodes, present, placed = (x.index_select(2, used) for x in (nodes, present, placed))
        kept = (self.firsts + used).flatten()
        joined, loops = (
            x.index_select(0, kept).index_select(1, kept) for x in (self.joined, self.loops)
        )
        edges = _edges(nodes.flatten(1, 2), present.flatten(1), joined, loops)
        last = self.norm(self._convolve(placed, edges).reshape(nodes.shape)[:, -1])
        return self.columns.index_select(1, used) @ last  # type: ignore[no-any-return]


class DialogueGraph(_Graph):
    """One graph for a whole dialogue, so each turn sees those after it. It cannot stream."""

    SPEAKERS = 9

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.speakers = nn.Parameter(torch.randn(self.SPEAKERS, recipe.width) * 0.5)
        self.order = nn.LSTM(recipe.width, recipe.width // 2, bidirectional=True, batch_first=True)

    def forward(self, nodes: Tensor, present: Tensor, speakers: Tensor) -> Tensor:
        """Every turn's nodes after the graph, (dialogues, turns, modalities, width).

        speakers: (dialogues, turns), numbered as they first speak. Padding is at the end.
        """
        lengths = present.any(-1).sum(1).cpu()
        words = pack_padded_sequence(nodes[:, :, 0], lengths, True, enforce_sorted=False)
        in_order = nodes[:, :, 0] + pad_packed_sequence(self.order(words)[0], True)[0]
        nodes = torch.cat([in_order[:, :, None], nodes[:, :, 1:]], 2)
        joined = _joined(nodes.shape[1]).to(nodes.device)
        edges = _edges(nodes.flatten(1, 2), present.flatten(1), joined, joined.diag().diag())
        placed = nodes + self.speakers[speakers % self.SPEAKERS][:, :, None] + self.modality
        every: Tensor = self.norm(self._convolve(placed, edges).reshape(nodes.shape))
        return every
