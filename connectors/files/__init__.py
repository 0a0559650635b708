"""Files as events. A new text format is a file here and a line in `READERS`."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from connectors.files import event_lines, saved_json, spoken_lines, subtitles, table
from connectors.files.cast import Cast
from connectors.files.errors import BadFile
from connectors.items import Item
from streamer import Delivery, End, Transcript
from streamer.results import rejected

log = logging.getLogger(__name__)
STANDARD_INPUT = Path("-")
READERS: dict[str, Callable[[Path, str], Iterator[Item]]] = {
    ".jsonl": event_lines.read,
    ".ndjson": event_lines.read,
    ".csv": table.read,
    ".tsv": table.read,
    ".txt": spoken_lines.read,
    ".lrc": spoken_lines.read,
    ".vtt": subtitles.read,
    ".srt": subtitles.read,
    ".json": saved_json.read,
}
"""By suffix: (path, conversation id) to events. Any other file is taken for a recording."""


@dataclass(frozen=True)
class Source:
    path: Path
    conversation: str
    transcript: Path | None = None
    cast: Cast = field(default_factory=Cast)

    @property
    def is_recording(self) -> bool:
        return self.path != STANDARD_INPUT and self.path.suffix.lower() not in READERS

    def items(self, coarse: bool = False) -> Iterator[Item]:
        """The file's events, then an `end` for each conversation that had none.

        A fault in the file comes as a `Rejected`, after all that could be read. With `coarse`,
        a lone voice comes in long chunks, which are quicker to analyse but unlike a live call.
        """
        unended: dict[str, None] = {}
        unseen = set(self.cast.named_agents)
        try:
            for item in self._read(coarse):
                if not isinstance(item, Delivery):
                    yield item
                    continue
                if isinstance(event := self.cast.applied(item.event), End):
                    unended.pop(event.conversation_id, None)
                else:
                    unended[event.conversation_id] = None
                    unseen.discard(event.speaker.casefold())
                yield Delivery(event, source=item.source)
        except OSError as error:
            yield rejected(error.strerror, str(error.filename or self.path))
        except BadFile as error:
            yield rejected(error, error.place)
        if unseen and unseen == self.cast.named_agents:
            log.warning("%s: none of its speakers is named by --agent", self.path)
        for conversation in unended:
            yield Delivery(End(conversation_id=conversation))

    def _read(self, coarse: bool) -> Iterator[Item]:
        if self.path == STANDARD_INPUT:
            # Its own reader: a thread blocked on sys.stdin's would abort the interpreter's exit.
            with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
                yield from event_lines.parse(lines, "stdin", "stdin")
        elif not self.is_recording:
            yield from READERS[self.path.suffix.lower()](self.path, self.conversation)
        else:
            from connectors.files import recording  # FFmpeg is slow to import

            words = []
            if self.transcript:
                words = list(Source(self.transcript, self.conversation, cast=self.cast).items())
            yield from (item for item in words if not isinstance(item, Delivery))
            turns = _one_conversation(words, self.transcript)
            yield from recording.read(self.path, self.conversation, turns, self.cast, coarse)


def _one_conversation(items: Iterable[Item], path: Path | None) -> list[Transcript]:
    events = (item.event for item in items if isinstance(item, Delivery))
    turns = [event for event in events if isinstance(event, Transcript)]
    if path and not turns:
        raise BadFile("it holds no turn, so the recording was not analysed", str(path))
    if len({turn.conversation_id for turn in turns}) > 1:
        raise BadFile("it holds several conversations, and a recording is one", str(path))
    return turns
