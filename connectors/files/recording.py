"""An audio or video file, with or without its transcript, as events in the order spoken."""

import heapq
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from connectors.files.cast import Cast
from connectors.files.channels import Seat, seated
from connectors.files.errors import BadFile
from connectors.items import Item
from streamer import Audio, Delivery, Event, InvalidEvent, Transcript, Video, media
from streamer.events import media_time
from streamer.results import rejected
from streamer.voice.track import FINAL_HEARS_S

log = logging.getLogger(__name__)
_LAST_TURN_S = 15
_COARSE_S = 2


def read(
    path: Path, conversation: str, turns: list[Transcript], cast: Cast, coarse: bool
) -> Iterator[Item]:
    path.stat()  # a missing file is not an undecodable one
    if turns and all(turn.start is None for turn in turns):
        log.warning("%s: not used, because its transcript has no start times", path)
        yield from map(Delivery, turns)
        return
    turns = _with_ends(turns)
    try:
        table, turns = seated(path, turns, cast)
    except InvalidEvent as error:
        raise BadFile(
            f"it {error}. Give a recording, or a transcript such as .csv, .vtt or .json.", path
        ) from None
    recording = _Recording(path, turns[0].conversation_id if turns else conversation, table, turns)
    roles = {seat.speaker: seat.role for seat in table}
    words = _in_order([replace(turn, role=roles[turn.speaker]) for turn in turns])
    merged: Iterable[tuple[float, Event]] = heapq.merge(
        recording.sound(coarse),
        recording.frames(),
        words,
        key=lambda pair: pair[0],
    )
    for time, event in merged:
        yield Delivery(event, source=f"{path} at {time:.1f} s")
    yield from (rejected(f"it {fault}", str(path)) for fault in recording.faults)


def _with_ends(turns: list[Transcript]) -> list[Transcript]:
    """A final that gives only its start runs until the next turn's."""
    starts = np.unique([turn.start for turn in turns if turn.start is not None])
    starts = np.append(starts, starts[-1:] + _LAST_TURN_S)
    return [
        replace(turn, end=float(starts[np.searchsorted(starts, turn.start, "right")]))
        if turn.final and turn.start is not None and turn.end is None
        else turn
        for turn in turns
    ]


def _in_order(turns: list[Transcript]) -> list[tuple[float, Transcript]]:
    """A turn without times keeps its place after the one above it."""
    timed, time = [], 0.0
    for turn in turns:
        time = media_time(turn) or time
        timed.append((time, turn))
    return sorted(timed, key=lambda pair: pair[0])


class _Recording:
    def __init__(
        self, path: Path, conversation: str, table: list[Seat], turns: list[Transcript]
    ) -> None:
        self._path, self._conversation, self._seats = path, conversation, table
        self._spans = {
            seat.speaker: np.array(
                [
                    (t.start, t.end)
                    for t in turns
                    if t.speaker == seat.speaker and t.start is not None and t.end
                ]
            ).reshape(-1, 2)
            for seat in table
        }
        self._has_turns = bool(turns)
        self.faults: set[str] = set()

    def sound(self, coarse: bool) -> Iterator[tuple[float, Audio]]:
        try:
            with media.opened(self._path) as file:
                # A long chunk would run ahead of another speaker's sound, or of the frames.
                alone = len(self._seats) == 1 and not media.moving_pictures(file)
                for sound in media.sounds(file, _COARSE_S if coarse and alone else media.CHUNK_S):
                    chunks = [chunk for seat in self._seats for chunk in self._chunks(sound, seat)]
                    yield from ((sound.start, chunk) for chunk in chunks)
        except InvalidEvent as error:
            self.faults.add(str(error))

    def frames(self) -> Iterator[tuple[float, Video]]:
        try:
            with media.opened(self._path) as file:
                for time, picture in media.frames(file):
                    from streamer.face.pictures import encode_picture  # OpenCV is slow to import

                    if (seat := self._on_screen(time)) and not self._unheard(seat, time, time):
                        encoding, data = encode_picture(picture)
                        yield (
                            time,
                            Video(**self._about(seat), start=time, encoding=encoding, data=data),
                        )
        except InvalidEvent as error:
            self.faults.add(str(error))

    def _chunks(self, sound: media.Sound, seat: Seat) -> Iterator[Audio]:
        """On a shared channel, a speaker is given only the stretches in which they speak."""
        samples = sound.mono() if seat.channel is None else sound.channels[seat.channel]
        end = sound.start + len(samples) / sound.rate
        if self._unheard(seat, sound.start, end):
            return
        spans = (
            np.array([[sound.start, end]]) if seat.alone else self._during(seat, sound.start, end)
        )
        for first, stop in sorted(
            ((spans - sound.start) * sound.rate).round().clip(0).astype(int).tolist()
        ):
            yield Audio(
                **self._about(seat),
                start=sound.start + first / sound.rate,
                encoding="pcm_s16le",
                sample_rate=sound.rate,
                data=samples[first:stop].tobytes(),
                transcribe=not self._has_turns,
            )

    def _on_screen(self, time: float) -> Seat | None:
        """Whose frame it is: the one who is speaking, or with no transcript the first customer."""
        if self._has_turns:
            return next((s for s in self._seats if len(self._during(s, time, time))), None)
        return min(self._seats, key=lambda seat: seat.role == "agent")

    def _unheard(self, seat: Seat, start: float, end: float) -> bool:
        """A final hears only a long turn's end. The rest would give up waiting for its words."""
        ends = self._during(seat, start, end)[:, 1]
        return bool(len(ends) and ends.min() > end + FINAL_HEARS_S + 1)

    def _during(self, seat: Seat, start: float, end: float) -> np.typing.NDArray[np.float64]:
        spans = self._spans[seat.speaker]
        return np.asarray(spans[(spans[:, 0] <= end) & (start <= spans[:, 1])])

    def _about(self, seat: Seat) -> dict[str, Any]:
        return {"conversation_id": self._conversation, "speaker": seat.speaker, "role": seat.role}
