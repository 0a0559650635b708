"""Events and results as Kafka records."""

from collections.abc import Sequence
from typing import Any

import msgspec
from aiokafka import ConsumerRecord

from connectors.kafka.topics import Topics
from connectors.speakers import USUAL_CHANNELS, channel_names
from connectors.vendors.messages import read_message
from connectors.vendors.records import Stream
from streamer import (
    Alert,
    Audio,
    Event,
    InvalidEvent,
    Rejected,
    Result,
    Summary,
    Video,
    to_json,
)

_MESSAGEPACK = ("content-type", b"application/msgpack")
_TOPICS: dict[type, str] = {Alert: "alerts", Summary: "summaries"}
_RESULTS = msgspec.json.Decoder(Result)


def event_record(event: Event, topics: Topics) -> dict[str, Any]:
    """Arguments for a producer's `send`. Media goes as MessagePack, which spares the base64."""
    key = event.conversation_id.encode()
    if not isinstance(event, Audio | Video):
        return {"topic": topics["transcript"], "key": key, "value": msgspec.json.encode(event)}
    topic = topics["audio" if isinstance(event, Audio) else "video"]
    return {
        "topic": topic,
        "key": key,
        "value": msgspec.msgpack.encode(event),
        "headers": [_MESSAGEPACK],
    }


def read_events(record: ConsumerRecord, channels: Sequence[str] = USUAL_CHANNELS) -> list[Event]:
    """Our own event, or those in a vendor's message. Raises `InvalidEvent`."""
    if record.value is None:
        raise InvalidEvent("the record has no value")
    headers = {name.lower(): value or b"" for name, value in record.headers}

    def stream() -> Stream:
        given = (record.key or b"", headers.get("speaker", b""), headers.get("channels", b""))
        key, speaker, names = (value.decode(errors="backslashreplace") for value in given)
        return Stream(key, speaker, channel_names(names) or channels)

    return read_message(record.value, stream, b"msgpack" in headers.get("content-type", b""))


def result_record(result: Result, topics: Topics) -> dict[str, Any]:
    if isinstance(result, Rejected):
        return {"topic": topics["rejected"], "value": to_json(result)}
    return {
        "topic": topics[_TOPICS.get(type(result), "emotions")],
        "key": result.conversation_id.encode(),
        "value": to_json(result),
    }


def read_result(record: ConsumerRecord) -> Result | None:
    """None for a record that is no result of a kind that this release knows."""
    try:
        result: Result = _RESULTS.decode(record.value or b"")
    except ValueError:
        return None
    return result


def source_of(record: ConsumerRecord) -> str:
    return f"{record.topic}/{record.partition}/{record.offset}"


def topic_and_offset(source: str) -> tuple[str, int]:
    topic, _, offset = source.split("/")
    return topic, int(offset)
