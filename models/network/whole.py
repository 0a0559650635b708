"""The whole network, as the parts that a bundle holds one file for."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from models.network.aspects import AspectPart
from models.network.cross_modal import CrossModal
from models.network.encoder import Encoder
from models.network.front_ends import front_end
from models.network.graph import DialogueGraph, SpeakerGraph
from models.network.heads import Heads
from models.network.mood import Mood
from models.recipe import Recipe
from streamer.bundle import MODALITIES, PAIRS, Head, head_slices


class Fusion(nn.Module):
    """From a window of turns to the heads' outputs for its last turn."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.graph = (DialogueGraph if recipe.context == "dialogue" else SpeakerGraph)(recipe)
        slices = head_slices(recipe.heads, len(recipe.emotions))
        sizes = {head: where.stop - where.start for head, where in slices.items()}
        own, reads = len(MODALITIES) + len(PAIRS), dict[Head, int]()
        self.mood = None
        if recipe.frustration_context == "speaker":
            reads["frustration"], self.mood = own, Mood(recipe, slices)
        self.heads = Heads(recipe.width, own + len(MODALITIES), sizes, reads)
        self.first, self.second = (
            nn.Buffer(torch.tensor([MODALITIES.index(name) for name in side]), persistent=False)
            for side in zip(*PAIRS.values(), strict=True)
        )

    def forward(
        self, nodes: Tensor, present: Tensor, same_speaker: Tensor, pairs: Tensor
    ) -> Tensor:
        now, own = present[:, -1], nodes[:, -1]
        outputs = self.read(own, now, pairs, self.graph(nodes, present, same_speaker))
        return outputs + self.mood(nodes, present, same_speaker) if self.mood else outputs

    def read(self, own: Tensor, now: Tensor, pairs: Tensor, in_context: Tensor) -> Tensor:
        """From each turn's nodes before and after the graph, which are present, and its pairs."""
        features = torch.cat([own, pairs, in_context], 1)
        paired = now.index_select(1, self.first) * now.index_select(1, self.second)
        outputs: Tensor = self.heads(features, torch.cat([now, paired, now], 1))
        return outputs


class Network(nn.ModuleDict):
    """An `Encoder` per modality, a `CrossModal` per pair of them, `fusion`, and `aspects`."""

    def __init__(self, recipe: Recipe, inherited: Mapping[str, nn.Module]) -> None:
        super().__init__()
        for modality, spec in recipe.front_ends.items():
            self[modality] = inherited.get(modality) or Encoder(
                front_end(modality, spec), recipe, wheel=modality in recipe.wheel
            )
        if recipe.heads:
            self.update({pair: CrossModal(recipe.width) for pair in PAIRS if pair in recipe.parts})
            self["fusion"] = Fusion(recipe)
        if recipe.aspects:
            self["aspects"] = AspectPart(recipe, recipe.aspects)
