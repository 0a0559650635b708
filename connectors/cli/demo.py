"""`moodline demo`: a first look."""

import logging
import sys

import click

from connectors import embedded
from connectors.cli import options
from connectors.demo import call
from connectors.pacing import paced
from connectors.terminal.live_call import show_call
from streamer import MissingDetector, Options

log = logging.getLogger(__name__)


@click.command(short_help="Play a bundled call through the engine.")
@options.option(
    "--speed",
    type=click.FloatRange(0),
    help="Times real time; 0 is at once.  [default: 1 on a terminal, else 0]",
)
@options.engines
def demo(speed: float | None, engines: options.Engines) -> None:
    """Watch provisional results settle into finals as a customer gets frustrated."""
    engine = engines.engine(Options())
    try:
        with_sound = bool(engines.detectors.speech)
        log.info(
            "A made-up call in synthetic speech, read from words (T) and the customer's voice (A)."
        )
    except MissingDetector as error:
        with_sound = False
        log.info("Playing the transcript alone, without its sound: %s", error)
    engines.model.warm_up()
    speed = float(sys.stdout.isatty()) if speed is None else speed
    show_call(embedded.replayed(engine, paced(call(with_sound), speed), at_a_time=1))
