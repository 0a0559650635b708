"""Runs the network over a batch of dialogues, as the engine would or as a recipe asks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor

from models.network.encoder import Encoder
from models.network.padding import like_lengths, padded
from models.network.whole import Network
from models.recipe import Recipe
from models.training import augment
from models.training.examples import Dialogues, Example
from models.training.frozen import FrozenLayers
from models.training.mentions import Mentions
from models.training.photographs import read_photograph, squared
from models.training.sampling import batches
from streamer.bundle import MODALITIES, PAIRS, Modality, head_slices
from streamer.voice import RATE
from streamer.voice.features import log_mel
from streamer.voice.track import FINAL_HEARS_S
from streamer.words import token_ids

_FROZEN_VARIANTS = 3  # augmented copies kept of each input to a frozen voice or face encoder
# Of the longest in a pass. Text layers skip the padding, and faces share their batch statistics.
_SHORTEST: dict[Modality, float] = {"text": 0, "audio": 0.7, "video": 0}


@dataclass
class Outputs:
    """A row per turn. A modality's rows are zero where the turn lacks it."""

    examples: list[Example]
    nodes: Tensor  # (turns, modalities, width)
    logits: dict[str, Tensor]  # by head, by modality for its own reading; `aspects` by mention

    def as_targets(self, name: str) -> NDArray[np.float32]:
        """A head's or a modality's answers, for another network to learn."""
        logits = self.logits[name].cpu()
        if name in ("emotion", "sentiment", *MODALITIES):
            return logits.softmax(1).numpy()
        return (logits.sigmoid() if name in ("frustration", "polarity") else logits).numpy()


class Forward:
    def __init__(
        self, network: Network, recipe: Recipe, tokenizer: Tokenizer | None, work: Path
    ) -> None:
        self.network, self._recipe, self._tokenizer, self._work = network, recipe, tokenizer, work
        self.device = next(network.parameters()).device
        self.mentions: Mentions | None = None
        self._random = np.random.default_rng(recipe.seed)
        self._learning: tuple[str, ...] = ()
        self._frozen: dict[tuple[Any, int], tuple[Any, Tensor]] = {}
        self._lower: dict[Modality, FrozenLayers] = {}

    def learn(self, parts: tuple[str, ...]) -> None:
        """Freezes every other part. What a frozen encoder or layer gives is computed once."""
        self._learning, self.mentions = parts, None
        self._frozen.clear()
        for modality in self._recipe.front_ends.keys() - self._lower.keys():
            front_end = getattr(self.network[modality], "front_end", None)
            if depth := getattr(front_end, "frozen", 0):
                self._lower[modality] = self._frozen_layers(modality, depth)
        if "aspects" in parts and (spec := self._recipe.aspects) and self._tokenizer:
            part: Any = self.network["aspects"]
            shared = self._frozen_layers("text", spec.shared)
            self.mentions = Mentions(part, spec, self._tokenizer, shared)

    def prepare(self, dialogues: Dialogues) -> None:
        """Runs the frozen layers ahead, in batches that are larger and more even than a step's."""
        examples = [example for dialogue in dialogues for example in dialogue]
        if self.mentions:
            texts = [example.inputs["text"] for example in examples]
            self.mentions.shared.compute([*texts, *self.mentions.labels(examples)])
            self.mentions.shared.save()
            return
        for modality, layers in self._lower.items():
            layers.compute([e.inputs[modality] for e in examples if modality in e.inputs])
            layers.save()

    def predictions(self, dialogues: Dialogues, fuse: bool) -> Iterator[Outputs]:
        self.prepare(dialogues)
        for batch in batches(dialogues, 128):
            with torch.no_grad():
                outputs = self(batch, training=False, fuse=fuse)
            yield outputs

    def __call__(self, dialogues: Dialogues, training: bool, fuse: bool = True) -> Outputs:
        for name, part in self.network.items():
            part.train(training and name in self._learning)
        examples = [example for dialogue in dialogues for example in dialogue]
        nodes = torch.zeros(len(examples), len(MODALITIES), self._recipe.width, device=self.device)
        if self.mentions:
            return Outputs(examples, nodes, {"aspects": self.mentions(examples)})
        sequences: dict[Modality, dict[int, Tensor]] = {}
        logits: dict[str, Tensor] = {}
        for column, modality in enumerate(MODALITIES):
            inputs = {n: e.inputs[modality] for n, e in enumerate(examples) if modality in e.inputs}
            sequences[modality] = self._sequences(modality, inputs, training)
            if inputs:
                means = [sequence.mean(0) for sequence in sequences[modality].values()]
                nodes[list(sequences[modality]), column] = torch.stack(means)
                if isinstance(encoder := self.network[modality], Encoder):
                    logits[modality] = encoder.head(encoder.dropout(nodes[:, column].clone()))
        if fuse:
            logits |= self._fuse(dialogues, nodes, self._pairs(nodes, sequences))
        return Outputs(examples, nodes, logits)

    def _frozen_layers(self, modality: Modality, depth: int) -> FrozenLayers:
        encoder: Any = self.network[modality]
        return FrozenLayers(encoder.front_end, depth, partial(self.features, modality), self._work)

    def _sequences(
        self, modality: Modality, inputs: dict[int, Any], training: bool
    ) -> dict[int, Tensor]:
        if not inputs:
            return {}
        if modality in self._learning:
            return dict(self._encode(modality, inputs, training))
        spec = self._recipe.front_ends[modality]
        varied = training and not (spec.features or spec.frozen)
        keys = {
            row: (raw, 0)
            if isinstance(raw, str | Path)
            else (id(raw), int(self._random.integers(_FROZEN_VARIANTS)) if varied else -1)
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
        encoder: Any = self.network[modality]
        if lower := self._lower.get(modality):
            cut = [[states] for states in lower(list(inputs.values()))]
        else:
            cut = [self.pieces(modality, raw, training) for raw in inputs.values()]
        features = dict(enumerate(piece for pieces in cut for piece in pieces))
        read: dict[int, Tensor] = {}
        for group in like_lengths(features, _SHORTEST[modality], len(features)):
            batch, lengths = padded([features[number] for number in group], self.device)
            if lower:
                states, _ = encoder.read(encoder.front_end.upper(batch, lengths), lengths)
            else:
                states, lengths, *_ = encoder(batch, lengths)
            for number, steps, length in zip(group, states.unbind(), lengths.tolist(), strict=True):
                read[number] = steps[:length]
        in_order = (read[number] for number in features)
        for row, pieces in zip(inputs, cut, strict=True):
            yield row, torch.cat([next(in_order) for _ in pieces])

    def pieces(self, modality: Modality, raw: Any, training: bool) -> list[Tensor]:
        """One turn's features, varied in training. Each piece is encoded by itself."""
        spec = self._recipe.front_ends[modality]
        if not training or modality == "text" or spec.features or spec.photographs:
            return [self.features(modality, raw)]
        if modality == "video":
            return [self.features(modality, augment.vary_faces(raw, self._random))]
        sounds = augment.in_pieces(augment.vary_voice(raw, self._random), self._random)
        mels = (self.features(modality, sound).numpy() for sound in sounds)
        return [torch.from_numpy(augment.masked(mel, self._random)) for mel in mels]

    def features(self, modality: Modality, raw: Any) -> Tensor:
        spec = self._recipe.front_ends[modality]
        if spec.features:
            return torch.from_numpy(raw)
        if spec.photographs:
            return squared(read_photograph(Path(raw)))
        if modality == "text":
            assert self._tokenizer
            return torch.tensor(token_ids(self._tokenizer, raw))
        if modality == "audio":
            return torch.from_numpy(log_mel(raw[-FINAL_HEARS_S * RATE :]))
        return torch.from_numpy(raw)

    def _pairs(self, nodes: Tensor, sequences: dict[Modality, dict[int, Tensor]]) -> Tensor:
        pairs = torch.zeros_like(nodes)
        for column, (pair, (first, second)) in enumerate(PAIRS.items()):
            if rows := [row for row in sequences[first] if row in sequences[second]]:
                pairs[rows, column] = self.network[pair](
                    *padded([sequences[first][row] for row in rows], self.device),
                    *padded([sequences[second][row] for row in rows], self.device),
                )
        return pairs

    def _fuse(self, dialogues: Dialogues, nodes: Tensor, pairs: Tensor) -> dict[str, Tensor]:
        has = np.array([[m in e.inputs for m in MODALITIES] for turns in dialogues for e in turns])
        lengths = np.array([len(dialogue) for dialogue in dialogues])
        openings = lengths.cumsum() - lengths
        speakers = np.concatenate([_numbered([e.speaker for e in turns]) for turns in dialogues])
        fusion: Any = self.network["fusion"]
        if self._recipe.context == "dialogue":
            inside = np.arange(lengths.max()) < lengths[:, None]
            turns = (openings[:, None] + np.arange(lengths.max())) * inside
            present = self._flags(has[turns] & inside[..., None])
            every = fusion.graph(nodes[turns], present, self._flags(speakers[turns]).long())
            outputs = fusion.read(nodes, self._flags(has), pairs, every[self._flags(inside).bool()])
        else:
            turns = np.arange(len(nodes))[:, None] + np.arange(1 - self._recipe.window, 1)
            inside, turns = turns >= np.repeat(openings, lengths)[:, None], turns.clip(0)
            present = self._flags(has[turns] & inside[..., None])
            outputs = fusion(
                nodes[turns], present, self._flags(speakers[turns] == speakers[:, None]), pairs
            )
        slices = head_slices(self._recipe.heads, len(self._recipe.emotions))
        return {head: outputs[:, where] for head, where in slices.items()}

    def _flags(self, values: Any) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)


def _numbered(speakers: list[str]) -> list[int]:
    order = list(dict.fromkeys(speakers))
    return [order.index(speaker) for speaker in speakers]
