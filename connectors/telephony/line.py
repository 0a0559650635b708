"""What the protocols share: a call's identity and roles, and frames joined to chunks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from connectors.speakers import USUAL_CHANNELS, channel_names
from connectors.telephony.handshake import Credentials, Handshake
from streamer import Audio, InvalidEvent
from streamer.events import UNKNOWN, Metadata, role_named

Encoding = Literal["pcm_s16le", "mulaw"]
FAULTS = (InvalidEvent, msgspec.DecodeError, RecursionError)
"""What a message that breaks its protocol raises."""
_LONGEST_S = 1  # of a chunk; the gateway flushes sooner when it has time
_JITTER_S = 0.06
_SETTINGS = {"conversation_id", "channels", "language", "transcribe", "token"}  # are no metadata


class Joiner:
    """One stream of frames, in which several speakers' samples may alternate."""

    def __init__(self, blanks: Sequence[Audio], chunks: list[Audio]) -> None:
        self._blanks, self._chunks, self._held = blanks, chunks, bytearray()
        self._rate, self._offset = blanks[0].sample_rate, blanks[0].start
        self._sample = np.dtype("<i2" if blanks[0].encoding == "pcm_s16le" else "u1")
        self._width = self._sample.itemsize * len(blanks)
        self._chunk_bytes = _LONGEST_S * self._rate * self._width
        self._sent = 0  # samples

    @property
    def position(self) -> float:
        """Seconds into the stream."""
        return (self._sent + len(self._held) // self._width) / self._rate

    def add(self, frame: bytes) -> None:
        self._held += frame
        if len(self._held) >= self._chunk_bytes:
            self.flush()

    def move_to(self, seconds: float) -> None:
        """Skips what was not sent. The clock never goes back, since that would lose sound."""
        if (seconds - _JITTER_S) * self._rate > self._sent + len(self._held) / self._width:
            self.flush()
            self._sent = round(seconds * self._rate)

    def speaks(self, language: str) -> None:
        self.flush()
        self._blanks = [replace(blank, language=language) for blank in self._blanks]

    def flush(self) -> None:
        if not (count := len(self._held) // self._width):
            return
        size, start = count * self._width, round(self._offset + self._sent / self._rate, 6)
        samples = np.frombuffer(self._held[:size], self._sample).reshape(count, -1)
        del self._held[:size]
        self._sent += count
        for number, blank in enumerate(self._blanks):
            self._chunks.append(replace(blank, start=start, data=samples[:, number].tobytes()))


class Line:
    """One socket's messages. A protocol fills in `signed`, `text` and `binary`.

    `join` is given the conversation and the stream's position, and says where in the
    conversation the stream began.
    """

    SUBPROTOCOLS: ClassVar[tuple[str, ...]] = ()

    def __init__(self, handshake: Handshake, join: Callable[[str, float], float]) -> None:
        self.handshake, self._join = handshake, join
        self.chunks: list[Audio] = []
        self.replies: list[str] = []
        self.joiners: list[Joiner] = []
        self.conversation: str | None = None
        self.offset = 0.0
        self.over = False

    @staticmethod
    def signed(handshake: Handshake, credentials: Credentials) -> bool:
        """Whether the vendor's own credentials vouch for the request."""
        return False

    def text(self, message: str) -> None:
        raise InvalidEvent("this protocol has no text messages")

    def binary(self, frame: bytes, elapsed_s: float) -> None:
        raise InvalidEvent("this protocol has no binary messages")

    def refuse(self, reason: str) -> None:
        """Tells the other side, if the protocol has a way, that the call is not taken further."""
        self.over = True

    @property
    def position(self) -> float:
        return max((joiner.position for joiner in self.joiners), default=0)

    def _open(
        self,
        call: str,
        parameters: Mapping[str, Any],
        streams: Sequence[Sequence[str]],
        encoding: Encoding,
        rate: int,
        position: float = 0,
    ) -> None:
        """Starts the call. `streams` names the speakers of each stream of frames."""
        if self.conversation:
            raise InvalidEvent("the call was started twice")
        metadata: Metadata = {
            key: value
            for key, value in parameters.items()
            if key.lower() not in _SETTINGS and isinstance(value, str | int | float | bool)
        }
        parameters = _any_case(parameters)
        blank = Audio(
            conversation_id=str(parameters.get("conversation_id") or call),
            language=str(parameters.get("language") or "") or None,
            metadata=metadata or None,
            transcribe=str(parameters.get("transcribe")).lower() not in ("false", "0", "no"),
            speaker="agent",
            start=0,
            encoding=encoding,
            sample_rate=rate,
            data=b"",
        )
        # Whoever is not known to be the customer may be an agent, whose voice must not be read.
        blanks = [
            [replace(blank, speaker=name, role=role_named(name) or "agent") for name in names]
            for names in streams
        ]
        self.conversation = blank.conversation_id
        self.offset = self._join(self.conversation, position)
        for stream in blanks:
            joiner = Joiner([replace(b, start=self.offset) for b in stream], self.chunks)
            joiner.move_to(position)
            self.joiners.append(joiner)


def speakers(parameters: Mapping[str, Any], count: int) -> tuple[str, ...]:
    """Who is on each of the tracks. The calling party comes first, so an outbound call swaps."""
    parameters = _any_case(parameters)
    if names := channel_names(str(parameters.get("channels") or "")):
        if len(set(names)) != count or len(names) != count:
            raise InvalidEvent(f"channels must give {count} different names")
        return names
    if count == 1:
        return (UNKNOWN,)
    outbound = str(parameters.get("direction")).lower().startswith("outbound")
    return USUAL_CHANNELS[::-1] if outbound else USUAL_CHANNELS


def _any_case(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in parameters.items()}
