"""`moodline train`: from a recipe to a bundle, or to a checkpoint's score."""

import os
import warnings
from pathlib import Path

import click

from connectors.cli import options
from connectors.downloads import detectors_in
from connectors.files.labelled import read_labelled
from connectors.terminal.scores import print_report
from models.corpora import own_calls
from models.corpora.records import Split
from models.own_recipe import fitted
from models.recipe import load_recipe
from streamer import MoodlineError


@click.command(short_help="Train a bundle from a recipe, or on your own labelled table.")
@click.argument("recipe")
@options.option(
    "--data",
    type=options.PATH,
    required=True,
    help="A folder per corpus, or the one corpus. For csv: a table, or a folder of them.",
)
@options.option("--out", type=options.PATH, help="The folder to write the bundle to.")
@options.option(
    "--work", type=options.PATH, help="Where checkpoints are kept.  [default: OUT.work]"
)
@options.option("--stage", help="Train only this stage and those it builds on; write no bundle.")
@options.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change the recipe: stages.0.epochs=2.",
)
@options.option(
    "--score",
    type=click.Choice(["dev", "test"]),
    help="Print the last checkpoint's scores on this split. It needs --work or --out.",
)
@options.table_or_json
@options.detector_folder
def train(
    recipe: str,
    data: Path,
    out: Path | None,
    work: Path | None,
    stage: str | None,
    settings: tuple[str, ...],
    score: Split | None,
    form: str,
    detector_folder: Path | None,
) -> None:
    """Train and export a bundle. Run it again to resume.

    RECIPE is csv, to fine-tune the default bundle on your own labelled table; another built-in
    one, such as default, meld or iemocap (see docs/training.md); or a TOML file.
    """
    chosen = load_recipe(recipe, settings)
    if out and not stage and chosen.why_no_bundle:
        raise MoodlineError(
            f"{chosen.name} makes no bundle, since {chosen.why_no_bundle}. "
            "In place of --out, give --work FOLDER --score test"
        )
    if not out and not (work and (score or stage)):
        raise click.UsageError("Give --out for a bundle, or --work and --score for a score.")
    if out and out.is_file():
        raise click.UsageError(f"--out names the folder for a bundle, and {out} is a file.")
    corpora: Path | own_calls.OwnCalls = data
    if any(source.corpus == own_calls.NAME for source in chosen.sources):
        corpora = read_labelled(data)
        chosen = fitted(chosen, corpora)
        if score == "test":
            raise MoodlineError("a table has no test split. Use --score dev, or `evaluate csv`.")
    elif data.suffix.lower() in (".csv", ".tsv"):
        raise MoodlineError(f"{recipe} reads a corpus's folder. For a table: moodline train csv")
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # export warns of each GRU's shapes
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            from models.training.run import Training
    except ModuleNotFoundError as error:
        raise MoodlineError(
            f'training needs {error.name}. In the checkout, run: pip install ".[train]"'
        ) from None
    work = work or Path(f"{out and out.resolve()}.work")
    training = Training(chosen, corpora, work, detectors_in(detector_folder), stage)
    if score:
        print_report(training.score(score), form)
    if out and not stage:
        training.export(out)
