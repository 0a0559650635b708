"""From sending a final transcript to reading its final from Kafka, with one worker on one core.

python -m benchmarks.live_latency [CALLS:text|audio|video ...]
"""

import asyncio
import sys
import time

import numpy as np

from benchmarks import rig
from connectors.kafka.sender import sending
from connectors.kafka.watcher import watching
from streamer import Event, Transcript
from streamer.events import media_time
from tests.calls import chunks, finals, frames, in_order, shifted, turns

SPREAD_S = 20  # the calls start evenly over this long


def calls(count: int, kind: str) -> list[Event]:
    """The demo call, many times over."""
    sound = chunks(1600) if kind != "text" else ()
    call = in_order(sound, frames(0, 41) if kind == "video" else (), turns())
    return in_order(
        *([shifted(e, SPREAD_S * n / count, str(n)) for e in call] for n in range(count))
    )


async def measure(address: str, count: int, kind: str) -> None:
    events, sent, delays = calls(count, kind), {}, []
    expected = sum(isinstance(event, Transcript) for event in events)
    async with (
        rig.worker(address) as (cluster, worker),
        watching(cluster) as results,
        sending(cluster) as sender,
    ):

        async def speak() -> None:
            began = time.monotonic()
            for event in events:
                await asyncio.sleep(began + (media_time(event) or 0) - time.monotonic())
                if isinstance(event, Transcript):
                    sent[event.conversation_id, event.utterance_id] = time.monotonic()
                await sender.send(event)

        async def listen() -> None:
            while len(delays) < expected:
                for final in finals(await results()):
                    if final.utterance_id:
                        delays.append(
                            time.monotonic() - sent[final.conversation_id, final.utterance_id]
                        )

        await asyncio.gather(speak(), listen())
        median, p95 = 1000 * np.percentile(delays, [50, 95])
        peak = rig.megabytes(worker, "VmHWM")
        print(
            f"{count:4} {kind:<6} calls:",
            f"median {median:.0f} ms, p95 {p95:.0f} ms, peak {peak:.0f} MB",
        )


def main(*loads: str) -> None:
    with rig.brokers() as address:
        for load in loads or ("500:text", "30:audio", "5:video"):
            count, kind = load.split(":")
            asyncio.run(measure(address, int(count), kind))


if __name__ == "__main__":
    main(*sys.argv[1:])
