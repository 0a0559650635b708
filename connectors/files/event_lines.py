"""JSON Lines: one event, or one of a vendor's live messages, a line."""

import codecs
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import BinaryIO

from connectors.files.errors import BadFile
from connectors.items import Item
from connectors.vendors.messages import read_message
from connectors.vendors.records import Stream
from streamer import Delivery, InvalidEvent, limits
from streamer.results import rejected


def read(path: Path, conversation: str) -> Iterator[Item]:
    with path.open("rb") as file:
        yield from parse(file, str(path), conversation)


def parse(file: BinaryIO, name: str, conversation: str) -> Iterator[Item]:
    for number in count(1):
        if not (line := file.readline(limits.EVENT_BYTES + 1)):
            return
        if number == 1 and b"\0" in line[:4]:
            raise BadFile("events must be UTF-8, and this looks like UTF-16. Save it again.", name)
        if line.strip():
            place = f"{name}:{number}"
            try:
                message = line.removeprefix(codecs.BOM_UTF8)
                for event in read_message(message, lambda: Stream(conversation)):
                    yield Delivery(event, source=place)
            except InvalidEvent as error:
                yield rejected(error, place)
        while len(line) > limits.EVENT_BYTES and not line.endswith(b"\n"):
            line = file.readline(limits.EVENT_BYTES + 1)
