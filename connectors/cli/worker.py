"""`moodline worker`: the main job, on Kafka."""

import asyncio
import logging
import signal
from contextlib import suppress

import click

from connectors import logs, monitoring
from connectors.cli import kafka_options, options
from connectors.kafka.cluster import Cluster
from connectors.kafka.worker import Worker
from streamer import Audio, Detectors, MissingDetector, Options, Video

log = logging.getLogger(__name__)
_DRAIN_S = 20


@click.command(short_help="Turn events on Kafka into results on Kafka.")
@kafka_options.cluster()
@kafka_options.group
@options.engines
@options.option(
    "--provisional/--no-provisional", default=True, help="Give results while a turn is open."
)
@options.option(
    "--shed/--no-shed", default=True, help="When behind, drop provisionals, then video."
)
@options.option(
    "--transcript-wait",
    type=click.FloatRange(0, 30),
    default=Options.transcript_wait_s,
    help="Seconds that a voice turn waits for a transcript.",
)
@options.option(
    "--idle",
    type=click.FloatRange(1),
    default=Options.idle_s,
    help="Seconds of quiet that close a call with no end.",
)
@options.option(
    "--max-calls", type=click.IntRange(1), default=10_000, help="Open calls in one partition."
)
@options.option(
    "--metrics-port", type=click.IntRange(1, 65535), help="Serve /metrics, /live and /ready."
)
@options.option("--metrics-host", default="127.0.0.1", help="Any other address needs a token.")
@options.option("--metrics-token", help="The bearer token for /metrics.")
@options.option("--log-format", type=click.Choice(["json", "text"]), default="json")
def worker(
    cluster: Cluster,
    group: str | None,
    engines: options.Engines,
    provisional: bool,
    shed: bool,
    transcript_wait: float,
    idle: float,
    max_calls: int,
    metrics_port: int | None,
    metrics_host: str,
    metrics_token: str | None,
    log_format: str,
) -> None:
    """Read the input topics and write results, until stopped. Start more to share the load."""
    logs.set_up(log_format)
    monitor = monitoring.Monitor()
    if metrics_port:
        monitoring.serve(monitor, metrics_host, metrics_port, metrics_token)
    engine = engines.engine(
        Options(
            provisional, transcript_wait_s=transcript_wait, idle_s=idle, max_conversations=max_calls
        )
    )
    engines.model.warm_up()
    log.info("bundle %s on %s", engines.model.id, engines.model.parts.provider)
    unreadable = _load(engines.detectors)
    job = Worker(cluster, engine, group or cluster.topics.prefix, monitor, unreadable, shed)
    kafka_options.run(cluster, _until_signalled(job))


def _load(detectors: Detectors) -> dict[type, str]:
    """The kinds of event that cannot be read, and why. Text needs no detector."""
    unreadable: dict[type, str] = {}
    for kind, detector in ((Audio, "speech"), (Video, "face")):
        try:
            getattr(detectors, detector)
        except MissingDetector as error:
            log.error("%s events will be rejected: %s", kind.__name__.lower(), error)
            unreadable[kind] = f"the worker has no {detector} detector. Run `moodline fetch` there."
    return unreadable


async def _until_signalled(job: Worker) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    with suppress(TimeoutError):
        async with asyncio.timeout(None) as deadline:

            def drain() -> None:
                stop.set()
                deadline.reschedule(min(deadline.when() or float("inf"), loop.time() + _DRAIN_S))

            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(drain))
            await job.run(stop)
    if deadline.expired():
        log.warning("stopped without a last checkpoint; a few results will be repeated")
