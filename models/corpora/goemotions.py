"""GoEmotions: Reddit comments with 28 labels."""

from pathlib import Path

from models.corpora.records import SEVEN_EMOTIONS, Corpus, Loader, Split, Utterance

# Only the clear labels. The usual mapping makes thanks joy, questions surprise and apologies
# sadness, which is wrong for calls.
_EMOTIONS = {
    "anger": {"anger", "annoyance"},
    "disgust": {"disgust"},
    "fear": {"fear", "nervousness"},
    "joy": {"joy", "excitement", "amusement", "love"},
    "neutral": {"neutral"},
    "sadness": {"sadness", "grief"},
    "surprise": {"surprise"},
}
_FRUSTRATION = {
    "anger": 1.0,
    "annoyance": 1.0,
    "disappointment": 0.7,
    "disgust": 0.6,
    "disapproval": 0.5,
}
_SENTIMENTS = {
    "negative": {*_FRUSTRATION, "fear", "nervousness", "sadness", "grief", "embarrassment"},
    "neutral": {"neutral", "curiosity"},
    "positive": {*_EMOTIONS["joy"], "admiration", "gratitude", "optimism", "pride", "relief"},
}


def load(folder: Path, split: Split) -> Corpus:
    names = (folder / "labels.txt").read_text("utf-8").split()
    dialogues = []
    for line in (folder / f"{split}.tsv").read_text("utf-8").strip().split("\n"):
        text, numbers, comment = line.split("\t")
        labels = {names[int(number)] for number in numbers.split(",")}
        utterance = Utterance(
            comment,
            comment,
            text,
            emotion=_only(_EMOTIONS, labels),
            sentiment=_only(_SENTIMENTS, labels),
            frustration=max(_FRUSTRATION.get(label, 0.0) for label in labels),
            tags=tuple(name in labels for name in names),
        )
        dialogues.append([utterance])
    return Corpus(dialogues, f"GoEmotions {split}, comments with one clear emotion", SEVEN_EMOTIONS)


def _only(classes: dict[str, set[str]], labels: set[str]) -> str | None:
    matches = [name for name, members in classes.items() if labels & members]
    return matches[0] if len(matches) == 1 else None


LOADER = Loader(load, "GoEmotions (Demszky et al., Google Research), Apache-2.0")
