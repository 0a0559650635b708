"""Speakers' names, where a source gives only a channel or nothing."""

import re
from collections.abc import Sequence

USUAL_CHANNELS = ("customer", "agent")
NOBODY = "speaker"  # where a source does not say who speaks


def on_channel(number: int) -> str:
    """The speaker on a channel, counted from 0, until the user's names are applied."""
    return f"ch_{number}"


def named(speaker: str, channels: Sequence[str]) -> str:
    """The user's name for a channel. Any other speaker keeps theirs."""
    match = re.fullmatch(r"ch_([0-9]{1,3})", speaker)
    return channels[int(match[1])] if match and int(match[1]) < len(channels) else speaker


def channel_names(listed: str | None) -> tuple[str, ...]:
    return tuple(name.strip() for name in (listed or "").split(",") if name.strip())
