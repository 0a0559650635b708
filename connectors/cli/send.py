"""`moodline send`: replays files into the input topics."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Iterator
from itertools import islice

import click

from connectors.cli import kafka_options, options
from connectors.embedded import Item
from connectors.files import STANDARD_INPUT, Source
from connectors.kafka.cluster import Cluster
from connectors.kafka.sender import sending
from connectors.pacing import paced
from streamer import InvalidEvent, Rejected

log = logging.getLogger(__name__)


@click.command(short_help="Replay files into the input topics.")
@options.files
@options.option(
    "--speed", type=click.FloatRange(0), default=1.0, help="Times real time; 0 is at once."
)
@kafka_options.cluster()
def send(files: list[Source], speed: float, cluster: Cluster) -> None:
    """Send each FILE in turn, as a live call would. It takes the files that `analyze` does."""
    faults: list[str] = []

    def fault(place: str | None, reason: object) -> None:
        faults.append(place or "")
        log.error("%s: %s", place, reason)

    async def job() -> None:
        async with sending(cluster) as sender:
            for source in files:
                live = source.path == STANDARD_INPUT
                async for item in _off_the_loop(
                    paced(source.items(), speed), 1 if speed or live else 256
                ):
                    if isinstance(item, Rejected):
                        fault(item.source, item.reason)
                        continue
                    try:
                        await sender.send(item.event)
                    except InvalidEvent as error:
                        fault(item.source, error)
                log.info("sent %s", source.path)

    kafka_options.run(cluster, job())
    sys.exit(1 if faults else 0)


async def _off_the_loop(items: Iterator[Item], at_a_time: int) -> AsyncIterator[Item]:
    while batch := await asyncio.to_thread(list, islice(items, at_a_time)):
        for item in batch:
            yield item
