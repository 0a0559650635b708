"""Our own fictional small talk, model-written and model-labelled. It ships with the package.

It gives a teacher more to pass on than MELD's ten thousand turns, which the teacher has seen.
"""

from pathlib import Path

from models.corpora.records import SEVEN_EMOTIONS, Corpus, Loader, Split, Utterance, grouped, rows


def load(_folder: Path, _split: Split) -> Corpus:
    """It has one part, whatever the split: it is only for learning from."""
    dialogues = grouped(
        (
            row["conversation_id"],
            Utterance(str(n), row["speaker"], row["text"], emotion=row["emotion"]),
        )
        for n, row in enumerate(rows(Path(__file__).with_suffix(".csv")))
    )
    protocol = "everyday-talk; model-labelled and trained on, so no evidence of accuracy"
    return Corpus(dialogues, protocol, SEVEN_EMOTIONS)


LOADER = Loader(load, "everyday-talk (this project), model-written and model-labelled")
