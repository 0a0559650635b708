"""Who is on which channel of a recording."""

import logging
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from connectors.files.cast import Cast
from connectors.files.errors import BadFile
from connectors.speakers import NOBODY, USUAL_CHANNELS
from streamer import Transcript, media
from streamer.errors import UndecodableMedia
from streamer.events import Role

log = logging.getLogger(__name__)
_SAMPLE_S = 120
_AUDIBLE = 100  # of 32768


class Seat(NamedTuple):
    speaker: str
    role: Role | None
    channel: int | None  # None: all channels, mixed
    alone: bool  # nobody else is heard there


def seated(path: Path, turns: list[Transcript], cast: Cast) -> tuple[list[Seat], list[Transcript]]:
    """The seats, and the turns with any that name no speaker given to the loudest channel.

    Stereo is customer left and agent right, unless the cast or the two sounding alike say no.
    """
    (count, alike), names = _survey(path), cast.names
    if len(names) > 1 and len(names) != count:
        raise BadFile(f"{len(names)} sides are named, and its channels number {count}", path)
    if len(names) == 1 or (not names and (count != 2 or alike)):
        if not turns and not names:
            log.info(
                "%s: read as one speaker. If an agent is heard too, give a --transcript.", path
            )
        roles = _roles(turns, cast) or {name: cast.role(name) for name in names or [NOBODY]}
        return [Seat(speaker, role, None, not turns) for speaker, role in roles.items()], turns
    names = names or USUAL_CHANNELS
    if not turns:
        return [Seat(name, cast.role(name), n, alone=True) for n, name in enumerate(names)], turns
    if all(turn.speaker == NOBODY for turn in turns):
        loudest = _loudness(path, turns).argmax(axis=1)
        turns = [replace(turn, speaker=names[n]) for turn, n in zip(turns, loudest, strict=True)]
    roles, sides = _roles(turns, cast), [cast.role(name) for name in names]
    channels = {
        speaker: names.index(speaker) if speaker in names else sides.index(role)
        for speaker, role in roles.items()
        if speaker in names or (role and role in sides)
    }
    if unplaced := [speaker for speaker in roles if speaker not in channels]:
        loudness, speakers = _loudness(path, turns), np.array([turn.speaker for turn in turns])
        channels |= {name: int(loudness[speakers == name].sum(0).argmax()) for name in unplaced}
    taken = list(channels.values())
    return [
        Seat(speaker, roles[speaker] or sides[channel], channel, taken.count(channel) == 1)
        for speaker, channel in channels.items()
    ], turns


def _roles(turns: list[Transcript], cast: Cast) -> dict[str, Role | None]:
    roles: dict[str, Role | None] = {}
    for turn in turns:
        roles[turn.speaker] = turn.role or roles.get(turn.speaker) or cast.role(turn.speaker)
    return roles


def _survey(path: Path) -> tuple[int, bool]:
    """How many channels there are, and whether two carry the same voices."""
    count, together, audible = 0, 0, 0
    with media.opened(path) as file, suppress(UndecodableMedia):  # reported when it is read
        for sound in takewhile(lambda sound: sound.start < _SAMPLE_S, media.sounds(file)):
            if (count := len(sound.channels)) != 2:
                break
            left, right = sound.channels.astype(float)
            quiet, loud = sorted((left @ left, right @ right))
            if loud > _AUDIBLE**2 * len(left):
                audible += 1
                # Within 10 dB is a room heard by two microphones; further apart, it is crosstalk.
                together += quiet > loud / 10 and abs(left @ right) > 0.3 * np.sqrt(quiet * loud)
    return count, together > 0.6 * audible


def _loudness(path: Path, turns: list[Transcript]) -> NDArray[np.float64]:
    """(turns, channels): how much each channel sounds during each turn."""
    levels: list[tuple[float, ...]] = []
    with media.opened(path) as file, suppress(UndecodableMedia):
        levels.extend((s.start, *s.channels.std(axis=1)) for s in media.sounds(file))
    times, level = np.array(levels)[:, 0], np.array(levels)[:, 1:]
    level /= level.max(axis=0) + _AUDIBLE
    spans = np.searchsorted(times, [(turn.start or 0, turn.end or 0) for turn in turns])
    return np.array([level[first : max(last, first + 1)].sum(axis=0) for first, last in spans])
