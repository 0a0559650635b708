"""A service's metrics and health."""

import logging
import time
from collections import Counter as Tally
from collections.abc import Mapping
from typing import Any

import prometheus_client as prometheus
from prometheus_client import Counter, Gauge, Histogram

from streamer import Emotion, Result
from streamer.outbox import Outbox

log = logging.getLogger(__name__)
UNREADY_AFTER_S = 10  # without a turn of the loop
DEAD_AFTER_S = 120  # without being ready


class Monitor:
    def __init__(self) -> None:
        self.registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self.registry)
        own: dict[str, Any] = {"namespace": "moodline", "registry": self.registry}
        self._reconnects = Counter("reconnects", "Fresh starts after a Kafka fault", **own)
        self.strays = Counter("stray_calls", "Calls not on their key's murmur2 partition", **own)
        self._results = Counter("results", "Results, by kind", ["kind"], **own)
        self._shed = Counter("shed", "Work left undone when behind, by kind", ["kind"], **own)
        self._lag = Gauge("lag_records", "Input records not yet processed", ["partition"], **own)
        self.open_calls = Gauge("open_calls", "Open conversations", **own)
        seconds = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 600)
        self._latency = Histogram(
            "latency_seconds",
            "From an event's record time until it is processed",
            buckets=seconds,
            **own,
        )
        sizes = [2**power for power in range(13)]
        self._batch = Histogram("batch_events", "Events in one step", buckets=sizes, **own)
        for kind in ("final", "provisional", "retracted", "alert", "summary", "rejected"):
            self._results.labels(kind)
        self._beat_at = self._ready_at = time.monotonic()
        self._ready = False

    def beat(self, ready: bool) -> None:
        """Called on each turn of the service's loop."""
        if ready and not self._ready:
            log.info("ready")
        self._ready, self._beat_at = ready, time.monotonic()
        self._ready_at = self._beat_at if ready else self._ready_at

    def reconnecting(self) -> None:
        self._reconnects.inc()
        self.beat(ready=False)

    def shed(self, kind: str, count: int) -> None:
        self._shed.labels(kind).inc(count)

    def lagging(self, records: Mapping[int, int]) -> None:
        self._lag.clear()
        for partition, count in records.items():
            self._lag.labels(partition).set(count)

    @property
    def ready(self) -> bool:
        return self._ready and time.monotonic() - self._beat_at < UNREADY_AFTER_S

    @property
    def alive(self) -> bool:
        return time.monotonic() - self._ready_at < DEAD_AFTER_S

    def stepped(self, arrivals: list[float], results: list[Result], outbox: Outbox) -> None:
        now = time.time()
        for arrival in arrivals:
            self._latency.observe(now - arrival)
        if arrivals:
            self._batch.observe(len(arrivals))
        for kind, count in Tally(map(_kind, results)).items():
            self._results.labels(kind).inc(count)
        self.shed("provisional", outbox.provisionals_shed)
        self.shed("video", outbox.frames_shed)
        outbox.provisionals_shed = outbox.frames_shed = 0


def _kind(result: Result) -> str:
    if isinstance(result, Emotion):
        return "final" if result.final else "provisional"
    return type(result).__name__.lower()
