import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer import to_json
from streamer.redaction import Redactor
from tests.calls import run, says

CARD = "4539148803436467"
ENGLISH = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SPANISH = ["cero", "uno", "dos", "tres", "cuatro", "cinco", "seis", "siete", "ocho", "nueve"]
SPELLINGS = [str, lambda digit: ENGLISH[int(digit)], lambda digit: SPANISH[int(digit)].upper()]


def masked(*texts):
    redactor = Redactor()
    return [redactor.mask("Ann", text, final=True) for text in texts]


@pytest.mark.parametrize(
    "number",
    [
        CARD,
        "4539 1488 0343 6467 12 29",
        "4539-1488-0343-6467, 12/29",
        f"{CARD}1229",
        "3782 822463 10005",
        "forty five thirty nine, one four double eight, "
        "oh three four three, um, sixty-four sixty-seven",
        "cuarenta y cinco treinta y nueve catorce ochenta y ocho cero tres cuarenta y tres 6467",
    ],
)
def test_a_card_number_is_masked_without_any_cue(number):
    assert masked(f"It is {number} I think") == ["It is #### I think"]


@given(st.sampled_from(SPELLINGS), st.lists(st.integers(1, 15), max_size=5, unique=True))
def test_after_a_cue_no_piece_of_a_split_number_shows(spell, cuts):
    edges = [0, *sorted(cuts), 16]
    pieces = [" ".join(map(spell, CARD[a:b])) for a, b in pairwise(edges)]
    turns = [turn for piece in pieces for turn in (piece, "okay")]
    assert set(masked("Your card number, please?", *turns, "737")[1:]) == {"####", "okay"}


def test_without_a_cue_the_piece_that_completes_a_card_and_the_code_are_masked():
    assert masked("4539 1488", "0343 6467", "then 737")[1:] == ["####", "then ####"]


@pytest.mark.parametrize(
    "text",
    [
        "Order 123-4567890 cost $1,299.99",
        "Call me on 0207 946 0958",
        "Two weeks? Oh, the one I had",
    ],
)
def test_ordinary_numbers_stay_in_finals(text):
    assert masked(text) == [text]


def test_a_cue_wears_off():
    assert masked("I lost my card", *["okay"] * 6, "Flat 12")[-1] == "Flat 12"


@given(
    st.text(st.sampled_from("4 1a\u0130\u00df\u0663\u00b2\ufb01.") | st.characters(codec="utf-8"))
)
def test_a_partial_shows_no_digit(text):
    assert not re.search(r"\d", Redactor().mask("Ann", text, final=False))


def test_no_result_or_snapshot_holds_the_number(new_engine):
    engine = new_engine()
    events = [says(f"it's {CARD[:n]}", utterance_id="u", end=n, final=n == 16) for n in (8, 12, 16)]
    for event in events:
        results = engine.process([event])
        assert CARD[:8].encode() not in to_json(*results) + engine.snapshot("c")
    assert CARD in run(new_engine(redact=False), events)[-1].text
