"""The kernel with its own exponential, for processors on which NumPy's is not vectorised.

A score is split as j / STEPS + r, with j an integer and |r| <= 1 / (2 STEPS). Its exponential is
entry j of a table times a cubic in r, which is right to 1e-14 relative.
"""

from functools import cache

import numpy as np
from numpy.lib.introspect import opt_func_info

from ..validate import Array
from . import MAX_UNSHIFTED, ROUNDER, TILE_ENTRIES

#: Entries of the table for each unit of score.
STEPS = 512
#: The table starts at the edge of the float range, where it holds 0. It ends at MAX_UNSHIFTED.
LOWEST = -708
#: Larger scores than this cannot be rounded by `ROUNDER`.
MAX_SCORE = 1e12

# With z = STEPS (1 + r), z^3 + _LINEAR z + _CONSTANT is _MULTIPLE times Taylor's cubic for exp(r),
# tilted by _TILT so that its error, r^4 / 24, is spread evenly and so is eight times smaller.
_TILT = 1 / (12 * (2 * STEPS) ** 2)
_LINEAR = (6 / (1 + _TILT) - 3) * STEPS**2
_CONSTANT = 2.0 * STEPS**3
_MULTIPLE = 6 / (1 + _TILT) * STEPS**3


@cache
def pays() -> bool:
    """Whether this kernel saves time. With AVX-512, NumPy's own exponential is vectorised."""
    signatures = opt_func_info("^exp$", "float64").get("exp", {})
    instructions = signatures.get("dd", {}).get("current", "")
    return "AVX512" not in instructions and "X86_V4" not in instructions


def sums(queries: Array, keys: Array, values: Array, shifted: bool = True) -> tuple[Array, Array]:
    """About each row's largest score, and exp(scores - that) @ values.

    With `shifted` false the shift is 0, and the scores must be within MAX_UNSHIFTED of it.
    """
    rows = TILE_ENTRIES // len(keys)
    columns = np.ascontiguousarray(STEPS * keys.T)
    buffers = np.empty((3, min(rows, len(queries)), len(keys)))
    rounded_shift = np.full((len(queries), 1), ROUNDER)  # ROUNDER + STEPS * shift
    total = np.empty((len(queries), values.shape[1]))
    unshifted_origin = _table_origin(np.array(ROUNDER))
    for start in range(0, len(queries), rows):
        tile = slice(start, start + rows)
        z, rounded, weights = buffers[:, : len(queries) - start]  # the last tile may be short
        np.matmul(queries[tile], columns, out=z)  # z = STEPS * score
        np.add(z, ROUNDER, out=rounded)  # rounded = ROUNDER + j
        np.subtract(rounded, ROUNDER + STEPS, out=weights)  # for now, j - STEPS
        z -= weights  # z = STEPS (1 + r)
        _cubic(z, out=weights)

        index = rounded.view(np.int64)
        if shifted:
            rounded.max(axis=1, keepdims=True, out=rounded_shift[tile])
            index -= _table_origin(rounded_shift[tile])
            weights *= _table().take(index, out=z, mode="clip")  # below the table, 0
        else:
            index -= unshifted_origin
            weights *= _table().take(index, out=z, mode="wrap")  # none wraps; this is fastest
        np.matmul(weights, values, out=total[tile])
    return (rounded_shift - ROUNDER) / STEPS, total / _MULTIPLE


def _cubic(z: Array, out: Array) -> None:
    """_MULTIPLE times exp(r), from z = STEPS (1 + r). With no z^2 term it takes four passes."""
    np.square(z, out=out)
    out += _LINEAR
    out *= z
    out += _CONSTANT


def _table_origin(rounded_shift: Array) -> np.ndarray:
    """The bits of the rounded score that belongs to the table's first entry."""
    return rounded_shift.view(np.int64) + LOWEST * STEPS


@cache
def _table() -> Array:
    table = np.exp(np.arange(LOWEST * STEPS, MAX_UNSHIFTED * STEPS + 2) / STEPS)
    table[0] = 0.0
    return table
