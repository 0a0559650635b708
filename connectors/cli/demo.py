"""`moodline demo`: a first look."""

import logging
import sys
from functools import partial

import click

from connectors import embedded
from connectors.cli import options
from connectors.demo import call
from connectors.gateway import PORT
from connectors.pacing import paced
from connectors.terminal.live_call import show_call
from streamer import Engine, MissingDetector, Options

log = logging.getLogger(__name__)
_ABOUT = "A made-up call in synthetic speech, read from words (T) and the customer's voice (A)."


@click.command(short_help="Play a bundled call through the engine.")
@options.option(
    "--speed",
    type=click.FloatRange(0),
    help="Times real time; 0 is at once.  [default: 1 on a terminal, else 0]",
)
@options.option(
    "--board", is_flag=True, help="Play several calls on the live board, until stopped."
)
@options.option("--port", type=click.IntRange(0, 65535), default=PORT, help="For --board.")
@options.engines
def demo(speed: float | None, board: bool, port: int, engines: options.Engines) -> None:
    """Watch provisional results settle into finals as a customer gets frustrated."""
    engine = engines.engine(Options())
    try:
        with_sound = bool(engines.detectors.speech)
        log.info("Made-up calls. Press Ctrl-C to stop." if board else _ABOUT)
    except MissingDetector as error:
        with_sound = False
        log.info("Playing the transcript alone, without its sound: %s", error)
    engines.model.warm_up()
    if board:
        _on_the_board(engine, port, with_sound, speed or 1)
        return
    speed = float(sys.stdout.isatty()) if speed is None else speed
    show_call(embedded.replayed(engine, paced(call(with_sound), speed), paced=True))


def _on_the_board(engine: Engine, port: int, with_sound: bool, speed: float) -> None:
    # The web server is slow to import.
    from connectors.cli import service
    from connectors.demo.floor import simulate
    from connectors.gateway.access import Access
    from connectors.gateway.backends import Embedded
    from connectors.gateway.server import Gateway
    from connectors.live import Live
    from connectors.monitoring import Monitor

    gateway = Gateway(Access(port=port), Embedded(Live(engine, None)), Monitor())
    calls = partial(simulate, gateway.outlet.put, with_sound, speed)
    service.run(None, gateway.run, calls)
