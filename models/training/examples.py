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
from models.corpora.records import Corpus, Split, Utterance
from models.recipe import Recipe, Source
from streamer.bundle import SENTIMENTS, Modality
from streamer.detectors import Detectors
from streamer.face.detect import grey_square
from streamer.face.track import FaceState, FaceTrack
from streamer.voice import RATE
from streamer.voice.codecs import Resampler
from streamer.voice.track import FINAL_HEARS_S

log = logging.getLogger(__name__)
Targets = dict[str, NDArray[np.float32]]


@dataclass(frozen=True, slots=True)
class Example:
    speaker: str
    inputs: dict[Modality, Any]  # a string, samples at RATE, (faces, SIZE, SIZE)
    targets: Targets  # by head, and `tags`; one that is absent teaches nothing
    emotion: str | None = None
    weight: float = 1


Dialogues = list[list[Example]]


class Library:
    """The corpora in one folder, read as a recipe's examples."""

    def __init__(self, folder: Path, recipe: Recipe, detectors: Detectors) -> None:
        self._folder, self._recipe, self._detectors = folder, recipe, detectors

    def corpus(self, name: str, split: Split) -> Corpus:
        # The folder holds a folder per corpus, or is itself the recipe's one corpus.
        alone = {source.corpus for stage in self._recipe.stages for source in stage.sources} == {
            name
        }
        folder = (
            self._folder if alone and not (self._folder / name).is_dir() else self._folder / name
        )
        return load_corpus(name, folder, split, **self._recipe.options.get(name, {}))

    def examples(self, source: Source, split: Split) -> Dialogues:
        corpus, clips = self.corpus(source.corpus, split), ClipReader()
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
                )
                for utterance in dialogue
                if (inputs := self._inputs(utterance, source.modalities, clips))
            ]
            dialogues += [examples] if examples else []
        masked = "".join(f", {count} {what} masked" for what, count in clips.masked.items())
        log.info("%s %s: %d turns%s", source.corpus, split, sum(map(len, dialogues)), masked)
        return dialogues

    def _inputs(
        self, utterance: Utterance, modalities: tuple[Modality, ...], clips: ClipReader
    ) -> dict[Modality, Any]:
        inputs: dict[Modality, Any] = {}
        if "text" in modalities and utterance.text:
            inputs["text"] = utterance.text
        if "audio" in modalities and utterance.audio and (sound := clips.sound(utterance.audio)):
            inputs["audio"] = Resampler(sound[1]).resample(sound[0])[-FINAL_HEARS_S * RATE :]
        if "video" in modalities and (faces := self._faces(utterance, clips)) is not None:
            inputs["video"] = faces
        return inputs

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
        for head in ("frustration", "valence", "arousal", "tags"):
            if (value := getattr(utterance, head)) is not None:
                targets[head] = value
        return {head: np.array(value, np.float32, ndmin=1) for head, value in targets.items()}
