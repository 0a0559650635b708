"""AssemblyAI's transcript: utterances if speakers or channels were asked for, and else words."""

from msgspec import Struct

from connectors.vendors.records import Document, Said, Saved, Vendor, joined, on_channel, shaped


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
