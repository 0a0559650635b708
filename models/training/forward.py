"""Runs the network over a batch of dialogues, each turn seeing only the turns before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from models.network.whole import Network
from models.recipe import Recipe
from models.training import augment
from models.training.examples import Dialogues, Example
from streamer.bundle import MODALITIES, PAIRS, Modality, head_slices
from streamer.voice import RATE
from streamer.voice.features import log_mel
from streamer.voice.track import FINAL_HEARS_S
from streamer.words import token_ids

_FROZEN_VARIANTS = 3  # augmented copies kept of each input to a frozen voice or face encoder


@dataclass
class Outputs:
    """A row per turn. A modality's rows are zero where the turn lacks it."""

    examples: list[Example]
    nodes: Tensor  # (turns, modalities, width)
    logits: dict[str, Tensor]  # by head, and by modality for its own reading


class Forward:
    def __init__(self, network: Network, recipe: Recipe, tokenizer: Tokenizer | None) -> None:
        self.network, self._recipe, self._tokenizer = network, recipe, tokenizer
        self.device = next(network.parameters()).device
        self._random = np.random.default_rng(recipe.seed)
        self._learning: tuple[str, ...] = ()
        self._frozen: dict[tuple[Any, int], tuple[Any, Tensor]] = {}

    def learn(self, parts: tuple[str, ...]) -> None:
        """Freezes every other part. What a frozen encoder gives is computed once."""
        self._learning = parts
        self._frozen.clear()

    def __call__(self, dialogues: Dialogues, training: bool, fuse: bool = True) -> Outputs:
        for name, part in self.network.items():
            part.train(training and name in self._learning)
        examples = [example for dialogue in dialogues for example in dialogue]
        nodes = torch.zeros(len(examples), len(MODALITIES), self._recipe.width, device=self.device)
        sequences: dict[Modality, dict[int, Tensor]] = {}
        logits: dict[str, Tensor] = {}
        for column, modality in enumerate(MODALITIES):
            inputs = {n: e.inputs[modality] for n, e in enumerate(examples) if modality in e.inputs}
            sequences[modality] = self._sequences(modality, inputs, training)
            if inputs:
                encoder: Any = self.network[modality]
                means = [sequence.mean(0) for sequence in sequences[modality].values()]
                nodes[list(sequences[modality]), column] = torch.stack(means)
                logits[modality] = encoder.head(encoder.dropout(nodes[:, column].clone()))
        if fuse:
            logits |= self._fuse(dialogues, examples, nodes, sequences)
        return Outputs(examples, nodes, logits)

    def _sequences(
        self, modality: Modality, inputs: dict[int, Any], training: bool
    ) -> dict[int, Tensor]:
        if modality in self._learning:
            return dict(self._encode(modality, inputs, training))
        keys = {
            row: (raw, 0)
            if modality == "text"
            else (id(raw), int(self._random.integers(_FROZEN_VARIANTS)) if training else -1)
            for row, raw in inputs.items()
        }
        new = {row: raw for row, raw in inputs.items() if keys[row] not in self._frozen}
        with torch.no_grad():
            for row, sequence in self._encode(modality, new, training):
                self._frozen[keys[row]] = inputs[row], sequence.clone()  # the input keeps its id
        return {row: self._frozen[key][1] for row, key in keys.items()}

    def _encode(
        self, modality: Modality, inputs: dict[int, Any], training: bool
    ) -> Iterator[tuple[int, Tensor]]:
        features = {row: self._features(modality, raw, training) for row, raw in inputs.items()}
        rows = sorted(features, key=lambda row: -len(features[row]))
        while rows:
            # Like lengths go together, to save padding. Faces share their batch statistics.
            shortest = 0 if modality == "video" else len(features[rows[0]]) * 0.7 - 2
            group = [row for row in rows if len(features[row]) >= shortest]
            rows = rows[len(group) :]
            padded = self._padded([features[row] for row in group])
            states, lengths, _, _ = self.network[modality](*padded)
            for row, sequence, length in zip(group, states.unbind(), lengths.tolist(), strict=True):
                yield row, sequence[:length]

    def _features(self, modality: Modality, raw: Any, training: bool) -> Tensor:
        if modality == "text":
            assert self._tokenizer
            return torch.tensor(token_ids(self._tokenizer, raw))
        if modality == "audio":
            samples = augment.vary_voice(raw, self._random) if training else raw
            return torch.from_numpy(log_mel(samples[-FINAL_HEARS_S * RATE :]))
        return torch.from_numpy(augment.vary_faces(raw, self._random) if training else raw)

    def _padded(self, sequences: list[Tensor]) -> tuple[Tensor, Tensor]:
        lengths = torch.tensor([len(sequence) for sequence in sequences], device=self.device)
        return pad_sequence(sequences, batch_first=True).to(self.device), lengths

    def _fuse(
        self,
        dialogues: Dialogues,
        examples: list[Example],
        nodes: Tensor,
        sequences: dict[Modality, dict[int, Tensor]],
    ) -> dict[str, Tensor]:
        pairs = torch.zeros_like(nodes)
        for column, (pair, (first, second)) in enumerate(PAIRS.items()):
            if rows := [row for row in sequences[first] if row in sequences[second]]:
                pairs[rows, column] = self.network[pair](
                    *self._padded([sequences[first][row] for row in rows]),
                    *self._padded([sequences[second][row] for row in rows]),
                )
        lengths = np.array([len(dialogue) for dialogue in dialogues])
        opening = np.repeat(lengths.cumsum() - lengths, lengths)[:, None]
        window = np.arange(len(examples))[:, None] + np.arange(1 - self._recipe.window, 1)
        inside, window = window >= opening, window.clip(0)
        has = np.array([[modality in e.inputs for modality in MODALITIES] for e in examples])
        speakers = np.array([example.speaker for example in examples])
        present, same_speaker = (
            torch.tensor(flags, dtype=torch.float32, device=self.device)
            for flags in (has[window] & inside[..., None], speakers[window] == speakers[:, None])
        )
        outputs = self.network["fusion"](nodes[window], present, same_speaker, pairs)
        slices = head_slices(self._recipe.heads, len(self._recipe.emotions))
        return {head: outputs[:, where] for head, where in slices.items()}
