"""Text turns a second on one core, through each interface and beside the peer, in one run.

python -m benchmarks.text_speed [CORPUS PATH]
"""

import asyncio
import csv
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks import rig
from connectors.demo import TRANSCRIPT
from models.corpora import load_corpus
from streamer import Engine, Model, Transcript
from streamer.bundle import MODALITIES
from tests.connectors.kafka.harness import gather, send

TURNS, PEER_TURNS, ROUNDS = 10_000, 500, 3


def timed(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def peer(texts: list[str]) -> Callable[[], float]:
    """The pipeline at its best: sorted by length, with the fastest batch size."""
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    pipeline = transformers.pipeline(
        "text-classification", "distilbert/distilroberta-base", device="cpu"
    )
    sample = sorted(
        texts[:: len(texts) // PEER_TURNS], key=lambda text: len(pipeline.tokenizer.encode(text))
    )
    size = min((8, 16, 32), key=lambda size: timed(lambda: pipeline(sample, batch_size=size)))
    return lambda: len(sample) / timed(lambda: pipeline(sample, batch_size=size))


def bare(model: Model, texts: list[str]) -> Callable[[], float]:
    """The two ONNX files alone, on text that is already tokens."""
    tokens = [model.features("text", text) for text in texts[::4]]
    shape = (64, model.window, len(MODALITIES), model.manifest.width)
    nodes = np.ones(shape, np.float32)
    window = [
        np.ascontiguousarray(x) for x in (nodes, nodes[..., 0], nodes[..., 0, 0], nodes[:, 0])
    ]

    def run() -> None:
        for first in range(0, len(tokens), 64):
            model.parts.encode("text", tokens[first : first + 64])
            model.parts.fuse(*window)

    return lambda: len(tokens) / timed(run)


def analyze(path: Path) -> float:
    command = [sys.executable, "-m", "connectors", "analyze", str(path), "--format", "jsonl"]
    return timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


async def kafka(address: str, turns: list[Transcript]) -> float:
    async with rig.worker(address) as (cluster, _):
        started = time.perf_counter()
        await asyncio.gather(send(cluster, turns), gather(cluster, len(turns)))
        return len(turns) / (time.perf_counter() - started)


def main(corpus: str = "service-calls", folder: str = ".") -> None:
    dialogues = load_corpus(corpus, Path(folder), "test").dialogues
    turns = [
        Transcript(conversation_id=f"{lap}-{number}", speaker=turn.speaker, text=turn.text or "")
        for lap in range(1 + TURNS // sum(map(len, dialogues)))
        for number, dialogue in enumerate(dialogues)
        for turn in dialogue
    ][:TURNS]
    texts, model = [turn.text for turn in turns], Model()
    model.warm_up()
    with rig.brokers() as address, tempfile.TemporaryDirectory() as scratch:
        with (table := Path(scratch, "turns.csv")).open("w", encoding="utf-8", newline="") as file:
            rows = [(turn.conversation_id, turn.speaker, turn.text) for turn in turns]
            csv.writer(file).writerows([("conversation_id", "speaker", "text"), *rows])
        rig.pin([rig.MEASURED])
        ways = {
            "distilroberta-base pipeline": peer(texts),
            "bare ONNX files": bare(model, texts),
            "library": lambda: TURNS / timed(lambda: Engine(model).process(turns)),
            "analyze, start-up included": lambda: TURNS / analyze(table),
        }
        rounds = [{name: way() for name, way in ways.items()} for _ in range(ROUNDS)]
        rates = {name: statistics.median(rates[name] for rates in rounds) for name in ways}
        start_up = statistics.median(analyze(TRANSCRIPT) for _ in range(5))
        rig.pin(rig.OTHERS)
        rates["Kafka, one worker"] = asyncio.run(kafka(address, turns))
    peer_rate, bare_rate, *_ = rates.values()
    for name, rate in rates.items():
        print(
            f"{name:<30}{rate:7.0f} turns/s",
            f"{rate / peer_rate:7.1f} x peer{rate / bare_rate:6.0%} of bare",
        )
    print(f"analyze on a nine-turn transcript: {start_up:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
