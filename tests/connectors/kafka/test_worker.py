import asyncio
import itertools
import json
import subprocess
import sys
import threading
import time

import msgspec
import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewTopic
from msgspec.structs import replace

from connectors import monitoring
from connectors.demo import RECORDING, TRANSCRIPT
from connectors.kafka import pace
from connectors.kafka.checkpoint import read_between
from connectors.kafka.cluster import Cluster, running
from connectors.kafka.local_broker import free_port
from connectors.kafka.records import event_record, source_of
from connectors.kafka.topics import Topics
from streamer import Emotion, End, MoodlineError, Rejected, conversation
from tests.calls import chunks, finals, frames, in_order, run, says, turns
from tests.connectors.kafka.harness import WorkerProcess, by_id, flags, gather, send, until, working
from tests.models import corpus_files


def call(name):
    return in_order(chunks(2000, conversation=name), frames(20, 24, conversation=name), turns(name))


def rejections(results):
    return [result for result in results if isinstance(result, Rejected)]


async def state_of(cluster):
    state = {}
    async with running(cluster.consumer()) as reader:
        places = [
            TopicPartition(cluster.topics["state"], n) for n in range(cluster.topics.partitions)
        ]
        for partition, end in (await reader.end_offsets(places)).items():
            async for records in read_between(reader, partition, 0, end):
                state |= {r.key.decode().partition("/")[2]: r.value for r in records}
    return state


async def test_kafka_and_the_embedded_engine_agree(cluster, new_engine):
    events = in_order(*map(call, "abc"))
    expected = by_id(run(new_engine(provisional=False), events))
    async with working(cluster, new_engine()):
        await send(cluster, events)
        results = await gather(cluster, len(expected))
    assert by_id(results) == expected
    assert any(isinstance(result, Emotion) and not result.final for result in results)


async def test_a_worker_ten_minutes_behind_gives_the_finals_of_a_live_one(cluster, new_engine):
    # The second call has no transcript, so all of its finals come from timers.
    events = in_order(call("a"), chunks(2000, conversation="voice"))
    await send(cluster, [])
    began = time.time() - 600
    async with running(cluster.producer()) as producer:
        for event in events:
            at = began + getattr(event, "end", event.start)
            await producer.send(**event_record(event, cluster.topics), timestamp_ms=int(1000 * at))
    expected = by_id(run(new_engine(provisional=False), events))
    async with working(cluster, new_engine(), may_shed=False):
        assert by_id(await gather(cluster, len(expected))) == expected


async def test_ten_thousand_bad_events_stop_nothing(cluster, new_engine):
    sound, frame = next(chunks(80)), frames(0, 1)[0]
    words = msgspec.to_builtins(says("SECRET"))
    kinds = [
        ("transcript", None),
        ("transcript", b"SECRET"),
        ("transcript", b"\xff\xfe"),
        ("transcript", b'{"x":' + b"[" * 5000),
        *(
            ("transcript", words | change)
            for change in ({"type": "SECRET"}, {"text": 1}, {"start": -1}, {"role": "SECRET"})
        ),
        *(
            ("audio", msgspec.to_builtins(sound) | change)
            for change in ({"data": "?"}, {"sample_rate": 1}, {"encoding": "SECRET"})
        ),
        *(
            ("video", msgspec.to_builtins(replace(frame, data=b"SECRET", encoding=e)))
            for e in ("jpeg", "png", "mp4")
        ),
    ]
    async with (
        working(cluster, new_engine(), may_shed=False),
        running(cluster.producer()) as producer,
    ):
        stored = []
        for topic, value in itertools.islice(itertools.cycle(kinds), 10_000):
            payload = json.dumps(value).encode() if isinstance(value, dict) else value
            stored.append(await producer.send(cluster.topics[topic], payload, b"c"))
        await send(cluster, turns())
        results = await gather(cluster, 10_009, lambda found: finals(found) + rejections(found))
    assert by_id(results) == by_id(run(new_engine(), turns()))
    assert {r.source for r in rejections(results)} == {source_of(await record) for record in stored}
    assert not any("SECRET" in result.reason for result in rejections(results))


async def test_a_stopped_worker_hands_over_mid_turn_and_nothing_is_repeated(
    cluster, new_engine, monkeypatch
):
    events = call("a")
    middle = next(n for n, event in enumerate(events) if event.start >= 23)
    monkeypatch.setattr(conversation, "QUIET_AFTER_END_S", 0)
    async with working(cluster, new_engine(provisional=False)):
        await send(cluster, events[:middle])
        await gather(cluster, 5)
    assert (await state_of(cluster))["open/a"]
    async with working(cluster, engine := new_engine(provisional=False)) as worker:
        await send(cluster, [*events[middle:], End(conversation_id="a")])
        results = await gather(cluster, 9)
        await until(lambda: worker.monitor.registry.get_sample_value("moodline_open_calls") == 0)
        await asyncio.sleep(1.5)
    assert by_id(results) == by_id(run(engine, events))
    assert len(finals(results)) == 9
    assert (await state_of(cluster))["open/a"] is None
    async with working(cluster, new_engine()):
        await send(cluster, turns("a")[:1])
        assert len(by_id(await gather(cluster, 10))) == 10


async def test_a_flood_delays_only_its_own_call_even_across_a_restart(cluster, new_engine):
    cluster = Cluster(cluster.brokers, Topics(cluster.topics.prefix, partitions=1))
    flood = [
        says(f"Again and again, {n % 7}", conversation="noisy", utterance_id=str(n))
        for n in range(3000)
    ]
    await send(cluster, [*flood, *turns("quiet")])
    async with working(cluster, new_engine()):
        early = await gather(
            cluster, 9, lambda found: [r for r in found if r.conversation_id == "quiet"]
        )
    assert max(n for n, result in enumerate(early) if result.conversation_id == "quiet") < 1500
    async with working(cluster, engine := new_engine()):
        results = await gather(cluster, 3009)
    assert len(results) == 3009
    assert by_id(results) == by_id(run(engine, [*flood, *turns("quiet")]))


async def test_when_behind_it_sheds_provisionals_and_video_but_no_final(
    cluster, new_engine, monkeypatch
):
    monkeypatch.setattr(pace, "_LATE_S", dict.fromkeys(pace._LATE_S, -1))
    async with working(cluster, new_engine()) as worker:
        await send(cluster, call("a"))
        results = await gather(cluster, 9)
    assert results == finals(results)
    assert (results[5].skipped, list(results[5].modalities)) == (
        {"video": "overload"},
        ["text", "audio"],
    )
    assert worker.monitor.registry.get_sample_value("moodline_shed_total", {"kind": "video"}) == 16


async def test_a_call_on_two_partitions_is_reported(cluster, new_engine):
    async with working(cluster, new_engine()) as worker, running(cluster.producer()) as producer:
        for partition, turn in enumerate(turns()[:2]):
            await producer.send(**event_record(turn, cluster.topics), partition=partition)
        (report,) = rejections(await gather(cluster, 3, list))
    assert "murmur2" in report.reason
    assert worker.monitor.registry.get_sample_value("moodline_stray_calls_total") == 1


async def test_a_stuck_worker_says_so_and_loses_nothing(cluster, new_engine, monkeypatch):
    monkeypatch.setattr(monitoring, "UNREADY_AFTER_S", 1)
    monkeypatch.setattr(monitoring, "DEAD_AFTER_S", 2)
    engine, released = new_engine(), threading.Event()
    async with working(cluster, engine) as worker:
        take = engine.outbox.take
        engine.outbox.take = lambda: released.wait(60) and take()
        await send(cluster, turns())
        await until(lambda: not worker.monitor.ready and not worker.monitor.alive)
        released.set()
        assert len(await gather(cluster, 9)) == 9
        await until(lambda: worker.monitor.ready and worker.monitor.alive)


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"num_partitions": 3}, "equal partition counts"),
        ({"topic_configs": {}}, "cleanup.policy=delete"),
    ],
)
async def test_start_up_refuses_topics_that_would_lose_calls(cluster, new_engine, odd, message):
    usual = {"num_partitions": 2, "replication_factor": 1}
    state = usual | {"topic_configs": {"cleanup.policy": "compact"}} | odd
    async with running(cluster.admin()) as admin:
        await admin.create_topics(
            [NewTopic(cluster.topics["audio"], **usual), NewTopic(cluster.topics["state"], **state)]
        )
    with pytest.raises(MoodlineError, match=message):
        async with working(cluster, new_engine()):
            pass


def test_the_commands_work_together(cluster, moodline, tmp_path):
    watch = [
        sys.executable,
        "-m",
        "connectors",
        "watch",
        "--from-beginning",
        "--format",
        "jsonl",
        *flags(cluster),
    ]
    data = corpus_files.meld(tmp_path / "meld")
    with (
        WorkerProcess(cluster, tmp_path / "log") as worker,
        subprocess.Popen(watch, stdout=subprocess.PIPE) as watcher,
    ):
        try:
            asyncio.run(until(worker.ready))
            moodline("send", RECORDING, "--transcript", TRANSCRIPT, "--speed", 0, *flags(cluster))
            texts = filter(None, (json.loads(line).get("text") for line in watcher.stdout))
            assert list(itertools.islice(texts, 9)) == [turn.text for turn in turns()]
            assert 'moodline_results_total{kind="final"} 9' in worker.get("/metrics")[1]
            on_kafka = moodline("evaluate", "meld", data, "--format", "json", *flags(cluster))
            assert on_kafka.stdout == moodline("evaluate", "meld", data, "--format", "json").stdout
        finally:
            watcher.terminate()
            worker.terminate()
    log = (tmp_path / "log").read_text()
    assert worker.returncode == 0 and "ridiculous" not in log
    assert json.loads(log.splitlines()[-1])["message"] == "stopped at a checkpoint"


def test_an_unreachable_broker_is_one_line(moodline):
    done = moodline("send", TRANSCRIPT, "--brokers", f"127.0.0.1:{free_port()}", status=1)
    assert "moodline broker" in done.stderr and len(done.stderr.splitlines()) == 1
