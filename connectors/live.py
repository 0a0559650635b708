"""Runs the engine over a live stream, in this process, with speech recognition beside it."""

import math
import queue
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator

from connectors.items import Item, feed_guarded
from connectors.recognition.background import Background
from connectors.recognition.transcriber import Transcriber
from streamer import Delivery, End, Engine, Event, Result
from streamer.engine import look_ahead
from streamer.events import media_time

_STEP = 256
_TICK_S = 0.02
_LEAD_S = 25  # a call may run this far ahead of its words; the engine keeps sound for 30 s
_HELD_BYTES = 256 * 2**20
_OVERHEAD = 600  # bytes that Python holds beside an event's words or sound


def weight(event: Event) -> int:
    return _OVERHEAD + len(getattr(event, "data", None) or getattr(event, "text", ""))


class Live:
    """`offer` or `pump` items from any thread, and read `results` on one.

    Speech that has waited `give_up_s` for recognition is left to its voice results.
    """

    def __init__(
        self, engine: Engine, transcriber: Transcriber | None, give_up_s: float = math.inf
    ) -> None:
        self._engine, self._clock = engine, 0.0
        self._words = Background(transcriber, give_up_s) if transcriber else None
        self._inbox: queue.Queue[Item | BaseException] = queue.Queue(_STEP)
        self._held: dict[str, deque[Delivery]] = {}
        self.held_bytes = 0
        """Of the events that wait for their call's words to catch up."""

    def offer(self, item: Item) -> bool:
        """Whether it was taken, which it is not while the engine is behind."""
        try:
            self._inbox.put_nowait(item)
        except queue.Full:
            return False
        return True

    def close(self, error: BaseException | None = None) -> None:
        self._inbox.put(error or StopIteration())

    def pump(self, items: Iterable[Item]) -> None:
        """Reads a source that may block, on a thread of its own, and then closes."""

        def read() -> None:
            try:
                for item in items:
                    self._inbox.put(item)
            except Exception as error:
                self.close(error)
            else:
                self.close()

        threading.Thread(target=read, daemon=True).start()

    def results(self) -> Iterator[list[Result]]:
        """Results as soon as there are any, until it is closed and all is done."""
        closed: BaseException | None = None
        while not closed or self._held:
            look_ahead([(self._engine, items := self._next_items())])
            for item in items:
                if isinstance(item, BaseException):
                    closed = item
                else:
                    self._admit(item)
            if self._words:
                self._take_transcripts(self._words)
            self._engine.fire(self._clock, self._held)
            yield self._engine.outbox.take()
        yield self._engine.finish()
        if not isinstance(closed, StopIteration):
            raise closed

    def _next_items(self) -> list[Item | BaseException]:
        """The clock runs only while nothing waits to be read, so a backlog sets off no timer."""
        if self.held_bytes > _HELD_BYTES:
            time.sleep(_TICK_S)
            return []
        started = time.monotonic()
        try:
            first = [self._inbox.get(timeout=_TICK_S)]
        except queue.Empty:
            first = []
        self._clock += time.monotonic() - started
        return first + [self._inbox.get() for _ in range(self._inbox.qsize())]

    def _admit(self, item: Item) -> None:
        if not isinstance(item, Delivery):
            self._engine.feed((item,))
            return
        self._clock = max(self._clock, item.arrival or 0)
        item, name = Delivery(item.event, self._clock, item.source), item.event.conversation_id
        if name in self._held or not self._passes(item):
            self._held.setdefault(name, deque()).append(item)
            self.held_bytes += weight(item.event)

    def _passes(self, item: Delivery) -> bool:
        """Feeds the engine, unless the event would leave its call's words too far behind."""
        event = item.event
        if self._words:
            self._words.hear(event, item.arrival or 0)  # a second time changes nothing
            owed = self._words.owed(event.conversation_id)
            if owed and (isinstance(event, End) or (media_time(event) or 0) > owed + _LEAD_S):
                return False
        feed_guarded(self._engine, item)
        return True

    def _take_transcripts(self, words: Background) -> None:
        for name, transcript in words.written(self._clock, self._held):
            held = self._held.pop(name, deque())
            if transcript:
                feed_guarded(
                    self._engine, Delivery(transcript, held[0].arrival if held else self._clock)
                )
            while held and self._passes(held[0]):
                self.held_bytes -= weight(held.popleft().event)
            if held:
                self._held[name] = held
