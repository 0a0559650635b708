"""What the commands that run until they are stopped share: logs, metrics and signals."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress

import click

from connectors import health_server, logs, monitoring
from connectors.cli import kafka_options
from connectors.cli.options import Decorator, grouped, option
from connectors.kafka.cluster import Cluster

log = logging.getLogger(__name__)
Job = Callable[[asyncio.Event], Awaitable[None]]
"""Works until the event is set, and then finishes what it has begun."""
_DRAIN_S = 20


def monitor(log_format: str) -> Decorator:
    return grouped(
        "monitor",
        _monitor,
        option(
            "--metrics-port",
            type=click.IntRange(1, 65535),
            help="Serve /metrics, /live and /ready.",
        ),
        option("--metrics-host", default="127.0.0.1", help="Any other address needs a token."),
        option("--metrics-token", help="The bearer token for /metrics."),
        option("--log-format", type=click.Choice(["json", "text"]), default=log_format),
    )


def run(cluster: Cluster | None, *jobs: Job) -> None:
    """Runs the jobs until a signal comes, or one of them fails."""
    kafka_options.run(cluster, _until_signalled(jobs))


def _monitor(
    metrics_port: int | None, metrics_host: str, metrics_token: str | None, log_format: str
) -> monitoring.Monitor:
    logs.set_up(log_format)
    made = monitoring.Monitor()
    if metrics_port:
        health_server.serve(made, metrics_host, metrics_port, metrics_token)
    return made


async def _until_signalled(jobs: tuple[Job, ...]) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    with suppress(TimeoutError):
        async with asyncio.timeout(None) as deadline:

            def drain() -> None:
                stop.set()
                deadline.reschedule(min(deadline.when() or float("inf"), loop.time() + _DRAIN_S))

            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(drain))
            await asyncio.gather(*(job(stop) for job in jobs))
    if deadline.expired():
        log.warning("stopped after %d s with work still under way", _DRAIN_S)
