"""CREMA-D: twelve neutral sentences, acted in six emotions."""

from pathlib import Path

from models.corpora.records import Clip, Corpus, Loader, Split, Utterance, rows, shares

_EMOTIONS = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "joy",
    "NEU": "neutral",
    "SAD": "sadness",
}
_SENTENCES = {
    "IEO": "It's eleven o'clock.",
    "TIE": "That is exactly what happened.",
    "IOM": "I'm on my way to the meeting.",
    "IWW": "I wonder what this is about.",
    "TAI": "The airplane is almost full.",
    "MTI": "Maybe tomorrow it will be cold.",
    "IWL": "I would like a new alarm clock.",
    "ITH": "I think I have a doctor's appointment.",
    "DFA": "Don't forget a jacket.",
    "ITS": "I think I've seen this before.",
    "TSI": "The surface is slick.",
    "WSI": "We'll stop in a couple of minutes.",
}
_SILENT = "1076_MTI_SAD_XX"


def load(folder: Path, split: Split) -> Corpus:
    table = folder / "processedResults/tabulatedVotes.csv"
    votes = {
        row["fileName"]: shares({name: int(row[code[0]]) for code, name in _EMOTIONS.items()})
        for row in (rows(table) if table.exists() else ())
        if row[""].startswith("1")  # the votes of those who only listened
    }
    dialogues = []
    for path in sorted((folder / "AudioWAV").glob("[0-9]*_*_*_*.*")):
        actor, sentence, emotion, _ = path.stem.split("_")
        if _split(int(actor)) == split and path.stem != _SILENT:
            utterance = Utterance(
                path.stem,
                actor,
                _SENTENCES[sentence],
                audio=Clip(path),
                emotion=_EMOTIONS[emotion],
                votes=votes.get(path.stem),
            )
            dialogues.append([utterance])
    return Corpus(
        dialogues,
        f"CREMA-D {split}, the acted emotion; test actors' numbers divide by 5 "
        "and dev actors' end in 1",
        tuple(_EMOTIONS.values()),
        reading="audio",
    )


def _split(actor: int) -> Split:
    return "test" if actor % 5 == 0 else "dev" if actor % 10 == 1 else "train"


LOADER = Loader(load, "CREMA-D (Cao et al.), ODbL")
