"""A vendor's saved transcript, or a list of events or live messages, in one JSON file."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from connectors.files.errors import BadFile
from connectors.files.script import Script, read_text
from connectors.items import Item
from connectors.speakers import NOBODY
from connectors.vendors import VENDORS
from connectors.vendors.messages import read_message
from connectors.vendors.records import Stream
from streamer import Delivery, InvalidEvent
from streamer.results import rejected


def read(path: Path, conversation: str) -> Iterator[Item]:
    try:
        document = msgspec.json.decode(read_text(path))
    except (ValueError, RecursionError) as error:
        raise BadFile(f"{error}. If it holds an event a line, name it .jsonl.", path) from None
    if isinstance(document, list):
        for number, entry in enumerate(document, 1):
            place = f"{path}, item {number}"
            try:
                for event in read_message(msgspec.json.encode(entry), lambda: Stream(conversation)):
                    yield Delivery(event, source=place)
            except InvalidEvent as error:
                yield rejected(error, place)
        return
    for name, vendor in VENDORS.items():
        if isinstance(document, dict) and vendor.recognises(document):
            try:
                transcript = vendor.saved(document)
            except msgspec.ValidationError as error:
                raise BadFile(f"it looks like {name}'s JSON, but: {error}", path) from None
            break
    else:
        raise BadFile(f"it is not a saved transcript from {', '.join(VENDORS)}", path)
    script = Script(conversation)
    turns = sorted((t for t in transcript.turns if t.text.strip()), key=lambda turn: turn.start)
    for number, turn in enumerate(turns, 1):
        yield script.turn(
            f"{path}, turn {number}",
            turn.speaker or NOBODY,
            turn.text.strip(),
            start=turn.start,
            end=turn.end,
            language=transcript.language,
        )
