"""`moodline evaluate`: replays a corpus and scores the finals."""

import csv
import logging
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import click

from connectors import embedded
from connectors.cli import kafka_options, options
from connectors.files.labelled import read_labelled
from connectors.kafka.cluster import Cluster
from connectors.kafka.round_trip import round_trip
from connectors.terminal.progress import progress
from connectors.terminal.scores import figures, print_report
from connectors.terminal.text import spreadsheet_cell
from models.corpora import LOADERS, load_corpus, own_calls
from models.corpora.records import Corpus, Split
from models.evaluation.measures import Pair, reading
from models.evaluation.replay import Replay
from models.evaluation.scoring import Finals, check_labels, score
from streamer import Delivery, Model, MoodlineError, Options
from streamer.bundle import MODALITIES

log = logging.getLogger(__name__)


def _corpus_options(
    classes: str | None, test_session: int | None, fold: int | None
) -> dict[str, int]:
    given = {"classes": classes, "test_session": test_session, "fold": fold}
    return {name: int(value) for name, value in given.items() if value}


@click.command(short_help="Score a bundle on a labelled corpus.")
@click.argument(
    "name", metavar="CORPUS", type=click.Choice([own_calls.NAME, *LOADERS], case_sensitive=False)
)
@click.argument("path", type=options.PATH)
@options.option("--split", type=click.Choice(["train", "dev", "test"]), default="test")
@options.table_or_json
@options.option(
    "--predictions",
    type=click.File("w", "utf-8", lazy=False),
    help="Save each turn's label and prediction as CSV.",
)
@options.report("Draw the confusion matrix and the calibration.")
@options.grouped(
    "variant",
    dict,
    options.option(
        "--without", type=click.Choice(MODALITIES), multiple=True, help="Leave a modality out."
    ),
    options.option(
        "--context/--no-context", default=True, help="Let a turn see the turns before it."
    ),
    options.option(
        "--recognised", is_flag=True, help="Send text in lower case, without punctuation."
    ),
    options.option("--telephone", is_flag=True, help="Send audio as 8 kHz mu-law."),
)
@options.grouped(
    "corpus_options",
    _corpus_options,
    options.option(
        "--classes",
        type=click.Choice(["4", "6"]),
        help="IEMOCAP's emotions.  [default: as trained, or 6]",
    ),
    options.option(
        "--test-session", type=click.IntRange(1, 5), help="IEMOCAP's.  [default: as trained, or 5]"
    ),
    options.option(
        "--fold", type=click.IntRange(1), help="The test fold.  [default: as trained, or 1]"
    ),
)
@options.engines
@kafka_options.cluster(required=False)
def evaluate(
    name: str,
    path: Path,
    split: Split,
    form: str,
    predictions: TextIO | None,
    report: Path | None,
    variant: dict[str, Any],
    corpus_options: dict[str, int],
    engines: options.Engines,
    cluster: Cluster,
) -> None:
    """Stream the CORPUS in PATH through the engine, or through workers with --brokers.

    CORPUS is csv for your own labelled table, or meld, iemocap, crema-d, ferplus, maia, mams or
    another of those in docs/evaluation.md.
    """
    model = engines.model
    corpus = _corpus(name, path, split, corpus_options, model)
    replay = Replay(corpus, **variant)
    finals = Finals(replay, model.id)
    with progress(name, finals.missing) as report_done:
        if cluster.brokers:
            if any(u.mentions for dialogue in corpus.dialogues for u in dialogue):
                raise MoodlineError(
                    f"each turn of {name} has its own aspects. Leave out --brokers."
                )
            events = chain.from_iterable(replay.dialogues())
            kafka_options.run(cluster, round_trip(cluster, events, finals, report_done))
        else:
            engine = engines.engine(Options(provisional=False))
            for turns, dialogue in zip(
                replay.conversations.values(), replay.dialogues(), strict=True
            ):
                if terms := tuple(term for utterance in turns for term in utterance.terms):
                    engine = engines.engine(Options(provisional=False, aspects=terms))
                for results in embedded.replayed(engine, map(Delivery, dialogue)):
                    finals.add(results)
                report_done(len(finals))
    scores = score(replay, finals.pairs(), model.id)
    if predictions:
        _save(predictions, replay, finals.pairs())
    print_report(scores, form)
    if report:
        from connectors.reports import write_page  # Jinja is slow to import

        write_page(report, "evaluation.html", report=scores, figures=figures(scores))


def _corpus(name: str, path: Path, split: Split, chosen: dict[str, int], model: Model) -> Corpus:
    if name == own_calls.NAME:
        corpus = read_labelled(path).corpus(split)
        if unknown := ", ".join(sorted(set(corpus.emotions) - set(model.manifest.emotions))):
            log.warning("%s never says %s, so those turns count as wrong", model.id, unknown)
        return corpus
    as_trained = model.manifest.recipe.get("options", {}).get(name, {})
    corpus = load_corpus(name, path, split, **as_trained | chosen)
    check_labels(corpus, model.bundle)
    return corpus


def _save(file: TextIO, replay: Replay, pairs: list[Pair]) -> None:
    heads = ("frustration", "valence", "arousal")
    table = csv.writer(file, lineterminator="\n")
    table.writerow(
        [
            "id",
            "speaker",
            "label",
            "predicted",
            "confidence",
            *heads,
            *(f"label_{h}" for h in heads),
        ]
    )
    for utterance, final in pairs:
        cells = [utterance.id, utterance.speaker, utterance.emotion, *reading(replay.corpus, final)]
        cells += [getattr(source, head, None) for source in (final, utterance) for head in heads]
        table.writerow(map(spreadsheet_cell, cells))
