"""Softmax averages for stacks of small contexts, in the precision of a trained model."""

import math

import numpy as np
from numpy.typing import NDArray

from .floats import Floats, check_memory

# A weight below e^-60 of the largest cannot change a float32 sum. We raise it to that, because
# arithmetic on subnormal numbers is slow.
_LOWEST_SCORE = -60.0
# Scores within this of zero need neither that floor, since they differ by less than 60, nor a
# shift, since float32 holds their exponentials.
_TAME_SCORE = 30.0
# Values within this factor of 1 can be multiplied by those exponentials in float32.
_TAME_VALUE = 1e8


def attend(
    queries: Floats, keys: Floats, values: Floats, mask: NDArray[np.bool_] | None = None
) -> Floats:
    """Softmax averages of ``values`` for stacks of contexts, in the precision of the input.

    Shapes are (..., m, r), (..., n, r), (..., n, k) -> (..., m, k); leading axes broadcast. Query
    i sees key j only where the (m, n) ``mask`` is true, and a hidden key has no effect, whatever
    it holds. All scores are held in memory: for one large context use
    :func:`mfcore.softmax.average`.
    """
    scores = _scores(queries, keys, mask)
    largest = np.abs(values).max()
    if np.isfinite(largest):
        return _average(scores, values, mask, float(largest))

    # Zero weight times NaN is NaN. So we average without the broken values, and then spoil only
    # the outputs that see one.
    is_broken = ~np.isfinite(values)
    sound = np.where(is_broken, 0, values)
    result = _average(scores, sound, mask, float(np.abs(sound).max()))
    if mask is None:
        return np.where(is_broken.any(axis=-2, keepdims=True), np.nan, result)
    return np.where(mask @ is_broken, np.nan, result)


def is_tame(scores: Floats) -> bool:
    """Whether the scores can be exponentiated as they are, with no shift."""
    return bool(scores.min() > -_TAME_SCORE and scores.max() < _TAME_SCORE)


def soft_weights(scores: Floats, largest: float = 1.0) -> Floats:
    """Turn scores, in place, into weights that are proportional to their softmax in each row.

    ``largest`` is the size of the largest value that the weights will multiply.
    """
    if 1 / _TAME_VALUE < largest < _TAME_VALUE and is_tame(scores):
        return np.exp(scores, out=scores)
    scores -= scores.max(axis=-1, keepdims=True)
    # A faint key with a huge value still counts, so huge values lower the floor.
    floor = _LOWEST_SCORE - math.log(max(largest, 1.0))
    if not scores.min() >= floor:  # written so that it is true for NaN
        np.maximum(scores, floor, out=scores)
    return np.exp(scores, out=scores)


def _scores(queries: Floats, keys: Floats, mask: NDArray[np.bool_] | None) -> Floats:
    """The scores, (..., m, n), with -inf for hidden keys."""
    contexts = math.prod(np.broadcast_shapes(queries.shape[:-2], keys.shape[:-2]))
    count = contexts * queries.shape[-2] * keys.shape[-2]
    check_memory(f"{count:,} scores", count * queries.itemsize)
    with np.errstate(invalid="ignore", over="ignore"):  # hidden keys may hold anything
        scores = queries @ keys.mT
    if mask is None:
        return scores
    if mask.dtype != bool:
        raise ValueError(f"mask must be true where a key is seen, got dtype {mask.dtype}")
    if not mask.any(axis=-1).all():
        raise ValueError("mask hides every key from one of the queries")
    np.copyto(scores, -np.inf, where=~mask)
    return scores


def _average(
    scores: Floats, values: Floats, mask: NDArray[np.bool_] | None, largest: float
) -> Floats:
    weights = soft_weights(scores, largest)
    if mask is not None:
        weights *= mask  # the floor on the scores has given hidden keys a little weight
    return weights @ values / weights.sum(axis=-1, keepdims=True)
