"""Runs Moodline beside its peers, and writes each table into the page of docs/ that marks it.

python -m benchmarks DATA [TABLE ...]
"""

import compileall
import importlib
import re
from pathlib import Path

import click

from benchmarks.rig import Setting

TABLES = ("text", "voice", "calls", "video", "scaling", "accuracy", "provisionals", "gpu")
DOCS = Path(__file__).parents[1] / "docs"


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("tables", nargs=-1, type=click.Choice(TABLES))
@click.option("--model", type=Path, help="Another bundle than the default. No page is written.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
def main(data: Path, tables: tuple[str, ...], model: Path | None, rounds: int) -> None:
    """DATA has a folder for each of meld, maia, crema-d, ferplus, calls and talking-heads."""
    for package in ("connectors", "streamer"):  # as pip does, or start-up would include compiling
        compileall.compile_dir(DOCS.parent / package, quiet=1)
    for name in tables or TABLES:
        rows = importlib.import_module(f"benchmarks.{name}").table(Setting(data, model, rounds))
        if not rows:
            continue
        lines = [f"| {' | '.join(row)} |" for row in rows]
        text = "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
        click.echo(f"{name}\n{text}\n")
        for page in () if model else DOCS.glob("*.md"):
            place = re.compile(rf"(?s)(?<=<!-- table: {name} -->\n).*?(?=<!-- end -->)")
            if found := place.search(old := page.read_text("utf-8")):
                page.write_text(f"{old[: found.start()]}\n{text}\n\n{old[found.end() :]}", "utf-8")


main()
