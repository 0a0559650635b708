"""Live calls through kills, joins, leaves and a broker restart. `--full` runs the long form."""

import asyncio
import itertools
import random
import time
from contextlib import ExitStack, suppress

from msgspec.structs import replace

from connectors.kafka.cluster import Cluster
from connectors.kafka.local_broker import LocalBroker
from connectors.kafka.sender import sending
from connectors.kafka.topics import Topics
from connectors.kafka.watcher import watching
from streamer import Rejected, Transcript
from streamer.events import media_time
from tests.calls import chunks, finals, in_order, run, says, shifted, turns
from tests.connectors.kafka.harness import PATIENCE_S, WorkerProcess, by_id, until

LAP_S = 42  # the demo call, over and over
TEXT_CALLS = 18


def lap_of_calls(voice_calls):
    """Each voice call starts at another point of the lap. Text calls speak every other second."""
    demo = in_order(chunks(4000), (replace(turn, utterance_id=None) for turn in turns()))
    calls = [
        [shifted(event, n * 10 / voice_calls, f"voice{n}") for event in demo]
        for n in range(voice_calls)
    ]
    for n, second in itertools.product(range(TEXT_CALLS), range(0, LAP_S, 2)):
        calls.append(
            [
                says(
                    turns()[(n + second) % 9].text,
                    "AB"[second % 4 // 2],
                    f"text{n}",
                    start=second + n / 9,
                    end=second + n / 9,
                )
            ]
        )
    return calls


def endless(voice_calls):
    lap, carried = in_order(*lap_of_calls(voice_calls)), []
    for number in itertools.count():
        events = in_order(carried, (shifted(event, number * LAP_S) for event in lap))
        carried = [event for event in events if media_time(event) >= (number + 1) * LAP_S]
        yield from events[: len(events) - len(carried)]


class Run:
    def __init__(self, broker, folder, cleanup):
        self.broker, self.folder, self.cleanup = broker, folder, cleanup
        self.cluster = Cluster(broker.address, Topics(partitions=6))
        self.workers, self.numbers = [], itertools.count()
        self.sent, self.results, self.answered, self.kills = {}, [], {}, []

    def join(self):
        log = self.folder / f"worker{next(self.numbers)}.log"
        self.workers.append(
            self.cleanup.enter_context(WorkerProcess(self.cluster, log, "--no-shed"))
        )
        self.cleanup.callback(self.workers[-1].kill)

    async def speak(self, voice_calls, stop):
        async with sending(self.cluster) as sender:
            began = time.monotonic()
            for event in endless(voice_calls):
                if stop.is_set():
                    return
                await asyncio.sleep(began + media_time(event) - time.monotonic())
                await sender.send(event)
                if isinstance(event, Transcript):
                    self.sent[key(event)] = event, time.monotonic()

    async def listen(self):
        async with watching(self.cluster, from_beginning=True) as more:
            while True:
                self.results += (results := await more())
                for result in finals(results):
                    self.answered.setdefault(key(result), time.monotonic())

    async def recovered(self):
        """Waits until every text call has been answered for a turn sent from now on."""
        await asyncio.sleep(2.1)
        waiting = [name for name in list(self.sent)[-400:] if name[0].startswith("text")]
        await until(lambda: all(name in self.answered for name in waiting))

    async def disturb(self, kills):
        chance = random.Random(0)
        for number in range(kills):
            await asyncio.sleep(chance.uniform(0, 2))
            await until(lambda: all(worker.ready() for worker in self.workers))
            self.workers.pop(chance.randrange(3)).kill()
            killed = time.monotonic()
            await self.recovered()
            self.kills.append(time.monotonic() - killed)
            self.join()
            if number % 4 == 0:  # an upgrade: one joins, and one leaves
                self.join()
                await until(self.workers[-1].ready)
                (leaving := self.workers.pop(0)).terminate()
                assert await asyncio.to_thread(leaving.wait) == 0
            if number == kills // 2:
                await asyncio.to_thread(self.broker.stop)
                await asyncio.to_thread(self.broker.start)
                await self.recovered()


def key(turn):
    return turn.conversation_id, turn.speaker, turn.start


async def test_nothing_is_lost_through_kills_joins_leaves_and_a_broker_restart(
    java, new_engine, request, tmp_path
):
    full = request.config.getoption("--full")
    voice_calls, kills = (100, 20) if full else (8, 2)
    with ExitStack() as cleanup:
        (broker := LocalBroker(tmp_path)).start()
        cleanup.callback(broker.stop)
        test, stop = Run(broker, tmp_path, cleanup), asyncio.Event()
        for _ in range(3):
            test.join()
        await until(lambda: all(worker.ready() for worker in test.workers))
        async with asyncio.TaskGroup() as tasks:
            listening, speaking = (
                tasks.create_task(test.listen()),
                tasks.create_task(test.speak(voice_calls, stop)),
            )
            await asyncio.sleep(8)
            await test.disturb(kills)
            stop.set()
            await asyncio.wait_for(speaking, PATIENCE_S)
            with suppress(AssertionError):  # the assertion below says which
                await until(lambda: test.sent.keys() <= test.answered.keys())
            listening.cancel()

    versions = {}
    for result in finals(test.results):
        versions.setdefault(key(result), []).append(result)
    repeats = sum(map(len, versions.values())) - len(versions)
    print(
        f"\n{len(test.sent)} turns, {repeats} repeats;",
        f"resumed in {min(test.kills):.1f} to {max(test.kills):.1f} s",
    )
    assert test.sent.keys() - versions.keys() == set()
    assert [same for same in versions.values() if any(final != same[0] for final in same)] == []
    assert not any(isinstance(result, Rejected) for result in test.results)
    words = [event for event, _ in test.sent.values() if event.conversation_id.startswith("text")]
    on_kafka = by_id(r for r in finals(test.results) if r.conversation_id.startswith("text"))
    assert on_kafka == by_id(run(new_engine(), words))
    heard = [versions[name][0] for name in test.sent if name[1] == "customer"]
    assert sum("audio" in final.modalities for final in heard) == len(heard) > 0
    if full:  # the short form shares its cores with whatever else CI runs
        assert max(test.kills) < 15
