"""`moodline worker`: the main job, on Kafka."""

import logging

import click

from connectors.cli import kafka_options, options, service, webhook_options
from connectors.kafka.alert_relay import AlertRelay
from connectors.kafka.cluster import Cluster
from connectors.kafka.worker import Worker
from connectors.monitoring import Monitor
from connectors.speakers import USUAL_CHANNELS
from connectors.webhook import Webhook
from streamer import Options
from streamer.alerts import Rules

log = logging.getLogger(__name__)


@click.command(short_help="Turn events on Kafka into results on Kafka.")
@kafka_options.cluster()
@kafka_options.group
@options.engines
@options.rules
@webhook_options.webhook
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
@options.channels("Who is on each channel of a vendor's messages.")
@service.monitor("json")
def worker(
    cluster: Cluster,
    group: str,
    engines: options.Engines,
    rules: Rules,
    webhook: Webhook | None,
    provisional: bool,
    shed: bool,
    transcript_wait: float,
    idle: float,
    max_calls: int,
    channels: tuple[str, ...],
    monitor: Monitor,
) -> None:
    """Read the input topics and write results, until stopped. Start more to share the load."""
    engine = engines.engine(
        Options(
            provisional,
            transcript_wait_s=transcript_wait,
            idle_s=idle,
            max_conversations=max_calls,
            rules=rules,
        )
    )
    engines.model.warm_up()
    log.info("bundle %s on %s", engines.model.id, engines.model.parts.provider)
    unreadable = engines.unreadable()
    job = Worker(cluster, engine, group, monitor, unreadable, shed, channels or USUAL_CHANNELS)
    relays = [AlertRelay(cluster, group, webhook).run] if webhook else []
    service.run(cluster, job.run, *relays)
