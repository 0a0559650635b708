"""Results in the making. Turns are gathered here, so that the model reads many at once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from streamer import raising
from streamer.aspects import AspectReader
from streamer.bundle import Modality
from streamer.events import Shed
from streamer.excerpts import Excerpt
from streamer.ids import turn_id
from streamer.model import Model, Question
from streamer.options import Options
from streamer.results import SCHEMA, Emotion, Result, Retracted, Skipped
from streamer.speaker import Speaker
from streamer.state import ConversationState, Past, Turn
from streamer.voice.track import FINAL_HEARS_S, PROVISIONAL_HEARS_S
from streamer.words import MAX_CHARACTERS

_BATCH = 1024  # turns that may wait to be read; the more there are, the more share a length
_MEDIA_WEIGHT = 16  # a turn with sound or faces counts as this many


class _Asked(NamedTuple):
    """A result that lacks the model's answer."""

    fields: dict[str, Any]
    state: ConversationState
    arrival: float


class Outbox:
    def __init__(self, model: Model, options: Options) -> None:
        self.model, self.options = model, options
        self._aspects = AspectReader(model, options.aspects) if options.aspects else None
        self.shed = Shed.NOTHING  # for the event at hand
        self.provisionals_shed = self.frames_shed = 0
        self._ready: list[Result] = []
        self._waiting: list[Result | _Asked | Callable[[], Sequence[Result]]] = []
        self._questions: list[Question] = []
        self._weight = 0

    def provisional(self, state: ConversationState, speaker: Speaker, turn: Turn) -> None:
        turn.revision += 1  # even if unseen, so that a final is the same either way
        if self.options.provisional and self.shed:
            turn.provisionals_shed += 1
            self.provisionals_shed += 1
        elif self.options.provisional:
            turn.announced |= self._ask(state, speaker, turn, final=False) is not None

    def final(self, state: ConversationState, speaker: Speaker, turn: Turn) -> Past | None:
        """The turn as context for later ones. One with nothing in it is retracted."""
        turn.revision += 1
        question = self._ask(state, speaker, turn, final=True)
        if not question and (turn.announced or turn.kind == "words"):
            self.retract(state, turn)
        return question.turn if question and question.inputs else None

    def retract(self, state: ConversationState, turn: Turn) -> None:
        self.add(Retracted(schema=SCHEMA, id=_id(state, turn), conversation_id=state.id))

    def add(self, result: Result) -> None:
        self._waiting.append(result)

    def later(self, make: Callable[[], Sequence[Result]]) -> None:
        """For results that can be made only once the turns before them have been read."""
        self._waiting.append(make)

    def take(self) -> list[Result]:
        """Every result since the last call, in order."""
        self._answer()
        results, self._ready = self._ready, []
        return results

    def _ask(
        self, state: ConversationState, speaker: Speaker, turn: Turn, final: bool
    ) -> Question | None:
        inputs: dict[Modality, list[Excerpt]] = {}
        skipped: dict[Modality, Skipped] = {}
        if turn.start is not None and turn.end is not None:
            hears = FINAL_HEARS_S if final else PROVISIONAL_HEARS_S
            inputs, skipped = speaker.media(max(turn.start, turn.end - hears), turn.end, final)
            # A restored call may have media that this bundle does not read.
            inputs = {m: found for m, found in inputs.items() if m in self.model.modalities}
        self._weight += _MEDIA_WEIGHT if inputs else 1
        words = None
        if turn.text and not self.model.reads(turn.language):
            skipped["text"] = "language"
        elif turn.text and "text" in self.model.modalities:
            words = turn.text[-MAX_CHARACTERS:]
            inputs = {"text": [speaker.words(words, final)], **inputs}
        if not inputs and not turn.text:
            return None
        context = state.past if turn.kind == "words" else speaker.state.wordless
        question = Question(inputs, Past(turn.speaker, words), tuple(context))
        self._questions.append(question)
        fields = {
            "id": _id(state, turn),
            "revision": turn.revision,
            "final": final,
            "conversation_id": state.id,
            "utterance_id": turn.utterance_id,
            "speaker": turn.speaker,
            "role": speaker.state.role,
            "start": turn.start,
            "end": turn.end,
            "text": turn.text,
            "aspects": self._aspects.read(turn.text or "") if self._aspects and words else None,
            "skipped": skipped or None,
            "provisionals_shed": turn.provisionals_shed,
            "language": turn.language,
            "metadata": dict(state.metadata) or None,
        }
        self._waiting.append(_Asked(fields, state, state.clock))
        if self._weight >= _BATCH:
            self._answer()
        return question

    def _answer(self) -> None:
        answers = iter(self.model.answer(self._questions))
        waiting, self._waiting, self._questions, self._weight = self._waiting, [], [], 0
        for item in waiting:
            if isinstance(item, _Asked):
                turn = Emotion(schema=SCHEMA, model=self.model.id, **item.fields, **next(answers))
                self._ready.append(turn)
                if turn.final:
                    self._ready += raising.on_final(
                        item.state, turn, item.arrival, self.options.rules
                    )
            else:
                self._ready += item() if callable(item) else [item]


def _id(state: ConversationState, turn: Turn) -> str:
    return turn_id(state.id, state.leg, turn.speaker, turn.key)
