"""A transcript as a table: CSV or TSV with a speaker and a text column."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from connectors.files.errors import BadFile
from connectors.files.script import Script, read_lines
from connectors.files.times import seconds
from connectors.items import Item
from streamer import InvalidEvent
from streamer.events import role_named
from streamer.results import rejected

# Each field's headings, best first, without case, spaces or punctuation.
HEADINGS = {
    "speaker": "speaker speakername speakerlabel speakerid participant author name who from role",
    "text": "text utterance transcript transcription content message sentence words",
    "start": "start starttime begin begintime beginoffset startoffset timestamp time offset",
    "end": "end endtime stop stoptime endoffset finish",
    "duration": "duration",
    "conversation_id": "conversationid conversation callid dialogueid dialogid contactid",
    "utterance_id": "utteranceid",
    "role": "role participantrole speakerrole",
    "language": "language lang",
    "final": "final isfinal",
}
_UNITS_S = dict.fromkeys(("", "s", "sec", "secs", "seconds"), 1.0)
_UNITS_S |= dict.fromkeys(("ms", "millis", "milliseconds"), 0.001)
_TIMES = ("start", "end", "duration")
_BLANKS = {"", "-", "na", "n/a", "nan", "null", "none", "#n/a"}
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_CELL_LINES = 500

Columns = dict[str, tuple[int, float]]  # field: its column, and for a time its unit in seconds


class Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    columns: Columns

    def fields(self, cells: list[str]) -> dict[str, str]:
        if any(cells[len(self.cells) :]):
            raise InvalidEvent(
                f"the row has more cells than the header. Quote text that holds {self.separator!r}."
            )
        return {field: cells[at] for field, (at, _) in self.columns.items() if at < len(cells)}

    def below(self, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold anything, other than the header again."""
        found = _rows(lines, self.line, self.separator)
        return ((number, cells) for number, cells in found if any(cells) and cells != self.cells)

    def time(self, row: dict[str, str], field: str) -> tuple[float, bool]:
        """The cell in seconds, and whether it is a time of day."""
        try:
            return seconds(row[field], self.columns[field][1])
        except InvalidEvent as error:
            raise InvalidEvent(f"{field} {error}") from None


def read(path: Path, conversation: str) -> Iterator[Item]:
    lines = read_lines(path)
    if not (header := find_header(lines)):
        raise BadFile(
            "no header row names a speaker and a text column. Add one: speaker,start,end,text", path
        )
    yield from turns(path, lines, header, conversation)


def turns(path: Path, lines: list[str], header: Header, conversation: str) -> Iterator[Item]:
    table = _Table(header, conversation)
    for number, cells in header.below(lines):
        try:
            yield table.turn(cells, f"{path}:{number}")
        except InvalidEvent as error:
            yield rejected(error, f"{path}:{number}")


def _rows(lines: list[str], at: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells. A stray quote is text, and swallows no row below it."""
    while at < len(lines):
        below = (lines[n] for n in range(at, min(at + _CELL_LINES, len(lines))))
        reader = csv.reader(below, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells, used = next(reader), reader.line_num
        except csv.Error:
            cells, used = [_unquoted(cell) for cell in re.findall(_cell(separator), lines[at])], 1
        yield at + 1, [cell.strip() for cell in cells]
        at += used


def _cell(separator: str) -> str:
    mark = re.escape(separator)
    return f'(?:^|{mark})( *"(?:[^"]|"")*" *(?={mark}|$)|[^{mark}]*)'


def _unquoted(cell: str) -> str:
    quoted = re.fullmatch('"((?:[^"]|"")*)"', cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell


class _Table:
    def __init__(self, header: Header, conversation: str) -> None:
        self._header, self._columns, self._conversation = header, header.columns, conversation
        self._script = Script(conversation)
        self._origins: dict[str, float] = {}

    def turn(self, cells: list[str], place: str) -> Item:
        row = self._header.fields(cells)
        if not row.get("speaker") or "text" not in row:
            raise InvalidEvent(f"the row has no {'text' if row.get('speaker') else 'speaker'}")
        speaker, text = row.pop("speaker"), row.pop("text")
        row = {field: cell for field, cell in row.items() if cell.lower() not in _BLANKS}
        conversation = row.get("conversation_id", self._conversation)
        start, end, duration = (self._time(row, field, conversation) for field in _TIMES)
        if end is None and start is not None and duration is not None:
            end = round(start + duration, 6)
        # A table with ids or partials says for itself which rows are one turn.
        own_ids = self._columns.keys() & {"utterance_id", "final"}
        return self._script.turn(
            place,
            speaker,
            text,
            conversation_id=conversation,
            role=role_named(row.get("role", "")),
            start=start,
            end=end,
            final=row.get("final", "true").lower() not in ("false", "0", "no", "n"),
            language=row.get("language"),
            **{"utterance_id": row.get("utterance_id")} if own_ids else {},
        )

    def _time(self, row: dict[str, str], field: str, conversation: str) -> float | None:
        if field not in row:
            return None
        value, moment = self._header.time(row, field)
        return round(value - (self._origins.setdefault(conversation, value) if moment else 0), 6)


def find_header(
    lines: list[str], more: dict[str, str] | None = None, beside_text: Iterable[str] = ("speaker",)
) -> Header | None:
    """The first row that names the text and one field `beside_text`. `more` adds headings."""
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for separator in _SEPARATORS:
            row = next(csv.reader([line[:65536]], delimiter=separator, skipinitialspace=True), [])
            columns = _columns(row, HEADINGS | (more or {}))
            if "text" in columns and columns.keys() & beside_text:
                return Header(number, separator, [cell.strip() for cell in row], columns)
    return None


def _columns(headings: list[str], known: dict[str, str]) -> Columns:
    plain = [re.sub("[^a-z0-9]", "", heading.lower()) for heading in headings]
    columns = {}
    for field, names in known.items():
        units = _UNITS_S if field in _TIMES else {"": 1}
        spellings = (
            (name + suffix, unit) for name in names.split() for suffix, unit in units.items()
        )
        if found := next(((plain.index(s), unit) for s, unit in spellings if s in plain), None):
            columns[field] = found
    return columns
