"""Our own fictional support chats and calls, a sentence a turn. They ship with the package.

A language model wrote them, and gave each turn the chance that a reader would call it frustrated.
A calm report of a fault gets about a quarter, where service-calls gives it nothing.
"""

from pathlib import Path

from models.corpora.records import SEVEN_EMOTIONS, Corpus, Loader, Split, Utterance, grouped, rows

_HELD_OUT: dict[int, Split] = {0: "dev", 1: "test"}  # of every sixteen conversations


def load(_folder: Path, split: Split) -> Corpus:
    utterances = [
        (row["conversation_id"], _utterance(number, row))
        for number, row in enumerate(rows(Path(__file__).with_suffix(".csv")))
        if _HELD_OUT.get(int(row["conversation_id"].partition("-")[2]) % 16, "train") == split
    ]
    protocol = f"service-chats {split}; model-labelled, so no evidence of real accuracy"
    return Corpus(grouped(utterances), protocol, SEVEN_EMOTIONS, also_scored=("frustration",))


def _utterance(number: int, row: dict[str, str]) -> Utterance:
    emotion, frustration = row["emotion"], int(row["frustration_percent"]) / 100
    return Utterance(
        str(number),
        row["speaker"],
        row["text"],
        emotion=emotion,
        sentiment=_sentiment(emotion, frustration),
        frustration=frustration,
    )


def _sentiment(emotion: str, frustration: float) -> str | None:
    """None for a surprise or a calm report of a fault, which readers take either way."""
    if emotion == "joy":
        return "positive"
    if frustration >= 0.5 or emotion in ("anger", "disgust", "fear", "sadness"):
        return "negative"
    return "neutral" if emotion == "neutral" and frustration < 0.2 else None


LOADER = Loader(load, "service-chats (this project), model-written and model-labelled")
