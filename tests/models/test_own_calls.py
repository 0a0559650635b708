"""Fine-tuning the shipped bundle on a user's table."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from connectors.demo import RECORDING
from connectors.files.labelled import read_labelled
from models.clips import ClipReader
from models.own_recipe import fitted
from models.recipe import load_recipe
from models.training.base import fitted_to
from models.training.examples import Example
from models.training.forward import Forward
from models.training.run import Training, starting_network
from streamer import Engine, Model, MoodlineError, Options
from tests.calls import chunks, finals, recording, run, says, voice

SAID = {
    "leaving": ["Close my account.", "I want to cancel.", "I am switching provider."],
    "asking": ["How much is it?", "When do you open?", "Where is my parcel?"],
}
CLEAN = """conversation,speaker,text,label,frustrated
1,Ann,Hello,calm,no
1,Bo,Hi,,
2,Ann,Ugh,very cross,0.5
"""


def table(path, calls=6, more=("", "")):
    rows = [f"call id,speaker,text,label{more[0]}"]
    for call in range(calls):
        for label, texts in SAID.items():
            rows += [f"{call},customer,{text},{label}{more[1]}" for text in texts]
    path.write_text("\n".join(rows))
    return path


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def utterances(content, encoding="utf-8"):
        (path := folder / "calls.csv").write_bytes(content.encode(encoding))
        dialogues = read_labelled(path).corpus("test").dialogues
        return [[replace(utterance, id="") for utterance in turns] for turns in dialogues]

    folder = tmp_path_factory.mktemp("tables")
    return utterances


def test_the_shipped_weights_read_back_give_the_shipped_answers(model, tmp_path):
    recipe = fitted_to(model, load_recipe("csv"))
    network, tokenizer = starting_network(recipe, model)
    texts = ["Hello, how can I help?", "This is the third time!", "I am so sorry.", "Fine."]
    turns = [Example("AB"[n % 2], {"text": text}, {}) for n, text in enumerate(texts)]
    with torch.no_grad():
        logits = Forward(network, recipe, tokenizer, tmp_path)([turns], training=False).logits
    ours = (logits["emotion"] * model.manifest.calibration["emotion"].scale).softmax(1).numpy()
    served = Engine(model).process(says(turn.inputs["text"], turn.speaker) for turn in turns)
    assert np.array([[*r.emotions.values()] for r in served]) == pytest.approx(ours, abs=0.03)


def test_own_labels_are_learnt_offline_and_the_other_heads_stay(moodline, model, tmp_path):
    data, out = table(tmp_path / "calls.csv"), tmp_path / "out"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    before = moodline("evaluate", "csv", data, "--format", "json")
    assert "never says asking, leaving" in before.stderr
    command = ("train", "csv", "--data", data, "--out", out)
    assert " asking, " in moodline(*command, env=offline).stderr
    after = moodline("evaluate", "csv", data, "--model", out, "--format", "json")
    assert [json.loads(done.stdout)["accuracy"] for done in (before, after)] == [0, 1]
    tuned, turn = Model(out), says("The price is ridiculous, you people are useless!")
    assert tuned.manifest.calibration["emotion"].data == "csv dev"
    old, new = (Engine(m, Options(aspects=("price",))).process([turn])[0] for m in (model, tuned))
    assert list(new.emotions) == ["asking", "leaving"]
    assert (new.sentiment, new.aspects) == (old.sentiment, old.aspects)
    assert new.frustration > 0.5


def test_recordings_are_heard_on_the_speakers_side_and_kept_in_the_bundle(detectors, tmp_path):
    speech = voice()[6 * 8000 : 9 * 8000]
    (tmp_path / "call.wav").write_bytes(recording("wav", [speech, np.zeros_like(speech)]))
    data = table(tmp_path / "calls.csv", 5, (",recording,start,end", ",call.wav,1,1.5"))
    data.write_text(data.read_text() + "\n4,Agent,Sorry.,,call.wav,2,3")
    calls = read_labelled(data)
    assert calls.utterances[-1].audio is None
    heard, _ = ClipReader().sound(calls.utterances[0].audio)
    assert heard.tolist() == speech[8000:12000].tolist()
    recipe = fitted(load_recipe("csv", ("stages.0.epochs=1", "stages.0.least_steps=1")), calls)
    Training(recipe, calls, tmp_path / "work", detectors).export(tmp_path / "out")
    engine = Engine(tuned := Model(tmp_path / "out"), detectors=detectors)
    assert tuned.modalities == ("text", "audio")
    events = [*chunks(8000, since=6, until=9), says("Cancel it.", "customer", start=6, end=8)]
    (result,) = (result for result in finals(run(engine, events)) if result.text)
    assert (
        result.emotion in SAID and result.modalities["audio"].emotion in Model().manifest.emotions
    )


def test_frustration_alone_is_learnt_and_the_emotions_stay(model, detectors, tmp_path):
    text = table(path := tmp_path / "calls.csv").read_text().replace("label", "frustrated")
    path.write_text(text.replace("leaving", "yes").replace("asking", "no"))
    calls = read_labelled(path)
    recipe = fitted(load_recipe("csv", ("stages.0.batch=6",)), calls)
    Training(recipe, calls, tmp_path / "work", detectors).export(tmp_path / "out")
    turns = [says(text) for text in ("I want to cancel.", "How much is it?", "I am so happy!")]
    old, new = (Engine(m).process(turns) for m in (model, Model(tmp_path / "out")))
    assert new[0].frustration > 0.5 > max(old[0].frustration, new[1].frustration)
    assert new[2].emotion == old[2].emotion == "joy"


@pytest.mark.parametrize("role", ["agent", ""])
def test_an_agent_known_by_one_row_or_by_their_side_is_never_heard(tmp_path, role):
    rows = [f"Bob,{role},1,4", "Ann,,6,8", "Bob,,10,13"]
    lines = ["speaker,role,start,end,text,label,audio", *(f"{r},Hi,a,{RECORDING}" for r in rows)]
    (path := tmp_path / "calls.csv").write_text("\n".join(lines))
    halves = [u.audio and u.audio.half for u in read_labelled(path).utterances]
    assert halves == [None, "left", None]


def test_a_turns_own_clip_is_heard_whole_whatever_its_place_in_the_call(tmp_path):
    (tmp_path / "turn.wav").write_bytes(recording("wav", [voice()[:16000]]))
    (path := tmp_path / "calls.csv").write_text("text,label,audio,start,end\nHi,a,turn.wav,1,3")
    assert read_labelled(path).utterances[0].audio.end is None


def test_the_fifth_held_out_has_a_rare_label_but_is_not_the_only_one_with_it(tmp_path):
    rare = "\n".join(
        f"{call},customer,Grr,{label}" for call, label in ((1, "x"), (3, "y"), (4, "y"))
    )
    (path := table(tmp_path / "calls.csv", 5)).write_text(f"{path.read_text()}\n{rare}")
    calls = read_labelled(path)
    train, dev = (
        {u.emotion for d in calls.corpus(s).dialogues for u in d} for s in ("train", "dev")
    )
    assert train == set(calls.emotions) and "y" in dev


def test_a_changed_table_does_not_resume_and_dev_is_apart_from_train(tmp_path):
    first, longer = (read_labelled(table(tmp_path / f"{n}.csv", n)) for n in (4, 10))
    assert str(first) != str(longer)
    for calls in (first, longer):
        train, dev = (
            {u.id for d in calls.corpus(s).dialogues for u in d} for s in ("train", "dev")
        )
        assert dev and not train & dev and len(train | dev) == len(calls.utterances)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";").replace("0.5", "0,5"),
        CLEAN.replace("calm,no", "CALM. ,No").replace("label", "Label").replace("0.5", "50%"),
        "Calls of May\n\n" + CLEAN.replace("\n", "\r\n,,,,\r\n"),
        CLEAN.replace("1,Bo,Hi,,", ",Bo,Hi,N/A,-"),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, saved):
    clean = read(CLEAN)
    assert [[(u.emotion, u.frustration) for u in turns] for turns in clean] == [
        [("calm", 0), (None, None)],
        [("very cross", 0.5)],
    ]
    assert read(saved) == read(saved, "utf-16") == clean


def test_lone_sentences_have_no_context_and_card_numbers_are_masked(read):
    (first,), (second,) = read("text,label\nIt is 4111 1111 1111 1111,a\nBye,b")
    assert "4111" not in first.text and second.text == "Bye"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("speaker,text\nAnn,Hi", "no header row names"),
        ("text,label\nHi,\n", "no row has a label"),
        ("text,label\nHi, you,calm", r"csv:2: the row has more cells"),
        ("text,label\nHi,a\n,b", r"csv:3: the row has a label but no text"),
        ("name,text,label" + "".join(f"\n{n},Hi,a" for n in range(300)), "a conversation column"),
        ("text,frustration\nHi,3", r"csv:2: the frustration '3' is not"),
        ("text,sentiment\nHi,mixed", r"csv:2: the sentiment 'mixed' is not"),
        ("text,label,audio\nHi,a,gone.wav", r"csv:2: there is no .*gone.wav"),
        ("text,label,audio\nHi,a,calls.csv\nNo,b,calls.csv", "each needs a start and an end"),
        ("text,label,audio,start\nHi,a,calls.csv,3", r"csv:2: .*needs an end"),
        ("text,label,audio,start,end\nHi,a,calls.csv,3,4", r"csv: it cannot be decoded"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, content, message):
    with pytest.raises(MoodlineError, match=message):
        read(content)


@pytest.mark.parametrize(("rows", "message"), [(3, "at least 20"), (30, "label is the same")])
def test_a_table_that_cannot_teach_is_refused(tmp_path, rows, message):
    (path := tmp_path / "calls.csv").write_text("text,label" + "\nHi,calm" * rows)
    with pytest.raises(MoodlineError, match=message):
        fitted(load_recipe("csv"), read_labelled(path))


@given(st.lists(st.sampled_from([*',,,;"\n\n%', "a", "0.5", "yes", "²", "1e9", " ", "\0"])))
def test_any_rows_give_turns_or_a_message(read, pieces):
    try:
        dialogues = read("text,frustration,label\n" + "".join(pieces))
    except MoodlineError as error:
        assert "calls.csv" in str(error)
    else:
        assert all(u.text and 0 <= (u.frustration or 0) <= 1 for turns in dialogues for u in turns)
