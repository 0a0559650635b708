"""A recipe: the network's shape and the stages that train it, read from TOML."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from streamer.bundle import MODALITIES, PAIRS, Head, Modality
from streamer.errors import MoodlineError

BUILT_IN = Path(__file__).parent / "recipes"
Positive = Annotated[int, Meta(gt=0)]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class FrontEnd(_Table, frozen=True):
    pretrained: str
    terms: str = "unknown"
    layers: Positive | None = None


class Source(_Table, frozen=True):
    """One corpus's part in a stage."""

    corpus: str
    modalities: tuple[Modality, ...]
    turns: Positive | None = None  # drawn anew each epoch; all of them when absent
    balance: float = 0  # a class's loss is weighted by its share to the power of minus this
    votes: float = 0  # the share of the target that is the raters' votes, not the label
    string: bool = False  # lone sentences become made-up dialogues, so context is never novel
    clips: float = 0  # the share of lone faces that become short sequences
    select: Literal["weighted_f1", "unweighted_recall", "accuracy"] | None = None


class Composition(_Table, frozen=True):
    """The corpora whose dev examples are lent to dialogues as their voices and faces."""

    voices: tuple[str, ...]
    faces: tuple[str, ...]


class Stage(_Table, frozen=True):
    name: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    parts: tuple[str, ...]  # these learn; the others are frozen
    sources: Annotated[tuple[Source, ...], Meta(min_length=1)]
    epochs: Positive
    batch: Positive  # turns
    learning_rate: float
    front_end_learning_rate: float = 0
    weight_decay: float = 0.01
    prune: Positive | None = None  # first cut the text front end's feed-forward units to this many
    seed: int = 0  # added to the recipe's, so that a second pass draws other examples
    compose: Composition | None = None
    drop_modalities: float = 0  # the chance that a turn with several loses each of them


class Recipe(_Table, frozen=True):
    name: str
    heads: tuple[Head, ...]
    front_ends: dict[Modality, FrontEnd]
    stages: Annotated[tuple[Stage, ...], Meta(min_length=1)]
    calibration: dict[str, str]  # a head or a modality: the corpus whose dev split calibrates it
    emotions: tuple[str, ...] = ()  # those of the first stage's first corpus when absent
    options: dict[str, dict[str, Any]] = {}  # a corpus: its loader's options
    languages: tuple[str, ...] = ("en",)
    width: Annotated[int, Meta(gt=0, multiple_of=4)] = 128
    window: Positive = 12
    graph_layers: Positive = 4
    seed: int = 0

    def __post_init__(self) -> None:
        if "emotion" not in self.heads:
            raise ValueError("heads must include emotion")
        pairs = [pair for pair, both in PAIRS.items() if set(both) <= set(self.front_ends)]
        parts = {*self.front_ends, *pairs, "fusion"}
        trained = {part for stage in self.stages for part in stage.parts}
        if parts != trained:
            raise ValueError(f"the stages must train exactly these parts: {sorted(parts)}")
        for stage in self.stages:
            if stage.prune and "text" not in stage.parts:
                raise ValueError(f"stage {stage.name} prunes the text part, so it must train it")
            if not any(source.select for source in stage.sources):
                raise ValueError(f"stage {stage.name} needs a source with `select`")
            if any(set(source.modalities) - set(self.front_ends) for source in stage.sources):
                raise ValueError(f"stage {stage.name} uses a modality that has no front end")
        if unknown := set(self.calibration) - {"emotion", "frustration", *MODALITIES}:
            raise ValueError(f"cannot calibrate {sorted(unknown)}")


def load_recipe(name: str, settings: tuple[str, ...] = ()) -> Recipe:
    """A built-in recipe or a TOML file, changed by settings such as `stages.0.epochs=2`."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(name, Path(name))
    if not path.is_file():
        raise MoodlineError(f"no recipe {name}: give a TOML file or one of {', '.join(built_in)}")
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        for setting in settings:
            _apply(table, setting)
        return msgspec.convert(table, Recipe)
    except ValueError as error:
        raise MoodlineError(f"{path}: {error}") from None


def _apply(table: Any, setting: str) -> None:
    key, _, value = setting.partition("=")
    *parents, last = (int(step) if step.isdigit() else step for step in key.split("."))
    is_toml = re.match(r"""[-\d\[{"']|true$|false$""", value)
    try:
        for step in parents:
            table = table[step]
        table[last] = tomllib.loads(f"value = {value}")["value"] if is_toml else value
    except (LookupError, TypeError, tomllib.TOMLDecodeError):
        raise ValueError(f"cannot set {setting}; write it like stages.0.epochs=2") from None
