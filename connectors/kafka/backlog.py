"""Events that wait for the engine. Conversations take turns, so a flood delays only itself."""

from collections import OrderedDict, deque
from collections.abc import Iterator
from typing import NamedTuple

from connectors.items import Item

_MAX_CONVERSATIONS = 1000  # each is named in the checkpoint


class Waiting(NamedTuple):
    item: Item
    topic: str
    offset: int
    weight: int


class Backlog:
    def __init__(self) -> None:
        self._queues: OrderedDict[str, deque[Waiting]] = OrderedDict()
        self._bytes = self._events = 0

    def __len__(self) -> int:
        return self._events

    def __contains__(self, conversation: object) -> bool:
        return conversation in self._queues

    def has_room(self, max_bytes: int) -> bool:
        return self._bytes < max_bytes and len(self._queues) < _MAX_CONVERSATIONS

    def add(self, conversation: str, waiting: Waiting) -> None:
        self._queues.setdefault(conversation, deque()).append(waiting)
        self._bytes += waiting.weight
        self._events += 1

    def take(self, most: int) -> Iterator[Item]:
        for _ in range(min(most, self._events)):
            conversation, queue = self._queues.popitem(last=False)
            waiting = queue.popleft()
            if queue:
                self._queues[conversation] = queue
            self._bytes -= waiting.weight
            self._events -= 1
            yield waiting.item

    def first_offsets(self) -> dict[str, dict[str, int]]:
        """For each conversation, where its waiting events start in each topic."""
        return {
            conversation: {waiting.topic: waiting.offset for waiting in reversed(queue)}
            for conversation, queue in self._queues.items()
        }
