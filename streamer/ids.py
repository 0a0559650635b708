"""Results' ids. They come from the input alone, so a replay repeats them."""

_ESCAPES = str.maketrans({mark: f"%{ord(mark):02X}" for mark in "%/@~"})


def escaped(name: str) -> str:
    """A name as part of an id, in which it cannot be mistaken for any other."""
    return name.translate(_ESCAPES)


def leg_id(conversation: str, leg: int) -> str:
    return escaped(conversation) + (f"~{leg}" if leg > 1 else "")


def turn_id(conversation: str, leg: int, speaker: str, key: str) -> str:
    """For a transcript that has an `utterance_id`, the key is that, `escaped`."""
    return f"{leg_id(conversation, leg)}/{escaped(speaker)}/{key}"


def leg_of(result_id: str) -> str:
    """What the ids of one leg's turns, alerts and summary have in common."""
    return result_id.partition("/")[0]
