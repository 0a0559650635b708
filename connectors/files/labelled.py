"""A user's labelled table, or a folder of them, as a corpus."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Any

from connectors.files import table
from connectors.files.errors import BadFile
from connectors.files.labelled_clips import with_fitted_clips
from connectors.files.script import read_lines
from connectors.speakers import NOBODY
from models.corpora.own_calls import OwnCalls
from models.corpora.records import Clip, Dialogue, Utterance
from streamer import InvalidEvent, MoodlineError, limits
from streamer.bundle import SENTIMENTS
from streamer.events import Role, role_named
from streamer.redaction import Redactor

_LABELS = {
    "emotion": "label emotion emotionlabel labels class",
    "sentiment": "sentiment",
    "frustration": "frustration frustrated",
}
_MEDIA = {"recording": "recording audio audiofile audiopath", "video": "video videofile videopath"}
_CALLS = {
    "conversation_id": table.HEADINGS["conversation_id"] + " call chat chatid ticketid sessionid"
}
_BLANKS = {"", "-", "na", "n/a", "nan", "null", "#n/a"}
_ANSWERS = dict.fromkeys(("yes", "y", "true", "frustrated"), 1.0)
_ANSWERS |= dict.fromkeys(("no", "n", "false", "calm", "none"), 0.0)
_MOST_LABELS = 50


def read_labelled(path: Path) -> OwnCalls:
    paths = [path]
    if path.is_dir():
        paths = sorted(p for p in path.glob("[!.~]*") if p.suffix.lower() in (".csv", ".tsv"))
    try:
        calls = OwnCalls(path.name, [dialogue for file in paths for dialogue in _dialogues(file)])
    except BadFile as error:
        raise MoodlineError(f"{error.place}: {error}") from None
    if not calls.heads:
        raise MoodlineError(f"{path}: no row has a label. Give a .csv table with some labelled.")
    if len(calls.emotions) > _MOST_LABELS:
        raise MoodlineError(
            f"{path}: there are {len(calls.emotions)} different labels, and the limit is "
            f"{_MOST_LABELS}. Give each turn one name from a short list."
        )
    return calls


def _dialogues(path: Path) -> list[Dialogue]:
    lines = read_lines(path)
    if not (header := table.find_header(lines, _LABELS | _MEDIA | _CALLS, _LABELS)):
        raise BadFile(
            "no header row names a text column and a label, frustration or sentiment column. "
            "Add one: conversation,speaker,text,label",
            path,
        )
    rows = _Rows(path, header)
    for number, cells in header.below(lines):
        try:
            rows.add(header.fields(cells), f"{path.name}:{number}")
        except InvalidEvent as error:
            raise BadFile(error, f"{path}:{number}") from None
    if any(len({u.speaker for u in turns}) > limits.SPEAKERS for turns in rows.dialogues.values()):
        raise BadFile(
            f"a conversation has over {limits.SPEAKERS} speakers. Add a conversation column.", path
        )
    return with_fitted_clips(
        list(rows.dialogues.values()), [*map(rows.roles.__getitem__, rows.dialogues)]
    )


class _Rows:
    def __init__(self, path: Path, header: table.Header) -> None:
        self._folder, self._header = path.parent, header
        self._redactors: defaultdict[str, Redactor] = defaultdict(Redactor)
        self._conversation = ""
        self.dialogues: defaultdict[str, Dialogue] = defaultdict(list)
        self.roles: defaultdict[str, dict[str, Role]] = defaultdict(dict)

    def add(self, cells: dict[str, str], place: str) -> None:
        row = {f: cell for f, cell in cells.items() if cell.lower() not in _BLANKS}
        speaker, text = _plain(row.get("speaker", NOBODY)), cells.get("text", "")
        if not text and not row.keys() & _MEDIA:
            if row.keys() & _LABELS:
                raise InvalidEvent("the row has a label but no text. Fill it in or remove the row.")
            return
        # Spreadsheets often name a conversation only on its first row.
        self._conversation = row.get("conversation_id", self._conversation).casefold()
        talk = self._header.columns.keys() & {"speaker", "conversation_id"}
        conversation = self._conversation if talk else place
        if role := role_named(row.get("role", "")):
            self.roles[conversation][speaker] = role
        clips: dict[str, Any] = self._clips(row)
        text = self._redactors[conversation].mask(speaker, text, final=True)
        self.dialogues[conversation].append(
            Utterance(place, speaker, text, **clips, **_labels(row))
        )

    def _clips(self, row: dict[str, str]) -> dict[str, Clip]:
        clips = {}
        for column, modality in (("recording", "audio"), ("video", "video")):
            if column in row:
                if not (path := self._folder / row[column].replace("\\", "/")).is_file():
                    raise InvalidEvent(
                        f"there is no {path}. Give its path from the table's folder."
                    )
                clips[modality] = Clip(path, *self._times(row))
        return clips

    def _times(self, row: dict[str, str]) -> tuple[float, float | None]:
        times = {}
        for field in row.keys() & {"start", "end", "duration"}:
            times[field], clock = self._header.time(row, field)
            if clock:
                raise InvalidEvent(f"{field} is a time of day. Count from the recording's start.")
        if "start" not in times and "end" not in times:
            return 0, None
        start = times.get("start", 0)
        if (end := times.get("end", start + times.get("duration", 0))) <= start:
            raise InvalidEvent("a turn in a recording needs an end that is after its start")
        return start, end


def _plain(name: str) -> str:
    """One spelling for a name that people type in several."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".") or name


def _labels(row: dict[str, str]) -> dict[str, Any]:
    labels: dict[str, Any] = {f: _plain(row[f]) for f in row.keys() & _LABELS}
    if labels.get("sentiment", "neutral") not in SENTIMENTS:
        raise InvalidEvent(
            f"the sentiment {row['sentiment']!r} is not negative, neutral or positive. "
            "For names of your own, call the column label."
        )
    if "frustration" in labels:
        labels["frustration"] = _chance(labels["frustration"])
    if re.fullmatch(r"\d+[.,]0+", labels.get("emotion", "")):  # a spreadsheet's way with 1
        labels["emotion"] = re.split("[.,]", labels["emotion"])[0]
    return labels


def _chance(cell: str) -> float:
    if cell in _ANSWERS:
        return _ANSWERS[cell]
    number = re.fullmatch(r"(\d*[.,]?\d+(?:e[-+]?\d+)?) ?(%?)", cell)
    if number and (value := float(number[1].replace(",", ".")) / (100 if number[2] else 1)) <= 1:
        return value
    raise InvalidEvent(
        f"the frustration {cell!r} is not yes, no or a number from 0 to 1. "
        "For a scale of your own, call the column label."
    )
