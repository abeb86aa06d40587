"""Remove a text's repeats, so that held-out text has not been seen before."""

import re
from collections.abc import Iterable, Iterator

from .text import tidy_lines

# Shorter lines and sentences, such as "Thank you.", recur in any text.
_SHORTEST_LINE = 40
_SHORTEST_SENTENCE = 20
_SENTENCE_END = re.compile(
    r"""
    (?<=[.!?])(?=[ ])            # a stop before a space
    | (?<=[.!?]["'”’)])(?=[ ])   # the same, inside quotes or brackets
    | (?<=[。！？])              # a Chinese or Japanese stop, which needs no space
    """,
    re.VERBOSE,
)


def drop_repeats(text: str) -> str:
    """The text as one single-spaced line, keeping only the first copy of each line and sentence.

    Case and spacing are ignored. Lines under 40 characters and sentences under 20 always stay:
    "Mr." and "Thank you." recur in any text. Do this before splitting off held-out text.
    """
    lines = _first_occurrences(tidy_lines(text), _SHORTEST_LINE)
    sentences = _SENTENCE_END.split(" ".join(lines))
    return "".join(_first_occurrences(sentences, _SHORTEST_SENTENCE))


def _first_occurrences(pieces: Iterable[str], shortest: int) -> Iterator[str]:
    seen = set()
    for piece in pieces:
        key = piece.strip().casefold()
        if len(key) < shortest or key not in seen:
            seen.add(key)
            yield piece
