"""`moodline train`: from a recipe to a bundle."""

import warnings
from pathlib import Path

import click

from connectors.cli import options
from connectors.downloads import detectors_in
from models.recipe import load_recipe
from streamer import MoodlineError


@click.command(short_help="Train a bundle from a recipe.")
@click.argument("recipe")
@options.option(
    "--data", type=options.PATH, required=True, help="A folder per corpus, or the one corpus."
)
@options.option(
    "--out", type=options.PATH, required=True, help="The folder to write the bundle to."
)
@options.option(
    "--work", type=options.PATH, help="Where finished stages are kept.  [default: OUT.work]"
)
@options.option("--stage", help="Train only this stage, and write no bundle.")
@options.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change the recipe: stages.0.epochs=2.",
)
@options.detector_folder
def train(
    recipe: str,
    data: Path,
    out: Path,
    work: Path | None,
    stage: str | None,
    settings: tuple[str, ...],
    detector_folder: Path | None,
) -> None:
    """Train and export a bundle. RECIPE is default, meld, iemocap or a TOML file."""
    chosen = load_recipe(recipe, settings)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            from models.training import run
    except ModuleNotFoundError as error:
        raise MoodlineError(
            f'training needs {error.name}. In the checkout, run: pip install ".[train]"'
        ) from None
    work = work or Path(f"{out.resolve()}.work")
    run.train(chosen, data, out, work, detectors_in(detector_folder), stage)
