"""The two loops that run the engine in this process: over a file, and over a live stream."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator
from itertools import islice

from streamer import Delivery, Engine, Rejected, Result

Item = Delivery | Rejected
"""What a source gives: an event, or the report of one that it could not read."""

_BATCH = 64
_TICK_S = 0.02


def replayed(
    engine: Engine, items: Iterable[Item], at_a_time: int = _BATCH
) -> Iterator[list[Result]]:
    """Results, a batch at a time, with each event arriving at its media time."""
    items = iter(items)
    while batch := list(islice(items, at_a_time)):
        yield process(engine, batch)
    yield engine.finish()


def live(engine: Engine, items: Iterable[Item]) -> Iterator[list[Result]]:
    """Results as soon as there are any, from a source that may block.

    The clock runs only while nothing waits to be read, so a backlog sets off no timer.
    """
    inbox: queue.Queue[Item | BaseException] = queue.Queue(4 * _BATCH)
    threading.Thread(target=_pump, args=(items, inbox), daemon=True).start()
    clock = 0.0
    while True:
        started = time.monotonic()
        try:
            batch = [inbox.get(timeout=_TICK_S)]
        except queue.Empty:
            clock += time.monotonic() - started
            yield engine.advance(clock)
            continue
        clock += time.monotonic() - started
        batch += [inbox.get() for _ in range(min(inbox.qsize(), _BATCH))]
        yield process(
            engine,
            (
                Delivery(item.event, clock, item.source) if isinstance(item, Delivery) else item
                for item in batch
                if not isinstance(item, BaseException)
            ),
        )
        if isinstance(last := batch[-1], BaseException):
            yield engine.finish()
            if isinstance(last, StopIteration):
                return
            raise last


def feed(engine: Engine, items: Iterable[Item]) -> None:
    for item in items:
        if isinstance(item, Rejected):
            engine.outbox.add(item)
        else:
            engine.feed((item,))


def process(engine: Engine, items: Iterable[Item]) -> list[Result]:
    feed(engine, items)
    return engine.outbox.take()


def _pump(items: Iterable[Item], inbox: "queue.Queue[Item | BaseException]") -> None:
    try:
        for item in items:
            inbox.put(item)
        inbox.put(StopIteration())
    except Exception as error:
        inbox.put(error)
