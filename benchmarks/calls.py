"""Live two-sided calls on Kafka, in real time, to one worker on one core with default settings."""

import asyncio
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks import rig
from benchmarks.rig import Rows, Setting
from connectors import embedded
from connectors.cli.recognition_options import Recognition, Transcribers
from connectors.downloads import detectors_in
from connectors.files import Source
from connectors.kafka.cluster import Cluster, running
from connectors.kafka.publisher import Publisher
from connectors.kafka.records import event_record
from connectors.kafka.watcher import watching
from streamer import Audio, Emotion, Event, Transcript
from streamer.voice import RATE
from streamer.voice.codecs import encode_mulaw
from tests.calls import both_sides

SECONDS = 60  # of each call, taken from a different part of the recording
LAG_S = 0.4  # by which a transcript trails its speech
# Calls, and whether they have sound.
LOADS = ((120, True), (140, True), (160, True), (200, True), (350, False))
Timeline = list[tuple[float, Event]]


def recognised(path: Path) -> list[Transcript]:
    transcriber = Transcribers(Recognition(), detectors_in(None), "cpu").transcriber(0)
    items = embedded.transcribed(transcriber, Source(path, "call").items())
    return [item.event for item in items if isinstance(item.event, Transcript)]


def timeline(path: Path, words: list[Transcript], count: int, sound: bool = True) -> Timeline:
    """Each event and when to send it: sound as the gateway sends it, and a partial each second."""
    sides, events = [encode_mulaw(side) for side in both_sides(path)], []
    for call in range(count):
        first = call * (len(sides[0]) // RATE - SECONDS) // count
        name, delay = str(call), call * 0.618 % 1
        for step in range(5 * SECONDS * sound):
            for speaker, side in zip(("customer", "agent"), sides, strict=True):
                data = side[(at := RATE * first + 1600 * step) : at + 1600]
                about = {"conversation_id": name, "speaker": speaker, "transcribe": not words}
                chunk = Audio(
                    **about, start=step / 5, encoding="mulaw", sample_rate=RATE, data=data
                )
                events.append((delay + (step + 1) / 5, chunk))
        for turn in (t for t in words if first < t.end and t.start < first + SECONDS):
            start, end = max(0, turn.start - first), min(SECONDS, turn.end - first)
            for until in [*np.arange(start + 1, end, 1).tolist(), end]:
                share = (until + first - turn.start) / (turn.end - turn.start)
                said = turn.text.split()[: 1 + int(share * len(turn.text.split()))]
                own = replace(
                    turn,
                    conversation_id=name,
                    start=start,
                    end=until,
                    text=" ".join(said),
                    final=until == end,
                )
                events.append((delay + until + LAG_S, own))
    return sorted(events, key=lambda pair: pair[0])


async def play(cluster: Cluster, events: Timeline, began: float) -> None:
    async with running(cluster.producer()) as producer:
        publisher = Publisher(producer)
        for at, event in events:
            if (early := began + at - time.time()) > 0:
                await asyncio.sleep(max(0.01, early))
            await publisher.publish(event_record(event, cluster.topics))
        await publisher.delivered()


async def measure(setting: Setting, address: str, events: Timeline, count: int) -> list[str]:
    due = {
        (e.conversation_id, e.speaker, e.start): at
        for at, e in events
        if isinstance(e, Transcript) and e.final
    }
    delays, shed, provisionals = [], 0, 0
    async with (
        rig.service(address, *setting.flags) as (cluster, worker),
        watching(cluster) as results,
    ):
        idle, used, began = rig.megabytes(worker), rig.cpu_seconds(worker), time.time() + 0.5
        playing = asyncio.create_task(play(cluster, events, began))
        while due and time.time() < began + 3 * SECONDS:
            for result in (r for r in await results() if isinstance(r, Emotion)):
                provisionals += not result.final
                if result.final and result.text:
                    at = due.pop((result.conversation_id, result.speaker, result.start))
                    delays.append(time.time() - began - at)
                    shed += result.provisionals_shed
        await playing
        load, peak = (rig.cpu_seconds(worker) - used) / SECONDS, rig.megabytes(worker, "VmHWM")
    median, p95 = 1000 * np.percentile(delays, [50, 95])
    return [
        f"{len(delays):,}" + (f", and {len(due)} missing" if due else ""),
        f"{provisionals:,}", f"{shed:,}", f"{median:,.0f} ms", f"{p95:,.0f} ms", f"{load:.0%}",
        f"{peak:.0f} MB", f"{(peak - idle) / count:.2f} MB",
    ]  # fmt: skip


def table(setting: Setting) -> Rows:
    path = max((setting.data / "calls").glob("*.wav"), key=lambda path: path.stat().st_size)
    words = recognised(path)
    rows = [
        ["Calls", "Finals", "Provisionals", "Shed", "Median", "p95", "Of a core", "Peak", "Each"]
    ]
    with rig.brokers() as address:
        for count, sound in LOADS:
            events = timeline(path, words, count, sound)
            found = asyncio.run(measure(setting, address, events, count))
            rows.append([f"{count}" if sound else f"{count}, words alone", *found])
    return rows
