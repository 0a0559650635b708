"""How a transcriber, on one core, keeps up with live two-sided calls on Kafka.

python -m benchmarks.transcriber_load STEREO_RECORDING CALLS...
"""

import asyncio
import json
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks import rig
from benchmarks.calls import SECONDS, play, timeline
from connectors.kafka.cluster import running


async def measure(address: str, path: Path, count: int) -> None:
    events, delays = timeline(path, [], count), []
    starts = {e.conversation_id: at - e.start - 0.2 for at, e in events}
    async with rig.service(address, name="transcribe") as (cluster, process):
        used, began = rig.cpu_seconds(process), time.time()
        await play(cluster, events, began)
        load = (rig.cpu_seconds(process) - used) / SECONDS
        async with running(cluster.consumer()) as consumer:
            consumer.subscribe([cluster.topics["transcript"]])
            while batches := await consumer.getmany(timeout_ms=4000):
                for record in (record for batch in batches.values() for record in batch):
                    if (found := json.loads(record.value)).get("text"):
                        spoken = began + starts[found["conversation_id"]] + found["end"]
                        delays.append(record.timestamp / 1000 - spoken)
        median, p95 = np.percentile(delays, [50, 95])
        print(
            f"{count} calls, {len(delays)} turns: median {median:.2f} s, p95 {p95:.2f} s,",
            f"{load:.0%} of a core, peak {rig.megabytes(process, 'VmHWM'):.0f} MB",
        )


if __name__ == "__main__":
    with rig.brokers() as address:
        for count in sys.argv[2:]:
            asyncio.run(measure(address, Path(sys.argv[1]), int(count)))
