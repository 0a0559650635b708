"""Plain text, a turn a line: `Name: text`, with or without a time in front."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from connectors.files import table
from connectors.files.errors import BadFile
from connectors.files.script import Script, read_lines
from connectors.files.times import seconds
from connectors.items import Item
from connectors.speakers import NOBODY

log = logging.getLogger(__name__)
_TIME = r"[\[(]?(\d+(?::\d+){1,2}(?:[.,]\d+)?)[\])]?"
_LINE = re.compile(
    rf"(?:{_TIME}[ \t-]+)?([^\W\d][^:\uff1a]{{0,60}}?) ?(?:{_TIME})?(?::\s|:$|\uff1a)(.*)"
)
_STAMP, _TAG = r"\[(\d+:\d\d(?:\.\d+)?)\]", re.compile(r"\[[a-z]+:.*\]")  # of LRC files
_Turn = tuple[int, str, list[str], float | None]  # line number, speaker, text in parts, start
_NAME_WORDS = 4
_CHINESE = re.compile("[\u3400-\u9fff]")


def named(line: str) -> tuple[str, str, float | None] | None:
    """The name, the text and any time of a line that starts like `Ann Lee: `."""
    match = _LINE.fullmatch(line.strip())
    if not match or len(match[2].split()) > _NAME_WORDS or re.search("[?!]", match[2]):
        return None
    time = match[1] or match[3]
    return match[2].strip(), match[4].strip(), seconds(time)[0] if time else None


def read(path: Path, conversation: str) -> Iterator[Item]:
    lines = read_lines(path)
    if header := table.find_header(lines):
        yield from table.turns(path, lines, header, conversation)
        return
    script = Script(conversation)
    for number, speaker, parts, start in (
        _verse(path, lines) if _is_verse(lines) else _dialogue(lines)
    ):
        yield script.turn(f"{path}:{number}", speaker, " ".join(filter(None, parts)), start=start)


def _is_verse(lines: list[str]) -> bool:
    """Lyrics name nobody, but for a credit or two. Chinese is not wrapped, so no line runs on."""
    spoken = [turn[1] for turn in map(named, lines) if turn]
    chinese = sum(bool(_CHINESE.search(line)) and not named(line) for line in lines)
    return not spoken or (all(spoken) and chinese > len(spoken))


def _dialogue(lines: list[str]) -> list[_Turn]:
    turns: list[_Turn] = []
    for number, line in enumerate(lines, 1):
        if turn := named(line):
            turns.append((number, turn[0], [turn[1]], turn[2]))
        elif turns:  # a long turn runs on; what is above the first is a title
            turns[-1][2].append(line.strip())
    return turns


def _verse(path: Path, lines: list[str]) -> list[_Turn]:
    if any("\t" in line.strip() for line in lines):
        raise BadFile("it looks like a table with no header. Add one: speaker, text", path)
    turns: list[_Turn] = []
    for number, line in enumerate(map(str.strip, lines), 1):
        stamp = re.match(_STAMP, line)
        if (text := re.sub(_STAMP, "", line).strip()) and not _TAG.fullmatch(text):
            turns.append((number, NOBODY, [text], seconds(stamp[1])[0] if stamp else None))
    if not turns:
        raise BadFile("it has no text", path)
    log.info("%s: it is not made of `Name: text` lines, so each line is read as a turn", path)
    return turns
