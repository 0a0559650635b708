import json
import shutil
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from streamer import Audio, Delivery, Engine, Model, MoodlineError, Retracted, Video
from streamer.bundle import DEFAULT
from streamer.errors import DamagedSnapshot
from tests.calls import chunks, finals, frames, in_order, run, says, shifted, turns


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize("stop_at", [0.12, 0.2, 0.72, 0.93])
def test_a_restored_and_refilled_call_gives_the_same_finals(new_engine, rate, stop_at):
    # The call starts again at 45 s, so that its first sound is no longer kept. Times are rounded.
    sound = [
        *chunks(rate // 7, rate),
        *(replace(c, start=c.start + 45) for c in chunks(rate // 7, rate, until=18)),
    ]
    sound = [replace(chunk, start=round(chunk.start, 3)) for chunk in sound]
    events = [
        Delivery(e, source=str(n)) for n, e in enumerate(in_order(sound, turns(), frames(6, 9)))
    ]
    stop = int(stop_at * len(events))
    first, second = new_engine(provisional=False), new_engine(provisional=False)
    first.process(events[:stop])
    second.restore(first.snapshot("c"))
    for delivery in events[min(map(int, second.media_sources())) : stop]:
        if isinstance(delivery.event, Audio | Video):
            second.refill(delivery.event, delivery.source)
    assert run(second, events[stop:]) == run(first, events[stop:]) != []


def test_a_restore_need_not_go_back_to_a_stream_that_stopped_long_ago(new_engine):
    engine = new_engine(provisional=False)
    events = [*frames(0, 1), *chunks(8000), *(shifted(chunk, 42) for chunk in chunks(8000))]
    engine.process(Delivery(event, source=str(event.start)) for event in events)
    assert min(map(float, engine.media_sources())) > 30


def test_a_snapshot_holds_no_media_and_does_not_grow_with_the_call(new_engine):
    engine, sizes = new_engine(provisional=False), []
    for lap in range(20):
        events = in_order(chunks(8000, until=10), turns(), frames(6, 7))
        for event in events:
            later = {"start": event.start + 42 * lap}
            if hasattr(event, "text"):
                later |= {"end": event.end + 42 * lap, "utterance_id": None}
            engine.process([replace(event, **later)])
        sizes.append(len(engine.snapshot("c")))
    assert max(sizes) < 32_000  # two seconds of sound
    assert sizes[-1] - sizes[12] < 63 * 50  # more turns to recognise repeats of


def test_a_snapshot_from_another_bundle_resumes_with_its_context(new_engine, tmp_path):
    other = shutil.copytree(DEFAULT, tmp_path / "other")
    manifest = json.loads((other / "manifest.json").read_bytes())
    (other / "manifest.json").write_text(json.dumps(manifest | {"name": "other"}))
    first, second = new_engine(), Engine(Model(other))
    first.process(turns()[:6])
    second.restore(first.snapshot("c"))
    resumed, undisturbed = finals(second.process(turns())), finals(first.process(turns()))
    assert [r.model.split("-")[0] for r in resumed] == ["other"] * 3
    assert [r.emotions for r in resumed] == [r.emotions for r in undisturbed]


def test_a_format_1_snapshot_opens_whole(new_engine):
    engine = new_engine()
    engine.restore(Path(__file__).with_name("format-1.snapshot").read_bytes())
    assert engine.process(turns()[:3]) == []
    (result,) = finals(engine.finish())
    assert (result.id, result.text, result.metadata) == (
        "c/customer/4",
        "Cancelled?",
        {"queue": "tv"},
    )


def test_a_newer_or_damaged_snapshot_is_named(new_engine):
    with pytest.raises(MoodlineError, match=r"format 99.*Upgrade"):
        new_engine().restore(msgspec.msgpack.encode({"format": 99}))
    engine = new_engine()
    engine.process([says("Hi")])
    with pytest.raises(DamagedSnapshot):
        new_engine().restore(engine.snapshot("c")[:-9])


def test_a_call_with_sound_resumes_under_a_bundle_that_reads_none(new_engine, detectors, tmp_path):
    other = shutil.copytree(DEFAULT, tmp_path / "other")
    manifest = json.loads((other / "manifest.json").read_bytes())
    del manifest["files"]["audio.onnx"]
    (other / "manifest.json").write_text(json.dumps(manifest))
    first, second = new_engine(), Engine(Model(other), detectors=detectors)
    first.process(sound := list(chunks(8000, until=8)))
    second.restore(first.snapshot("c"))
    for chunk in sound:
        second.refill(chunk, None)
    assert [type(result) for result in run(second, [])] == [Retracted]
