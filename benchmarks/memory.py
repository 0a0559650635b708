"""A worker's memory over 10,000 calls, and over one 10-hour call with sound, sent at full speed.

python -m benchmarks.memory
"""

import asyncio
from collections.abc import Iterator

from msgspec.structs import replace

from benchmarks import rig
from connectors.kafka.sender import sending
from connectors.kafka.watcher import watching
from streamer import End, Event, Transcript
from tests.calls import chunks, finals, in_order, shifted, turns

LAP_S = 42


def many_calls() -> Iterator[list[Event]]:
    call = in_order(chunks(8000, since=6, until=7), turns()[:3])
    for group in range(100):
        names = [f"{group}-{n}" for n in range(100)]
        yield [
            e
            for name in names
            for e in (*(shifted(e, 0, name) for e in call), End(conversation_id=name))
        ]


def long_call() -> Iterator[list[Event]]:
    call = in_order(chunks(16_000), (replace(turn, utterance_id=None) for turn in turns()))
    for first in range(0, 36_000 // LAP_S + 3, 10):
        yield [shifted(event, lap * LAP_S) for lap in range(first, first + 10) for event in call]


async def measure(address: str, title: str, groups: Iterator[list[Event]]) -> None:
    sizes = []
    async with (
        rig.service(address, "--no-provisional") as (cluster, worker),
        watching(cluster) as results,
        sending(cluster) as sender,
    ):
        for events in groups:
            for event in events:
                await sender.send(event)
            missing = sum(isinstance(event, Transcript) for event in events)
            while missing:
                missing -= sum(final.text is not None for final in finals(await results()))
            sizes.append(rig.megabytes(worker))
    fifths = (sizes[len(sizes) * n // 5 - 1] for n in range(1, 6))
    print(f"{title}, after each fifth: {', '.join(f'{size:.0f}' for size in fifths)} MB")


if __name__ == "__main__":
    with rig.brokers() as address:
        asyncio.run(measure(address, "10,000 calls", many_calls()))
        asyncio.run(measure(address, "one 10-hour call", long_call()))
