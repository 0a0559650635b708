import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.kafka.cluster import running
from connectors.speakers import USUAL_CHANNELS
from connectors.vendors.messages import read_message
from connectors.vendors.records import Stream
from streamer import Delivery, Emotion, End, InvalidEvent, Rejected, Retracted, to_json
from tests.calls import finals, run
from tests.connectors.kafka.harness import gather, working

CARD = "4539 1488 0343 6467"


def deepgram(text, start, end, fixed=False, over=False, channel=(0, 2), speakers=None):
    words, best = text.split(), {"transcript": text}
    step = (end - start) / max(1, len(words))
    best["words"] = [
        {"word": word, "start": start + n * step, "end": start + (n + 1) * step}
        | ({"speaker": speakers[n]} if speakers else {})
        for n, word in enumerate(words)
    ]
    return {
        **{"type": "Results", "channel_index": channel, "start": start, "duration": end - start},
        **{"is_final": fixed or over, "speech_final": over, "channel": {"alternatives": [best]}},
    }


def pause(at, channel=(0, 2)):
    return {"type": "UtteranceEnd", "channel": channel, "last_word_end": at}


def transcribe(text, end, partial, name="r1", channel="ch_0", speaker=None):
    best = {"Transcript": text, "Items": [{"Content": "x", "Speaker": speaker}]}
    result = {"ResultId": name, "ChannelId": channel, "StartTime": 1, "EndTime": end}
    return {"Transcript": {"Results": [result | {"IsPartial": partial, "Alternatives": [best]}]}}


def amazon(start, end, **fields):
    times = {"BeginOffsetMillis": 1000 * start, "EndOffsetMillis": 1000 * end}
    return {"ParticipantRole": "CUSTOMER", **times, **fields}


def lens(*segments):
    return {"ContactId": "c", "EventType": "SEGMENTS", "Segments": segments}


def lens_piece(text, start, end):
    return {"Utterance": amazon(start, end, Id=str(start), TranscriptId="t", PartialContent=text)}


def assembly(text, end, over, **fields):
    words = [{"text": "x", "start": 1000, "end": 1000 * end}]
    turn = {"turn_order": 0, "end_of_turn": over, "transcript": text, "words": words}
    return {"type": "Turn", **turn, **fields}


STREAMS = {
    "Deepgram": [
        deepgram("", 0, 1, fixed=True),
        deepgram("Older", 1, 2),
        deepgram("Order 77", 1, 3, fixed=True),
        deepgram("is", 3, 4),
        deepgram("is late.", 3, 5, over=True),
        pause(5),
    ],
    "Transcribe": [
        transcribe("Order", 2, True),
        {"TranscriptEvent": transcribe("Order 77 is", 4, True, "r2")},
        transcribe("Order 77 is late.", 5, False, "r3"),
        {"Transcript": {"Results": []}},
    ],
    "Call Analytics": [
        {"UtteranceEvent": amazon(1, 4, UtteranceId="u", Transcript="Order 77 is", IsPartial=True)},
        {"CategoryEvent": {"MatchedCategories": []}},
        amazon(1, 5, UtteranceId="u", Transcript="Order 77 is late.", IsPartial=False),
    ],
    "Contact Lens": [
        {"ContactId": "c", "EventType": "STARTED"},
        lens(lens_piece("Order 77", 1, 3), lens_piece("is", 3, 4), {"Categories": {}}),
        lens({"Transcript": amazon(1, 5, Id="t", Content="Order 77 is late.")}),
    ],
    "AssemblyAI": [
        {"type": "Begin", "id": "s"},
        assembly("Order 77 is", 4, False),
        assembly("Order 77 is late.", 5, True),
        assembly("Order seventy-seven is late.", 5, True, turn_is_formatted=True),
    ],
}


def events(messages, speaker=None):
    stream = Stream("c", speaker, USUAL_CHANNELS)
    return [e for message in messages for e in read_message(json.dumps(message), lambda: stream)]


def said(results):
    return [(r.speaker, r.text) for r in finals(results)]


@pytest.mark.parametrize("vendor", STREAMS)
def test_partials_settle_into_one_final_and_a_replay_adds_nothing(new_engine, vendor):
    stream = events(STREAMS[vendor], "customer" if vendor == "AssemblyAI" else None)
    results = run(new_engine(), stream * 2)
    *partials, final = [result for result in results if isinstance(result, Emotion)]
    assert partials[-1].text == "Order #### is" and {r.id for r in partials} == {final.id}
    assert (final.role, final.start, final.end) == ("customer", 1, 5)
    assert said(results) == [("customer", "Order 77 is late.")]


@pytest.mark.parametrize("ending", [pause(2), deepgram("", 2, 3, over=True)])
def test_deepgram_channels_are_joined_apart_until_their_own_pause(new_engine, ending):
    messages = [
        deepgram("Too late.", 1, 2, fixed=True),
        deepgram("I am", 1, 2, fixed=True, channel=(1, 2)),
        pause(-1),
        ending,
        deepgram("sorry.", 2, 3, over=True, channel=(1, 2)),
    ]
    results = new_engine().process(events(messages))
    assert said(results) == [("customer", "Too late."), ("agent", "I am sorry.")]


@pytest.mark.parametrize("fixed", [False, True])
def test_a_turn_that_deepgram_never_finishes_is_settled_and_a_late_final_adds_nothing(
    new_engine, fixed
):
    engine = new_engine()
    engine.process(events([deepgram("Flat 12", 1, 2, fixed=True), deepgram("please", 2, 3, fixed)]))
    silence = [Delivery(e, n) for n in range(4, 20) for e in events([deepgram("", n, n + 1, True)])]
    assert said(engine.process(silence)) == [("customer", "Flat 12 please")]
    late = [deepgram("please", 2, 3, over=True), deepgram("Hello?", 25, 26, over=True)]
    assert said(run(engine, events(late))) == [("customer", "Hello?")]


def test_diarised_speakers_get_their_own_turns_and_no_stale_partial(new_engine):
    mono = {"channel": (0, 1), "speakers": [0, 1, 1]}
    messages = [deepgram("Hi no", 1, 2, **mono), deepgram("Hi no way", 1, 4, True, **mono)]
    results = new_engine().process(events([*messages, pause(4, (0, 1))]))
    assert said(results) == [("spk_0", "Hi"), ("spk_1", "no way")]
    for partial, final, name in (
        (
            transcribe("Hi", 2, True, channel=None),
            transcribe("Hi.", 3, False, "r", None, "1"),
            "spk_1",
        ),
        (assembly("Hi", 2, False), assembly("Hi.", 3, True, speaker_label="B"), "B"),
    ):
        results = run(new_engine(), events([partial, final]))
        assert said(results) == [(name, "Hi.")]
        assert [r.id for r in results if isinstance(r, Retracted)] == [results[0].id]


@pytest.mark.parametrize("cue", ["My card is", "It is"])
def test_a_card_in_pieces_is_in_no_result_nor_in_state_once_it_can_be_known(new_engine, cue):
    engine, shown = new_engine(), b""
    messages = [
        deepgram(f"{cue} {CARD[:9]}", 1, 3),
        deepgram(f"{cue} {CARD[:9]}", 1, 3, fixed=True),
        deepgram(CARD[10:], 3, 5, fixed=True),
        deepgram("12 29", 5, 7, over=True),
    ]
    for number, event in enumerate(events(messages)):
        shown += b"".join(map(to_json, results := engine.process([event])))
        if "card" in cue or number != 1:
            shown += engine.snapshot("c")
    assert b"4539 " not in shown and b"0343 " not in shown
    assert set(results[0].text.removeprefix(cue)) == set("# ")


def test_empty_results_do_not_wear_off_talk_of_payment(new_engine):
    texts = ["The security code?", "Hold on.", "Take your time.", "I have it here.", "737"]
    messages = [assembly(t, 2, True, speaker_label="A", turn_order=n) for n, t in enumerate(texts)]
    assert said(run(new_engine(), events(messages)))[-1] == ("A", "####")


def test_a_turn_in_pieces_survives_a_handover(new_engine):
    stream, first, second = events(STREAMS["Deepgram"]), new_engine(), new_engine()
    first.process(stream[:3])
    second.restore(first.snapshot("c"))
    assert said(second.process(stream[2:])) == [("customer", "Order 77 is late.")]


@pytest.mark.parametrize(
    "message",
    [
        {"type": "Termination"},
        {"type": "Metadata", "duration": 61.5},
        {"ContactId": "c", "EventType": "COMPLETED"},
    ],
)
def test_the_end_of_a_stream_ends_the_call(message):
    assert events([message]) == [End(conversation_id="c")]


@given(st.data(), st.sampled_from([m for stream in STREAMS.values() for m in stream]))
def test_a_damaged_message_is_read_or_refused_without_its_payload(data, message):
    place = message = json.loads(json.dumps(message))
    while True:
        key = data.draw(st.sampled_from(range(len(place)) if isinstance(place, list) else [*place]))
        if not (isinstance(place[key], list | dict) and place[key] and data.draw(st.booleans())):
            break
        place = place[key]
    place[key] = data.draw(st.sampled_from(["SECRET", None, -1, 1e300, [], {}, ["SECRET"], "nan"]))
    try:
        assert isinstance(events([message]), list)
    except InvalidEvent as error:
        assert "SECRET" not in str(error)


def test_analyze_reads_a_saved_stream(moodline, tmp_path):
    (tmp_path / "call.jsonl").write_text("\n".join(map(json.dumps, STREAMS["Deepgram"])))
    done = moodline("analyze", tmp_path / "call.jsonl", "--agent", "left", "--format", "jsonl")
    assert json.loads(done.stdout.splitlines()[0])["id"] == "call/agent/@1.000"


async def test_a_worker_reads_each_vendor_straight_from_its_topic(cluster, new_engine):
    topic = cluster.topics["transcript"]
    async with working(cluster, new_engine()), running(cluster.producer()) as producer:
        await producer.send_and_wait(topic, json.dumps(assembly("No key", 2, True)).encode())
        for vendor, messages in STREAMS.items():
            key = b"c" if vendor == "Contact Lens" else vendor.encode()
            headers = [("speaker", b"customer")] if vendor == "AssemblyAI" else []
            for message in messages:
                await producer.send(topic, json.dumps(message).encode(), key, headers=headers)
        results = await gather(cluster, len(STREAMS))
    assert said(results) == [("customer", "Order 77 is late.")] * len(STREAMS)
    assert ["record's key" in r.reason for r in results if isinstance(r, Rejected)] == [True]
