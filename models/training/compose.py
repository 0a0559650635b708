"""Lends voices and faces to written dialogues, so that fusion can learn without a paired corpus.

They are drawn by label from examples that the encoders did not train on, and put together as
people behave: often one channel carries the feeling while the others look neutral, and often
one is missing. The label leaks into such turns, so their scores only choose a checkpoint.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from models.recipe import Composition, Recipe, Source
from models.training.examples import Dialogues, Example, Library, Targets
from models.training.sampling import by_emotion, face_clip
from streamer.bundle import SENTIMENTS, Modality
from streamer.voice import RATE

Pool = dict[str | None, list[Example]]

_CHANNELS: dict[tuple[Modality, ...], float] = {
    ("text",): 0.3,
    ("text", "audio"): 0.3,
    ("text", "video"): 0.08,
    ("text", "audio", "video"): 0.12,
    ("audio",): 0.1,
    ("video",): 0.05,
    ("audio", "video"): 0.05,
}
_DROPPED = 0.15  # a channel that the dialogue has is missing from a turn
_SHOWN = 0.45  # a voice or a face shows the feeling that is in the words
_UNSPOKEN = 0.2  # neutral words are said with feeling
_UNSPOKEN_ODDS = {"anger": 5.0, "joy": 1.5}  # against 1 for each other emotion
# Listeners hear much acted sadness and joy as neutral. Their votes keep plain speech neutral.
_VOTE_SHARE = 0.5
_DEV_EVERY = 5
_POLARITY = {"joy": "positive", "neutral": "neutral", "surprise": "neutral"}  # else negative
_FRUSTRATION = {"anger": 1.0, "disgust": 0.6}


class Composer:
    def __init__(
        self, spec: Composition, recipe: Recipe, library: Library, random: Generator
    ) -> None:
        self._emotions, self._random = recipe.emotions, random
        self._train: dict[Modality, Pool] = {}
        self._dev: dict[Modality, Pool] = {}
        lenders: dict[Modality, tuple[str, ...]] = {"audio": spec.voices, "video": spec.faces}
        for modality, corpora in lenders.items():
            sources = [Source(name, (modality,), votes=_VOTE_SHARE) for name in corpora]
            lent = [d for source in sources for d in library.examples(source, "dev")]
            held_out = set(sorted({dialogue[0].speaker for dialogue in lent})[::_DEV_EVERY])
            for pools, for_dev in ((self._train, False), (self._dev, True)):
                pool = by_emotion([d for d in lent if (d[0].speaker in held_out) == for_dev])
                pools[modality] = self._voices(pool) if modality == "audio" else self._faces(pool)

    def train(self, dialogues: Dialogues) -> Dialogues:
        return [self._dialogue(dialogue, self._train) for dialogue in dialogues]

    def dev(self, dialogues: Dialogues) -> Dialogues:
        return [self._dialogue(dialogue, self._dev) for dialogue in dialogues]

    def _voices(self, pool: Pool) -> Pool:
        """The clips, and turns longer and shorter than any clip is."""
        voices = {emotion: list(clips) for emotion, clips in pool.items()}
        for emotion, clips in pool.items():
            for clip in clips:
                sound = clip.inputs["audio"]
                if self._random.random() < 0.25:
                    more = self._pick([c for c in clips if c.speaker == clip.speaker]).inputs[
                        "audio"
                    ]
                    voices[emotion].append(replace(clip, inputs={"audio": np.append(sound, more)}))
                # A word or two is too little to judge by, unless it is shouted.
                if emotion != "anger" and self._random.random() < 0.12:
                    middle, half = len(sound) // 2, int(self._random.uniform(0.15, 0.4) * RATE)
                    word: dict[Modality, Any] = {
                        "audio": sound[max(0, middle - half) : middle + half]
                    }
                    voices["neutral"].append(replace(self._pick(pool["neutral"]), inputs=word))
        return voices

    def _faces(self, pool: Pool) -> Pool:
        return {
            emotion: [
                face_clip(face, pool, self._random) if self._random.random() < 0.5 else face
                for face in faces[:400]
            ]
            for emotion, faces in pool.items()
            if emotion in self._emotions
        }

    def _dialogue(self, dialogue: list[Example], pools: dict[Modality, Pool]) -> list[Example]:
        channels = list(_CHANNELS)[self._random.choice(len(_CHANNELS), p=list(_CHANNELS.values()))]
        # As in a call, where the agent gives only words.
        unheard = self._pick(dialogue).speaker if self._random.random() < 0.3 else None
        turns = []
        for turn in dialogue:
            media = [m for m in channels if m != "text" and self._random.random() > _DROPPED]
            if not media or (turn.speaker == unheard and "text" in channels):
                turns.append(turn)
            else:
                turns.append(self._turn(turn, {m: pools[m] for m in media}, "text" in channels))
        return turns

    def _turn(self, turn: Example, pools: dict[Modality, Pool], words: bool) -> Example:
        feeling, chance = turn.emotion, self._random.random
        unspoken = feeling == "neutral" and words and chance() < _UNSPOKEN
        if unspoken:
            others = [name for name in self._emotions if name != "neutral"]
            odds = np.array([_UNSPOKEN_ODDS.get(name, 1) for name in others])
            feeling = others[self._random.choice(len(others), p=odds / odds.sum())]
        showing = {m for m in pools if chance() < _SHOWN}
        if unspoken:
            showing = showing or {list(pools)[self._random.integers(len(pools))]}
        lent = {
            m: self._pick(pool[feeling if m in showing and feeling in pool else "neutral"])
            for m, pool in pools.items()
        }
        inputs = {m: example.inputs[m] for m, example in lent.items()}
        carriers = [e for e in lent.values() if e.emotion != "neutral"]
        if words and not (unspoken and carriers):
            return replace(turn, inputs=turn.inputs | inputs)
        carriers = carriers or list(lent.values())
        targets = self._implied(np.mean([e.targets["emotion"] for e in carriers], axis=0))
        inputs = (turn.inputs if words else {}) | inputs
        return Example(turn.speaker, inputs, targets, carriers[0].emotion)

    def _implied(self, emotions: np.typing.NDArray[np.float32]) -> Targets:
        """The targets of a turn whose feeling is all in its voice or face."""
        polarity = np.array([_POLARITY.get(name, "negative") for name in self._emotions])
        frustration = np.array([_FRUSTRATION.get(name, 0) for name in self._emotions])
        return {
            "emotion": emotions,
            "sentiment": np.array([emotions[polarity == s].sum() for s in SENTIMENTS], np.float32),
            "frustration": np.array([emotions @ frustration], np.float32),
        }

    def _pick(self, examples: list[Example]) -> Example:
        return examples[self._random.integers(len(examples))]
