"""The library on one GPU and one core, beside the peers batched in half precision on that card."""

import sys
import tempfile
from pathlib import Path

import torch

from benchmarks import peers, text, voice
from benchmarks.rig import Rows, Setting
from streamer import Model
from streamer.bundle import DEFAULT
from streamer.voice import RATE


def table(setting: Setting) -> Rows:
    if not torch.cuda.is_available():
        print("gpu: torch finds none, so it is not measured", file=sys.stderr)
        return []
    (model := Model(setting.bundle or DEFAULT, "cuda")).warm_up()
    turns = text.turns_of(setting.data, "meld", 20_000)
    texts, sound = [turn.text for turn in turns], [*voice.inputs(setting.data).values()][-1]
    with tempfile.TemporaryDirectory() as scratch:
        events, seconds = voice.as_events(sound, Path(scratch, "sound.wav")), len(sound) / RATE
    rates = setting.medians(
        {
            "Turns: roberta-base pipeline": peers.pipeline(peers.ROBERTA, texts, "cuda"),
            "Turns: distilroberta-base pipeline": peers.pipeline(
                peers.DISTILROBERTA, texts, "cuda"
            ),
            "Turns: our files, bare": text.bare(model, texts),
            "Turns: library": text.library(model, turns),
            "Seconds of sound: wav2vec2-base": voice.peer(
                voice.spoken(model, events), seconds, "cuda"
            ),
            "Seconds of sound: library": voice.library(model, events, seconds),
        }
    )
    return [
        [torch.cuda.get_device_name(), "A second"],
        *([n, f"{r:,.0f}"] for n, r in rates.items()),
    ]
