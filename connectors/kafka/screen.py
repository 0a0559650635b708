"""A record's events, and what a worker checks about them beyond their format."""

import logging
from collections import OrderedDict
from collections.abc import Sequence

from aiokafka import ConsumerRecord
from aiokafka.partitioner import DefaultPartitioner

from connectors.kafka.records import read_events, source_of
from connectors.monitoring import Monitor
from streamer import Audio, Event, InvalidEvent, Video
from streamer.outbox import Outbox
from streamer.results import rejected

log = logging.getLogger(__name__)
_REMEMBERED = 20_000
_ADVICE = "Key every record by its conversation_id, with the murmur2_random partitioner"


class Screen:
    def __init__(
        self,
        partitions: int,
        unreadable: dict[type, str],
        channels: Sequence[str],
        outbox: Outbox,
        monitor: Monitor,
    ) -> None:
        """`unreadable` gives the reason for each kind of event that cannot be read here."""
        self._partitions, self._unreadable = list(range(partitions)), unreadable
        self._channels, self._outbox, self._monitor = channels, outbox, monitor
        self._seen: OrderedDict[str, tuple[int, ...]] = OrderedDict()
        self._warned = False

    def __call__(self, record: ConsumerRecord) -> list[Event]:
        """Raises `InvalidEvent`."""
        events = read_events(record, self._channels)
        for event in events:
            self._check(event, record)
        return events

    def _check(self, event: Event, record: ConsumerRecord) -> None:
        if isinstance(event, Audio | Video) and type(event) in self._unreadable:
            raise InvalidEvent(self._unreadable[type(event)])
        seen = self._seen.get(event.conversation_id, ())
        if record.partition not in seen:
            self._seen[event.conversation_id] = (*seen, record.partition)
            if len(self._seen) > _REMEMBERED:
                self._seen.popitem(last=False)
            self._report_stray(event.conversation_id, record, seen)

    def _report_stray(
        self, conversation: str, record: ConsumerRecord, seen: tuple[int, ...]
    ) -> None:
        if seen:
            reason = (
                f"this conversation has come on partitions {seen[0]} and {record.partition}, "
                f"so its parts are read apart. {_ADVICE}."
            )
            self._outbox.add(rejected(reason, source_of(record)))
        # Its other part may be with another worker, which only the usual place can hint at.
        usual = DefaultPartitioner()(conversation.encode(), self._partitions, self._partitions)
        if record.partition != usual:
            self._monitor.strays.inc()
            if not self._warned:
                self._warned = True
                log.warning(
                    "%s is not on partition %d, where Moodline and Java producers put its "
                    "conversation; if they send to it too, it is split. %s.",
                    *(source_of(record), usual, _ADVICE),
                )
