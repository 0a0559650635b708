"""Finds the subcommand, and turns a user's mistakes into one line each."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

# Set before numpy loads: its idle threads would spin on the cores that other workers need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

COMMANDS = (
    "demo",
    "analyze",
    "serve",
    "worker",
    "transcribe",
    "send",
    "watch",
    "topics",
    "broker",
    "evaluate",
    "train",
    "fetch",
)


class _Commands(click.Group):
    """Imports only the subcommand that is asked for, so that each starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"connectors.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        from connectors import logs
        from connectors.terminal.text import inert
        from streamer import MoodlineError

        logs.set_up()
        try:
            return super().invoke(ctx)
        except MoodlineError as error:
            raise click.ClickException(inert(str(error))) from None
        except OSError as error:
            if not error.filename:
                raise
            raise click.ClickException(inert(f"{error.filename}: {error.strerror}")) from None


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="moodline")
def main() -> None:
    """Live emotions from a conversation's transcript, audio and video.

    Every option can be set in the environment: --topic-prefix as MOODLINE_TOPIC_PREFIX.
    """
    # By default, the collector goes through every import and every open call many times a minute.
    gc.freeze()
    gc.set_threshold(20_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
