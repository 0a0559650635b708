"""The built-in recipes, run on tiny corpora from tiny front ends with random weights."""

import copy
import json
import re
import shutil

import msgspec
import numpy as np
import pytest
import torch

from models.corpora import load_corpus
from models.evaluation.replay import Replay
from models.evaluation.scoring import Finals
from models.network.pruning import prune
from models.recipe import load_recipe
from models.training.augment import in_pieces
from models.training.run import Training, starting_network
from streamer import Engine, Model, MoodlineError, Options
from tests.calls import run, says
from tests.models import corpus_files

QUICK = (
    "stages.0.epochs=40",
    "stages.0.batch=8",
    "stages.0.learning_rate=5e-3",
    "stages.0.front_end_learning_rate=3e-3",
)


def test_the_exported_bundle_gives_what_the_trainer_gave(tiny, detectors, tmp_path):
    """So features, windows and padding are the same in both, and training sees no future."""
    data = corpus_files.meld(tmp_path / "meld")
    recipe = load_recipe("meld", (*tiny, "window=4", "stages.0.epochs=3", "stages.0.batch=8"))
    training = Training(recipe, data, tmp_path / "work", detectors)
    training.export(tmp_path / "out")
    forward, library = training.forward, training.library
    model = Model(tmp_path / "out")
    with torch.no_grad():
        logits = forward(
            library.examples(recipe.stages[0].sources[0], "dev"), training=False
        ).logits
    expected = (logits["emotion"] * model.manifest.calibration["emotion"].scale).softmax(1).numpy()
    replay = Replay(load_corpus("meld", data, "dev"))
    finals, engine = Finals(replay, model.id), Engine(model, Options(provisional=False), detectors)
    finals.add(run(engine, (event for dialogue in replay.dialogues() for event in dialogue)))
    served = [final for _, final in finals.pairs()]
    assert {(*final.modalities, final.frustration) for final in served} == {
        ("text", "audio", "video", None)
    }
    assert np.array([list(final.emotions.values()) for final in served]) == pytest.approx(
        expected, abs=0.015
    )


def test_training_learns_and_never_opens_the_test_split(tiny, detectors, tmp_path):
    data = corpus_files.meld(tmp_path / "meld", clips=False)
    (data / "test_sent_emo.csv").unlink()
    recipe = load_recipe("meld", (*tiny, *QUICK))
    Training(recipe, data, tmp_path / "work", detectors).export(tmp_path / "out")
    model = Model(tmp_path / "out")
    assert model.modalities == ("text",)  # it never saw the others
    results = Engine(model).process(
        says(text, "AB"[n % 2]) for n, text in enumerate(corpus_files.LINES.values())
    )
    assert [result.emotion for result in results] == list(corpus_files.LINES)


def test_the_iemocap_recipe_trains_resumes_and_is_evaluated_as_trained(tiny, moodline, tmp_path):
    data, out = corpus_files.iemocap(tmp_path / "release"), tmp_path / "out"
    settings = (
        *tiny,
        "stages.0.epochs=1",
        "options.iemocap.classes=4",
        "options.iemocap.test_session=3",
    )
    command = ("train", "iemocap", "--data", data, "--out", out, *(f"--set={s}" for s in settings))
    assert "epoch 1/1" in moodline(*command).stderr
    assert "already trained" in moodline(*command).stderr
    assert Model(out).modalities == ("text", "audio", "video")
    report = json.loads(
        moodline("evaluate", "iemocap", data, "--model", out, "--format", "json").stdout
    )
    assert (report["scored"], report["context_only"]) == (5, 3)
    assert "test is session 3" in report["protocol"]


def shortened(name, *settings):
    """A built-in recipe with one short epoch a stage."""
    short = []
    for n, stage in enumerate(load_recipe(name).stages):
        short += [
            f"stages.{n}.sources.{k}.turns=400" for k, s in enumerate(stage.sources) if s.turns
        ]
        short.append(f"stages.{n}.epochs=1")
    return load_recipe(name, (*short, "aspects={shared=1,layers=1}", *settings))


def saved(recipe, path):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
        is_list = isinstance(value, list | tuple)
        return f"[{', '.join(map(toml, value))}]" if is_list else json.dumps(value)

    table = msgspec.to_builtins(recipe)
    path.write_text("\n".join(f"{key} = {toml(value)}" for key, value in table.items()))
    return path


def test_the_default_and_its_teacher_learn_every_head_from_separate_corpora(
    tiny, detectors, tmp_path, caplog
):
    corpus_files.meld(tmp_path / "meld", clips=False)
    corpus_files.crema_d(tmp_path / "crema-d")
    shutil.copytree(tmp_path / "crema-d/AudioWAV", tmp_path / "level-speech")
    corpus_files.ferplus(tmp_path / "ferplus")
    corpus_files.write(tmp_path / "goemotions/labels.txt", "anger\ngratitude\nneutral")
    corpus_files.write(tmp_path / "goemotions/train.tsv", "Ugh\t0\ta\nThanks\t1\tb\nOk\t1,2\tc\n")
    corpus_files.write(
        tmp_path / "emobank/emobank.csv", "id,split,V,A,D,text\na,train,4,3,3,Nice\n"
    )
    corpus_files.mams(tmp_path / "mams")
    large = shortened("large", *tiny, "front_ends.text.frozen=1", "front_ends.audio.frozen=1")
    teacher = saved(large, tmp_path / "teacher.toml")
    gist = saved(
        load_recipe("gist", (tiny[0], "stages.0.sources.0.turns=400")), tmp_path / "gist.toml"
    )
    teachers = {"words": teacher, "voice": teacher, "gist": gist}
    narrower = ["stages.0.prune=48", "stages.1.prune=32", "stages.1.prune_heads=1"]
    default = shortened(
        "default", *tiny, *narrower, *(f"teachers.{n}.recipe={to}" for n, to in teachers.items())
    )
    caplog.set_level("INFO")
    for recipe in (default, large):
        caplog.clear()
        Training(recipe, tmp_path, tmp_path / "work", detectors).export(tmp_path / recipe.name)
        heads = (model := Model(tmp_path / recipe.name)).manifest.heads
        assert len(heads["emotion"]) == len(heads["frustration"]) == 7
        assert heads["valence"] and all("text" in combination for combination in heads["valence"])
        (result,) = Engine(model, Options(aspects=("soup",))).process([says("Nice soup")])
        assert [found.aspect for found in result.aspects] == ["soup"]
    assert re.findall(r"(\w+): already trained", caplog.text) == ["text", "voice"]


def test_a_student_learns_what_its_teacher_says_and_not_the_labels(tiny, detectors, tmp_path):
    """The teacher's copy of the corpus is the same, but it was taught before the labels moved."""
    data = corpus_files.meld(tmp_path / "meld", clips=False)
    teacher = saved(load_recipe("meld", (*tiny, *QUICK)), tmp_path / "teacher.toml")
    stage = load_recipe(str(teacher)).stages[0].name
    Training(load_recipe(str(teacher)), data, tmp_path / "work", detectors)
    table, names = data / "train_sent_emo.csv", "|".join(corpus_files.LINES)
    table.write_text(re.sub(f",({names}),", ",fear,", table.read_text("utf-8")), "utf-8")
    taught = (
        f"teachers.old={{recipe='{teacher}',stage='{stage}'}}",
        "stages.0.sources.0.distil.old=0.9",
    )
    student = load_recipe(str(teacher), taught)
    assert Training(student, data, tmp_path / "work", detectors).score("dev")["accuracy"] == 1


def test_a_teacher_of_one_head_leaves_the_others_to_the_labels(tiny, detectors, tmp_path):
    """The teacher knows who was angry. By the student's turn, no label says so."""
    data = corpus_files.meld(tmp_path / "meld", clips=False)
    heads = "heads=['emotion','frustration']", "calibration={frustration='meld'}"
    teacher = saved(load_recipe("meld", (*tiny, *QUICK, *heads)), tmp_path / "teacher.toml")
    Training(load_recipe(str(teacher)), data, tmp_path / "work", detectors)
    for table in data.glob("*.csv"):
        table.write_text(table.read_text("utf-8").replace(",anger,", ",joy,"), "utf-8")
    taught = (
        f"teachers.old={{recipe='{teacher}',stage='all',only='frustration'}}",
        "stages.0.sources.0.distil.old=1",
    )
    student = Training(load_recipe(str(teacher), taught), data, tmp_path / "work", detectors)
    dialogues = student.library.examples(student.recipe.sources[0], "dev")
    (outputs,) = student.forward.predictions(dialogues, fuse=True)
    angry = np.array([e.utterance.text == corpus_files.LINES["anger"] for e in outputs.examples])
    frustration = outputs.as_targets("frustration")[:, 0]
    assert frustration[angry].min() > 0.5 > frustration[~angry].max()
    assert student.score("dev")["accuracy"] == 1


def test_a_voice_is_sometimes_cut_into_seconds_and_loses_nothing():
    random, counts = np.random.default_rng(0), set()
    for length in random.integers(1, 6 * 8000, 200):
        pieces = in_pieces(samples := np.arange(length).astype(np.int16), random)
        assert np.array_equal(np.concatenate(pieces), samples)
        assert len(pieces) == 1 or all(4000 <= len(piece) <= 12000 for piece in pieces)
        counts.add(len(pieces))
    assert {1, 2, 5} <= counts


@pytest.mark.parametrize("redundant", ["units", "heads"])
def test_pruning_keeps_the_output_when_some_are_redundant(tiny, redundant):
    network, _ = starting_network(load_recipe("meld", tiny))
    front_end, tokens = network["text"].front_end.eval(), torch.randint(5, 60, (20, 30))
    sizes = (40, None) if redundant == "units" else (None, 1)
    with torch.no_grad():
        for layer in front_end.layers:
            layer.intermediate.dense.weight.copy_(torch.randn(32, 32).repeat(3, 1))
            layer.attention.self.value.weight.copy_(torch.randn(32, 32))[:16] = 0
        before = front_end(tokens, torch.full((20,), 30))[0]
        prune(merely_cut := copy.deepcopy(front_end), [], *sizes)
        prune(front_end, tokens, *sizes)
        first = front_end.layers[0]
        widths = first.output.dense.weight.shape[1], first.attention.output.dense.weight.shape[1]
        assert widths == ((40, 32) if redundant == "units" else (96, 16))
        refitted, cut = (
            (narrowed(tokens, torch.full((20,), 30))[0] - before).abs().mean()
            for narrowed in (front_end, merely_cut)
        )
        assert refitted < cut / 5


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("stages.9.epochs=1", "cannot set"),
        ("widht=8", "widht"),
        ("stages.0.parts=['text']", "exactly these parts"),
        ("front_ends.text={}", "needs `pretrained`"),
        ("stages.0.sources.0.distil.nobody=0.5", "not in `teachers`"),
        ("stages.0.curriculum=2", "curriculum needs objects"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(setting, message):
    with pytest.raises(MoodlineError, match=message):
        load_recipe("meld", (setting,))
