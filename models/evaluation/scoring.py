"""Matches a replay's finals to its labels, and scores them."""

from collections.abc import Iterable, Mapping

from models.corpora.records import Corpus
from models.evaluation.measures import Pair, Report, measure
from models.evaluation.replay import Replay
from streamer import Emotion, MoodlineError, Result, Retracted
from streamer.bundle import Bundle
from streamer.ids import escaped, turn_id


def check_labels(corpus: Corpus, bundle: Bundle) -> None:
    """Refuses a bundle that answers another question than the corpus asks."""
    own = bundle.manifest.readings.get(corpus.reading) if corpus.reading else None
    known, wanted = set(own or bundle.manifest.emotions), set(corpus.emotions)
    if wanted and not (wanted <= known if corpus.reading else wanted == known):
        raise MoodlineError(
            f"the bundle's emotions ({', '.join(sorted(known))}) are not the corpus's "
            f"({', '.join(sorted(wanted))}). Train one for it with `moodline train`."
        )
    if corpus.reading and corpus.reading not in bundle.modalities:
        raise MoodlineError(f"the bundle has no {corpus.reading} part, which this corpus needs")


class Finals:
    """Gathers exactly one outcome for each utterance of one replay, from one bundle."""

    def __init__(self, replay: Replay, model: str) -> None:
        self._model = model
        self._utterances = {
            turn_id(conversation, 1, utterance.speaker, escaped(utterance.id)): utterance
            for conversation, dialogue in replay.conversations.items()
            for utterance in dialogue
        }
        if len(self._utterances) != sum(map(len, replay.corpus.dialogues)):
            raise MoodlineError("the corpus lists an utterance twice")
        self._outcomes: dict[str, Emotion | None] = {}

    def __len__(self) -> int:
        return len(self._outcomes)

    @property
    def missing(self) -> int:
        return len(self._utterances) - len(self._outcomes)

    def add(self, results: Iterable[Result]) -> None:
        for result in results:
            if isinstance(result, Retracted) and result.id in self._utterances:
                self._note(result.id, None)
            elif isinstance(result, Emotion) and result.final and result.id in self._utterances:
                if result.model != self._model:
                    raise MoodlineError(
                        f"a worker answered with the bundle {result.model}, not {self._model}. "
                        "Give `evaluate` and every worker the same --model."
                    )
                if "overload" in (result.skipped or {}).values():
                    raise MoodlineError("a worker shed video. Start it with --no-shed.")
                self._note(result.id, result)

    def pairs(self) -> list[Pair]:
        if self.missing:
            raise MoodlineError(
                f"{self.missing} of {len(self._utterances)} utterances got no final"
            )
        return [(utterance, self._outcomes[key]) for key, utterance in self._utterances.items()]

    def _note(self, key: str, final: Emotion | None) -> None:
        first = self._outcomes.setdefault(key, final)
        if (first and first.emotions) != (final and final.emotions):
            raise MoodlineError(f"{self._utterances[key].id} got two finals that disagree")


def score(replay: Replay, pairs: list[Pair], model: str) -> Report:
    return full_report(replay.corpus, pairs, replay.protocol, model, replay.clips.masked)


def full_report(
    corpus: Corpus, pairs: list[Pair], protocol: str, model: str, masked: Mapping[str, int]
) -> Report:
    if not (scores := measure(corpus, pairs)):
        raise MoodlineError("nothing to score: no labelled turn got the head that its label is for")
    return {
        "protocol": protocol,
        "model": model,
        **scores,
        "context_only": max(0, len(pairs) - scores["scored"]),
        "masked": dict(masked),
        "notes": corpus.notes,
    }
