"""One partition number in a worker: its records' way to its own engine, and its checkpoints."""

import logging
import time
from collections.abc import Callable, Container, Iterable, Mapping
from typing import NamedTuple

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from connectors.items import Item, feed_guarded
from connectors.kafka.backlog import Backlog, Waiting
from connectors.kafka.checkpoint import FORMAT, Checkpoint, Progress
from connectors.kafka.merge import Merge, weight
from connectors.kafka.records import source_of, topic_and_offset
from connectors.kafka.screen import Screen
from streamer import Audio, Delivery, Engine, InvalidEvent, Shed, Video
from streamer.errors import DamagedSnapshot
from streamer.results import rejected

log = logging.getLogger(__name__)
_UNREADABLE = ""  # the conversation under which rejected records wait


class Read(NamedTuple):
    record: ConsumerRecord
    conversation: str
    items: list[Item]


class Lane:
    def __init__(self, engine: Engine, checkpoint: Checkpoint, screen: Screen) -> None:
        """Resumes from the checkpoint. Records from `replay_from` on must then go to `replay`."""
        self.engine, self._screen = engine, screen
        self._progress = progress = checkpoint.progress
        self.merge, self.backlog = Merge(progress.offsets), Backlog()
        self.fetch_from = dict(progress.offsets)
        self._offsets, self._clock = dict(progress.offsets), progress.clock
        engine.closed.update((name, left) for name, left in checkpoint.closed.items() if left)
        for name, snapshot in checkpoint.open.items():
            try:
                engine.restore(snapshot or b"")
            except DamagedSnapshot as error:
                log.error("conversation %s starts afresh: %s", name, error)
        engine.changed = set()

    def replay_from(self) -> dict[str, int]:
        """Where to read again, to bring back the kept media and the events that were waiting."""
        starts = self._progress.unprocessed()
        for topic, offset in map(topic_and_offset, self.engine.media_sources()):
            if topic in starts:
                starts[topic] = min(starts[topic], offset)
        return starts

    def replay(self, records: Iterable[ConsumerRecord]) -> list[Read]:
        """Refills the media, and gives back the records that were waiting, for `requeue`."""
        waiting = []
        for record in records:
            read = self._read(record, min(record.timestamp / 1000, self._clock))
            first = self._progress.waiting.get(read.conversation, {}).get(record.topic)
            if first is not None and record.offset >= first:
                waiting.append(read)
                continue
            for item in read.items:
                if isinstance(item, Delivery) and isinstance(item.event, Audio | Video):
                    self.engine.refill(item.event, item.source)
        return waiting

    def requeue(self, waiting: Iterable[Read]) -> None:
        for read in waiting:
            self._queue(read)

    def admit(self, exhausted: Container[str], now: float, max_bytes: int) -> None:
        """Moves records from the merge to the backlog, and the lane's clock along with them.

        `exhausted` names the topics that held nothing more at the time `now`.
        """
        records = self.merge.ready(exhausted)
        while self.backlog.has_room(max_bytes) and (record := next(records, None)):
            # A producer's clock may be off, but no record arrives in the future or the past.
            self._clock = max(self._clock, min(record.timestamp / 1000, now))
            self._offsets[record.topic] = record.offset + 1
            self._queue(self._read(record, self._clock))
        if not self.merge and all(topic in exhausted for topic in self._offsets):
            self._clock = max(self._clock, now)
            self._offsets = dict(self.fetch_from)  # past any transaction markers

    def work(self, items: list[Item], shed: Callable[[float], Shed]) -> list[float]:
        """Feeds the engine items from the backlog and runs its timers. Gives their arrivals."""
        now, arrivals = time.time(), []
        for item in items:
            if isinstance(item, Delivery):
                arrivals.append(item.arrival or now)
                if level := shed(now - arrivals[-1]):
                    item = replace(item, shed=level)
            feed_guarded(self.engine, item)
        self.engine.fire(self._clock, self.backlog)
        return arrivals

    def lag(self, number: int, ends: Mapping[tuple[str, int], int]) -> int:
        """The records that the engine has yet to see, given where each partition ends."""
        unfetched = sum(max(0, ends[topic, number] - at) for topic, at in self.fetch_from.items())
        return unfetched + sum(map(len, self.merge.queues.values())) + len(self.backlog)

    def checkpoint(self) -> Checkpoint | None:
        """What has changed since the last one, if anything."""
        changed, self.engine.changed = self.engine.changed or set(), set()
        progress = Progress(FORMAT, dict(self._offsets), self.backlog.first_offsets(), self._clock)
        saved, self._progress = self._progress, progress
        if not changed and (progress.offsets, progress.waiting) == (saved.offsets, saved.waiting):
            return None
        return Checkpoint(
            progress,
            {name: self.engine.snapshot(name) for name in changed},
            {name: self.engine.closed.get(name) for name in changed if name not in self.engine},
        )

    def _read(self, record: ConsumerRecord, arrival: float) -> Read:
        try:
            events = self._screen(record)
        except InvalidEvent as error:
            return Read(record, _UNREADABLE, [rejected(error, source_of(record))])
        name = events[0].conversation_id if events else _UNREADABLE
        return Read(record, name, [Delivery(event, arrival, source_of(record)) for event in events])

    def _queue(self, read: Read) -> None:
        record = read.record
        for item in read.items:
            share = weight(record) // len(read.items)
            self.backlog.add(read.conversation, Waiting(item, record.topic, record.offset, share))
