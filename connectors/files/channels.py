"""Who is on which channel of a recording."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from connectors.files.errors import BadFile
from streamer import Transcript, media
from streamer.errors import UndecodableMedia
from streamer.events import Role, role_named

log = logging.getLogger(__name__)
_SAMPLE_S = 120
_AUDIBLE = 100  # of 32768


class Seat(NamedTuple):
    speaker: str
    role: Role | None
    channel: int | None  # None: all channels, mixed
    alone: bool  # nobody else is heard there


def seats(path: Path, turns: Sequence[Transcript], names: Sequence[str]) -> list[Seat]:
    """Stereo is customer left and agent right, unless `names` or the two sounding alike say no."""
    count, alike = _survey(path)
    if len(names) > 1 and len(names) != count:
        raise BadFile(
            f"--channels names {len(names)} speakers, and its channels number {count}", path
        )
    roles: dict[str, Role | None] = {}
    for turn in turns:
        roles[turn.speaker] = turn.role or roles.get(turn.speaker) or role_named(turn.speaker)
    if len(names) == 1 or (not names and (count != 2 or alike)):
        if roles:
            return [Seat(speaker, role, None, alone=False) for speaker, role in roles.items()]
        if not names:
            log.info(
                "%s: read as one speaker. If an agent is heard too, give a --transcript.", path
            )
        return [Seat(names[0] if names else "speaker", None, None, alone=True)]
    names = names or ("customer", "agent")
    if not roles:
        return [Seat(name, role_named(name), n, alone=True) for n, name in enumerate(names)]
    sides = [role_named(name) for name in names]
    channels = {
        speaker: names.index(speaker) if speaker in names else sides.index(role)
        for speaker, role in roles.items()
        if speaker in names or (role and role in sides)
    }
    channels |= _loudest(path, count, [turn for turn in turns if turn.speaker not in channels])
    taken = list(channels.values())
    return [
        Seat(speaker, roles[speaker] or sides[channel], channel, taken.count(channel) == 1)
        for speaker, channel in channels.items()
    ]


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


def _loudest(path: Path, count: int, turns: Sequence[Transcript]) -> dict[str, int]:
    """For each speaker, the channel that is loudest while they speak."""
    if not turns:
        return {}
    levels: list[tuple[float, ...]] = []
    with media.opened(path) as file, suppress(UndecodableMedia):
        levels.extend((s.start, *s.channels.std(axis=1)) for s in media.sounds(file))
    times, level = np.array(levels)[:, 0], np.array(levels)[:, 1:]
    level /= level.max(axis=0) + _AUDIBLE
    totals = {turn.speaker: np.zeros(count) for turn in turns}
    for turn in turns:
        first, last = np.searchsorted(times, [turn.start or 0, turn.end or 0])
        totals[turn.speaker] += level[first:last].sum(axis=0)
    return {speaker: int(total.argmax()) for speaker, total in totals.items()}
