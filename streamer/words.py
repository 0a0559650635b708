"""Text as the text encoder sees it, in training and in serving."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

MAX_TOKENS = 256
LETTER = r"[^\W\u3040-\u30ff\u3400-\u9fff]"  # Chinese and Japanese put no space between words
MAX_CHARACTERS = 16 * MAX_TOKENS  # bounds the tokenizer's work on a very long turn

# Text that passed through Latin-1 keeps Windows-1252 punctuation as control codes.
_PUNCTUATION = str.maketrans(
    dict.fromkeys("\x91\x92\u2018\u2019", "'")
    | dict.fromkeys("\x93\x94\u201c\u201d", '"')
    | dict.fromkeys("\x96\x97\u2013\u2014", "-")
    | dict.fromkeys("\x85\u2026", "...")
    | {"\xa0": " "}
)


def normalise(text: str) -> str:
    """The text with one spelling for each quote, dash and ellipsis."""
    return text if text.isascii() else text.translate(_PUNCTUATION)


def language_code(tag: str) -> str:
    """A language tag without its region: en for en-GB."""
    return re.split("[-_]", tag.lower())[0]


def token_ids(tokenizer: Tokenizer, text: str) -> list[int]:
    """The ids of the text's last `MAX_TOKENS` tokens, the start and end marks included."""
    ids: list[int] = tokenizer.encode(normalise(text[-MAX_CHARACTERS:])).ids
    return ids if len(ids) <= MAX_TOKENS else ids[:1] + ids[1 - MAX_TOKENS :]


def marked_tokens(
    tokenizer: Tokenizer, text: str, spans: Sequence[tuple[int, int]]
) -> tuple[list[int], NDArray[np.float32]]:
    """A normalised text's first tokens, and (spans, tokens): 1 where a token is in the span."""
    encoding = tokenizer.encode(text)
    starts, ends = np.array(encoding.offsets[:MAX_TOKENS]).T
    marks = [(starts < end) & (ends > start) for start, end in spans]
    return encoding.ids[:MAX_TOKENS], np.array(marks, np.float32)
