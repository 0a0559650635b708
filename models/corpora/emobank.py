"""EmoBank: sentences with valence and arousal from 1 to 5."""

from pathlib import Path

from models.corpora.records import Corpus, Loader, Split, Utterance, rows


def load(folder: Path, split: Split) -> Corpus:
    utterances = [
        Utterance(
            row["id"],
            row["id"],
            row["text"],
            valence=(float(row["V"]) - 3) / 2,
            arousal=(float(row["A"]) - 3) / 2,
        )
        for row in rows(folder / "emobank.csv")
        if row["split"] == split
    ]
    return Corpus([[utterance] for utterance in utterances], f"EmoBank {split}, scaled to -1..1")


LOADER = Loader(load, "EmoBank (Buechel and Hahn), CC BY-SA 4.0")
