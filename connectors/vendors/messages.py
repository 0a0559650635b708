"""A live message, ours or a vendor's, as events."""

import re
from collections.abc import Callable
from contextlib import suppress

import msgspec

from connectors.vendors import LIVE_VENDORS
from connectors.vendors.records import Document, Stream
from streamer import Event, InvalidEvent, limits, parse_event


def read_message(
    payload: bytes | str, stream: Callable[[], Stream], packed: bool = False
) -> list[Event]:
    """Raises `InvalidEvent`. `stream` is asked only about a vendor's, which is JSON."""
    if packed:
        return [parse_event(payload, messagepack=True)]
    try:
        return [parse_event(payload)]
    except InvalidEvent:
        document = _document(payload)
        for name, vendor in LIVE_VENDORS.items():
            if vendor.recognises(document):
                return _translated(name, document, stream())
        raise


def _document(payload: bytes | str) -> Document:
    with suppress(ValueError, RecursionError):
        if len(payload) <= limits.EVENT_BYTES:
            return msgspec.json.decode(payload, type=Document)
    return {}


def _translated(name: str, document: Document, stream: Stream) -> list[Event]:
    if not (stream.conversation or document.get("ContactId")):
        raise InvalidEvent(
            f"a message from {name} names no conversation. Give it as the record's key, "
            "or as conversation_id in the URL."
        )
    try:
        return LIVE_VENDORS[name].events(document, stream)
    except msgspec.ValidationError as error:
        cause = re.sub(r"`\$\.?", "`", str(error))
        raise InvalidEvent(f"it looks like a message from {name}, but: {cause}") from None
