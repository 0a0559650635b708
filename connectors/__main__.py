"""`python -m connectors` is `moodline`."""

from connectors.cli.main import main

main(prog_name="moodline")
