"""Options that several commands share."""

import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from connectors.downloads import detectors_in
from connectors.files.errors import BadFile
from connectors.files.finding import sources
from connectors.files.script import read_text
from connectors.speakers import channel_names
from connectors.terminal.printer import FORMATS
from streamer import (
    Audio,
    Detectors,
    Engine,
    InvalidRules,
    MissingDetector,
    Model,
    Options,
    Video,
    parse_rules,
)
from streamer.alerts import Rules
from streamer.bundle import DEFAULT
from streamer.runtime import Device

log = logging.getLogger(__name__)
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path, allow_dash=True)


def option(flag: str, *name: str, **settings: Any) -> Decorator:
    """A click option that can also be set as MOODLINE_ and its flag."""
    variable = "MOODLINE_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *name, envvar=variable, show_default=True, **settings)


def grouped(
    name: str, build: Callable[..., Any], *options: Decorator, takes: tuple[str, ...] = ()
) -> Decorator:
    """Several options, and the groups named in `takes`, as one argument that `build` makes."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathered(**given: Any) -> Any:
            built = build(**{field: given.pop(field) for field in fields})
            return command(**given, **{name: built})

        fields = list(takes)
        for add in reversed(options):
            fields.append(add(gathered).__click_params__[-1].name)  # type: ignore[attr-defined]
        return gathered

    return decorate


@dataclass
class Engines:
    """Makes engines that share one model."""

    bundle: Path | None
    device: Device
    detector_folder: Path | None
    read_agents: bool = False
    redact: bool = True
    aspects: str | None = None

    @cached_property
    def model(self) -> Model:
        return Model(self.bundle or DEFAULT, self.device)

    @cached_property
    def detectors(self) -> Detectors:
        return detectors_in(self.detector_folder)

    def engine(self, options: Options) -> Engine:
        chosen = replace(options, read_agents=self.read_agents, redact=self.redact)
        terms = tuple(filter(str.strip, (self.aspects or "").split(",")))
        return Engine(self.model, replace(chosen, aspects=chosen.aspects or terms), self.detectors)

    def unreadable(self) -> dict[type, str]:
        """Loads the detectors, and gives the kinds of event that cannot be read, with why."""
        reasons: dict[type, str] = {}
        for kind, detector in ((Audio, "speech"), (Video, "face")):
            try:
                getattr(self.detectors, detector)
            except MissingDetector as error:
                log.error("%s events will be rejected: %s", kind.__name__.lower(), error)
                reasons[kind] = (
                    f"the server has no {detector} detector. Run `moodline fetch` there."
                )
        return reasons


def channels(meaning: str) -> Decorator:
    return option(
        "--channels",
        metavar="NAME,NAME",
        callback=lambda _context, _option, names: channel_names(names),
        help=f"{meaning}  [default: customer,agent]",
    )


def report(meaning: str) -> Decorator:
    def checked(_context: click.Context, _option: click.Option, path: Path | None) -> Path | None:
        # Before the work, not after it; and `--report call.csv` must not overwrite the call.
        if path and (path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir()):
            raise click.BadParameter("name an .html file in a folder that exists")
        return path

    return option("--report", type=PATH, metavar="FILE.html", callback=checked, help=meaning)


device = option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    help="auto: a GPU if onnxruntime-gpu finds one.",
)
redact = option("--redact/--no-redact", default=True, help="Mask card numbers and security codes.")
detector_folder = option(
    "--detectors",
    "detector_folder",
    type=PATH,
    help="Folder of the detectors and the recogniser.  [default: your cache]",
)
engines = grouped(
    "engines",
    Engines,
    option("--model", "bundle", type=PATH, help="A bundle to use in place of the default one."),
    option(
        "--aspects",
        metavar="TERM,TERM=SYNONYM",
        help="Give the sentiment towards each of these that a turn mentions.",
    ),
    device,
    detector_folder,
    option(
        "--read-agents",
        is_flag=True,
        help="Read agents' voices and faces too. The EU AI Act bars this at work.",
    ),
    redact,
)


def _rules(_context: click.Context, _option: click.Option, path: Path | None) -> Rules:
    try:
        return parse_rules(read_text(path) if path else "")
    except (InvalidRules, BadFile) as error:
        raise InvalidRules(f"{path}: {error}") from None


rules = option(
    "--rules", type=PATH, callback=_rules, help="A TOML file of changes to the alert rules."
)
files = grouped(
    "files",
    sources,
    click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=PATH),
    option("--transcript", type=PATH, help="The recording's words, in any transcript format."),
    channels("Who is on each channel; one name mixes them."),
    option(
        "--agent",
        "agents",
        metavar="NAME",
        multiple=True,
        help="A speaker who is an agent, or their channel: left or right.",
    ),
)
table_or_json = option("--format", "form", type=click.Choice(["table", "json"]), default="table")
output_format = option("--format", "form", type=click.Choice(FORMATS), default="table")
partials = option("--partials", is_flag=True, help="Print provisional results too.")
