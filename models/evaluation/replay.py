"""A corpus as the events that a live conversation would have sent."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import starmap
from uuid import uuid4

from models.clips import ClipReader
from models.corpora.records import Corpus, Dialogue, Utterance
from models.training.augment import as_recognised
from streamer import Audio, End, Event, Transcript, Video
from streamer.bundle import MODALITIES, Modality
from streamer.face.pictures import encode_picture
from streamer.voice import RATE
from streamer.voice.codecs import Resampler, encode_mulaw

_GAP_S = 2  # between utterances, so that no clip is heard as part of another


@dataclass
class Replay:
    corpus: Corpus
    without: tuple[Modality, ...] = ()
    context: bool = True
    recognised: bool = False
    telephone: bool = False
    run: str = field(default_factory=lambda: f"evaluate-{uuid4().hex[:12]}")
    clips: ClipReader = field(default_factory=ClipReader)

    @property
    def conversations(self) -> dict[str, Dialogue]:
        """By an id that no other run uses."""
        dialogues = self.corpus.dialogues
        if not self.context:
            dialogues = [[utterance] for dialogue in dialogues for utterance in dialogue]
        return {f"{self.run}-{number}": dialogue for number, dialogue in enumerate(dialogues)}

    @property
    def protocol(self) -> str:
        utterances = [utterance for dialogue in self.corpus.dialogues for utterance in dialogue]
        has = {
            "text": any(u.text for u in utterances),
            "audio": any(u.audio for u in utterances),
            "video": any(u.video or u.face for u in utterances),
        }
        sent = ", ".join(m for m in MODALITIES if has[m] and m not in self.without) or "nothing"
        details = [
            f"sent as {sent}",
            "past turns only" if self.context else "no context",
            *["lower case without punctuation"] * self.recognised,
            *["8 kHz mu-law"] * self.telephone,
            *[f"scored on the {self.corpus.reading} reading alone"] * bool(self.corpus.reading),
        ]
        return "; ".join([self.corpus.protocol, *details])

    def dialogues(self) -> Iterator[Iterator[Event]]:
        """Each conversation's events, from its first to its `end`."""
        return starmap(self._events, self.conversations.items())

    def _events(self, conversation: str, dialogue: Dialogue) -> Iterator[Event]:
        start = 0.0
        for utterance in dialogue:
            chunks = [*self._audio(conversation, utterance, start)]
            end = start + sum(map(_seconds, chunks))
            frames = [*self._video(conversation, utterance, start)]
            end = max([end, *(frame.start for frame in frames)])
            media: list[Audio | Video] = [*chunks, *frames]
            yield from sorted(media, key=lambda chunk: chunk.start)
            text = "" if "text" in self.without else utterance.text or ""
            # Even with no words, a transcript is what marks out the utterance.
            yield Transcript(
                conversation_id=conversation,
                speaker=utterance.speaker,
                utterance_id=utterance.id,
                text=as_recognised(text) if self.recognised else text,
                start=start if media else None,
                end=end if media else None,
            )
            start = float(int(end + 1 + _GAP_S))
        yield End(conversation_id=conversation)

    def _audio(self, conversation: str, utterance: Utterance, start: float) -> Iterator[Audio]:
        if "audio" in self.without or not utterance.audio:
            return
        if not (sound := self.clips.sound(utterance.audio)):
            return
        samples, rate = (Resampler(sound[1]).resample(sound[0]), RATE) if self.telephone else sound
        for first in range(0, len(samples), rate):
            second = samples[first : first + rate]
            yield Audio(
                conversation_id=conversation,
                speaker=utterance.speaker,
                start=start + first // rate,
                encoding="mulaw" if self.telephone else "pcm_s16le",
                sample_rate=rate,
                data=encode_mulaw(second) if self.telephone else second.tobytes(),
            )

    def _video(self, conversation: str, utterance: Utterance, start: float) -> Iterator[Video]:
        if "video" in self.without:
            return
        frames = self.clips.frames(utterance.video) if utterance.video else None
        if utterance.face and (face := self.clips.picture(utterance.face)) is not None:
            frames = [(0.0, face)]
        for time, picture in frames or ():
            encoding, data = encode_picture(picture)
            yield Video(
                conversation_id=conversation,
                speaker=utterance.speaker,
                start=start + time,
                encoding=encoding,
                data=data,
            )


def _seconds(chunk: Audio) -> float:
    return len(chunk.data) / chunk.sample_rate / (2 if chunk.encoding == "pcm_s16le" else 1)
