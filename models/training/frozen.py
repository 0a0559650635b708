"""What frozen layers give for each input: computed once, and kept on disk for later runs."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from models.network.padding import like_lengths, padded
from models.training.checkpoints import save_whole
from models.training.progress import with_progress

_AT_ONCE = 512  # inputs held in memory, and sorted by length together


class FrozenLayers:
    """A front end's first `depth` layers. Inputs are texts, sounds or pictures' paths."""

    def __init__(
        self, front_end: nn.Module, depth: int, prepare: Callable[[Any], Tensor], folder: Path
    ) -> None:
        self._front_end, self._depth, self._prepare = front_end, depth, prepare
        digest = hashlib.sha256(str(depth).encode())
        for part in front_end.frozen_modules(depth):  # type: ignore[operator]
            for weights in part.state_dict().values():
                digest.update(weights.cpu().contiguous().numpy())
        self._path = folder / f"features-{digest.hexdigest()[:8]}.pt"
        self._known: dict[str, Tensor] = torch.load(self._path) if self._path.exists() else {}
        self._saved = len(self._known)

    def __call__(self, inputs: Sequence[object]) -> list[Tensor]:
        """Each input's (steps, width)."""
        self.compute(inputs)
        return [self._known[_key(raw)].float() for raw in inputs]

    @torch.no_grad()
    def compute(self, inputs: Sequence[object]) -> None:
        named = {_key(raw): raw for raw in inputs}
        new = sorted(named.keys() - self._known.keys(), key=lambda s: (len(s), s))
        if not new:
            return
        front_end, training = self._front_end, self._front_end.training
        device = next(front_end.eval().parameters()).device
        chunks = [new[first : first + _AT_ONCE] for first in range(0, len(new), _AT_ONCE)]
        for chunk in with_progress(chunks, "frozen layers") if len(chunks) > 1 else chunks:
            prepared = dict(enumerate(self._prepare(named[key]) for key in chunk))
            for group in like_lengths(prepared, 0.9, 8 if prepared[0].ndim > 1 else 64):
                batch, lengths = padded([prepared[row] for row in group], device)
                states, lengths = front_end.lower(batch, lengths, self._depth)  # type: ignore[operator]
                for row, sequence, length in zip(group, states, lengths, strict=True):
                    self._known[chunk[row]] = sequence[:length].half().cpu()
        front_end.train(training)

    def save(self) -> None:
        if len(self._known) > self._saved:
            save_whole(self._known, self._path)
            self._saved = len(self._known)


def _key(raw: object) -> str:
    return hashlib.sha256(raw.tobytes()).hexdigest() if isinstance(raw, np.ndarray) else str(raw)
