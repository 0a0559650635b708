"""Amazon Transcribe's batch output, which lists words."""

from msgspec import Struct, field

from connectors.vendors.records import Document, Said, Saved, Vendor, joined, shaped


class _Alternative(Struct):
    content: str


class _Item(Struct):
    alternatives: list[_Alternative] = []
    start_time: float | None = None  # punctuation has none
    end_time: float = 0
    channel_label: str | None = None
    speaker_label: str | None = None


class _Group(Struct):
    items: list[_Item] = []
    channel_label: str | None = None
    speaker_label: str | None = None


class _Labels(Struct):
    channels: list[_Group] = []
    segments: list[_Group] = []


class _Results(Struct):
    items: list[_Item]
    channel_labels: _Labels = field(default_factory=_Labels)
    speaker_labels: _Labels = field(default_factory=_Labels)
    language_code: str | None = None


class _File(Struct):
    results: _Results


def _saved(document: Document) -> Saved:
    results = shaped(document, _File).results
    # Older files name a word's speaker or channel only in lists of their own.
    speakers = {
        item.start_time: item.speaker_label or segment.speaker_label
        for segment in results.speaker_labels.segments
        for item in segment.items
    }
    groups = results.channel_labels.channels or [_Group(results.items)]
    words = [word for group in groups for word in _words(group, speakers)]
    return Saved(joined(sorted(words, key=lambda word: word.start)), results.language_code)


def _words(group: _Group, speakers: dict[float | None, str | None]) -> list[Said]:
    words: list[Said] = []
    for item in group.items:
        text = item.alternatives[0].content if item.alternatives else ""
        if item.start_time is not None:
            channel = item.channel_label or group.channel_label
            speaker = channel or item.speaker_label or speakers.get(item.start_time)
            words.append(Said(speaker, text, item.start_time, item.end_time))
        elif words:
            words[-1] = words[-1]._replace(text=words[-1].text + text)
    return words


VENDOR = Vendor(
    lambda document: isinstance(document.get("results"), dict) and "items" in document["results"],
    _saved,
)
