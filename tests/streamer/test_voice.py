import itertools
import random

import av
import numpy as np
import pytest
from msgspec.structs import replace

from streamer import Audio, Delivery, Detectors, Engine, MissingDetector, Retracted
from streamer.voice.codecs import decode, encode_mulaw
from tests.calls import arriving, chunks, finals, in_order, run, says, turns, voice

SPOKEN = [(turn.start, turn.end) for turn in turns() if turn.speaker == "customer"]
START, END = SPOKEN[0]
FIRST = says("Hi, I'm calling about the engineer.", "customer", start=START, end=END)


def random_sizes(rate):
    sizes = random.Random(rate)
    return (sizes.randint(1, rate) for _ in itertools.count())


@pytest.mark.parametrize("encoding", ["mulaw", "alaw"])
def test_g711_matches_ffmpeg(encoding):
    decoder = av.CodecContext.create(f"pcm_{encoding}", "r")
    decoder.sample_rate, decoder.layout = 8000, "mono"
    codes = bytes(range(256))
    assert (decode(codes, encoding) == decoder.decode(av.Packet(codes))[0].to_ndarray()[0]).all()


def test_mulaw_survives_a_round_trip():
    assert (decode(encode_mulaw(voice()), "mulaw") == voice()).all()


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("words", [True, False])
def test_chunk_size_changes_no_final(new_engine, rate, words):
    transcript = turns()[:4] if words else []
    first, *others = (
        finals(
            run(new_engine(provisional=False), in_order(chunks(size, rate, until=18), transcript))
        )
        for size in (rate // 50, rate // 25, random_sizes(rate), 18 * rate)
    )
    assert sum("audio" in result.modalities for result in first) >= 2
    assert all(other == first for other in others)


def test_a_whole_call_in_one_chunk_waits_for_its_transcripts(new_engine):
    small, whole = (
        finals(run(new_engine(provisional=False), in_order(chunks(n), turns())))
        for n in (8000, 10**6)
    )
    assert whole == small


def test_interleaved_calls_are_heard_as_each_alone(new_engine):
    calls = [list(chunks(800, since=since, until=18, conversation=str(since))) for since in (0, 7)]
    together = run(new_engine(), in_order(*calls))
    for call in calls:
        own = [r for r in together if r.conversation_id == call[0].conversation_id]
        assert own == run(new_engine(), call) != []


def test_speech_makes_turns_where_it_was_spoken(new_engine):
    results = finals(run(new_engine(provisional=False), chunks(1600)))
    for start, end in SPOKEN:
        heard = sum(max(0, min(end, r.end) - max(start, r.start)) for r in results)
        assert heard > 0.8 * (end - start)
    assert sum(r.end - r.start for r in results) < 1.15 * sum(end - start for start, end in SPOKEN)
    assert {(r.text, r.valence, *r.modalities) for r in results} == {(None, None, "audio")}


def test_silence_noise_and_a_tone_make_no_turn(new_engine):
    time = np.arange(40_000) / 8000
    sounds = [
        0 * time,
        np.random.default_rng(0).normal(0, 200, len(time)),
        8000 * np.sin(2764 * time),
    ]
    chunk = replace(next(chunks(1)), data=np.concatenate(sounds).astype(np.int16).tobytes())
    assert run(new_engine(), [chunk]) == []


def test_a_transcript_retracts_the_voice_turn_and_speaks_for_it(new_engine):
    results = run(new_engine(), in_order(chunks(800, until=12), [FIRST]))
    *provisionals, retracted, final = results
    assert len(provisionals) >= 2 and not any(result.final for result in provisionals)
    assert retracted == Retracted(schema=1, id=provisionals[0].id, conversation_id="c")
    assert (final.final, list(final.modalities)) == (True, ["text", "audio"])


def test_a_transcript_may_trail_its_audio_by_half_a_minute(new_engine):
    prompt = finals(run(new_engine(provisional=False), in_order(chunks(800, until=12), [FIRST])))
    late = finals(run(new_engine(provisional=False), [*chunks(800, until=END + 29), FIRST]))
    assert [result for result in late if result.start < END] == prompt


def test_a_final_waits_for_its_audio_but_only_300_ms(new_engine):
    for audio_comes in (True, False):
        engine = new_engine(provisional=False)
        assert engine.process(arriving([*chunks(800, until=8), FIRST], 100)) == []
        assert engine.advance(100.29) == []
        rest = arriving(chunks(800, since=8, until=10), 100.29)
        (final,) = engine.process(rest) if audio_comes else engine.advance(100.31)
        assert "audio" in final.modalities


def test_a_transcript_without_times_uses_no_media(new_engine):
    (result,) = new_engine(provisional=False).process(
        [*chunks(800, until=10), says("Hi", "customer")]
    )
    assert list(result.modalities) == ["text"]


def test_repeated_chunks_change_nothing(new_engine):
    once = list(chunks(160, until=11))
    assert run(new_engine(), [c for c in once for _ in range(2)] + once) == run(new_engine(), once)


def test_when_frames_stop_the_turn_closes_on_a_timer_and_the_next_keeps_its_time(new_engine):
    engine = new_engine(transcript_wait_s=0, provisional=False)
    assert engine.process(chunks(160, until=8.5)) == []
    (first,) = engine.advance(11)
    (second,) = run(engine, chunks(160, since=14, until=18))
    assert first.end == pytest.approx(8.5, abs=0.1)
    assert second.start == pytest.approx(SPOKEN[1][0], abs=0.2)


def test_unbroken_speech_is_split(new_engine):
    speech = np.tile(voice()[int(6.5 * 8000) : int(8.5 * 8000)], 17)
    results = finals(
        run(new_engine(provisional=False), [replace(next(chunks(1)), data=speech.tobytes())])
    )
    assert [round(result.end - result.start) for result in results] == [15, 15, 4]


@pytest.mark.parametrize("role_on", ["audio", "transcript"])
def test_an_agents_voice_reaches_no_final(new_engine, role_on):
    sound = chunks(800, until=12, speaker="Bob", role="agent" if role_on == "audio" else None)
    events = in_order(sound, [replace(FIRST, speaker="Bob", role="agent")])
    (result,) = finals(run(new_engine(), events))
    assert (list(result.modalities), result.skipped) == (["text"], {"audio": "agent"})
    (lifted,) = finals(run(new_engine(read_agents=True), events))
    assert (list(lifted.modalities), lifted.skipped) == (["text", "audio"], None)


def test_a_missing_detector_names_the_remedy_and_text_needs_none(model, tmp_path):
    engine = Engine(model, detectors=Detectors(tmp_path))
    assert finals(engine.process([says("Hello")]))
    with pytest.raises(MissingDetector, match="moodline fetch"):
        engine.process(chunks(800))


def test_an_empty_chunk_a_new_rate_and_a_far_jump_do_no_harm(new_engine):
    empty = Audio(
        conversation_id="c",
        speaker="customer",
        start=0,
        encoding="alaw",
        sample_rate=48000,
        data=b"",
    )
    later = [replace(chunk, start=chunk.start + 2e6) for chunk in chunks(4410, 44100, until=11)]
    events = [empty, *chunks(800, until=3), *chunks(1600, 16000, since=3, until=11), *later]
    results = finals(run(new_engine(provisional=False), (Delivery(event, 0) for event in events)))
    assert [result.start for result in results] == pytest.approx([START, START + 2e6], abs=0.2)
