"""Whether fusion helps both ways: feeling in the voice alone, in the words alone, and in neither.

python -m benchmarks.fusion CREMA_D_FOLDER [POLITE_CALL.wav ...]

A polite call is read with the transcript beside it (same name, .csv) if there is one.
"""

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from connectors import embedded
from connectors.demo import RECORDING, TRANSCRIPT
from connectors.downloads import detectors_in
from connectors.files import Source
from connectors.items import Item
from models.corpora import load_corpus
from models.evaluation.replay import Replay
from streamer import Delivery, Emotion, Engine, Model, Options
from tests.calls import finals

MODEL, DETECTORS = Model(), detectors_in(None)


def read(items: Iterable[Item]) -> list[Emotion]:
    engine = Engine(MODEL, Options(provisional=False), DETECTORS)
    return [final for results in embedded.replayed(engine, items) for final in finals(results)]


def main(crema_d: str, *calls: str) -> None:
    corpus = load_corpus("crema-d", Path(crema_d), "test")
    for acted in ("anger", "neutral"):
        clips = replace(corpus, dialogues=[d for d in corpus.dialogues if d[0].emotion == acted])
        said = [
            f.emotion for events in Replay(clips).dialogues() for f in read(map(Delivery, events))
        ]
        print(
            f"neutral words acted as {acted}:",
            f"{said.count(acted) / len(said):.0%} of {len(said)} read as {acted}",
        )
    for final in read(Source(RECORDING, "demo", TRANSCRIPT).items()):
        if "audio" in final.modalities:
            print(f"level synthetic voice: {final.sentiment:<9}{final.emotion:<9}{final.text}")
    for path in map(Path, calls):
        for transcript in (None, path.with_suffix(".csv")):
            if transcript and not transcript.exists():
                continue
            heard = [
                f for f in read(Source(path, "call", transcript).items()) if "audio" in f.modalities
            ]
            calm = sum(f.emotion in ("neutral", "joy") and f.sentiment != "negative" for f in heard)
            way = "words and voice" if transcript else "voice alone"
            emotions = dict(Counter(final.emotion for final in heard))
            print(
                f"{path.name}, {way}:",
                f"{calm} of {len(heard)} customer turns neutral or positive {emotions}",
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
