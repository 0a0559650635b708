"""Whisper's JSON, which lists segments."""

from msgspec import Struct

from connectors.vendors.records import Document, Said, Saved, Vendor, shaped


class _Segment(Struct):
    text: str
    start: float
    end: float
    speaker: str | None = None  # added by diarising tools
    no_speech_prob: float = 0
    avg_logprob: float = 0


class _File(Struct):
    segments: list[_Segment]
    language: str | None = None


def _saved(document: Document) -> Saved:
    file = shaped(document, _File)
    # Whisper's own rule for what it wrote over silence.
    heard = [s for s in file.segments if not (s.no_speech_prob > 0.6 and s.avg_logprob < -1)]
    return Saved([Said(s.speaker, s.text, s.start, s.end) for s in heard], file.language)


VENDOR = Vendor(lambda document: "segments" in document, _saved)
