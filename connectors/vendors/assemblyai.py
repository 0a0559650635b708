"""AssemblyAI. A saved file has utterances, or only words; a live `Turn` replaces the last."""

from msgspec import Struct

from connectors.speakers import on_channel
from connectors.vendors.records import (
    Document,
    LiveVendor,
    Said,
    Saved,
    Stream,
    Vendor,
    joined,
    shaped,
)
from streamer import Event


class _Span(Struct):
    text: str
    start: float  # milliseconds
    end: float
    speaker: str | None = None
    channel: int | None = None  # from 1


class _File(Struct):
    utterances: list[_Span] | None = None
    words: list[_Span] | None = None
    language_code: str | None = None


def _saved(document: Document) -> Saved:
    file = shaped(document, _File)
    spans = [
        Said(
            on_channel(span.channel - 1) if span.channel else span.speaker,
            span.text,
            span.start / 1000,
            span.end / 1000,
        )
        for span in file.utterances or file.words or ()
    ]
    return Saved(spans if file.utterances else joined(spans), file.language_code)


# Whisper's output may list words too, but in seconds, and it has segments or a duration.
VENDOR = Vendor(
    lambda document: (
        bool(document.keys() & {"utterances", "words"})
        and not document.keys() & {"segments", "duration"}
    ),
    _saved,
)


class _Turn(Struct):
    turn_order: int
    transcript: str
    end_of_turn: bool = False
    words: list[_Span] = []
    speaker_label: str | None = None
    language_code: str | None = None


def _live(document: Document, stream: Stream) -> list[Event]:
    if document["type"] != "Turn":
        return [stream.ends()] if document["type"] == "Termination" else []
    turn = shaped(document, _Turn)
    # `transcript` holds only the words that are settled, so it is empty at first.
    text = turn.transcript or " ".join(word.text for word in turn.words)
    if not text:
        return []
    start, end = (turn.words[0].start, turn.words[-1].end) if turn.words else (0, 0)
    said = Said(None, text, start / 1000, end / 1000)
    fields = {"utterance_id": str(turn.turn_order), "language": turn.language_code}
    return stream.diarised(said, turn.speaker_label, turn.end_of_turn, **fields)


_TYPES = ("Begin", "Turn", "Termination", "SpeakerRevision", "SpeechStarted")
LIVE = LiveVendor(lambda document: document.get("type") in _TYPES, _live)
