"""Two-sided calls in real time through one gateway, on one core, into Kafka.

python -m benchmarks.gateway_load [CALLS:twilio|audiohook ...]
"""

import asyncio
import base64
import json
import os
import sys
import time

import numpy as np

from benchmarks import rig
from connectors.kafka.cluster import Cluster, running
from connectors.kafka.local_broker import free_port
from connectors.kafka.records import read_events
from streamer.voice.codecs import encode_mulaw
from tests.calls import both_sides
from tests.connectors.gateway.phones import frames, twilio_messages

SECONDS = 30
SIDES = both_sides()[:, : SECONDS * 8000]


def framed(payload: str | bytes) -> bytes:
    """A WebSocket frame, made once so that the load costs little but its system calls."""
    kind, data = (0x81, payload.encode()) if isinstance(payload, str) else (0x82, payload)
    mask = os.urandom(4)
    masked = np.frombuffer(data, "u1") ^ np.resize(np.frombuffer(mask, "u1"), len(data))
    size = bytes([128 + len(data)]) if len(data) < 126 else b"\xfe" + len(data).to_bytes(2)
    return bytes([kind]) + size + mask + masked.tobytes()


def opening(protocol: str, call: str) -> str:
    if protocol == "twilio":
        return [*twilio_messages(SIDES[:, :0], call)][1]
    offer = {"format": "PCMU", "rate": 8000, "channels": ["external", "internal"]}
    parameters = {"conversationId": call, "media": [offer]}
    return json.dumps({"id": call, "type": "open", "seq": 1, "parameters": parameters})


def ticks(protocol: str) -> list[bytes]:
    """What one call sends in each 20 ms."""
    if protocol == "audiohook":
        return [framed(encode_mulaw(frame.T.ravel())) for frame in frames(SIDES)]
    media = [framed(message) for message in [*twilio_messages(SIDES)][2:-1]]
    return [inbound + outbound for inbound, outbound in zip(media[::2], media[1::2], strict=True)]


async def dial(port: int, protocol: str, call: str) -> asyncio.StreamWriter:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    headers = "Host: 127.0.0.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    key = base64.b64encode(os.urandom(16)).decode()
    headers += f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {key}\r\n"
    writer.write(f"GET /{protocol} HTTP/1.1\r\n{headers}\r\n".encode())
    assert b" 101 " in await reader.readuntil(b"\r\n\r\n")
    writer.write(framed(opening(protocol, call)))
    return writer


async def arrived(cluster: Cluster, starts: list[float]) -> tuple[float, list[float]]:
    """The seconds of sound in Kafka, and how long after its first frame each chunk was written."""
    seconds, delays = 0.0, []
    async with running(cluster.consumer()) as consumer:
        consumer.subscribe([cluster.topics["audio"]])
        while batches := await consumer.getmany(timeout_ms=3000):
            for record in (record for batch in batches.values() for record in batch):
                (chunk,) = read_events(record)
                seconds += len(chunk.data) / 8000
                sent = starts[int(chunk.conversation_id)] + chunk.start
                delays.append(record.timestamp / 1000 - sent)
    return seconds, delays


async def measure(address: str, count: int, protocol: str) -> None:
    port, sends = free_port(), ticks(protocol)
    async with rig.service(address, "--port", str(port), name="serve") as (cluster, gateway):
        await asyncio.sleep(5)  # while it makes its topics
        writers = [await dial(port, protocol, str(number)) for number in range(count)]
        used, began = rig.cpu_seconds(gateway), time.time()
        # The calls are out of step, as real ones are, by up to ten frames.
        for tick in range(len(sends) + 10):
            await asyncio.sleep(began + tick / 50 - time.time())
            for number, writer in enumerate(writers):
                if 0 <= tick - number % 10 < len(sends):
                    writer.write(sends[tick - number % 10])
        load = (rig.cpu_seconds(gateway) - used) / (time.time() - began)
        late, peak = time.time() - began - SECONDS - 0.2, rig.megabytes(gateway, "VmHWM")
        seconds, delays = await arrived(cluster, [began + n % 10 / 50 for n in range(count)])
        for writer in writers:
            writer.close()
    median, p95 = 1000 * np.percentile(delays, [50, 95])
    print(
        f"{count} {protocol} calls: {seconds / (2 * count * SECONDS):.2%} of the sound arrived,",
        f"median {median:.0f} ms and p95 {p95:.0f} ms after its first frame was due;",
        f"{load:.0%} of a core, peak {peak:.0f} MB; the sender ended {max(0, late):.1f} s late",
    )


def main(*loads: str) -> None:
    with rig.brokers() as address:
        for load in loads or ("500:twilio", "500:audiohook"):
            count, protocol = load.split(":")
            asyncio.run(measure(address, int(count), protocol))


if __name__ == "__main__":
    main(*sys.argv[1:])
