"""A reader's own attention layer: token vectors and weights that must belong together."""

from pathlib import Path

import numpy as np

from . import token_checks
from .floats import Floats
from .head_arrays import read_heads
from .heads import Heads
from .passages import cut
from .token_arrays import CONFIRMATION, read_token_file

# Chapter 12 draws a line and a cell for each head.
_MOST_HEADS = 1024
# For `distance_from_a_norm`. In the models that we tried, a norm's output that was rounded to
# bfloat16 gave at most 0.04, and the states before the norm nearly always 0.3 or more.
_FAR_FROM_A_NORM = 0.1
# A head whose scores have a smaller standard deviation than this acts as a plain average.
_FLAT_SCORES = 0.2
# That deviation is measured on about this many tokens.
_SCORED_TOKENS = 512


def read_arrays(tokens_file: str, weights_file: str, length: int) -> tuple[Floats, Heads]:
    """A reader's own layer: its distinct passages, (passages, length, d), and its heads.

    The files are those of :func:`.read_tokens` and :func:`.read_heads`. Raises ValueError if the
    vectors look like a model's states before a norm, or if no head's scores vary on them, unless
    the tokens file also holds ``is_attention_input=True``.
    """
    if not tokens_file or not weights_file:
        raise ValueError("tokens_file and weights_file go together: give both")
    file = read_token_file(tokens_file)
    passages = cut(file.sequences(), length)
    dim = passages.shape[-1]

    heads = read_heads(weights_file, dim)
    if len(heads) > _MOST_HEADS:
        raise ValueError(
            f"weights_file has {len(heads):,} heads, and this chapter takes at most "
            f"{_MOST_HEADS}: measure them in parts"
        )
    if not heads.norms().any():
        raise ValueError("weights_file: every A is zero, so there is no attention to measure")

    if not file.is_confirmed:
        _refuse_wrong_vectors(passages.reshape(-1, dim), heads, Path(tokens_file).name)
    return passages, heads


def _refuse_wrong_vectors(vectors: Floats, heads: Heads, name: str) -> None:
    """Refuse vectors, (n, d), that are probably not the ones which these heads read."""
    if _are_states_before_a_norm(vectors):
        sign = "these look like a model's states, but not like the output of a norm"
    elif _are_flat(vectors, heads):
        sign = (
            f"every head's scores are nearly flat, with a standard deviation below {_FLAT_SCORES}, "
            "so the vectors or the scale of A may be wrong"
        )
    else:
        return
    raise ValueError(
        f"tokens file {name!r}: {sign}. If the model normalises before attention, save the vectors "
        "after that norm, and not its hidden_states. If these are the very vectors that the query "
        f"and key matrices multiply, say so: numpy.savez(file, tokens=tokens, {CONFIRMATION}=True)"
    )


def _are_states_before_a_norm(vectors: Floats) -> bool:
    if not token_checks.is_from_a_model(vectors):
        return False
    return token_checks.distance_from_a_norm(vectors) > _FAR_FROM_A_NORM


def _are_flat(vectors: Floats, heads: Heads) -> bool:
    # An odd stride reaches every position of passages whose length is a power of two.
    stride = 2 * (len(vectors) // (2 * _SCORED_TOKENS)) + 1
    queries, keys, _ = heads.project(vectors[::stride])
    # The keys are centred, so each query's scores have mean 0.
    deviations = (np.std(q @ k.T, dtype=np.float64) for q, k in zip(queries, keys, strict=True))
    return all(deviation < _FLAT_SCORES for deviation in deviations)
