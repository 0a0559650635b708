"""Amazon Transcribe Call Analytics and Amazon Connect Contact Lens, which list turns with roles."""

from msgspec import Struct

from connectors.vendors.records import Document, Said, Saved, Vendor, shaped


class _Turn(Struct, rename="pascal"):
    content: str
    begin_offset_millis: float
    end_offset_millis: float
    participant_role: str | None = None
    participant_id: str | None = None


class _Segment(Struct, rename="pascal"):
    transcript: _Turn | None = None  # the other kinds repeat it, or hold no speech


class _Participant(Struct, rename="pascal"):
    participant_role: str
    participant_id: str | None = None


class _File(Struct, rename="pascal"):
    transcript: list[_Turn] = []
    segments: list[_Segment] = []
    participants: list[_Participant] = []
    language_code: str | None = None


def _saved(document: Document) -> Saved:
    file = shaped(document, _File)
    roles = {person.participant_id: person.participant_role for person in file.participants}
    turns = file.transcript + [
        segment.transcript for segment in file.segments if segment.transcript
    ]
    said = [
        Said(
            (
                turn.participant_role or roles.get(turn.participant_id) or turn.participant_id or ""
            ).lower(),
            turn.content,
            turn.begin_offset_millis / 1000,
            turn.end_offset_millis / 1000,
        )
        for turn in turns
    ]
    return Saved(said, file.language_code)


VENDOR = Vendor(
    lambda document: any(isinstance(document.get(key), list) for key in ("Transcript", "Segments")),
    _saved,
)
