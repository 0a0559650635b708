"""MELD: dialogues from Friends, with a clip per utterance."""

from pathlib import Path

from models.corpora.records import (
    SEVEN_EMOTIONS,
    Clip,
    Corpus,
    Loader,
    Split,
    Utterance,
    grouped,
    rows,
)
from streamer.words import normalise

_CLIPS = {
    "train": "train_splits",
    "dev": "dev_splits_complete",
    "test": "output_repeated_splits_test",
}
# What each emotion says about frustration; the others say nothing either way.
_FRUSTRATION = {"anger": 0.9, "disgust": 0.6, "joy": 0.0, "neutral": 0.0}


def load(folder: Path, split: Split) -> Corpus:
    clips = folder / _CLIPS[split]
    has_clips, utterances = clips.is_dir(), []
    # Times run backwards in places and ids have gaps, so the row order is the order.
    for row in rows(folder / f"{split}_sent_emo.csv"):
        name = f"dia{row['Dialogue_ID']}_utt{row['Utterance_ID']}"
        emotion = row["Emotion"] or None
        if emotion and emotion not in SEVEN_EMOTIONS:
            raise ValueError(f"{name} has the unknown emotion {emotion}")
        clip = Clip(clips / f"{name}.mp4") if has_clips else None
        utterance = Utterance(
            name,
            row["Speaker"],
            normalise(row["Utterance"]),
            audio=clip,
            video=clip,
            emotion=emotion,
            sentiment=row["Sentiment"] or None,
            frustration=_FRUSTRATION.get(row["Emotion"]),
        )
        utterances.append((row["Dialogue_ID"], utterance))
    named = {utterance.id for _, utterance in utterances}
    stray = sum(path.stem not in named for path in clips.glob("dia*.mp4"))
    return Corpus(
        grouped(utterances),
        f"MELD {split}, seven emotions, utterances in row order",
        SEVEN_EMOTIONS,
        notes={"clips without a row": stray} if stray else {},
    )


LOADER = Loader(
    load, "MELD (Poria et al.), GPL-3.0 repository; the rights to Friends are its owners'"
)
