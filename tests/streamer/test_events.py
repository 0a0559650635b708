import base64
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer import Audio, InvalidEvent, Transcript, limits, parse_event

WORDS = {"type": "transcript", "conversation_id": "c", "speaker": "Ann", "text": "Hello"}
SOUND = {
    "type": "audio",
    "conversation_id": "c",
    "speaker": "Ann",
    "start": 1,
    "encoding": "mulaw",
    "sample_rate": 8000,
    "data": base64.b64encode(b"\xff\x00").decode(),
}


def test_a_transcript_needs_three_fields_and_unknown_ones_are_ignored():
    event = parse_event(json.dumps(WORDS | {"vendor": {"x": [1]}}))
    assert event == Transcript(conversation_id="c", speaker="Ann", text="Hello", final=True)


def test_json_messagepack_and_a_dict_give_the_same_event():
    packed = msgspec.msgpack.encode(SOUND | {"data": b"\xff\x00"})
    event = parse_event(packed, messagepack=True)
    assert isinstance(event, Audio)
    assert event == parse_event(json.dumps(SOUND)) == parse_event(SOUND)


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (WORDS | {"type": "SECRET"}, "type must be transcript"),
        (WORDS | {"role": "SECRET"}, "role must be customer"),
        (WORDS | {"start": "SECRET"}, "`start`"),
        (WORDS | {"start": 5, "end": 4}, "end is before start"),
        (WORDS | {"start": -1}, "start must be seconds"),
        (WORDS | {"start": 1.8e9}, "start must be seconds"),
        (WORDS | {"speaker": ""}, "speaker must have"),
        (WORDS | {"text": "SECRET" * limits.TEXT_CHARACTERS}, "text is over the limit"),
        (WORDS | {"metadata": {"SECRET": {"b": 1}}}, "metadata"),
        (WORDS | {"metadata": {"a": "SECRET" * 2000}}, "metadata is over the limit"),
        (WORDS | {"metadata": {"a": 10**20}}, "64 bits"),
        ({"type": "transcript", "text": "SECRET"}, "missing required field"),
        (SOUND | {"encoding": "SECRET"}, "encoding must be pcm_s16le"),
        (SOUND | {"data": "SECRET!"}, "base64"),
        (SOUND | {"sample_rate": 0}, "sample_rate must be"),
        (SOUND | {"encoding": "pcm_s16le", "data": "AA=="}, "odd number of bytes"),
    ],
)
def test_a_bad_event_gets_a_reason_that_does_not_quote_it(event, reason):
    with pytest.raises(InvalidEvent, match=reason) as raised:
        parse_event(json.dumps(event))
    assert "SECRET" not in str(raised.value)


def test_deep_nesting_is_refused():
    with pytest.raises(InvalidEvent, match="nested"):
        parse_event('{"type":"end","x":' + "[" * 20_000_000)


def test_an_event_made_in_code_is_checked_too():
    with pytest.raises(InvalidEvent, match="start must be"):
        Transcript(conversation_id="c", speaker="Ann", text="Hi", start=float("nan"))


@given(st.data(), st.booleans())
def test_damaged_bytes_give_an_event_or_an_invalid_event(data, packed):
    payload = bytearray(msgspec.msgpack.encode(WORDS) if packed else json.dumps(SOUND).encode())
    for _ in range(data.draw(st.integers(1, 3))):
        payload[data.draw(st.integers(0, len(payload) - 1))] = data.draw(st.integers(0, 255))
    try:
        assert parse_event(bytes(payload), messagepack=packed).conversation_id
    except InvalidEvent as error:
        assert str(error)
