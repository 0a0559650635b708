"""`moodline send`: replays files into the input topics."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Iterator
from itertools import islice

import click

from connectors.cli import kafka_options, options
from connectors.files import STANDARD_INPUT, Source
from connectors.items import Item
from connectors.kafka.cluster import Cluster
from connectors.kafka.sender import Sender, sending
from connectors.pacing import paced
from connectors.terminal.progress import progress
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
    faults = 0

    async def job() -> None:
        nonlocal faults
        async with sending(cluster) as sender:
            with progress("sending", len(files)) as report_done:
                for done, source in enumerate(files, 1):
                    faults += await _send(source, speed, sender)
                    report_done(done)

    kafka_options.run(cluster, job())
    sys.exit(1 if faults else 0)


async def _send(source: Source, speed: float, sender: Sender) -> int:
    """Gives the number of faults."""
    faults, at_a_time = 0, 1 if speed or source.path == STANDARD_INPUT else 256
    async for item in _off_the_loop(paced(source.items(), speed), at_a_time):
        try:
            if isinstance(item, Rejected):
                raise InvalidEvent(item.reason)
            await sender.send(item.event)
        except InvalidEvent as error:
            log.error("%s: %s", item.source, error)
            faults += 1
    return faults


async def _off_the_loop(items: Iterator[Item], at_a_time: int) -> AsyncIterator[Item]:
    while batch := await asyncio.to_thread(list, islice(items, at_a_time)):
        for item in batch:
            yield item
