"""FER+: 48-pixel faces with ten votes each."""

from pathlib import Path

from models.corpora.records import SEVEN_EMOTIONS, Corpus, Loader, Split, Utterance, rows, shares

_SPLITS = {
    "train": ("Training", "FER2013Train"),
    "dev": ("PublicTest", "FER2013Valid"),
    "test": ("PrivateTest", "FER2013Test"),
}
_COLUMNS = ("neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear", "contempt")


def load(folder: Path, split: Split) -> Corpus:
    usage, pictures = _SPLITS[split]
    paths = {path.stem: path for path in (folder / pictures).iterdir()}
    dialogues = []
    for row in rows(folder / "fer2013new.csv"):
        if row["Usage"] != usage or not row["Image name"]:
            continue
        counts = {column.replace("happiness", "joy"): int(row[column]) for column in _COLUMNS}
        top = max(counts, key=counts.__getitem__)
        if counts[top] >= max(int(row["unknown"]), int(row["NF"])):
            name = Path(row["Image name"]).stem
            path = paths.get(name, folder / pictures / row["Image name"])
            dialogues.append([Utterance(name, name, face=path, emotion=top, votes=shares(counts))])
    return Corpus(
        dialogues,
        f"FER+ {usage}, the most-voted of eight emotions, without faces voted unknown or not "
        "a face; contempt is an error for a bundle that lacks it",
        SEVEN_EMOTIONS,
        reading="video",
    )


LOADER = Loader(
    load, "FER+ votes (Barsoum et al.), MIT; pictures from the FER2013 challenge, terms unclear"
)
