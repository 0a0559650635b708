"""A loaded bundle: from a turn's words, sound and faces, and the turns before it, to its scores."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from streamer.bundle import (
    DEFAULT,
    MODALITIES,
    PAIRS,
    SENTIMENTS,
    TOKENIZER,
    TOP_SCORE,
    Bundle,
    Calibration,
    Head,
    Modality,
    combination,
    head_slices,
)
from streamer.excerpts import Excerpt
from streamer.face import MAX_FACES_PER_TURN, SIZE
from streamer.parts import Encoded, GpuParts, Parts
from streamer.quadrant import quadrant
from streamer.results import Reading
from streamer.runtime import CPU, Device, choose_provider
from streamer.state import Past
from streamer.voice import RATE
from streamer.voice.features import log_mel
from streamer.voice.track import FINAL_HEARS_S
from streamer.words import MAX_TOKENS, language_code, token_ids

_DECIMALS = 4
_FUSED_AT_ONCE = 64
_NOBODY = Past("", None)
_UNMARKED = {"", "und", "auto", "multi", "unknown"}
_LANGUAGE_NAMES = {"eng": "en", "english": "en"}
Floats = NDArray[np.floating[Any]]


class Question(NamedTuple):
    inputs: dict[Modality, list[Excerpt]]
    turn: Past  # is given its nodes by `answer`
    context: tuple[Past, ...]


class Model:
    """A bundle, ready to run. Engines can share one. Raises `BundleError` if it is damaged."""

    def __init__(self, bundle: str | Path = DEFAULT, device: Device = "cpu") -> None:
        self.bundle = Bundle(bundle)
        self.manifest, self.id = self.bundle.manifest, self.bundle.id
        self.modalities, self.window = self.bundle.modalities, self.manifest.window
        provider = choose_provider(device, self.bundle.path("fusion.onnx"))
        self.parts = Parts(self.bundle) if provider == CPU else GpuParts(self.bundle, provider)
        self._check_shapes()

    def reads(self, language: str | None) -> bool:
        """Whether text marked with this language tag can be read."""
        code = language_code(language or "")
        return code in _UNMARKED or _LANGUAGE_NAMES.get(code, code) in self.manifest.languages

    def answer(self, questions: Sequence[Question]) -> list[dict[str, Any]]:
        """The scores of each turn, as fields of `Emotion`. A turn may be context to a later one."""
        answers: list[dict[str, Any]] = [{"modalities": {}} for _ in questions]
        asked = [(q, answer) for q, answer in zip(questions, answers, strict=True) if q.inputs]
        if asked:
            questions, filled = zip(*asked, strict=True)
            sequences = {m: self._encode(m, questions, filled) for m in self.modalities}
            outputs = self._fuse(questions, self._pairs(sequences, len(asked)))
            self._read_heads(outputs, questions, filled)
        return answers

    def read_again(self, context: list[Past]) -> list[Past]:
        """Context from another bundle, made again from its words."""
        texts = [Past(p.speaker, p.text) for p in context if p.text and "text" in self.modalities]
        self.answer([Question({"text": [Excerpt(past.text)]}, past, ()) for past in texts])
        return texts[max(0, len(texts) + 1 - self.window) :]

    def warm_up(self) -> None:
        """Loads and runs every part, so that no live turn waits for that."""
        samples = {
            "text": "Hello",
            "audio": np.zeros(RATE, np.int16),
            "video": np.zeros((1, SIZE, SIZE), np.uint8),
        }
        inputs = {modality: [Excerpt(samples[modality])] for modality in self.modalities}
        self.answer([Question(inputs, Past("", None), ())])
        longest = {"text": MAX_TOKENS, "audio": 100 * FINAL_HEARS_S, "video": MAX_FACES_PER_TURN}
        for modality in self.modalities:
            self.parts.warm_up(
                modality, self.features(modality, samples[modality]), longest[modality]
            )

    def features(self, modality: Modality, raw: Any) -> NDArray[Any]:
        if modality == "text":
            return np.array(token_ids(self.tokenizer, raw), np.int64)
        return log_mel(raw) if modality == "audio" else np.asarray(raw)

    def _check_shapes(self) -> None:
        """Hashes vouch for the files, but not for a manifest that was edited."""
        manifest = self.manifest
        slices = head_slices(manifest.heads, len(manifest.emotions)).values()
        self._heads_size = max((where.stop for where in slices), default=0)
        if [manifest.window, manifest.width, self._heads_size] != self.parts.fusion_shape():
            raise self.bundle.damaged("its manifest does not fit fusion.onnx")

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self.bundle.path(TOKENIZER)))

    def _encode(
        self, modality: Modality, questions: Sequence[Question], answers: Sequence[dict[str, Any]]
    ) -> dict[int, Floats]:
        """Fills in each turn's node and own reading for one modality, and gives its sequence."""
        rows = [row for row, question in enumerate(questions) if modality in question.inputs]
        if not rows:
            return {}
        wanted = [questions[row].inputs[modality] for row in rows]
        new = list(dict.fromkeys(e for excerpts in wanted for e in excerpts if not e.encoded))
        inputs = [self.features(modality, excerpt.raw) for excerpt in new]
        for excerpt, encoded in zip(new, self.parts.encode(modality, inputs), strict=True):
            excerpt.encoded = encoded
            if modality != "text":
                excerpt.raw = None
        sequences, means, logits = zip(*map(_joined, wanted), strict=True)
        names = self.manifest.readings.get(modality, self.manifest.emotions)
        chances = softmax(self._calibrated(modality, np.array(logits)))
        readings = _best(chances, names) if names else [(None, None)] * len(rows)
        for row, mean, (emotion, confidence) in zip(rows, means, readings, strict=True):
            questions[row].turn.nodes[modality] = mean.tobytes()
            answers[row]["modalities"][modality] = Reading(emotion, confidence)
        return dict(zip(rows, sequences, strict=True))

    def _pairs(self, sequences: dict[Modality, dict[int, Floats]], turns: int) -> Floats:
        pairs = np.zeros((turns, len(PAIRS), self.manifest.width), np.float32)
        for column, (pair, modalities) in enumerate(PAIRS.items()):
            first, second = (sequences.get(modality, {}) for modality in modalities)
            if rows := [row for row in second if row in first]:
                both = [(first[row], second[row]) for row in rows]
                pairs[rows, column] = self.parts.cross(pair, both)
        return pairs

    def _fuse(self, questions: Sequence[Question], pairs: Floats) -> Floats:
        """The heads' outputs for each turn, from the window that ends at it."""
        # Windows overlap, so each turn in them is laid out once. The first row is padding.
        turns = {id(past): past for q in questions for past in (_NOBODY, *q.context, q.turn)}
        row_of, padding = {key: row for row, key in enumerate(turns)}.__getitem__, [0] * self.window
        rows = (map(row_of, map(id, (*q.context, q.turn))) for q in questions)
        windows = np.array([[*padding, *own][-self.window :] for own in rows])
        blank = bytes(4 * self.manifest.width)
        laid_out = [past.nodes.get(m, blank) for past in turns.values() for m in MODALITIES]
        shape = len(turns), len(MODALITIES)
        nodes = np.frombuffer(b"".join(laid_out), np.float32).reshape(*shape, -1)
        present = np.array([node is not blank for node in laid_out], np.float32).reshape(shape)
        speakers = np.array([past.speaker for past in turns.values()], object)[windows]
        same_speaker = (speakers == speakers[:, -1:]).astype(np.float32)
        # The graph skips the modalities that a whole batch lacks, so like windows go together.
        kinds = present[windows].any(1) @ (1 << np.arange(len(MODALITIES)))
        outputs = np.empty((len(questions), self._heads_size), np.float32)
        for kind in set(kinds.tolist()):
            alike = np.flatnonzero(kinds == kind)
            for first in range(0, len(alike), _FUSED_AT_ONCE):
                where = windows[some := alike[first : first + _FUSED_AT_ONCE]]
                inputs = nodes[where], present[where], same_speaker[some], pairs[some]
                outputs[some] = self.parts.fuse(*inputs)
        return outputs

    def _read_heads(
        self, outputs: Floats, questions: Sequence[Question], answers: Sequence[dict[str, Any]]
    ) -> None:
        combinations = [combination(question.inputs) for question in questions]
        for head, where in head_slices(self.manifest.heads, len(self.manifest.emotions)).items():
            fields = head_fields(
                head, self._calibrated(head, outputs[:, where]), self.manifest.emotions
            )
            for answer, modalities, values in zip(answers, combinations, fields, strict=True):
                if modalities in self.manifest.heads[head]:
                    answer.update(values)
        for answer in answers:
            if "valence" in answer and "arousal" in answer:
                answer["quadrant"] = quadrant(answer["valence"], answer["arousal"])

    def _calibrated(self, name: str, logits: Floats) -> Floats:
        calibration = self.manifest.calibration.get(name) or Calibration()
        return np.asarray(logits.astype(float) * calibration.scale + calibration.shift)


def _joined(excerpts: list[Excerpt]) -> Encoded:
    """As one sequence. The logits are linear in its mean, so they average as that does."""
    encoded = [excerpt.encoded for excerpt in excerpts if excerpt.encoded]
    if len(encoded) == 1:
        return encoded[0]
    sequences, means, logits = zip(*encoded, strict=True)
    shares = np.array([len(sequence) for sequence in sequences], np.float32)
    shares /= shares.sum()
    return Encoded(np.concatenate(sequences), shares @ np.array(means), shares @ np.array(logits))


def head_fields(head: Head, logits: Floats, names: Sequence[str]) -> list[dict[str, Any]]:
    """Each row of a head's outputs as fields of `Emotion`. `names` are the emotions."""
    if head == "emotion":
        chances = softmax(logits)
        return [
            {"emotion": name, "confidence": top, "emotions": dict(zip(names, row, strict=True))}
            for (name, top), row in zip(_best(chances, names), _rounded(chances), strict=True)
        ]
    if head == "sentiment":
        return [{head: SENTIMENTS[index]} for index in logits.argmax(1)]
    if head in ("polarity", "intensity"):  # they only help the score to learn
        return [{} for _ in logits]
    if head == "score":
        head, logits = "valence", logits / TOP_SCORE
    values = (1 + np.tanh(logits / 2)) / 2 if head == "frustration" else logits.clip(-1, 1)
    return [{head: value} for value in _rounded(values[:, 0])]


def _best(chances: Floats, names: Sequence[str]) -> list[tuple[str, float]]:
    best = [names[index] for index in chances.argmax(1).tolist()]
    return list(zip(best, _rounded(chances.max(1)), strict=True))


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(powers / powers.sum(1, keepdims=True))


def _rounded(values: Floats) -> Any:
    return values.round(_DECIMALS).tolist()
