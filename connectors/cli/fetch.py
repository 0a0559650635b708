"""`moodline fetch`: downloads ahead of time."""

from pathlib import Path

import click

from connectors import downloads
from connectors.cli import options


@click.command()
@options.detector_folder
def fetch(detector_folder: Path | None) -> None:
    """Download the speech and face detectors."""
    for name in downloads.ORIGINS:
        path = downloads.detectors_in(detector_folder).folder / name
        downloads.fetch(path)
        click.echo(path)
