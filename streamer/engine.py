"""The engine: events in, results out. It is synchronous and reads no clock."""

import heapq
from collections import OrderedDict, defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress

import msgspec

from streamer.conversation import Conversation
from streamer.detectors import Detectors
from streamer.errors import InvalidEvent
from streamer.events import Audio, Delivery, End, Event, Shed, Video, media_time
from streamer.model import Model
from streamer.options import Options
from streamer.outbox import Outbox
from streamer.results import Rejected, Result, rejected
from streamer.state import FORMAT, NEVER, Closed, ConversationState, decode_snapshot
from streamer.voice.track import VoiceTrack

_CLOSED_REMEMBERED = 20_000
_AHEAD = 512  # events


class Engine:
    """Reads any number of conversations. Each has its own clock, so none affects another."""

    def __init__(
        self,
        model: Model | None = None,
        options: Options | None = None,
        detectors: Detectors | None = None,
    ) -> None:
        self.outbox = Outbox(model or Model(), options or Options())
        self._detectors = detectors or Detectors()
        self._conversations: dict[str, Conversation] = {}
        self._timers: list[tuple[float, str]] = []  # a heap; only what `_scheduled` lists counts
        self._scheduled: dict[str, float] = {}
        self._now = -NEVER
        self.closed: OrderedDict[str, Closed] = OrderedDict()
        """The recently closed conversations, so that a later leg gets new ids and keeps roles."""
        self.changed: set[str] | None = None
        """If given a set, gathers the conversations whose snapshot or `closed` entry changed."""

    def __len__(self) -> int:
        """The number of open conversations."""
        return len(self._conversations)

    def __contains__(self, conversation_id: str) -> bool:
        return conversation_id in self._conversations

    def process(self, events: Iterable[Event | Delivery | Rejected]) -> list[Result]:
        """The results that these events cause. A bad one gives a `Rejected` and stops nothing."""
        if isinstance(events, list | tuple):  # reading ahead in anything else might block or raise
            for first in range(0, len(events), _AHEAD):
                look_ahead([(self, some := events[first : first + _AHEAD])])
                self.feed(some)
        else:
            self.feed(events)
        return self.outbox.take()

    def advance(self, now: float) -> list[Result]:
        """The results of the timers that are due by `now`, on the clock that arrivals are on."""
        self.fire(now)
        return self.outbox.take()

    def sibling(self) -> "Engine":
        """An engine with its own conversations, and this one's outbox and so its batches."""
        engine = Engine(self.outbox.model, self.outbox.options, self._detectors)
        engine.outbox = self.outbox
        return engine

    def feed(self, events: Iterable[Event | Delivery | Rejected]) -> None:
        """`process`, but the results stay in the outbox. A `Rejected` keeps its place there."""
        for item in events:
            if isinstance(item, Rejected):
                self.outbox.add(item)
                continue
            delivery = item if isinstance(item, Delivery) else Delivery(item)
            self.outbox.shed = delivery.shed
            try:
                self._receive(delivery)
            except InvalidEvent as error:
                self.outbox.add(rejected(error, delivery.source))
        self.outbox.shed = Shed.NOTHING

    def fire(self, now: float, backlogged: Container[str] = ()) -> None:
        """`advance`, but the results stay in the outbox, and conversations with a backlog wait."""
        self._now, ripe = max(self._now, now), []
        while self._timers and self._timers[0][0] <= now:
            due, name = heapq.heappop(self._timers)
            if self._scheduled.get(name) == due:
                del self._scheduled[name]
                ripe.append(self._conversations[name])
        for conversation in ripe:
            if conversation.state.id not in backlogged:
                conversation.advance(now)
            self._file(conversation)

    @property
    def due(self) -> float:
        """No timer runs out before this time."""
        return self._timers[0][0] if self._timers else NEVER

    def finish(self) -> list[Result]:
        """Closes every conversation, as at the end of a file, and gives their last results."""
        for conversation in list(self._conversations.values()):
            conversation.close()
            self._file(conversation)
        self._timers.clear()
        return self.outbox.take()

    def snapshot(self, conversation_id: str) -> bytes | None:
        """An open conversation's state, without sound or pictures; None if it is not open."""
        conversation = self._conversations.get(conversation_id)
        return msgspec.msgpack.encode(conversation.state) if conversation else None

    def restore(self, snapshot: bytes) -> None:
        """Resumes a conversation, even one from another bundle. `refill` brings back its media."""
        state, model = decode_snapshot(snapshot), self.outbox.model
        if state.model != model.id:
            state.model, state.past = model.id, model.read_again(state.past)
            for speaker in state.speakers.values():
                speaker.wordless = []
        self._conversations[state.id] = Conversation(state, self.outbox, self._detectors)
        self._file(self._conversations[state.id])

    def media_sources(self) -> list[str]:
        """The sources of the oldest chunk kept of each stream. `refill` needs all from there on."""
        speakers = (s for c in self._conversations.values() for s in c.speakers.values())
        return [source for speaker in speakers for source in speaker.sources() if source]

    def refill(self, chunk: Audio | Video, source: str | None) -> None:
        """Gives a restored conversation a chunk from before its snapshot. Nothing is emitted."""
        conversation = self._conversations.get(chunk.conversation_id)
        if conversation and chunk.speaker in conversation.speakers:
            with suppress(InvalidEvent):  # it was rejected the first time
                conversation.speakers[chunk.speaker].refill(chunk, source)

    def _receive(self, delivery: Delivery) -> None:
        event, name = delivery.event, delivery.event.conversation_id
        if (arrival := delivery.arrival) is None:
            arrival = max(self._now, media_time(event) or 0)
        conversation = self._conversations.get(name)
        if conversation and conversation.due <= arrival:
            if delivery.arrival is None:
                conversation.skip_to(arrival)
            conversation.advance(arrival)
            self._file(conversation)
        if not conversation or conversation.closed:
            if isinstance(event, End) and name in self.closed:
                return
            conversation = self._open(name)
        try:
            conversation.receive(event, arrival, delivery.source)
        finally:
            self._file(conversation)

    def _open(self, name: str) -> Conversation:
        if len(self) >= (limit := self.outbox.options.max_conversations):
            raise InvalidEvent(f"the limit of {limit} open conversations is reached")
        before = self.closed.pop(name, Closed())
        state = ConversationState(FORMAT, self.outbox.model.id, name, before.leg + 1, before.agents)
        self._conversations[name] = Conversation(state, self.outbox, self._detectors)
        return self._conversations[name]

    def _file(self, conversation: Conversation) -> None:
        """Notes a conversation's next timer, or that it has closed."""
        name = conversation.state.id
        changed = [name]
        if conversation.closed:
            del self._conversations[name]
            self._scheduled.pop(name, None)
            self.closed[name] = conversation.remains()
            if len(self.closed) > _CLOSED_REMEMBERED:
                changed.append(self.closed.popitem(last=False)[0])
        elif conversation.due < self._scheduled.get(name, NEVER):
            self._scheduled[name] = conversation.due
            heapq.heappush(self._timers, (conversation.due, name))
            if len(self._timers) > 2 * len(self._scheduled) + 64:
                self._timers = sorted((due, key) for key, due in self._scheduled.items())
        if self.changed is not None:
            self.changed.update(changed)


def look_ahead(work: Iterable[tuple[Engine, Iterable[object]]]) -> None:
    """Batches speech detection over what these siblings will be fed next. No result changes."""
    coming: dict[VoiceTrack, list[Audio]] = defaultdict(list)
    for engine, items in work:
        for item in items:
            event = item.event if isinstance(item, Delivery) else item
            if isinstance(event, Audio) and (
                conversation := engine._conversations.get(event.conversation_id)
            ):
                speaker = conversation.speakers.get(event.speaker)
                if speaker and speaker.sound:
                    coming[speaker.sound].append(event)
    if coming:
        streams = [(track.ahead(chunks), track.state.memory) for track, chunks in coming.items()]
        engine._detectors.speech.foresee(streams)
