"""Runs the aspects part over a batch of turns, and orders turns from easy to hard."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from models.network.aspects import AspectPart, Scene
from models.network.padding import like_lengths, padded
from models.recipe import Aspects
from models.training.examples import Example
from models.training.frozen import FrozenLayers
from models.training.photographs import Things
from streamer.errors import MoodlineError
from streamer.words import MAX_TOKENS, marked_tokens


class Mentions:
    def __init__(
        self, part: AspectPart, spec: Aspects, tokenizer: Tokenizer, shared: FrozenLayers
    ) -> None:
        self._part, self._tokenizer, self.shared = part, tokenizer, shared
        self._things = spec.objects and Things(spec.objects.detector, part.pictures)
        self._device = next(part.parameters()).device

    def __call__(self, examples: Sequence[Example]) -> Tensor:
        """A row of logits per mention, in order."""
        states = dict(enumerate(self.shared([example.inputs["text"] for example in examples])))
        sentences: dict[int, Tensor] = {}
        for group in like_lengths(states, 0.7, len(states)):
            read = self._part.sentences(*padded([states[row] for row in group], self._device))
            sentences |= {row: s[: len(states[row])] for row, s in zip(group, read, strict=True)}
        owners = [row for row, example in enumerate(examples) for _ in example.spans]
        batch, lengths = padded([sentences[row] for row in range(len(examples))], self._device)
        marks, _ = padded([row for e in examples for row in self._marks(e)], self._device)
        scene = Scene(*(x[owners] for x in self._scene(examples))) if self._things else None
        return self._part.judge(batch[owners], lengths[owners], marks, scene)

    def difficulty(self, examples: Sequence[Example], clusters: int, seed: int) -> list[int]:
        """Each turn's cluster: 0 where its words and aspects are most like its objects' labels."""
        states = self.shared([example.inputs["text"] for example in examples])
        sentence = torch.stack([tokens.mean(0) for tokens in states])
        marks = (self._marks(example).sum(0) for example in examples)
        aspect = torch.stack([m @ s / m.sum() for m, s in zip(marks, states, strict=True)])
        labels = torch.stack([self._labels(example).mean(0) for example in examples])
        sentence, aspect, labels = (x - x.mean(0) for x in (sentence, aspect, labels))
        fit = torch.stack([functional.cosine_similarity(x, labels) for x in (sentence, aspect)], 1)
        cv2.setRNGSeed(seed)
        until = (cv2.TERM_CRITERIA_MAX_ITER, 100, 0)
        start = np.zeros(len(fit), np.int32)
        _, found, centres = cv2.kmeans(
            fit.numpy(), clusters, start, until, 3, cv2.KMEANS_PP_CENTERS
        )
        ranks: list[int] = np.argsort(np.argsort(-centres.sum(1)))[
            found.ravel().astype(int)
        ].tolist()
        return ranks

    def _marks(self, example: Example) -> Tensor:
        if not example.spans:
            raise MoodlineError("the aspects part learns only from a corpus that marks aspects")
        ids, marks = marked_tokens(self._tokenizer, example.inputs["text"], example.spans)
        if len(ids) >= MAX_TOKENS:
            raise MoodlineError(f"turn {example.utterance.id} is over {MAX_TOKENS} tokens. Cut it.")
        return torch.from_numpy(marks)

    def _labels(self, example: Example) -> Tensor:
        assert self._things
        states = self.shared([thing.label for thing in self._things(example.utterance)])
        return torch.stack([tokens[1:-1].mean(0) for tokens in states])

    def labels(self, examples: Sequence[Example]) -> list[str]:
        """Of every object in these turns."""
        find = self._things
        return [thing.label for e in examples for thing in find(e.utterance)] if find else []

    def _scene(self, examples: Sequence[Example]) -> Scene:
        assert self._things
        unseen = torch.zeros(self._part.pictures.width)
        things = [self._things(example.utterance) for example in examples]
        labels, counts = padded([self._labels(example) for example in examples], self._device)
        looks = [torch.stack([unseen if t.look is None else t.look for t in ts]) for ts in things]
        confidence = [torch.tensor([float(t.confidence) for t in ts]) for ts in things]
        return Scene(
            labels, padded(looks, self._device)[0], padded(confidence, self._device)[0], counts
        )
