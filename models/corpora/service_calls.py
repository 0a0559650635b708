"""Our own fictional support calls, model-written and model-labelled. They ship with the package."""

from pathlib import Path

from models.corpora.records import SEVEN_EMOTIONS, Corpus, Loader, Split, Utterance, grouped, rows

_FRUSTRATION = {"0": 0.0, "1": 0.7, "2": 1.0, "3": 1.0}


def load(_folder: Path, split: Split) -> Corpus:
    utterances = [
        (
            row["conversation_id"],
            Utterance(
                f"{row['conversation_id']}-{row['turn']}",
                row["speaker"],
                row["text"],
                emotion=row["emotion"],
                sentiment=row["sentiment"],
                frustration=_FRUSTRATION[row["frustration"]],
            ),
        )
        for row in rows(Path(__file__).with_suffix(".csv"))
        if _split(row["conversation_id"]) == split
    ]
    protocol = f"service-calls {split}; model-labelled, so no evidence of real accuracy"
    return Corpus(grouped(utterances), protocol, SEVEN_EMOTIONS)


def _split(conversation: str) -> Split:
    if conversation.startswith("ser"):
        return "test"
    return "dev" if conversation.endswith("0") else "train"


LOADER = Loader(load, "service-calls (this project), model-written and model-labelled")
