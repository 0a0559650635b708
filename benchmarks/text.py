"""Text turns a second on one core, through each interface and beside the peers."""

import csv
import tempfile
from itertools import count, islice
from pathlib import Path

import numpy as np

from benchmarks import peers, rig
from benchmarks.rig import Rows, Setting, Way, timed
from models.corpora import load_corpus
from streamer import Engine, Model, Transcript
from streamer.bundle import MODALITIES

PEER_CHARACTERS = 9000  # the peers read an even sample of about this much
# A corpus, how many turns, and how many of its own turns make one.
INPUTS = {
    "10,000 MELD turns": ("meld", 10_000, 1),
    "1,000 MAIA sentences": ("maia", 1000, 1),
    "1,000 turns, each ten of MELD's": ("meld", 1000, 10),
}


def turns_of(data: Path, corpus: str, amount: int, joined: int = 1) -> list[Transcript]:
    """The test split, as many times over as it takes."""
    dialogues = load_corpus(corpus, data / corpus, "test").dialogues
    said = ((f"{lap}-{n}", u) for lap in count() for n, d in enumerate(dialogues) for u in d)
    turns = []
    for _ in range(amount):
        (name, first), *_ = some = list(islice(said, joined))
        text = " ".join(utterance.text or "" for _, utterance in some)
        turns.append(Transcript(conversation_id=name, speaker=first.speaker, text=text))
    return turns


def library(model: Model, turns: list[Transcript]) -> Way:
    return lambda: len(turns) / timed(lambda: Engine(model).process(turns))


def bare(model: Model, texts: list[str]) -> Way:
    """The two ONNX files alone, on text that is already tokens, batched by length."""
    tokens = [model.features("text", text) for text in texts]
    nodes = np.ones((64, model.window, len(MODALITIES), model.manifest.width), np.float32)
    present = nodes[..., 0] * np.equal(MODALITIES, "text")
    window = [np.ascontiguousarray(x) for x in (nodes, present, nodes[..., 0, 0], nodes[:, 0])]

    def run() -> None:
        model.parts.encode("text", tokens)
        for first in range(0, len(tokens), 64):
            model.parts.fuse(*(x[: len(tokens) - first] for x in window))

    return lambda: len(tokens) / timed(run)


def rates(setting: Setting, turns: list[Transcript], address: str, path: Path) -> dict[str, float]:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [(turn.conversation_id, turn.speaker, turn.text) for turn in turns]
        csv.writer(file).writerows([("conversation_id", "speaker", "text"), *rows])
    texts = [turn.text for turn in turns]
    step = 1 + sum(map(len, texts)) // PEER_CHARACTERS
    sample = sorted(texts, key=len)[step // 2 :: step]
    rig.pin([rig.MEASURED])
    return setting.medians(
        {
            "Peer: roberta-base pipeline": peers.pipeline(peers.ROBERTA, sample),
            "Peer: distilroberta-base pipeline": peers.pipeline(peers.DISTILROBERTA, sample),
            "Peer: distilroberta-base, int8 ONNX": peers.int8_onnx(sample),
            "Our ONNX files, bare": bare(setting.model, texts),
            "Library": library(setting.model, turns),
            "`analyze`, start-up included": lambda: (
                len(turns) / timed(lambda: setting.command("analyze", path, "--format=jsonl"))
            ),
            "Gateway, WebSocket": lambda: len(turns) / setting.through_gateway(turns),
            "Kafka, one worker": lambda: (
                len(turns) / setting.through_kafka(address, turns, len(turns))
            ),
        }
    )


def table(setting: Setting) -> Rows:
    rows = [["Input", "Read by", "Turns a second", "× distilroberta", "× its int8", "Of bare"]]
    with rig.brokers() as address, tempfile.TemporaryDirectory() as scratch:
        for title, spec in INPUTS.items():
            found = rates(setting, turns_of(setting.data, *spec), address, Path(scratch, "t.csv"))
            _, pipeline, int8, limit, *_ = found.values()
            for number, (name, rate) in enumerate(found.items()):
                ratios = [f"{rate / pipeline:.1f}", f"{rate / int8:.1f}", f"{rate / limit:.0%}"]
                rows.append(["" if number else title, name, f"{rate:,.0f}", *ratios])
    return rows
