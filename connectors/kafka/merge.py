"""Puts one partition number's three topics back into the order in which they were sent."""

from collections import deque
from collections.abc import Container, Iterable, Iterator

from aiokafka import ConsumerRecord

_RECORD_OVERHEAD = 600  # bytes that Python holds beside a record's value


def weight(record: ConsumerRecord) -> int:
    extras = sum(len(value or b"") for _, value in record.headers)
    return _RECORD_OVERHEAD + len(record.value or b"") + len(record.key or b"") + extras


class Merge:
    def __init__(self, topics: Iterable[str]) -> None:
        self.queues: dict[str, deque[ConsumerRecord]] = {topic: deque() for topic in topics}
        self.bytes = dict.fromkeys(self.queues, 0)

    def __bool__(self) -> bool:
        return any(self.queues.values())

    def add(self, topic: str, records: list[ConsumerRecord]) -> None:
        self.queues[topic].extend(records)
        self.bytes[topic] += sum(map(weight, records))

    def ready(self, exhausted: Container[str]) -> Iterator[ConsumerRecord]:
        """Records by time, until a topic that is not `exhausted` might hold an earlier one."""
        while self and all(queue or topic in exhausted for topic, queue in self.queues.items()):
            record = min(filter(None, self.queues.values()), key=lambda q: q[0].timestamp).popleft()
            self.bytes[record.topic] -= weight(record)
            yield record
