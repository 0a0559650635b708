"""Corpus utterances as the trainer holds them: raw inputs and numeric targets."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.clips import ClipReader
from models.corpora import load_corpus
from models.corpora.own_calls import OwnCalls
from models.corpora.records import Corpus, Split, Utterance
from models.recipe import Recipe, Source
from streamer.bundle import SENTIMENTS, Modality
from streamer.detectors import Detectors
from streamer.errors import MoodlineError
from streamer.face.follow import grey_square
from streamer.face.track import FaceState, FaceTrack
from streamer.voice import RATE
from streamer.voice.codecs import Resampler
from streamer.voice.track import FINAL_HEARS_S

log = logging.getLogger(__name__)
Targets = dict[str, NDArray[np.float32]]
Data = Path | OwnCalls
_MADE_UP = Utterance("", "")


@dataclass(frozen=True, slots=True)
class Example:
    speaker: str
    inputs: dict[Modality, Any]  # a string, samples at RATE, (faces, SIZE, SIZE), a path, features
    targets: Targets  # by head, `tags` and `aspects`; one that is absent teaches nothing
    emotion: str | None = None
    weight: float = 1
    utterance: Utterance = _MADE_UP
    spans: tuple[tuple[int, int], ...] = ()  # of the mentions, in the text of `inputs`


Dialogues = list[list[Example]]


class Library:
    """The corpora in one folder, or one that is already read, as a recipe's examples."""

    def __init__(self, data: Data, recipe: Recipe, detectors: Detectors) -> None:
        self._data, self._recipe, self._detectors = data, recipe, detectors
        self.masked: Counter[str] = Counter()
        """The clips that the latest `examples` could not use."""

    def corpus(self, source: Source, split: Split) -> Corpus:
        if not isinstance(self._data, Path):
            return self._data.corpus(split)
        name, folder = source.corpus, self._data
        # The folder holds a folder per corpus, or is itself the recipe's one corpus.
        alone = {source.corpus for source in self._recipe.sources} == {name}
        folder = folder if alone and not (folder / name).is_dir() else folder / name
        return load_corpus(
            name, folder, split, **self._recipe.options.get(name, {}) | source.options
        )

    def examples(self, source: Source, split: Split) -> Dialogues:
        corpus, clips = self.corpus(source, split), ClipReader()
        counts = Counter(u.emotion for dialogue in corpus.dialogues for u in dialogue if u.emotion)
        total = sum(count ** (1 - source.balance) for count in counts.values())
        weights = {
            e: count**-source.balance * counts.total() / total for e, count in counts.items()
        }
        dialogues = []
        for dialogue in corpus.dialogues:
            examples = [
                Example(
                    utterance.speaker,
                    inputs,
                    self._targets(utterance, source.votes),
                    utterance.emotion,
                    weights.get(utterance.emotion or "", 1),
                    utterance,
                    tuple((mention.start, mention.end) for mention in utterance.mentions),
                )
                for utterance in dialogue
                if (inputs := self._inputs(utterance, source.modalities, clips))
            ]
            dialogues += [examples] if examples else []
        if not dialogues:
            raise MoodlineError(f"{source.corpus} {split} has no {' or '.join(source.modalities)}")
        self.masked = clips.masked
        masked = "".join(f", {count} {what} masked" for what, count in clips.masked.items())
        log.info("%s %s: %d turns%s", source.corpus, split, sum(map(len, dialogues)), masked)
        return dialogues

    def _inputs(
        self, utterance: Utterance, modalities: tuple[Modality, ...], clips: ClipReader
    ) -> dict[Modality, Any]:
        inputs = {modality: self._input(utterance, modality, clips) for modality in modalities}
        return {modality: raw for modality, raw in inputs.items() if raw is not None}

    def _input(self, utterance: Utterance, modality: Modality, clips: ClipReader) -> Any:
        spec = self._recipe.front_ends[modality]
        if spec.features:
            vectors = utterance.features.get(modality)
            if vectors is not None and (found := vectors.shape[1]) != spec.features:
                raise MoodlineError(
                    f"the corpus's {modality} features are {found} wide, not {spec.features}. "
                    f"Add --set front_ends.{modality}.features={found}"
                )
            return vectors
        if spec.photographs:
            return utterance.photograph
        if modality == "text":
            return utterance.text or None
        if modality == "video":
            return self._faces(utterance, clips)
        sound = utterance.audio and clips.sound(utterance.audio)
        return sound and Resampler(sound[1]).resample(sound[0])[-FINAL_HEARS_S * RATE :]

    def _faces(self, utterance: Utterance, clips: ClipReader) -> NDArray[np.uint8] | None:
        if utterance.face:
            picture = clips.picture(utterance.face)
            return None if picture is None else grey_square(picture)[None]
        if utterance.video and (frames := clips.frames(utterance.video)):
            track = FaceTrack(FaceState(), self._detectors.face)
            for time, picture in frames:
                track.add(time, picture)
            return track.between(frames[-1][0] - FINAL_HEARS_S, np.inf)
        return None

    def _targets(self, utterance: Utterance, vote_share: float) -> Targets:
        emotions, targets = self._recipe.emotions, dict[str, Any]()
        if utterance.emotion:
            label = np.array([name == utterance.emotion for name in emotions], float)
            votes = np.array([(utterance.votes or {}).get(name, 0) for name in emotions])
            if (mixed := (1 - vote_share) * label + vote_share * votes).any():
                targets["emotion"] = mixed / mixed.sum()
        if utterance.sentiment:
            targets["sentiment"] = [name == utterance.sentiment for name in SENTIMENTS]
        for head in ("frustration", "valence", "arousal", "score", "tags"):
            if (value := getattr(utterance, head)) is not None:
                targets[head] = value
        if utterance.score is not None:
            targets |= {"polarity": utterance.score >= 0, "intensity": abs(utterance.score)}
        if utterance.mentions:
            targets["aspects"] = [
                [m.sentiment == s for s in SENTIMENTS] for m in utterance.mentions
            ]
        return {head: np.array(value, np.float32, ndmin=1) for head, value in targets.items()}
