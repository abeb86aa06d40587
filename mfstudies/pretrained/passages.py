"""From what a reader gives a chapter to two halves of passages: one to look at, one held out."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from .corpora import corpus
from .decoder import Decoder
from .encoder import Encoder
from .floats import Floats
from .repeats import drop_repeats
from .text import read_text

#: The largest share of unknown tokens that a text may have.
MOST_UNKNOWN = 0.05
_Scalar = TypeVar("_Scalar", bound=np.generic)


def chosen_text(file: str, encoding: str = "") -> tuple[str, str]:
    """A file's text, or the built-in corpus if ``file`` is empty, without repeats; and its name."""
    if not file:
        return drop_repeats(corpus()), "State of the Union addresses"
    return drop_repeats(read_text(file, encoding)), Path(file).name


def distinct(passages: NDArray[_Scalar]) -> NDArray[_Scalar]:
    """The first copy of each passage, in order. Passages lie along the first axis."""
    first_index: dict[bytes, int] = {}
    for index, passage in enumerate(passages):
        first_index.setdefault(passage.tobytes(), index)
    return passages[list(first_index.values())]


def readable(model: Encoder | Decoder, text: str, length: int) -> tuple[NDArray[np.int64], float]:
    """The text's distinct passages, (passages, length), and its share of unknown tokens.

    Raises ValueError if that share is above :data:`MOST_UNKNOWN`.
    """
    share = model.unknown_share(text)
    if share > MOST_UNKNOWN:
        raise ValueError(
            f"{model.name} cannot read this text: {share:.1%} of its tokens are unknown to the "
            f"model, and at most {MOST_UNKNOWN:.0%} may be. Choose a model for its language"
        )
    return distinct(model.passages(text, length)), share


def cut(sequences: Sequence[Floats], length: int) -> Floats:
    """The distinct consecutive passages of some (n, d) sequences, as (passages, length, d).

    No passage spans two sequences, and what is left at the end of each is dropped.
    """
    longest = max(len(sequence) for sequence in sequences)
    if longest < length:
        raise ValueError(
            f"the longest sequence has {longest} tokens, fewer than passage_length = {length}; "
            "lower that parameter (32 is the least)"
        )
    pieces = []
    for sequence in sequences:
        count = len(sequence) // length
        dim = sequence.shape[1]
        pieces.append(sequence[: count * length].reshape(count, length, dim))
    return distinct(np.concatenate(pieces))


def halves(passages: NDArray[_Scalar], count: int, seed: int) -> list[NDArray[_Scalar]]:
    """``count`` random passages from the first half of ``passages``, and as many from the rest."""
    if 2 * count > len(passages):
        raise ValueError(f"two halves of {count} need {2 * count} passages, got {len(passages)}")
    rng = np.random.default_rng(seed)
    chosen = []
    for half in np.array_split(passages, 2):
        order = rng.permutation(len(half))
        chosen.append(half[order[:count]])
    return chosen
