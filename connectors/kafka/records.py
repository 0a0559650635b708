"""Events and results as Kafka records."""

from typing import Any

import msgspec
from aiokafka import ConsumerRecord

from connectors.kafka.topics import Topics
from streamer import Audio, Event, InvalidEvent, Rejected, Result, Video, parse_event, to_json

_MESSAGEPACK = ("content-type", b"application/msgpack")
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


def read_event(record: ConsumerRecord) -> Event:
    if record.value is None:
        raise InvalidEvent("the record has no value")
    packed = any(
        name.lower() == "content-type" and b"msgpack" in (value or b"")
        for name, value in record.headers
    )
    return parse_event(record.value, messagepack=packed)


def result_record(result: Result, topics: Topics) -> dict[str, Any]:
    if isinstance(result, Rejected):
        return {"topic": topics["rejected"], "value": to_json(result)}
    return {
        "topic": topics["emotions"],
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


def place(record: ConsumerRecord) -> str:
    return f"{record.topic}/{record.partition}/{record.offset}"


def topic_and_offset(source: str) -> tuple[str, int]:
    topic, _, offset = source.split("/")
    return topic, int(offset)
