"""The worker's loop: fetch, merge, run the engines, publish, checkpoint."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.coordinator.assignors.range import RangePartitionAssignor
from aiokafka.errors import IllegalStateError

from connectors.kafka.cluster import GROUP_TIMES, Cluster, persistently, prepare_topics, running
from connectors.kafka.lane import Lane
from connectors.kafka.membership import Membership
from connectors.kafka.pace import Pace
from connectors.kafka.publisher import Publisher
from connectors.kafka.records import result_record
from connectors.kafka.screen import Screen
from connectors.kafka.topics import ALIGNED, INPUTS, OUTPUTS, check_state_topic
from connectors.monitoring import Monitor
from connectors.speakers import USUAL_CHANNELS
from streamer import Engine, Result
from streamer.engine import look_ahead

log = logging.getLogger(__name__)
_CHECKPOINT_S = 2
_IDLE_MS, _FETCH_WAIT_MS = 50, 25
_PROBE_S = 1  # an idle worker asks the broker this often, to know that it is there
_BACKLOG_BYTES = 48 * 2**20  # shared by the lanes
_FETCH_BYTES = 256 * 1024  # for each partition; a larger record still comes, alone


@dataclass
class Worker:
    cluster: Cluster
    engine: Engine  # each lane gets a sibling of it
    group: str
    monitor: Monitor
    unreadable: dict[type, str]
    may_shed: bool = True
    channels: Sequence[str] = USUAL_CHANNELS  # of vendors' messages

    async def run(self, stop: asyncio.Event) -> None:
        """Works until `stop` is set. After any Kafka fault it starts again from its checkpoints."""
        partitions = (await prepare_topics(self.cluster, (*ALIGNED, *OUTPUTS)))["state"]
        async with running(self.cluster.admin()) as admin:
            state_bytes = await check_state_topic(admin, self.cluster.topics["state"])
        await persistently(
            lambda: self._session(partitions, state_bytes, stop), stop, self.monitor.reconnecting
        )

    async def _session(self, partitions: int, state_bytes: int, stop: asyncio.Event) -> None:
        async with AsyncExitStack() as clients:
            consumer = self.cluster.consumer(
                group_id=self.group,
                partition_assignment_strategy=[RangePartitionAssignor],  # keeps a call together
                **GROUP_TIMES,
                fetch_max_wait_ms=_FETCH_WAIT_MS,
                max_partition_fetch_bytes=_FETCH_BYTES,
            )
            # The probe has its own connection, or its questions would wait behind each fetch.
            probe, producer = self.cluster.consumer(), self.cluster.producer()
            for client in (probe, producer, consumer):
                await clients.enter_async_context(running(client))
            self.engine.outbox.take()  # what a failed session left will be worked out again
            screen = Screen(
                partitions, self.unreadable, self.channels, self.engine.outbox, self.monitor
            )
            publisher = Publisher(producer)
            members = Membership(
                self.cluster,
                self.group,
                consumer,
                publisher,
                lambda checkpoint: Lane(self.engine.sibling(), checkpoint, screen),
                state_bytes,
            )
            clients.push_async_callback(members.close)
            consumer.subscribe([self.cluster.topics[topic] for topic in INPUTS], listener=members)
            await _Session(self, consumer, probe, publisher, members).run(stop)


class _Session:
    def __init__(
        self,
        worker: Worker,
        consumer: AIOKafkaConsumer,
        probe: AIOKafkaConsumer,
        publisher: Publisher,
        members: Membership,
    ) -> None:
        self._worker, self._consumer, self._probe = worker, consumer, probe
        self._publisher, self._members, self._monitor = publisher, members, worker.monitor
        self._pace = Pace(worker.may_shed)
        self._probed_at = 0.0

    async def run(self, stop: asyncio.Event) -> None:
        members, saved_at = self._members, time.monotonic()
        while not stop.is_set():
            await members.settle()
            self._monitor.beat(ready=members.whole)
            await self._fetch()
            async with members.lock:
                await self._step(members.lanes)
                if time.monotonic() - saved_at > _CHECKPOINT_S and members.lanes:
                    saved_at = time.monotonic()
                    members.checkpoint()
        self._monitor.beat(ready=False)
        await members.hand_over()
        log.info("stopped at a checkpoint")

    async def _fetch(self) -> None:
        lanes, rebalances = self._members.lanes, self._members.rebalances
        places = {
            TopicPartition(topic, n): lane for n, lane in lanes.items() for topic in lane.fetch_from
        }
        wanted = [p for p, lane in places.items() if lane.merge.bytes[p.topic] < _FETCH_BYTES]
        if not wanted:
            # Polling for nothing keeps the worker in its group.
            await self._consumer.getmany(TopicPartition("", 0))
            await asyncio.sleep(0 if lanes else _IDLE_MS / 1000)
            return
        with suppress(IllegalStateError):  # a rebalance has taken a partition meanwhile
            self._consumer.resume(*self._consumer.paused().intersection(wanted))
            busy = any(lane.backlog for lane in lanes.values())
            fetched = await self._consumer.getmany(*wanted, timeout_ms=0 if busy else _IDLE_MS)
            positions = {place: await self._consumer.position(place) for place in wanted}
            if rebalances == self._members.rebalances:  # else they are fetched again
                for place, position in positions.items():
                    places[place].merge.add(place.topic, fetched.get(place, []))
                    places[place].fetch_from[place.topic] = position

    async def _step(self, lanes: dict[int, Lane]) -> None:
        now = time.time()
        overdue = now - self._probed_at > _PROBE_S
        asking = {
            n: lane for n, lane in lanes.items() if overdue or lane.merge or lane.engine.due <= now
        }
        if not any(lane.merge or lane.backlog for lane in lanes.values()):
            self._pace.caught_up()
            if not asking:
                return
        # Asked after the fetch, so whatever was sent before a fetched record is counted.
        places = [
            TopicPartition(topic, n) for n, lane in asking.items() for topic in lane.fetch_from
        ]
        ends = await self._probe.end_offsets(places) if places else {}
        exhausted: dict[int, set[str]] = {number: set() for number in asking}
        for (topic, number), end in ends.items():
            if lanes[number].fetch_from[topic] >= end:
                exhausted[number].add(topic)
        if overdue:
            self._probed_at = now
            self._monitor.open_calls.set(sum(len(lane.engine) for lane in lanes.values()))
            self._monitor.lagging({n: lane.lag(n, ends) for n, lane in lanes.items()})
        # Off the event loop, which must go on sending heartbeats.
        results = await asyncio.to_thread(self._work, lanes, exhausted, now)
        for result in results:
            await self._publisher.publish(result_record(result, self._worker.cluster.topics))

    def _work(
        self, lanes: dict[int, Lane], exhausted: dict[int, set[str]], now: float
    ) -> list[Result]:
        started, outbox = time.monotonic(), self._worker.engine.outbox
        for number, topics in exhausted.items():
            lanes[number].admit(topics, now, _BACKLOG_BYTES // len(lanes))
        busy = sum(bool(lane.backlog) for lane in lanes.values())
        share = max(1, self._pace.quota // max(1, busy))
        taken = {lane: list(lane.backlog.take(share)) for lane in lanes.values()}
        look_ahead((lane.engine, items) for lane, items in taken.items())
        arrivals = [at for lane, items in taken.items() for at in lane.work(items, self._pace.shed)]
        results = outbox.take()
        if arrivals:
            self._pace.stepped(len(arrivals), time.monotonic() - started, now - min(arrivals))
        self._monitor.stepped(arrivals, results, outbox)
        return results
