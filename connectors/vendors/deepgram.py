"""Deepgram. A saved response has utterances, or only words; live results are pieces of turns."""

from itertools import groupby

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
from streamer.events import ANYONE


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
    transcript: str = ""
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


class _Heard(Struct):
    channel: _Channel
    start: float
    duration: float
    channel_index: tuple[int, int] = (0, 1)  # and the number of channels
    is_final: bool = False
    speech_final: bool = False
    from_finalize: bool = False


class _Pause(Struct):
    last_word_end: float
    channel: tuple[int, int] = (0, 1)


def _live(document: Document, stream: Stream) -> list[Event]:
    if document["type"] == "Results":
        return _pieces(shaped(document, _Heard), stream)
    if document["type"] == "UtteranceEnd" and (pause := shaped(document, _Pause)).last_word_end > 0:
        return [_silence(stream, pause.channel, pause.last_word_end, pause.last_word_end, True)]
    return [stream.ends()] if document["type"] == "Metadata" and document.get("duration") else []


def _pieces(heard: _Heard, stream: Stream) -> list[Event]:
    best = next(iter(heard.channel.alternatives), _Alternative())
    start, end, (channel, count) = heard.start, heard.start + heard.duration, heard.channel_index
    over = heard.speech_final or heard.from_finalize
    if not best.transcript.strip():
        return [_silence(stream, heard.channel_index, start, end, over)] if heard.is_final else []
    if best.words:
        start, end = best.words[0].start, best.words[-1].end
    said = [Said(on_channel(channel) if count > 1 else None, best.transcript, start, end)]
    if count == 1 and not stream.speaker and any(w.speaker is not None for w in best.words):
        if not heard.is_final:  # its words may yet go to another speaker
            return []
        said = []
        for speaker, run in groupby(best.words, lambda word: word.speaker):
            words = list(run)
            text = " ".join(word.punctuated_word or word.word for word in words)
            said.append(Said(f"spk_{speaker}", text, words[0].start, words[-1].end))
    piece = "fixed" if heard.is_final else "interim"
    return [stream.says(part, piece=piece, final=over or part is not said[-1]) for part in said]


def _silence(stream: Stream, index: tuple[int, int], start: float, end: float, over: bool) -> Event:
    speaker = on_channel(index[0]) if index[1] > 1 else ANYONE
    return stream.says(Said(speaker, "", start, end), piece="fixed", final=over)


LIVE = LiveVendor(
    lambda document: document.get("type") in ("Results", "UtteranceEnd", "Metadata"), _live
)
