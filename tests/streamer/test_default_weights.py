"""The shipped weights read plain cases as anyone would. Scores on corpora are in the model card."""

import pytest

from models.training.augment import as_recognised
from tests.calls import chunks, finals, frames, in_order, run, says, turns


@pytest.mark.parametrize("spell", [str, as_recognised])
@pytest.mark.parametrize(
    ("text", "sentiment", "frustrated"),
    [
        ("This is ridiculous, you people are useless!", "negative", True),
        ("That's wonderful, I'm so happy!", "positive", False),
        ("My postcode is on the last invoice.", "neutral", False),
    ],
)
def test_plain_words_with_and_without_punctuation(new_engine, spell, text, sentiment, frustrated):
    (result,) = new_engine().process([says(spell(text))])
    assert (result.sentiment, result.frustration > 0.5) == (sentiment, frustrated)


def test_frustration_follows_the_speakers_own_earlier_turns_and_nobody_elses(new_engine):
    def after(speaker, text):
        earlier = [says(text, speaker)] * 3
        return new_engine().process([*earlier, says("When will it come?")])[-1].frustration

    angry, calm = "This is ridiculous, you people are useless!", "Thanks, that is good to know."
    assert after("Ann", angry) > after("Bob", angry) == after("Bob", calm) > after("Ann", calm)


def test_valence_and_arousal_point_the_right_way(new_engine):
    texts = [
        "I love it, this is fantastic!",
        "The form is on the table.",
        "This is a horrible disaster!",
    ]
    glad, plain, upset = (new_engine().process([says(text)])[0] for text in texts)
    assert glad.valence > plain.valence > upset.valence
    assert plain.arousal < min(glad.arousal, upset.arousal)


def test_angry_words_in_a_level_synthetic_voice_stay_negative(new_engine):
    results = finals(run(new_engine(provisional=False), in_order(chunks(8000), turns())))
    for angry in results[5:7]:
        assert ("audio" in angry.modalities, angry.sentiment) == (True, "negative")
        assert angry.frustration > 0.5 > results[1].frustration


def test_a_smile_is_joy(new_engine):
    (result,) = finals(run(new_engine(), frames(0, 2)))
    assert result.emotion == result.modalities["video"].emotion == "joy"
