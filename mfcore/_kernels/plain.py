"""The kernel as one would write it, a few rows at a time."""

import numpy as np

from ..validate import Array
from . import TILE_ENTRIES

#: Queries in a masked tile. Half of its last square is computed and then thrown away.
MASKED_ROWS = 64


def sums(queries: Array, keys: Array, values: Array) -> tuple[Array, Array]:
    """Each row's largest score, and exp(scores - largest) @ values."""
    rows = TILE_ENTRIES // len(keys)
    columns = np.ascontiguousarray(keys.T)
    shift = np.empty((len(queries), 1))
    total = np.empty((len(queries), values.shape[1]))
    for start in range(0, len(queries), rows):
        tile = slice(start, start + rows)
        scores = queries[tile] @ columns
        shift[tile], total[tile] = _shifted_sums(scores, values)
    return shift, total


def masked_sums(queries: Array, keys: Array, values: Array) -> tuple[Array, Array]:
    """The same, with query i restricted to the keys up to i."""
    is_future = ~np.tri(MASKED_ROWS, dtype=bool)
    shift = np.empty((len(queries), 1))
    total = np.empty(values.shape)
    for start in range(0, len(queries), MASKED_ROWS):
        stop = min(start + MASKED_ROWS, len(queries))
        tile = slice(start, stop)
        scores = queries[tile] @ keys[:stop].T
        last_square = scores[:, tile]
        last_square[is_future[: stop - start, : stop - start]] = -np.inf
        shift[tile], total[tile] = _shifted_sums(scores, values[:stop])
    return shift, total


def _shifted_sums(scores: Array, values: Array) -> tuple[Array, Array]:
    """The shift and the sums of one tile. This overwrites `scores`."""
    shift = scores.max(axis=1, keepdims=True)
    scores -= shift
    weights = np.exp(scores, out=scores)
    return shift, weights @ values
