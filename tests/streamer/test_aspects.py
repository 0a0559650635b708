import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer import Engine, Model, MoodlineError, Options
from streamer.aspects import pattern
from streamer.parts import GpuParts
from streamer.quadrant import quadrant
from streamer.runtime import CPU
from tests.calls import says

MIXED = "the engineer was lovely but the price is a joke"


@pytest.fixture
def about(new_engine):
    def read(text, *aspects, **fields):
        (result,) = new_engine(aspects=aspects).process([says(text, **fields)])
        return result.aspects and [(found.aspect, found.sentiment) for found in result.aspects]

    return read


def test_each_mentioned_aspect_gets_its_own_sentiment(about):
    assert about(MIXED, "delivery", "price", "engineer") == [
        ("price", "negative"),
        ("engineer", "positive"),
    ]
    assert about("The engineer was rude, but the price is great.", "price", "engineer") == [
        ("price", "positive"),
        ("engineer", "negative"),
    ]


def test_a_synonym_is_reported_once_under_the_aspects_name(about):
    assert about("The FEES are outrageous and the cost is awful", "price=cost=fee") == [
        ("price", "negative")
    ]


def test_a_mention_at_the_start_of_a_very_long_turn_is_read(about):
    assert about("The delivery was terrible. " + "And so on. " * 400, "delivery") == [
        ("delivery", "negative")
    ]


def test_unmentioned_unasked_and_unread_aspects_differ(about):
    assert about("That is priceless", "price") == []
    assert about(MIXED) is None
    assert about(MIXED, "price", language="fr") is None


def test_asking_for_aspects_changes_no_other_score(new_engine):
    plain, asked = (new_engine(aspects=a).process([says(MIXED)])[0] for a in ((), ("price",)))
    assert (plain.emotions, plain.frustration) == (asked.emotions, asked.frustration)


def test_widened_padded_batches_give_the_same_aspects(model):
    batched = Model()
    batched.parts = GpuParts(batched.bundle, CPU)
    options = Options(aspects=("engineer", "price"))
    ours, theirs = (Engine(m, options).process([says(MIXED)])[0] for m in (batched, model))
    assert ours.aspects == theirs.aspects


def test_an_empty_term_is_refused(new_engine):
    with pytest.raises(MoodlineError, match="empty term"):
        new_engine(aspects=("price=",))


@pytest.mark.parametrize(
    ("term", "text", "found"),
    [
        ("delivery", "two Deliveries", "Deliveries"),
        ("call centre", "your call-centre's fault", "call-centre"),
        ("fee", "my feet", None),
        ("car", "nobody cares", None),
        ("c++", "in C++ only", "C++"),
        ("價格", "這個價格太貴", "價格"),
    ],
)
def test_terms_match_whole_words_and_plurals(term, text, found):
    match = pattern([term]).search(text)
    assert (match and match[0]) == found


@given(st.text("aY .*(\\[é價$", min_size=1).map(str.strip).filter(bool))
def test_any_term_finds_itself(term):
    assert pattern([term]).search(f"so {term} then")


def test_the_command_prints_aspects_and_the_quadrant(moodline, tmp_path):
    (path := tmp_path / "call.txt").write_text(f"Ann: {MIXED}")
    command = ("analyze", path, "--aspects", "engineer, price=cost,")
    result = json.loads(moodline(*command, "--format", "jsonl").stdout.splitlines()[0])
    assert result["aspects"] == [
        {"aspect": "engineer", "sentiment": "positive"},
        {"aspect": "price", "sentiment": "negative"},
    ]
    assert result["quadrant"] == quadrant(result["valence"], result["arousal"])
    assert "[engineer: positive; price: negative]" in moodline(*command).stdout


def test_the_four_quadrants():
    corners = [(0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)]
    assert [quadrant(*corner) for corner in corners] == ["happy", "angry", "sad", "relaxed"]
