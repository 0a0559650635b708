"""Users' text, made safe to show."""

import re

# Control codes drive a terminal, and direction marks reorder what is around them.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda mark: " " if mark[0].isspace() else "\ufffd", text)


def clock(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


COLOURS = {
    "anger": "red",
    "disgust": "magenta",
    "fear": "yellow",
    "joy": "green",
    "sadness": "blue",
    "surprise": "cyan",
}


def spreadsheet_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = inert(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
