"""One partition number in a worker: its records' way to its own engine, and its checkpoints."""

import logging
import time
import traceback
from collections.abc import Callable, Container, Iterable

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from connectors import embedded
from connectors.kafka.backlog import Backlog, Waiting
from connectors.kafka.checkpoint import FORMAT, Checkpoint, Progress
from connectors.kafka.merge import Merge, weight
from connectors.kafka.records import place, read_event, topic_and_offset
from streamer import Audio, Delivery, Engine, Event, InvalidEvent, Shed, Video
from streamer.errors import DamagedSnapshot
from streamer.results import rejected

log = logging.getLogger(__name__)
_UNREADABLE = ""  # the conversation under which rejected records wait
Screen = Callable[[Event, ConsumerRecord], None]
"""Sees each event before it waits, and may raise `InvalidEvent`."""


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

    def replay(self, records: Iterable[ConsumerRecord]) -> list[ConsumerRecord]:
        """Refills the media, and gives back the records that were waiting, for `requeue`."""
        waiting = []
        for record in records:
            conversation, item = self._read(record, self._clock)
            first = self._progress.waiting.get(conversation, {}).get(record.topic)
            if first is not None and record.offset >= first:
                waiting.append(record)
            elif isinstance(item, Delivery) and isinstance(item.event, Audio | Video):
                self.engine.refill(item.event, item.source)
        return waiting

    def requeue(self, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            self._queue(*self._read(record, min(record.timestamp / 1000, self._clock)), record)

    def admit(self, exhausted: Container[str], now: float, max_bytes: int) -> None:
        """Moves records from the merge to the backlog, and the lane's clock along with them.

        `exhausted` names the topics that held nothing more at the time `now`.
        """
        records = self.merge.ready(exhausted)
        while self.backlog.has_room(max_bytes) and (record := next(records, None)):
            # A producer's clock may be off, but no record arrives in the future or the past.
            self._clock = max(self._clock, min(record.timestamp / 1000, now))
            self._offsets[record.topic] = record.offset + 1
            self._queue(*self._read(record, self._clock), record)
        if not self.merge and all(topic in exhausted for topic in self._offsets):
            self._clock = max(self._clock, now)
            self._offsets = dict(self.fetch_from)  # past any transaction markers

    def work(self, most: int, shed: Callable[[float], Shed]) -> list[float]:
        """Feeds the engine up to `most` events and runs its timers. Gives the events' arrivals."""
        now, arrivals = time.time(), []
        for item in self.backlog.take(most):
            if isinstance(item, Delivery):
                arrivals.append(item.arrival or now)
                item = replace(item, shed=shed(now - arrivals[-1]))
            try:
                embedded.feed(self.engine, (item,))
            except Exception as error:  # it would come again after a restart, and stop every call
                reason = f"Moodline failed on this event with {type(error).__name__}"
                log.error(
                    "%s: %s, in %s",
                    item.source,
                    reason,
                    traceback.extract_tb(error.__traceback__)[-1],
                )
                self.engine.outbox.add(rejected(reason, item.source))
        self.engine.fire(self._clock, self.backlog)
        return arrivals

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

    def _read(self, record: ConsumerRecord, arrival: float) -> tuple[str, embedded.Item]:
        try:
            event = read_event(record)
            self._screen(event, record)
        except InvalidEvent as error:
            return _UNREADABLE, rejected(error, place(record))
        return event.conversation_id, Delivery(event, arrival, place(record))

    def _queue(self, conversation: str, item: embedded.Item, record: ConsumerRecord) -> None:
        self.backlog.add(conversation, Waiting(item, record.topic, record.offset, weight(record)))
