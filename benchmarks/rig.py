"""What the benchmarks share: one core for the thing measured, a broker, and the services."""

import asyncio
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import aiohttp
import msgspec
from aiokafka import TopicPartition

from connectors.kafka.cluster import Cluster, running
from connectors.kafka.local_broker import LocalBroker, free_port
from connectors.kafka.sender import sending
from connectors.kafka.topics import Topics
from streamer import Event, Model
from streamer.bundle import DEFAULT
from tests.connectors.kafka.harness import WorkerProcess, until

MEASURED, *OTHERS = sorted(os.sched_getaffinity(0))
_PATIENCE_S = 600
Rows = list[list[str]]
Way = Callable[[], float]  # does the job once, and gives its rate


@dataclass
class Setting:
    data: Path
    bundle: Path | None
    rounds: int

    @cached_property
    def model(self) -> Model:
        model = Model(self.bundle or DEFAULT)
        model.warm_up()
        return model

    @property
    def flags(self) -> list[str]:
        return ["--device=cpu", f"--model={self.bundle or DEFAULT}"]

    def medians(self, ways: dict[str, Way]) -> dict[str, float]:
        """The ways take turns, so that a slow spell of the machine falls on all of them."""
        rounds = []
        for _ in range(self.rounds):
            rounds.append({})
            for name, way in ways.items():
                pin([MEASURED])
                rounds[-1][name] = way()
        return {name: statistics.median(rates[name] for rates in rounds) for name in ways}

    def command(self, *arguments: object) -> bytes:
        command = [sys.executable, "-m", "connectors", *map(str, arguments), *self.flags]
        return subprocess.run(command, capture_output=True, check=True).stdout

    def through_kafka(
        self, address: str, events: Sequence[Event], results: int, *options: str, workers: int = 1
    ) -> float:
        """Seconds from the first send until the emotions topic holds this many results."""

        async def run() -> float:
            pin(OTHERS)
            async with (
                service(
                    address, *self.flags, "--no-provisional", "--no-shed", *options, count=workers
                ) as (cluster, *_),
                running(cluster.consumer()) as probe,
                sending(cluster) as sender,
            ):
                topics = cluster.topics
                places = [TopicPartition(topics["emotions"], n) for n in range(topics.partitions)]
                await probe.end_offsets(places)
                started = time.perf_counter()
                for event in events:
                    await sender.send(event)
                    await asyncio.sleep(0)  # or nothing would leave until all is queued
                while sum((await probe.end_offsets(places)).values()) < results:  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
                return time.perf_counter() - started

        return asyncio.run(asyncio.wait_for(run(), _PATIENCE_S))

    def through_gateway(self, events: Sequence[Event]) -> float:
        """Seconds from the first message on a WebSocket to `serve` until each has its result."""

        async def run() -> float:
            async with (
                gateway(*self.flags, "--no-transcribe") as url,
                aiohttp.ClientSession(url) as client,
                client.ws_connect("/events") as socket,
            ):
                pin(OTHERS)  # `serve` stays on the core that it was started from

                async def write() -> None:
                    for event in events:
                        await socket.send_bytes(msgspec.json.encode(event))

                started, writing, missing = (
                    time.perf_counter(),
                    asyncio.create_task(write()),
                    len(events),
                )
                while missing:
                    missing -= '"type":"emotion"' in await socket.receive_str()
                await writing
                return time.perf_counter() - started

        return asyncio.run(asyncio.wait_for(run(), _PATIENCE_S))


def timed(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def pin(cores: list[int], process: int | str = "self") -> None:
    for thread in Path(f"/proc/{process}/task").iterdir():
        with suppress(ProcessLookupError):  # it has just ended
            os.sched_setaffinity(int(thread.name), cores or [MEASURED])


@contextmanager
def brokers() -> Iterator[str]:
    """A broker on the other cores, where this process then stays too."""
    pin(OTHERS)
    with tempfile.TemporaryDirectory() as folder:
        (broker := LocalBroker(Path(folder))).start()
        try:
            yield broker.address
        finally:
            broker.stop()


@asynccontextmanager
async def service(
    address: str | None, *options: str, name: str = "worker", count: int = 1
) -> AsyncIterator[tuple]:
    """The cluster and the ready processes. With a broker, each has a core, `MEASURED` first."""
    cluster = address and Cluster(address, Topics(f"bench-{uuid.uuid4().hex[:8]}"))
    processes = []
    try:
        for core in [MEASURED, *OTHERS][:count]:
            processes.append(WorkerProcess(cluster, Path(os.devnull), *options, name=name))
            if cluster:
                pin([core], processes[-1].pid)
            await until(lambda: all(process.ready() for process in processes))
        yield cluster, *processes
    finally:
        for process in processes:
            process.terminate()
            process.wait()


@asynccontextmanager
async def gateway(*options: str) -> AsyncIterator[str]:
    """The address of a `serve` with its own engine."""
    async with service(None, f"--port={(port := free_port())}", *options, name="serve"):
        yield f"http://127.0.0.1:{port}"


def megabytes(process: WorkerProcess, field: str = "VmRSS") -> float:
    """Resident memory now, or at its peak with VmHWM."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6


def cpu_seconds(process: WorkerProcess) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
