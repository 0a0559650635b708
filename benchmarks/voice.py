"""Seconds of sound a second on one core, speech detection included, beside wav2vec2-base."""

import tempfile
import wave
from pathlib import Path

import numpy as np

from benchmarks import peers, rig
from benchmarks.rig import Rows, Setting, Way, timed
from connectors.downloads import detectors_in
from connectors.files import Source
from models.clips import ClipReader
from models.corpora import load_corpus
from streamer import Audio, Delivery, Engine, Model, Options
from streamer.voice import RATE
from streamer.voice.codecs import Resampler, decode
from tests.calls import both_sides, finals, whole

PEER_SECONDS = 25


def inputs(data: Path) -> dict[str, np.ndarray]:
    """One speaker's sound each."""
    reader, clips = ClipReader(), load_corpus("crema-d", data / "crema-d", "test").dialogues
    sounds = (reader.sound(dialogue[0].audio) for dialogue in clips[::2])
    acted = np.concatenate([Resampler(rate).resample(samples) for samples, rate in sounds])
    longest = max((data / "calls").glob("*.wav"), key=lambda path: path.stat().st_size)
    return {"A caller's side": both_sides(longest)[0], "CREMA-D clips, end to end": acted}


def library(model: Model, events: list, seconds: float) -> Way:
    settings = model, Options(provisional=False, transcript_wait_s=0), detectors_in(None)
    return lambda: seconds / timed(lambda: whole(Engine(*settings), events))


def as_events(sound: np.ndarray, path: Path) -> list:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(sound.tobytes())
    return [item.event for item in Source(path, "call").items() if isinstance(item, Delivery)]


def spoken(model: Model, events: list) -> list[np.ndarray]:
    """The stretches that hold speech."""
    sound = np.concatenate([decode(e.data, e.encoding) for e in events if isinstance(e, Audio)])
    turns = finals(whole(Engine(model, Options(provisional=False), detectors_in(None)), events))
    return [sound[int(turn.start * RATE) : int(turn.end * RATE)] for turn in turns]


def peer(clips: list[np.ndarray], seconds: float, device: str = "cpu") -> Way:
    """The peer is given the speech alone, already found, and is credited with all the seconds."""
    speech = sum(map(len, clips)) / RATE
    step = 1 if device == "cuda" else 1 + int(speech // PEER_SECONDS)
    sample = [
        clip.repeat(2) / np.float32(32768) for clip in sorted(clips, key=len)[step // 2 :: step]
    ]
    way = peers.wav2vec2(sample, device)
    return lambda: way() * seconds / speech


def rates(setting: Setting, sound: np.ndarray, address: str, path: Path) -> dict[str, float]:
    rig.pin([rig.MEASURED])
    sound = np.pad(sound, (0, RATE))  # or the last turn would wait for a timer
    model, seconds, events = setting.model, len(sound) / RATE, as_events(sound, path)
    clips = spoken(model, events)
    mels, detector = [model.features("audio", clip) for clip in clips], detectors_in(None).speech
    framed = np.pad(sound[: len(sound) // 256 * 256], (32, 0))

    def bare() -> None:
        detector.detect(framed, bytes(1024))
        model.parts.encode("audio", mels)

    return setting.medians(
        {
            "Peer: wav2vec2-base pipeline": peer(clips, seconds),
            "Our voice and speech files, bare": lambda: seconds / timed(bare),
            "Library": library(model, events, seconds),
            "`analyze`, start-up included": lambda: (
                seconds
                / timed(
                    lambda: setting.command("analyze", path, "--no-transcribe", "--format=jsonl")
                )
            ),
            "Kafka, one worker": lambda: (
                seconds / setting.through_kafka(address, events, len(clips), "--transcript-wait=0")
            ),
        }
    )


def table(setting: Setting) -> Rows:
    rows = [["Input", "Read by", "Times real time", "× wav2vec2", "Of bare"]]
    with rig.brokers() as address, tempfile.TemporaryDirectory() as scratch:
        for title, sound in inputs(setting.data).items():
            found = rates(setting, sound, address, Path(scratch, "sound.wav"))
            theirs, limit, *_ = found.values()
            for number, (name, rate) in enumerate(found.items()):
                first = "" if number else f"{title}, {len(sound) / RATE:,.0f} s"
                rows.append(
                    [
                        first,
                        name,
                        f"{rate:.1f}" if rate < 100 else f"{rate:.0f}",
                        f"{rate / theirs:.1f}",
                        f"{rate / limit:.0%}",
                    ]
                )
    return rows
