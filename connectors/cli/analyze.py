"""`moodline analyze`: the main job, in this process."""

import logging
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from connectors import embedded
from connectors.cli import options, recognition_options
from connectors.cli.recognition_options import Recognition, Transcribers
from connectors.files import STANDARD_INPUT, Source
from connectors.live import Live
from connectors.recognition.transcriber import Transcriber
from connectors.terminal.printer import Printer
from connectors.terminal.progress import progress
from connectors.terminal.summaries import Tally
from streamer import Engine, Options, Result
from streamer.alerts import Rules

log = logging.getLogger(__name__)
Reader = Callable[[list[Result]], None]
_PATIENCE_S = 25  # for events' own transcripts, which may trail their audio


@click.command(short_help="Analyse transcripts, recordings or events.")
@options.files
@options.output_format
@options.partials
@options.report("Write a page about the call, or an index of several.")
@options.rules
@recognition_options.no_transcribe
@recognition_options.recognition()
@options.engines
def analyze(
    files: list[Source],
    form: str,
    partials: bool,
    report: Path | None,
    rules: Rules,
    no_transcribe: bool,
    recognition: Recognition,
    engines: options.Engines,
) -> None:
    """Print the emotion of each turn in FILE.

    A FILE is a transcript (.csv, .tsv, .txt, .vtt, .srt, a vendor's .json), events (.jsonl, or -
    for standard input), audio, video, or a folder of these. Speech that has no transcript is
    recognised. The exit status is 1 if any of it was rejected.
    """
    printer, tally = Printer(form, partials), Tally(rules)
    readers: list[Reader] = [printer.show, tally.add]
    if report:
        from connectors.reports.calls import CallReports  # Jinja is slow to import

        readers.append((reports := CallReports(report)).add)
    transcribers = Transcribers(recognition, engines.detectors, engines.device)
    # On a terminal the results are the progress, and a bar would be drawn over them.
    with progress("analysing", 0 if sys.stdout.isatty() else len(files)) as report_done:
        for done, source in enumerate(files, 1):
            settings = Options(partials, max_conversations=sys.maxsize, rules=rules)
            if source.is_recording and not source.transcript:
                # Recognised words come straight after their speech, or never.
                settings = replace(settings, transcript_wait_s=0 if no_transcribe else 1)
            transcriber = None if no_transcribe else transcribers.transcriber(_PATIENCE_S)
            before = printer.finals + printer.rejections
            for results in _results(source, engines.engine(settings), transcriber):
                for read in readers:
                    read(results)
            if printer.finals + printer.rejections == before:
                why = " (no speech or face, or only an agent's)" if source.is_recording else ""
                log.warning("%s: no turns%s", source.path, why)
            report_done(done)
    if click.get_current_context().get_parameter_source("rules") != ParameterSource.DEFAULT:
        click.echo("\n".join(["", *tally.lines()]), err=form != "table")
    if report:
        reports.finish()
        log.info("wrote %s", report)
    sys.exit(1 if printer.rejections else 0)


def _results(
    source: Source, engine: Engine, transcriber: Transcriber | None
) -> Iterator[list[Result]]:
    if source.path == STANDARD_INPUT:
        (live := Live(engine, transcriber)).pump(source.items())
        return live.results()
    if transcriber:
        return embedded.replayed(engine, embedded.transcribed(transcriber, source.items()))
    return embedded.replayed(engine, source.items(coarse=not engine.outbox.options.provisional))
