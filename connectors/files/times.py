"""Times as people write them in transcripts."""

import re
from contextlib import suppress
from datetime import datetime

from streamer import InvalidEvent

_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?|[.,]\d+)(e[-+]?\d\d?)? ?([ap]m)?")
_UNITS = re.compile(
    r"(?:(\d+) ?h)? ?(?:(\d+) ?m(?:in)?)? ?(?:([\d.,]+) ?(ms|s|sec|secs|seconds?))?"
)
_EPOCH_FROM = 1e9


def seconds(cell: str, unit_s: float = 1) -> tuple[float, bool]:
    """The time in seconds, and whether it is a moment in the day rather than in the call.

    A bare number counts in `unit_s`. Its comma or point marks decimals; with both, the last does.
    """
    text = cell.strip("[]() ").lower()
    if (
        re.fullmatch(r"\d{1,3}([,. \xa0\u202f']\d{3})+[.,]\d+", text)
        and len(set(re.sub(r"\d", "", text))) == 2
    ):
        text = re.sub(r"\D(?=.*\D)", "", text)
    with suppress(ValueError, OverflowError):
        if match := _CLOCK.fullmatch(text):
            hours, minutes, rest, exponent, half = match.groups()
            value = float(rest.replace(",", ".") + (exponent or ""))
            if minutes is None and not half:
                value *= unit_s
                value /= 1000 if value >= 1000 * _EPOCH_FROM else 1
                return value, value >= _EPOCH_FROM
            if not half:
                return int(hours or 0) * 3600 + int(minutes) * 60 + value, False
            hour, minute, value = (hours, minutes, value) if hours else (minutes or "", value, 0)
            return (int(hour) % 12 + 12 * (half == "pm")) * 3600 + int(minute) * 60 + value, True
        if text and (match := _UNITS.fullmatch(text)):
            hours, minutes, rest, unit = match.groups()
            value = float((rest or "0").replace(",", ".")) / (1000 if unit == "ms" else 1)
            return int(hours or 0) * 3600 + int(minutes or 0) * 60 + value, False
        return datetime.fromisoformat(cell).timestamp(), True
    raise InvalidEvent(
        "is not a time; write seconds (62.5), 1:02.5, 0:01:02.5 or an ISO date and time"
    )
