"""Sends a corpus's events to the workers and gathers their finals."""

import asyncio
import time
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from connectors.kafka.cluster import Cluster
from connectors.kafka.records import source_of
from connectors.kafka.sender import sending
from connectors.kafka.watcher import watching
from models.evaluation.scoring import Finals
from streamer import Event, MoodlineError, Rejected, Transcript

_IN_FLIGHT = 96  # utterances: enough to keep workers busy, too few to make them shed
PATIENCE_S = 45


async def round_trip(
    cluster: Cluster, events: Iterable[Event], finals: Finals, report_done: Callable[[int], None]
) -> None:
    events, sent, answered_at = iter(events), 0, time.monotonic()
    places: set[str] = set()  # of our own records, since others' may be rejected meanwhile

    def note_place(stored: asyncio.Future[Any]) -> None:
        if not stored.cancelled() and not stored.exception():
            places.add(source_of(stored.result()))

    async with watching(cluster) as results, sending(cluster) as sender:
        while finals.missing:
            # Decoding clips would block the loop.
            while sent - len(finals) < _IN_FLIGHT and (
                batch := await asyncio.to_thread(list, islice(events, 16))
            ):
                for event in batch:
                    (await sender.send(event)).add_done_callback(note_place)
                    sent += isinstance(event, Transcript)
            done = len(finals)
            finals.add(arrived := await results())
            report_done(len(finals))
            for result in arrived:
                if isinstance(result, Rejected) and result.source in places:
                    raise MoodlineError(f"a worker rejected {result.source}: {result.reason}")
            if len(finals) > done:
                answered_at = time.monotonic()
            elif time.monotonic() - answered_at > PATIENCE_S:
                raise MoodlineError(
                    f"no final came for {PATIENCE_S} s, and {finals.missing} are missing. "
                    "Is `moodline worker` running on these topics?"
                )
        for event in events:  # the last conversation's end
            await sender.send(event)
