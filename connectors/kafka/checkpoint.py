"""A lane's checkpoint, and its home in the state topic.

Keys are `GROUP/open/ID` for a snapshot, `GROUP/closed/ID` for what a closed conversation left,
and `GROUP/progress`.
"""

import logging
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from msgspec import Struct

from streamer import MoodlineError
from streamer.state import Closed

log = logging.getLogger(__name__)
FORMAT = 1


class Progress(Struct, frozen=True):
    """Every record before `offsets` has been through the engine, except those still `waiting`."""

    format: int
    offsets: dict[str, int]  # by topic
    waiting: dict[str, dict[str, int]] = {}  # conversation: topic: its first waiting offset
    clock: float = 0

    def unprocessed(self) -> dict[str, int]:
        """The first offset in each topic that the engine has not seen."""
        return {
            topic: min([offset, *(firsts.get(topic, offset) for firsts in self.waiting.values())])
            for topic, offset in self.offsets.items()
        }


class Checkpoint(NamedTuple):
    progress: Progress
    open: dict[str, bytes | None]  # None deletes
    closed: dict[str, Closed | None]


class Store:
    """One partition of the state topic. Starting its producer fences the lane's last owner."""

    def __init__(
        self, producer: AIOKafkaProducer, place: TopicPartition, group: str, max_bytes: int
    ) -> None:
        self._max_bytes = max_bytes
        self._producer, self._place, self._group = producer, place, group

    async def load(self, reader: AIOKafkaConsumer, committed: dict[str, int]) -> Checkpoint:
        """The last checkpoint. If the group's offsets were moved by hand, those count instead."""
        latest: dict[bytes, bytes] = {}
        prefix = f"{self._group}/".encode()
        end = (await reader.end_offsets([self._place]))[self._place]
        async for records in read_between(reader, self._place, 0, end):
            for record in records:
                if record.key and record.key.startswith(prefix):
                    latest.pop(key := record.key[len(prefix) :], None)  # keeps them by age
                    if record.value:
                        latest[key] = record.value
        progress = Progress(FORMAT, committed)
        if stored := latest.pop(b"progress", None):
            if (found := msgspec.msgpack.decode(stored)["format"]) != FORMAT:
                raise MoodlineError(f"{self._place.topic} has format {found}. Upgrade Moodline.")
            saved = msgspec.msgpack.decode(stored, type=Progress)
            progress = saved if saved.unprocessed() == committed else progress
        checkpoint = Checkpoint(progress, {}, {})
        for key, value in latest.items():
            kind, _, name = key.decode().partition("/")
            if kind == "open":
                checkpoint.open[name] = value
            elif kind == "closed":
                checkpoint.closed[name] = msgspec.msgpack.decode(value, type=Closed)
        return checkpoint

    async def save(self, checkpoint: Checkpoint) -> None:
        """Writes the changed conversations and the input offsets, all or nothing."""
        topic, partition = self._place
        offsets = checkpoint.progress.unprocessed()
        await self._producer.begin_transaction()
        for key, value in _records(checkpoint, self._max_bytes):
            await self._producer.send(topic, value, f"{self._group}/{key}".encode(), partition)
        await self._producer.send_offsets_to_transaction(
            {TopicPartition(name, partition): offset for name, offset in offsets.items()},
            self._group,
        )
        await self._producer.commit_transaction()


def _records(checkpoint: Checkpoint, max_bytes: int) -> Iterator[tuple[str, bytes | None]]:
    for name, snapshot in checkpoint.open.items():
        if snapshot and len(snapshot) > max_bytes - 4096:
            log.error("conversation %s is too large to checkpoint; a crash would reset it", name)
            snapshot = None
        yield f"open/{name}", snapshot
    for name, left in checkpoint.closed.items():
        yield f"closed/{name}", msgspec.msgpack.encode(left) if left else None
    yield "progress", msgspec.msgpack.encode(checkpoint.progress)


async def read_between(
    reader: AIOKafkaConsumer, place: TopicPartition, start: int, end: int
) -> AsyncIterator[list[ConsumerRecord]]:
    """Batches of the records from `start` up to `end`, as far as the partition still has them."""
    if start >= end:
        return
    reader.assign([place])
    reader.seek(place, start)
    while await reader.position(place) < end:
        records = (await reader.getmany(timeout_ms=100)).get(place, ())
        yield [record for record in records if record.offset < end]
