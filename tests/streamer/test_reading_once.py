"""What is read in batches, or kept from one provisional to the next, changes no final."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from streamer import Delivery, Emotion, Shed
from tests.calls import chunks, finals, frames, in_order, run, says, turns


@pytest.fixture
def read(model, monkeypatch):
    """How many steps each encoder has been given."""
    steps, encode = Counter(), model.parts.encode

    def counting(part, inputs):
        steps[part] += sum(map(len, inputs))
        return encode(part, inputs)

    monkeypatch.setattr(model.parts, "encode", counting)
    return steps


def test_turns_of_one_length_get_together_what_each_gets_alone(new_engine):
    draw, words = (
        random.Random(0),
        ["no", "yes", "why", "great", "awful", "you", "late", "thanks", "!", "?"],
    )
    said = [
        says(" ".join(draw.choices(words, k=draw.randint(8, 11))), conversation=str(n % 7))
        for n in range(90)
    ]
    alone = new_engine()
    assert new_engine().process(said) == [
        result for turn in said for result in alone.process([turn])
    ]


def test_unchanged_words_are_read_once_for_all_their_results(new_engine, model, read):
    final = says("Nobody has called me back", "customer", utterance_id="u", start=6, end=9)
    partials = [replace(final, end=end, final=False) for end in (7, 8)]
    engine = new_engine()
    results = [result for event in (*partials, final) for result in engine.process([event])]
    assert [result.final for result in results] == [False, False, True]
    assert read["text"] == len(model.features("text", final.text))


def test_provisionals_read_each_second_of_sound_and_each_face_about_once(new_engine, read):
    events = in_order(chunks(1600), frames(6, 40))
    run(new_engine(provisional=False), events)
    for_finals = read.copy()
    read.clear()
    results = run(new_engine(), events)
    spoken_s = sum(final.end - final.start for final in finals(results))
    assert 0.6 * spoken_s < (read - for_finals)["audio"] / 100 < 1.2 * spoken_s
    assert 0.6 * spoken_s < (read - for_finals)["video"] / 3 < 1.2 * spoken_s
    assert all("audio" in result.modalities for result in results if isinstance(result, Emotion))


def test_finals_owe_nothing_to_the_provisionals_before_them(new_engine):
    partials = [replace(t, text=t.text[:12], end=t.start + 1.2, final=False) for t in turns()]
    events = in_order(chunks(1600), frames(6, 9), partials, turns())
    with_them, without = (finals(run(new_engine(provisional=p), events)) for p in (True, False))
    assert with_them == without != []


def test_a_provisional_does_not_hear_the_turn_before_it(new_engine, read):
    first = says("Hello", "customer", utterance_id="1", start=6, end=9, final=False)
    engine = new_engine()
    unread = [Delivery(chunk, shed=Shed.PROVISIONAL) for chunk in chunks(8000, until=12)]
    engine.process([*unread, first, replace(first, end=7, final=True)])
    read.clear()
    engine.process([replace(first, utterance_id="2", start=7, end=9.2)])
    assert read["audio"] > 150  # read afresh, where the first partial's 3 s would have covered it
