"""WebVTT and SRT, as Teams, Zoom and subtitle tools write them. Each cue is a turn."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from connectors.files.errors import BadFile
from connectors.files.script import Script, read_lines
from connectors.files.spoken_lines import named
from connectors.files.times import seconds
from connectors.items import Item
from connectors.speakers import NOBODY
from streamer import InvalidEvent
from streamer.results import rejected

_TIMING = re.compile(r"\s*(-?)(\d\S*?)\s*-->\s*(-?)(\S*)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]+)?\s+([^<>]+)>", re.IGNORECASE)
_MARKUP = re.compile(
    r"</?(?:[vcibu]|lang|ruby|rt|font)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}", re.IGNORECASE
)


class _Cue(NamedTuple):
    line: int
    timing: re.Match[str]
    text: str


def read(path: Path, conversation: str) -> Iterator[Item]:
    cues = list(_cues(read_lines(path)))
    if not cues:
        raise BadFile("it has no cue: no line is like 00:00:01.500 --> 00:00:03.250", path)
    # A colon alone does not prove a speaker: most cues must start that way.
    names = sum(bool(named(_plain(cue.text))) for cue in cues)
    by_colon = 2 * names > len(cues) and not any(_VOICE.search(cue.text) for cue in cues)
    script, speaker = Script(conversation), NOBODY
    for cue in cues:
        place = f"{path}:{cue.line}"
        try:
            start, end = (0 if cue.timing[n] else seconds(cue.timing[n + 1])[0] for n in (1, 3))
        except InvalidEvent as error:
            yield rejected(f"the cue's start or end {error}", place)
            continue
        unnamed, *voices = _VOICE.split(cue.text)
        text = _plain(unnamed)
        if by_colon and (turn := named(text)):
            speaker, text, _ = turn
        if text:
            yield script.turn(place, speaker, text, start=start, end=end)
        for name, words in zip(voices[::2], voices[1::2], strict=True):
            speaker = _plain(name) or NOBODY
            yield script.turn(place, speaker, _plain(words), start=start, end=end)


def _cues(lines: list[str]) -> Iterator[_Cue]:
    timings = [
        (n, match)
        for n, line in enumerate(lines)
        if "-->" in line and (match := _TIMING.match(line))
    ]
    for (at, timing), until in zip(
        timings, [*(n for n, _ in timings[1:]), len(lines)], strict=False
    ):
        body = [line.strip() for line in lines[at + 1 : until]]
        if until < len(lines) and body and (body[-1].isdigit() or "" in body[-2:-1]):
            body.pop()  # the next cue's id
        blocks = "\n".join(body).split("\n\n")
        words = (block for block in blocks if not re.match(r"\s*(NOTE|STYLE|REGION)(\s|$)", block))
        yield _Cue(at + 1, timing, " ".join(words))


def _plain(text: str) -> str:
    return " ".join(html.unescape(_MARKUP.sub("", text)).split())
