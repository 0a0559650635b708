"""Runs the engine over a file, in this process, with each event arriving at its media time."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from connectors.items import Item
from connectors.recognition.transcriber import BATCH, Stretch, Transcriber
from streamer import Delivery, Engine, Result, Transcript
from streamer.events import media_time

_BATCH = 64
_SMALL = 1 / 16  # of an item, for a transcript: the more there are, the more share a length
_AHEAD = 1000  # items that may wait for a batch of speech to fill


def replayed(engine: Engine, items: Iterable[Item], paced: bool = False) -> Iterator[list[Result]]:
    """Results, a batch at a time, or after each item if they are `paced`."""
    batch, size = [], 0.0
    for item in items:
        batch.append(item)
        words = isinstance(item, Delivery) and isinstance(item.event, Transcript)
        if (size := size + (_SMALL if words else 1)) >= _BATCH or paced:
            yield engine.process(batch)
            batch, size = [], 0
    yield engine.process(batch) + engine.finish()


def transcribed(transcriber: Transcriber, items: Iterable[Item]) -> Iterator[Item]:
    """The items, with a transcript wherever a stretch of speech ended.

    One batch is recognised while the last is analysed and the next is read.
    """
    waiting: deque[tuple[list[Item | Stretch], Future[list[Transcript | None]]]] = deque()
    with ThreadPoolExecutor(1) as thread:
        for run in _runs(transcriber, items):
            stretches = [entry for entry in run if isinstance(entry, Stretch)]
            if not stretches and not waiting:
                yield from _filled(run, [])
                continue
            waiting.append((run, thread.submit(transcriber.write, stretches)))
            while len(waiting) > 2 or (waiting and waiting[0][1].done()):
                run, written = waiting.popleft()
                yield from _filled(run, written.result())
        for run, written in waiting:
            yield from _filled(run, written.result())


def _runs(transcriber: Transcriber, items: Iterable[Item]) -> Iterator[list[Item | Stretch]]:
    """Runs of items that hold about a batch of stretches."""
    run: list[Item | Stretch] = []
    stretches = 0
    for item in items:
        if isinstance(item, Delivery):
            found = transcriber.hear(item.event, media_time(item.event) or 0)
            run += found
            stretches += len(found)
        run.append(item)
        if stretches >= BATCH or len(run) >= (_AHEAD if stretches else _BATCH):
            yield run
            run, stretches = [], 0
    yield run


def _filled(run: list[Item | Stretch], transcripts: list[Transcript | None]) -> Iterator[Item]:
    written = iter(transcripts)
    for entry in run:
        if not isinstance(entry, Stretch):
            yield entry
        elif transcript := next(written):
            yield Delivery(transcript)
