"""What every transcript format shares: a file's text, and turns made from its lines."""

import io
from collections import Counter
from pathlib import Path
from typing import Any

from connectors.files.errors import BadFile
from connectors.items import Item
from streamer import Delivery, InvalidEvent, Transcript
from streamer.results import rejected

MAX_BYTES = 256 * 2**20


def read_text(path: Path) -> str:
    import ftfy  # slow to import, and a recording does not need it

    if path.stat().st_size > MAX_BYTES:
        raise BadFile(f"it is over the limit of {MAX_BYTES // 2**20} MiB. Split it.", path)
    try:
        text, encoding = ftfy.guess_bytes(path.read_bytes())
    except UnicodeError:
        raise BadFile("it is not text. Save it in UTF-8.", path) from None
    # No Western language is a third accented letters; Chinese read as Windows-1252 is.
    if "utf" not in encoding and len(text.encode("ascii", "ignore")) < 0.66 * len(text):
        raise BadFile("it is in a national encoding, such as GBK. Save it in UTF-8.", path)
    return text.removeprefix("\ufeff")


def read_lines(path: Path) -> list[str]:
    return io.StringIO(read_text(path), newline=None).readlines()


class Script:
    def __init__(self, conversation: str) -> None:
        self._conversation = conversation
        self._turns: Counter[str] = Counter()
        self._spellings: dict[str, str] = {}

    def turn(self, place: str, speaker: str, text: str, **fields: Any) -> Item:
        """The next turn. Turns are numbered, or two with one start would pass for a repeat."""
        conversation = fields.setdefault("conversation_id", self._conversation)
        self._turns[conversation] += 1
        fields.setdefault("utterance_id", str(self._turns[conversation]))
        speaker = self._spellings.setdefault(speaker.casefold(), speaker)
        try:
            return Delivery(Transcript(speaker=speaker, text=text, **fields), source=place)
        except InvalidEvent as error:
            return rejected(error, place)
