"""IEMOCAP: five sessions of acted two-person dialogues."""

import re
from pathlib import Path

from models.corpora.records import Clip, Corpus, Dialogue, Loader, Split, Utterance

_COMMON = {"ang": "anger", "hap": "joy", "neu": "neutral", "sad": "sadness"}
_LABELS = {
    6: _COMMON | {"exc": "excitement", "fru": "frustration"},
    4: _COMMON | {"exc": "joy"},
}
_LINE = re.compile(r"^(Ses\w+_([FM])\w+) \[([\d.]+)-([\d.]+)\]:[ \t]*(.*)$", re.MULTILINE)
_RATING = re.compile(r"^\[[\d. -]+\]\s+(\w+)\s+(\w+)\s+\[([\d.]+), *([\d.]+)", re.MULTILINE)
_DEV_EVERY = 10


def load(folder: Path, split: Split, classes: int = 6, test_session: int = 5) -> Corpus:
    if classes not in _LABELS or not 1 <= test_session <= 5:
        raise ValueError("classes must be 4 or 6, and the test session 1 to 5")
    sessions = [n for n in range(1, 6) if (n == test_session) == (split == "test")]
    paths = [
        path
        for number in sessions
        for path in sorted((folder / f"Session{number}/dialog/transcriptions").glob("Ses*.txt"))
    ]
    if split != "test":
        paths = [p for n, p in enumerate(paths) if (n % _DEV_EVERY == 0) == (split == "dev")]
    merged = " (excited counts as joy)" if classes == 4 else ""
    return Corpus(
        [dialogue for path in paths if (dialogue := _dialogue(path, _LABELS[classes]))],
        f"IEMOCAP {split}, {classes} classes{merged}; test is session {test_session} "
        "and dev is every tenth dialogue of the others",
        tuple(sorted(set(_LABELS[classes].values()))),
    )


def _dialogue(path: Path, labels: dict[str, str]) -> Dialogue:
    session, name = path.parents[2], path.stem
    evaluation = (session / "dialog/EmoEvaluation" / path.name).read_text("latin-1")
    ratings = {turn: rating for turn, *rating in _RATING.findall(evaluation)}
    wavs, avi = session / "sentences/wav", session / f"dialog/avi/DivX/{name}.avi"
    lines = sorted(_LINE.findall(path.read_text("latin-1")), key=lambda line: float(line[2]))
    dialogue = []
    for turn, speaker, start, end, text in lines:
        label, *scales = ratings.get(turn, ["xxx", "", ""])
        valence, arousal = ((float(s) - 3) / 2 if s else None for s in scales)
        # The actor whom the dialogue is named for is taken to sit on the left.
        view = Clip(avi, float(start), float(end), "left" if speaker == name[5] else "right")
        dialogue.append(
            Utterance(
                turn,
                speaker,
                text.strip(),
                audio=Clip(wavs / name / f"{turn}.wav") if wavs.is_dir() else None,
                video=view if avi.parent.is_dir() else None,
                emotion=labels.get(label),
                valence=valence,
                arousal=arousal,
            )
        )
    return dialogue


LOADER = Loader(load, "IEMOCAP (Busso et al.), under its own licence from USC SAIL")
