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
USUAL_WINDOW = 12
Positive = Annotated[int, Meta(gt=0)]
Share = Annotated[float, Meta(gt=0, le=1)]
Measure = Literal[
    "weighted_f1",
    "unweighted_recall",
    "accuracy",
    "auroc",
    "sentiment_accuracy",
    "mae",
    "mse",
    "kl",
]


class _Table(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class FrontEnd(_Table, frozen=True):
    """With neither `pretrained` nor `features`, the whole encoder is the base bundle's."""

    pretrained: str = ""
    terms: str = "unknown"
    layers: Positive | None = None
    frozen: Positive | None = None  # the lowest layers stay, and their plain output is cached
    features: Positive | None = None  # reads the corpus's own vectors, which are this wide
    photographs: bool = False  # video: whole colour pictures through a frozen network, not faces

    @property
    def inherited(self) -> bool:
        return not (self.pretrained or self.features)


class Base(_Table, frozen=True):
    """A bundle to start from."""

    bundle: str = "default"  # or a folder
    fusion: bool = False  # its pairs, graph and heads too; unlabelled heads keep their answers


class Objects(_Table, frozen=True):
    detector: str
    pictures: FrontEnd  # describes each detected object


class Aspects(_Table, frozen=True):
    """The part that gives a mention's sentiment. It branches off the text front end."""

    shared: Positive  # the text front end's layers below the branch
    layers: Annotated[int, Meta(ge=0)]  # the pretrained layers after those, in a copy of its own
    rounds: Positive = 1  # of attention from the aspect to the sentence and the objects
    objects: Objects | None = None


class Source(_Table, frozen=True):
    """One corpus's part in a stage."""

    corpus: str
    modalities: tuple[Modality, ...]
    options: dict[str, Any] = {}  # its loader's, over those in the recipe's `options`
    turns: Positive | None = None  # drawn anew each epoch; all of them when absent
    balance: float = 0  # a class's loss is weighted by its share to the power of minus this
    votes: float = 0  # the share of the target that is the raters' votes, not the label
    string: bool = False  # lone sentences become made-up dialogues, so context is never novel
    clips: float = 0  # the share of lone faces that become short sequences
    recognised: float = 0.25  # the share of dialogues in lower case without punctuation
    distil: dict[str, Share] = {}  # one of the recipe's teachers: its answer's share of the target
    select: Measure | None = None  # chooses the epoch, on dev data


class Composition(_Table, frozen=True):
    """The corpora whose dev examples are lent to dialogues as their voices and faces."""

    voices: tuple[str, ...]
    faces: tuple[str, ...]


class Teacher(_Table, frozen=True):
    """Another recipe's stage. It is trained first, from the same data, unless it already is."""

    recipe: str
    stage: str
    only: Head | None = None  # it teaches just this head, calibrated as its own recipe says


class Stage(_Table, frozen=True):
    name: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    parts: Annotated[tuple[str, ...], Meta(min_length=1)]  # these learn; the others are frozen
    sources: Annotated[tuple[Source, ...], Meta(min_length=1)]
    epochs: Positive
    batch: Positive  # turns
    learning_rate: float
    least_steps: Positive = 1  # for a table of your own, however small
    front_end_learning_rate: float = 0
    weight_decay: float = 0.01
    average: Positive = 1  # the weights that are kept are a running mean over this many steps
    prune: Positive | None = None  # first cut the front end's feed-forward units to this many
    prune_heads: Positive | None = None  # and a text front end's attention heads
    seed: int = 0  # added to the recipe's, so that a second pass draws other examples
    compose: Composition | None = None
    drop_modalities: float = 0  # the chance that a turn with several loses each of them
    extractor_loss: float = 0  # the weight of M2FNet's loss on voices' and faces' vectors
    curriculum: Positive = 1  # clusters, by how well the objects fit; each epoch adds the next


class Recipe(_Table, frozen=True):
    name: str
    heads: tuple[Head, ...]  # with none there is no fusion, and so no bundle
    front_ends: dict[Modality, FrontEnd]
    stages: Annotated[tuple[Stage, ...], Meta(min_length=1)]
    calibration: dict[str, str] = {}  # a head or a modality: the corpus whose dev split fits it
    emotions: tuple[str, ...] = ()  # those of the first stage's first corpus when absent
    options: dict[str, dict[str, Any]] = {}  # a corpus: its loader's options
    teachers: dict[str, Teacher] = {}
    languages: tuple[str, ...] = ("en",)
    width: Annotated[int, Meta(gt=0, multiple_of=4)] = 128
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1  # on each encoder's input and output
    context: Literal["window", "dialogue"] = "window"  # the whole dialogue includes the future
    window: Positive = USUAL_WINDOW  # 1 is no context
    frustration_context: Literal["graph", "speaker"] = "graph"  # or only their own earlier turns
    graph_layers: Positive = 4
    graph_layer: str | None = None  # your own in place of GCNII, as `module:Class`
    wheel: tuple[Modality, ...] = ()  # own readings that spread their scores on Mikels' wheel
    aspects: Aspects | None = None
    base: Base | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        trained = {part for stage in self.stages for part in stage.parts}
        inherited = {name for name, spec in self.front_ends.items() if spec.inherited}
        if inherited and not self.base:
            raise ValueError(f"{min(inherited)} needs `pretrained`, `features` or a `base` bundle")
        if inherited & trained - {"text"}:
            raise ValueError("a base bundle's voice and face encoders cannot be trained further")
        optional = inherited if self.heads else set(self.front_ends)
        if not set(self.parts) - optional <= trained <= set(self.parts):
            raise ValueError(f"the stages must train exactly these parts: {sorted(self.parts)}")
        text, shared = self.front_ends.get("text", FrontEnd()), self.aspects and self.aspects.shared
        if shared and not (text.pretrained and shared <= (text.layers or shared)):
            raise ValueError(f"aspects need a pretrained text front end of {shared} layers or more")
        if self.base and self.base.fusion and self.graph_layer:
            raise ValueError("with base.fusion, the window and the graph are the base bundle's")
        streams_it = "frustration" in self.heads and self.context == "window"
        if self.frustration_context == "speaker" and not streams_it:
            raise ValueError("frustration_context needs a frustration head, and a window")
        for stage in self.stages:
            self._check(stage)
        if unknown := set(self.calibration) - {"emotion", "frustration", *MODALITIES}:
            raise ValueError(f"cannot calibrate {sorted(unknown)}")

    @property
    def sources(self) -> list[Source]:
        return [source for stage in self.stages for source in stage.sources]

    @property
    def distilled(self) -> dict[str, Teacher]:
        """The teachers that some source learns from."""
        return {name: self.teachers[name] for source in self.sources for name in source.distil}

    @property
    def parts(self) -> list[str]:
        pairs = [pair for pair, both in PAIRS.items() if set(both) <= set(self.front_ends)]
        fusion = [*pairs, "fusion"] if self.heads else []
        return [*self.front_ends, *fusion, *["aspects"] * bool(self.aspects)]

    @property
    def why_no_bundle(self) -> str | None:
        """What keeps the engine from running this network, if anything."""
        specs = [self.front_ends[m] for source in self.sources for m in source.modalities]
        reasons = {
            "its graph sees the future": self.context == "dialogue",
            "it reads a corpus's own features": any(spec.features for spec in specs),
            "it reads photographs": any(spec.photographs for spec in specs),
            "it reads objects": self.aspects and self.aspects.objects,
            "it has no heads": not self.heads,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def _check(self, stage: Stage) -> None:
        prunable = [
            m for m, s in self.front_ends.items() if m != "video" and not (s.frozen or s.features)
        ]
        if stage.prune and stage.parts[0] not in prunable:
            raise ValueError(
                f"stage {stage.name} prunes, so its first part must be text or audio, all trained"
            )
        if stage.prune_heads and not (stage.prune and stage.parts[0] == "text"):
            raise ValueError(f"stage {stage.name} prunes heads, so it must prune the text part")
        if unknown := {name for s in stage.sources for name in s.distil} - set(self.teachers):
            raise ValueError(f"stage {stage.name} distils {min(unknown)}, who is not in `teachers`")
        if not any(source.select for source in stage.sources):
            raise ValueError(f"stage {stage.name} needs a source with `select`")
        if any(set(source.modalities) - set(self.front_ends) for source in stage.sources):
            raise ValueError(f"stage {stage.name} uses a modality that has no front end")
        if "aspects" in stage.parts and len(stage.parts) > 1:
            raise ValueError(f"stage {stage.name} trains aspects, so it can train nothing else")
        objects = "aspects" in stage.parts and self.aspects and self.aspects.objects
        if stage.curriculum > 1 and not (objects and stage.epochs >= stage.curriculum):
            raise ValueError(
                f"stage {stage.name}'s curriculum needs objects and an epoch a cluster"
            )


def load_recipe(name: str, settings: tuple[str, ...] = ()) -> Recipe:
    """A built-in recipe or a TOML file, changed by settings such as `stages.0.epochs=2`."""
    path = _find(name, Path())
    try:
        table = _read(path, ())
        for setting in settings:
            _apply(table, setting)
        return msgspec.convert(table, Recipe)
    except ValueError as error:
        raise MoodlineError(f"{path}: {error}") from None


def _find(name: str, folder: Path) -> Path:
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(name, folder / name)
    if not path.is_file():
        raise MoodlineError(f"no recipe {name}: give a TOML file or one of {', '.join(built_in)}")
    return path


def _read(path: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    """`extends` names a recipe that gives each top-level key which this one lacks."""
    if path.resolve() in extended_by:
        raise ValueError("it extends itself")
    table = tomllib.loads(path.read_text("utf-8-sig"))
    if parent := table.pop("extends", None):
        return _read(_find(str(parent), path.parent), (*extended_by, path.resolve())) | table
    return table


def _apply(table: Any, setting: str) -> None:
    key, _, value = setting.partition("=")
    *parents, last = (int(step) if step.isdigit() else step for step in key.split("."))
    is_toml = re.match(r"""[\[{"']|(?:true|false|[-+]?\d[\d_.]*(?:e[-+]?\d+)?)$""", value)
    try:
        for step in parents:
            table = table[step] if isinstance(step, int) else table.setdefault(step, {})
        table[last] = tomllib.loads(f"value = {value}")["value"] if is_toml else value
    except (AttributeError, LookupError, TypeError, tomllib.TOMLDecodeError):
        raise ValueError(f"cannot set {setting}; write it like stages.0.epochs=2") from None
