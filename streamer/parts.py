"""Runs a bundle's ONNX files, on a CPU or a GPU."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamer.bundle import Bundle
from streamer.runtime import CPU, Session, open_session

Array = NDArray[Any]
Rows = Sequence[tuple[Array, ...]]
_CACHEFUL = {"video": 8, "audio": 1000}  # steps in a batch; more would overflow a core's cache
_BATCHES = (1, 8, 64)
_STEPS = (1, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1536)  # the last holds 15 s of sound
_USUAL, _SHARED = slice(4), slice(4, 5)  # outputs; the text encoder's fifth is only for aspects


class Encoded(NamedTuple):
    sequence: Array  # (steps, width)
    mean: Array
    logits: Array


class Parts:
    """On a CPU. Only inputs of one length go together, so no result depends on its batch."""

    provider = CPU

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._sessions: dict[str, Session] = {}
        self._names: dict[str, list[list[str]]] = {}

    def encode(self, part: str, inputs: Sequence[Array]) -> list[Encoded]:
        return [
            Encoded(sequence[:steps].copy(), mean, logits)  # a view would keep its whole batch
            for sequence, steps, mean, logits in self._run(part, [(x,) for x in inputs])
        ]

    def cross(self, part: str, pairs: Sequence[tuple[Array, Array]]) -> Array:
        return np.array([feature for (feature,) in self._run(part, pairs)])

    def judge(self, mentions: Sequence[tuple[Array, Array]]) -> Array:
        """Each mention's sentiment logits, from its passage's tokens and a mark on its own."""
        encoded = self._run("text", [(tokens,) for tokens, _ in mentions], _SHARED)
        marked = [
            (np.column_stack([shared[: len(marks)], marks]),)
            for (shared,), (_, marks) in zip(encoded, mentions, strict=True)
        ]
        return np.array([logits for (logits,) in self._run("aspects", marked)])

    def fuse(self, *inputs: Array) -> Array:
        """The heads' outputs, from nodes, presence, same speaker and pairs."""
        return self._call("fusion", inputs)[0]

    def fusion_shape(self) -> list[int]:
        """The window's turns, a node's width, and the size of all heads together."""
        session = self._session("fusion")
        _, window, _, width = session.get_inputs()[0].shape
        return [window, width, session.get_outputs()[0].shape[1]]

    def warm_up(self, part: str, example: Array, longest: int) -> None:
        """Prepares an encoder for inputs like the example, of up to `longest` steps."""

    def _run(self, part: str, rows: Rows, wanted: slice = _USUAL) -> list[Sequence[Array]]:
        """Each row's outputs. A part takes each of a row's sequences, followed by its length."""
        shapes = defaultdict(list)
        for number, row in enumerate(rows):
            shapes[tuple(self._steps(len(x)) for x in row)].append(number)
        outputs: dict[int, Sequence[Array]] = {}
        for shape, alike in shapes.items():
            together = self._bundle.manifest.fixed_scales or self.provider != CPU
            for numbers in (
                self._batches(part, shape[0], alike) if together else ([n] for n in alike)
            ):
                columns = zip(zip(*(rows[n] for n in numbers), strict=True), shape, strict=True)
                inputs = [array for column, steps in columns for array in _padded(column, steps)]
                by_row = zip(*self._call(part, inputs, wanted), strict=True)
                outputs.update(zip(numbers, by_row, strict=True))
        return [outputs[number] for number in range(len(rows))]

    def _steps(self, length: int) -> int:
        return length

    def _batches(self, part: str, steps: int, numbers: list[int]) -> Iterator[list[int]]:
        most = max(1, _CACHEFUL.get(part, 256) // steps)
        return (numbers[first : first + most] for first in range(0, len(numbers), most))

    def _call(self, part: str, inputs: Sequence[Array], wanted: slice = _USUAL) -> list[Array]:
        session = self._session(part)
        takes, gives = self._names[part]
        return list(session.run(gives[wanted], dict(zip(takes, inputs, strict=True))))

    def _session(self, part: str) -> Session:
        if part not in self._sessions:  # loaded when first needed
            self._sessions[part] = session = self._open(f"{part}.onnx")
            sides = session.get_inputs(), session.get_outputs()
            self._names[part] = [[node.name for node in side] for side in sides]
        return self._sessions[part]

    def _open(self, name: str) -> Session:
        return open_session(self._bundle.path(name))


class GpuParts(Parts):
    """Int8 widened to half precision, and padded to a few fixed shapes, each planned once."""

    def __init__(self, bundle: Bundle, provider: str) -> None:
        super().__init__(bundle)
        self.provider = provider

    def fuse(self, *inputs: Array) -> Array:
        turns, fuse = list(range(len(inputs[0]))), super().fuse
        outputs = [fuse(*(x[rows] for x in inputs)) for rows in self._batches("fusion", 1, turns)]
        return np.concatenate(outputs)[: len(turns)]

    def warm_up(self, part: str, example: Array, longest: int) -> None:
        for steps in _STEPS[2 * (part != "video") : _STEPS.index(self._steps(longest)) + 1]:
            for batch in _BATCHES:
                self.encode(part, [np.resize(example, (steps, *example.shape[1:]))] * batch)

    def _steps(self, length: int) -> int:
        return _bucket(length, _STEPS)

    def _batches(self, part: str, steps: int, numbers: list[int]) -> Iterator[list[int]]:
        for first in range(0, len(numbers), _BATCHES[-1]):
            some = numbers[first : first + _BATCHES[-1]]
            yield some + some[-1:] * (_bucket(len(some), _BATCHES) - len(some))

    def _open(self, name: str) -> Session:
        from streamer.int8 import widened  # onnx is slow to import

        model = widened(self._bundle.path(name), np.float16)
        return open_session(model.SerializeToString(), self.provider)


def _bucket(size: int, buckets: tuple[int, ...]) -> int:
    return next((bucket for bucket in buckets if bucket >= size), size)


def _padded(sequences: Sequence[Array], steps: int) -> tuple[Array, Array]:
    batch = np.zeros((len(sequences), steps, *sequences[0].shape[1:]), sequences[0].dtype)
    for row, sequence in enumerate(sequences):
        batch[row, : len(sequence)] = sequence
    return batch, np.array([len(sequence) for sequence in sequences], np.int64)
