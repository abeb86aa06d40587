"""The kernel compiled by JAX. Importing this module imports JAX."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from ..validate import Array
from . import KEYS, ROUNDER

#: Every call is padded to QUERIES by KEYS, so that one compilation serves all numbers of tokens.
QUERIES = 4096
#: Queries in a tile.
ROWS = 256

#: Taylor's polynomial of this degree is within 1e-14 of exp(r), for |r| <= log(2) / 2.
_DEGREE = 11
# The layout of a float64: 2**n has the exponent n + _BIAS, above _FRACTION_BITS zeros.
_BIAS = 1023
_FRACTION_BITS = 52

Sums = tuple[jax.Array, jax.Array]


def sums(queries: Array, keys: Array, values: Array, shifted: bool = True) -> tuple[Array, Array]:
    """Each row's largest score, and exp(scores - largest) @ values.

    With `shifted` false the shift is 0, and the scores must be within MAX_UNSHIFTED of it.
    """
    # Copies of a key with values of zero change neither the largest score nor the sums.
    columns = np.ascontiguousarray(_padded(keys, KEYS, keys[0]).T)
    values = _padded(values, KEYS, 0.0)
    results = []
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        for start in range(0, len(queries), QUERIES):
            part = queries[start : start + QUERIES]
            results.append(_tiles(_padded(part, QUERIES, 0.0), columns, values, len(part), shifted))
    shifts, totals = zip(*results, strict=True)
    return np.concatenate(shifts)[: len(queries)], np.concatenate(totals)[: len(queries)]


@partial(jax.jit, static_argnames="shifted")
def _tiles(
    queries: jax.Array, columns: jax.Array, values: jax.Array, count: int, shifted: bool
) -> Sums:
    """The sums for the first `count` of the (QUERIES, d) queries, on the (d, KEYS) keys."""
    tiles = queries.reshape(-1, ROWS, queries.shape[1])

    def fill_tile(index: jax.Array, done: Sums) -> Sums:
        shifts, totals = done
        scores = tiles[index] @ columns
        if shifted:
            shift = scores.max(axis=1, keepdims=True)
            shifts = shifts.at[index].set(shift)
            weights = jnp.exp(scores - shift)
        else:
            weights = _moderate_exp(scores)
        return shifts, totals.at[index].set(weights @ values)

    blank = (jnp.zeros((len(tiles), ROWS, 1)), jnp.zeros((len(tiles), ROWS, values.shape[1])))
    needed = (count + ROWS - 1) // ROWS
    shifts, totals = jax.lax.fori_loop(0, needed, fill_tile, blank)
    return shifts.reshape(QUERIES, -1), totals.reshape(QUERIES, -1)


def _moderate_exp(x: jax.Array) -> jax.Array:
    """exp(x) as 2**n exp(r). It is faster than JAX's own, having no overflow to guard against."""
    n = jnp.floor(x * (1 / math.log(2)) + 0.5)
    r = x - n * math.log(2)
    polynomial = jnp.zeros_like(r)
    for order in range(_DEGREE, -1, -1):
        polynomial = polynomial * r + 1 / math.factorial(order)
    exponent = jax.lax.bitcast_convert_type(n + (ROUNDER + _BIAS), jnp.int64)
    power_of_two = jax.lax.bitcast_convert_type(exponent << _FRACTION_BITS, jnp.float64)
    return polynomial * power_of_two


def _padded(rows: Array, length: int, filler: Array | float) -> Array:
    if len(rows) == length:
        return rows
    padding = np.full((length - len(rows), rows.shape[1]), filler)
    return np.concatenate([rows, padding])
