"""How well a voice is read while it is still speaking, on CREMA-D's test clips."""

from collections import defaultdict

from msgspec.structs import replace

from benchmarks.rig import Rows, Setting
from connectors.downloads import detectors_in
from models.corpora import load_corpus
from models.evaluation.replay import Replay
from models.metrics import classification_scores
from streamer import Audio, Emotion, Engine, Transcript
from tests.calls import whole


def table(setting: Setting) -> Rows:
    corpus, detectors = load_corpus("crema-d", setting.data / "crema-d", "test"), detectors_in(None)
    pairs = defaultdict(list)
    for (clip,), events in zip(corpus.dialogues, Replay(corpus).dialogues(), strict=True):
        events = list(events)
        final = next(event for event in events if isinstance(event, Transcript))
        # The words open the turn, and each second of speech after that brings a provisional.
        opening = replace(final, end=None, final=False)
        sound = [event for event in events if isinstance(event, Audio)]
        results = whole(Engine(setting.model, detectors=detectors), [opening, *sound, final])
        heard = [r for r in results if isinstance(r, Emotion) and "audio" in r.modalities]
        if len(heard) > 1 and heard[-1].final:
            ways = {
                "First provisional": heard[0],
                "Last provisional": heard[-2],
                "Final": heard[-1],
            }
            for name, result in ways.items():
                pairs[name].append((clip.emotion, result.modalities["audio"].emotion))
    rows = [["Result", "Clips", "Unweighted recall"]]
    for name, both in pairs.items():
        recall = classification_scores(*zip(*both, strict=True)).unweighted_recall
        rows.append([name, f"{len(both):,}", f"{100 * recall:.1f}"])
    return rows
