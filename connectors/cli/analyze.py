"""`moodline analyze`: the main job, in this process."""

import logging
import sys
from dataclasses import replace

import click

from connectors import embedded
from connectors.cli import options
from connectors.files import STANDARD_INPUT, Source
from connectors.terminal.printer import Printer
from connectors.terminal.progress import progress
from streamer import Options

log = logging.getLogger(__name__)


@click.command(short_help="Analyse transcripts, recordings or events.")
@options.files
@options.output_format
@options.partials
@options.option(
    "--no-transcribe",
    is_flag=True,
    expose_value=False,
    help="With no transcript, take turns from speech detection. This release always does.",
)
@options.engines
def analyze(files: list[Source], form: str, partials: bool, engines: options.Engines) -> None:
    """Print the emotion of each turn in FILE.

    A FILE is a transcript (.csv, .tsv, .txt, .vtt, .srt, a vendor's .json), events (.jsonl, or -
    for standard input), audio, video, or a folder of these. The exit status is 1 if any of it was
    rejected.
    """
    printer = Printer(form, partials)
    # On a terminal the results are the progress, and a bar would be drawn over them.
    with progress("analysing", 0 if sys.stdout.isatty() else len(files)) as report_done:
        for done, source in enumerate(files, 1):
            _analyse(source, Options(partials, max_conversations=sys.maxsize), engines, printer)
            report_done(done)
    sys.exit(1 if printer.rejections else 0)


def _analyse(source: Source, settings: Options, engines: options.Engines, printer: Printer) -> None:
    if source.is_recording and not source.transcript:
        settings = replace(settings, transcript_wait_s=0)
    loop = embedded.live if source.path == STANDARD_INPUT else embedded.replayed
    before = printer.finals + printer.rejections
    for results in loop(engines.engine(settings), source.items()):
        printer.show(results)
    if printer.finals + printer.rejections == before:
        why = " (no speech or face, or only an agent's)" if source.is_recording else ""
        log.warning("%s: no turns%s", source.path, why)
