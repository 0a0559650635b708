"""`moodline broker`: a Kafka to try things on."""

import logging
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click

from connectors.cli import options
from connectors.kafka.local_broker import LocalBroker

log = logging.getLogger(__name__)


@click.command(short_help="Run a local Apache Kafka, for development.")
@options.option("--port", type=click.IntRange(1, 65535), default=9092)
def broker(port: int) -> None:
    """Run a one-node Kafka on loopback until stopped; its data then goes. Needs Java and Maven."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        local = LocalBroker(Path(folder), port)
        try:
            local.start()
            log.info("Kafka is ready: --brokers %s", local.address)
            while local.running:
                time.sleep(0.5)
        finally:
            local.stop()
