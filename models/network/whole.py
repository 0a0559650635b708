"""The whole network, as the parts that a bundle holds one file for."""

import torch
from torch import Tensor, nn

from models.network.cross_modal import CrossModal
from models.network.encoder import Encoder
from models.network.front_ends import FRONT_ENDS
from models.network.graph import SpeakerGraph
from models.network.heads import Heads
from models.recipe import Recipe
from streamer.bundle import MODALITIES, PAIRS, head_slices


class Fusion(nn.Module):
    """From a window of turns to the heads' outputs for its last turn."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.graph = SpeakerGraph(recipe.width, recipe.window, recipe.graph_layers)
        slices = head_slices(recipe.heads, len(recipe.emotions))
        sizes = {head: where.stop - where.start for head, where in slices.items()}
        self.heads = Heads(recipe.width, 2 * len(MODALITIES) + len(PAIRS), sizes)
        self.first, self.second = (
            nn.Buffer(torch.tensor([MODALITIES.index(name) for name in side]), persistent=False)
            for side in zip(*PAIRS.values(), strict=True)
        )

    def forward(
        self, nodes: Tensor, present: Tensor, same_speaker: Tensor, pairs: Tensor
    ) -> Tensor:
        now = present[:, -1]
        features = torch.cat([nodes[:, -1], pairs, self.graph(nodes, present, same_speaker)], 1)
        paired = now.index_select(1, self.first) * now.index_select(1, self.second)
        outputs: Tensor = self.heads(features, torch.cat([now, paired, now], 1))
        return outputs


class Network(nn.ModuleDict):
    """An `Encoder` per modality, a `CrossModal` per pair of them, and `fusion`."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        for modality, spec in recipe.front_ends.items():
            front_end = FRONT_ENDS[modality](spec)
            self[modality] = Encoder(front_end, front_end.width, recipe.width, len(recipe.emotions))
        for pair, modalities in PAIRS.items():
            if all(modality in recipe.front_ends for modality in modalities):
                self[pair] = CrossModal(recipe.width)
        self["fusion"] = Fusion(recipe)
