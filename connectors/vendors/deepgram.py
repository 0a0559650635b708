"""Deepgram's pre-recorded response: utterances if they were asked for, and else words."""

from msgspec import Struct

from connectors.vendors.records import Document, Said, Saved, Vendor, joined, on_channel, shaped


class _Span(Struct):
    """A word or an utterance."""

    start: float
    end: float
    word: str = ""
    punctuated_word: str = ""
    transcript: str = ""
    channel: int = 0
    speaker: int | None = None


class _Alternative(Struct):
    words: list[_Span] = []


class _Channel(Struct):
    alternatives: list[_Alternative] = []
    detected_language: str | None = None


class _Results(Struct):
    channels: list[_Channel] = []
    utterances: list[_Span] | None = None


class _File(Struct):
    results: _Results


def _saved(document: Document) -> Saved:
    results = shaped(document, _File).results
    stereo = len(results.channels) > 1 or any(span.channel for span in results.utterances or ())

    def said(span: _Span, channel: int) -> Said:
        diarised = None if span.speaker is None else f"spk_{span.speaker}"
        text = span.transcript or span.punctuated_word or span.word
        return Said(on_channel(channel) if stereo else diarised, text, span.start, span.end)

    language = next((channel.detected_language for channel in results.channels), None)
    if results.utterances:
        return Saved([said(span, span.channel) for span in results.utterances], language)
    words = [
        said(word, number)
        for number, channel in enumerate(results.channels)
        for best in channel.alternatives[:1]
        for word in best.words
    ]
    return Saved(joined(sorted(words, key=lambda word: word.start)), language)


VENDOR = Vendor(
    lambda document: (
        isinstance(document.get("results"), dict)
        and bool(document["results"].keys() & {"channels", "utterances"})
    ),
    _saved,
)
