import random
import shutil

import numpy as np
import pytest

from streamer import Detectors
from streamer.detectors import SPEECH_FILE
from streamer.runtime import open_session
from streamer.voice.speech import CONTEXT, FRAME, NO_MEMORY
from tests.calls import chunks, in_order, run, voice

SOUND = voice()[40_000 : 40_000 + CONTEXT + 150 * FRAME]


def test_our_graph_gives_what_sileros_own_gives(detectors):
    ours, memory = detectors.speech.detect(SOUND, NO_MEMORY)
    published, theirs = open_session(detectors.folder / SPEECH_FILE), []
    state = np.zeros((2, 1, 128), np.float32)
    for first in range(0, 150 * FRAME, FRAME):
        frame = SOUND[None, first : first + CONTEXT + FRAME] / np.float32(32768)
        chance, state = published.run(None, {"input": frame, "state": state, "sr": np.array(8000)})
        theirs.append(chance.item())
    assert min(ours) < 0.1 < 0.9 < max(ours)
    assert ours == pytest.approx(theirs, abs=1e-4)
    assert np.frombuffer(memory, np.float32) == pytest.approx(state.ravel(), abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_detecting_many_calls_at_once_changes_no_result(new_engine, detectors, monkeypatch, seed):
    draw, calls = random.Random(seed), []
    for name in "abcde":
        usual = name in "abc"
        size, rate = (
            (1600, 8000) if usual else draw.choice([(160, 8000), (2400, 8000), (800, 16000)])
        )
        call = list(chunks(size, rate, since=draw.uniform(4, 7), until=12, conversation=name))
        call.insert(draw.randrange(len(call)), draw.choice(call))  # a repeat, or one out of order
        del call[draw.randrange(len(call))]
        calls.append(call)
    events = in_order(*calls)
    one_at_a_time = run(new_engine(), iter(events))
    sizes, detect = [], detectors.speech._run
    monkeypatch.setattr(detectors.speech, "_run", lambda *a: sizes.append(len(a[0])) or detect(*a))
    engine = new_engine()
    together = [r for n in range(0, len(events), 20) for r in engine.process(events[n : n + 20])]
    assert max(sizes) > 1
    assert together + run(engine, []) == one_at_a_time != []


def test_the_graph_is_kept_and_a_damaged_copy_is_made_again(detectors, tmp_path):
    expected = detectors.speech.detect(SOUND, NO_MEMORY)
    published = shutil.copy(detectors.folder / SPEECH_FILE, tmp_path)
    assert Detectors(tmp_path).speech.detect(SOUND, NO_MEMORY) == expected
    (kept,) = (path for path in tmp_path.iterdir() if str(path) != published)
    kept.write_bytes(b"damaged")
    assert Detectors(tmp_path).speech.detect(SOUND, NO_MEMORY) == expected
    assert kept.stat().st_size > 1000
