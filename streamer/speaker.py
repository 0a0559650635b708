"""One speaker's media, and what of it a turn may use."""

from collections.abc import Iterator
from typing import Any

from streamer.bundle import Modality
from streamer.detectors import Detectors
from streamer.errors import UndecodableMedia
from streamer.events import Audio, Video
from streamer.excerpts import Excerpt, Recent
from streamer.face.track import FaceState, FaceTrack
from streamer.results import Skipped
from streamer.state import NEVER, SpeakerState
from streamer.voice.speech import Speech
from streamer.voice.track import KEPT_S, VoiceState, VoiceTrack

_PAUSE_S = 2  # past a chunk's own length; some phone systems send nothing during silence
_MAX_SPANS = 256


class Speaker:
    def __init__(self, state: SpeakerState, detectors: Detectors) -> None:
        self.state, self._detectors = state, detectors
        self.voice = VoiceTrack(state.voice, detectors.speech) if state.voice else None
        self.faces = FaceTrack(state.faces, detectors.face) if state.faces else None
        self._timing: VoiceTrack | None = None
        self._heard, self._seen = Recent(), Recent()
        self._words: Excerpt | None = None

    @property
    def sound(self) -> VoiceTrack | None:
        return self.voice or self._timing

    def time_speech(self, chunk: Audio) -> Iterator[Speech]:
        """When an agent speaks. Their sound is neither kept nor read."""
        self._timing = self._timing or VoiceTrack(VoiceState(), self._detectors.speech, kept_s=1)
        return self._timing.add(chunk, None)

    def end_timing(self) -> Speech | None:
        return self._timing.pause() if self._timing else None

    def hear(self, chunk: Audio, now: float, source: str | None) -> Iterator[Speech]:
        """The speech that the chunk starts, continues or ends."""
        if not self.voice:
            self.voice = VoiceTrack(VoiceState(), self._detectors.speech)
            self.state.voice = self.voice.state
        heard = self.voice.heard
        yield from self.voice.add(chunk, source)
        if self.voice.heard == heard:  # a repeat
            return
        if self.faces:  # the camera may have been turned off
            self.faces.forget(chunk.start - KEPT_S)
        length = max(0, self.voice.heard - chunk.start)
        self.state.pauses_at = now + length + _PAUSE_S
        self._keep_media(now + length)

    def see(self, chunk: Video, now: float, source: str | None) -> list[float]:
        """The times of the chunk's frames that show a face."""
        faces = self.faces or FaceTrack(FaceState(), self._detectors.face)
        if chunk.encoding != "mp4" and not faces.wants(chunk.start):
            return []
        self.faces, self.state.faces = faces, faces.state
        self._keep_media(now)
        faces.forget(chunk.start - KEPT_S)
        if self.voice and self.voice.state.anchors and self.voice.heard < chunk.start - KEPT_S:
            self._forget_sound()
        return [time for time, picture in _pictures(chunk) if faces.add(time, picture, source)]

    def shed(self, chunk: Video) -> None:
        spans = self.state.video_shed
        joins = spans and 0 <= chunk.start - spans[-1][1] <= 1
        spans.append((spans.pop()[0] if joins else chunk.start, chunk.start))
        del spans[:-_MAX_SPANS]

    def refill(self, chunk: Audio | Video, source: str | None) -> None:
        if isinstance(chunk, Audio) and self.voice:
            self.voice.refill(chunk, source)
        elif isinstance(chunk, Video) and self.faces and self.faces.keeps(source):
            for time, picture in _pictures(chunk):
                self.faces.refill(time, picture)

    def sources(self) -> list[str | None]:
        """Where the oldest kept sound and frame came from."""
        anchors = self.state.voice.anchors[:1] if self.state.voice else []
        frames = self.state.faces.frames[:1] if self.state.faces else []
        return [anchor.source for anchor in anchors] + [source for _, source in frames]

    def forget_media(self) -> None:
        """Lets go of the sound and the faces, but not of how far each stream had come."""
        self.state.pauses_at = self.state.forgets_at = NEVER
        self._heard, self._seen = Recent(), Recent()
        self._forget_sound()
        if self.faces:
            self.faces.forget(NEVER)

    def withhold_media(self) -> None:
        """Drops the media that came before this speaker was known to be an agent."""
        state = self.state
        streams: dict[Modality, Any] = {"audio": self.voice, "video": self.faces}
        state.withheld |= {modality for modality, track in streams.items() if track}
        self.voice = self.faces = state.voice = state.faces = None
        self.forget_media()

    def claim(self, start: float, end: float) -> None:
        self.state.claims.append((start, end))
        del self.state.claims[:-_MAX_SPANS]

    def words(self, text: str, final: bool) -> Excerpt:
        """Words that have not changed since the last provisional are not read again."""
        excerpt = self._words if self._words and self._words.raw == text else Excerpt(text)
        self._words = None if final else excerpt
        return excerpt

    def media(
        self, start: float, end: float, final: bool
    ) -> tuple[dict[Modality, list[Excerpt]], dict[Modality, Skipped]]:
        """The sound and faces of this stretch, and why any stream was not used.

        A final reads them afresh and whole, so that it owes nothing to when provisionals came.
        """
        found: dict[Modality, list[Excerpt]] = {}
        if final:
            self._heard.forget(end)
            self._seen.forget(end)
        if voice := self.voice:
            found["audio"] = (Recent() if final else self._heard).covering(
                start, min(end, voice.heard), lambda since: voice.between(since, end)
            )
        if faces := self.faces:
            found["video"] = (Recent() if final else self._seen).covering(
                start, end, lambda since: faces.between(start, end, since)
            )
        inputs = {modality: excerpts for modality, excerpts in found.items() if excerpts}
        skipped: dict[Modality, Skipped] = dict.fromkeys(sorted(self.state.withheld), "agent")
        if any(first <= end and start <= last for first, last in self.state.video_shed):
            inputs.pop("video", None)
            skipped["video"] = "overload"
        return inputs, skipped

    def _forget_sound(self) -> None:
        if self.voice and self.voice.state.segmenter.first is None:
            self.state.voice = VoiceState(self.voice.state.rate, self.voice.state.received)
            self.voice = VoiceTrack(self.state.voice, self._detectors.speech)

    def _keep_media(self, now: float) -> None:
        held = self.state.forgets_at
        self.state.forgets_at = now + KEPT_S if held == NEVER else max(held, now + KEPT_S)


def _pictures(chunk: Video) -> Iterator[tuple[float, Any]]:
    from streamer.face.pictures import pictures  # OpenCV is slow to import

    try:
        yield from pictures(chunk)
    except UndecodableMedia as error:
        raise UndecodableMedia(f"the video chunk {error}") from None
