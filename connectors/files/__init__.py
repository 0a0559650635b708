"""Files as events. A new text format is a file here and a line in `READERS`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from connectors.embedded import Item
from connectors.files import event_lines, table
from connectors.files.errors import BadFile
from streamer import Delivery, End, MoodlineError, Transcript
from streamer.results import rejected

STANDARD_INPUT = Path("-")
READERS: dict[str, Callable[[Path, str], Iterator[Item]]] = {
    ".jsonl": event_lines.read,
    ".ndjson": event_lines.read,
    ".csv": table.read,
    ".tsv": table.read,
    ".txt": table.read,
}
"""By suffix: (path, conversation id) to events. Any other file is taken for a recording."""


@dataclass(frozen=True)
class Source:
    path: Path
    conversation: str
    transcript: Path | None = None
    channels: tuple[str, ...] = ()

    @property
    def is_recording(self) -> bool:
        return self.path != STANDARD_INPUT and self.path.suffix.lower() not in READERS

    def items(self) -> Iterator[Item]:
        """The file's events, then an `end` for each conversation that had none.

        A fault in the file comes as a `Rejected`, after all that could be read.
        """
        unended: dict[str, None] = {}
        try:
            for item in self._read():
                if isinstance(item, Delivery) and isinstance(item.event, End):
                    unended.pop(item.event.conversation_id, None)
                elif isinstance(item, Delivery):
                    unended[item.event.conversation_id] = None
                yield item
        except OSError as error:
            yield rejected(error.strerror, str(error.filename or self.path))
        except BadFile as error:
            yield rejected(error, error.place)
        for conversation in unended:
            yield Delivery(End(conversation_id=conversation))

    def _read(self) -> Iterator[Item]:
        if self.path == STANDARD_INPUT:
            # Its own reader: a thread blocked on sys.stdin's would abort the interpreter's exit.
            with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
                yield from event_lines.parse(lines, "stdin")
        elif not self.is_recording:
            yield from READERS[self.path.suffix.lower()](self.path, self.conversation)
        else:
            from connectors.files import recording  # FFmpeg is slow to import

            words = (
                list(Source(self.transcript, self.conversation).items()) if self.transcript else []
            )
            yield from (item for item in words if not isinstance(item, Delivery))
            turns = _one_conversation(words, self.transcript)
            yield from recording.read(self.path, self.conversation, turns, self.channels)


def sources(
    paths: Sequence[Path], transcript: Path | None, channels: Sequence[str]
) -> list[Source]:
    """A conversation is named for its file: by the stem, or by the path where stems clash."""
    stems = Counter(path.stem for path in paths)
    found = [
        Source(
            path,
            _printable(path.stem if stems[path.stem] == 1 else str(path)),
            transcript,
            tuple(channels),
        )
        for path in paths
    ]
    if transcript and (len(found) > 1 or not found[0].is_recording):
        raise MoodlineError("--transcript goes with exactly one audio or video file")
    if transcript and transcript.suffix.lower() not in READERS:
        raise MoodlineError(f"--transcript takes a file that ends in {', '.join(READERS)}")
    return found


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()


def _one_conversation(items: Iterable[Item], path: Path | None) -> list[Transcript]:
    events = (item.event for item in items if isinstance(item, Delivery))
    turns = [event for event in events if isinstance(event, Transcript)]
    if path and not turns:
        raise BadFile("it holds no turn, so the recording was not analysed", str(path))
    if len({turn.conversation_id for turn in turns}) > 1:
        raise BadFile("it holds several conversations, and a recording is one", str(path))
    return turns
