"""The softmax kernel: weighted averages under exponential tilts, in linear memory."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from . import validate as check
from ._kernels import KEYS, MAX_UNSHIFTED, plain, tabled
from .validate import Array

__all__ = ["average", "causal", "without_jax"]

#: The most (query, key) pairs allowed.
MAX_PAIRS = 2**40
#: The pairs from which the tabled exponential repays its set-up.
TABLE_PAIRS = 2**18
#: The pairs from which JAX repays its import and compilation.
JAX_PAIRS = 2**26
#: With fewer queries or fewer keys than this, much of JAX's work would be on padding.
JAX_TOKENS = 2 * KEYS
#: Larger scores round differently in JAX and NumPy, by enough to move an average by 1e-12.
JAX_MAX_SCORE = 2000.0
#: The faster kernels use weights far from 1. Values within this factor of 1 keep the sums in range.
MODERATE_VALUE = 1e100
#: Fewer queries than this leave room in the cache for more than one block of keys.
FEW_QUERIES = 32

#: From queries, keys and values to a shift and sums, as `mfcore._kernels` describes.
Kernel = Callable[[Array, Array, Array], tuple[Array, Array]]

_jax_allowed: ContextVar[bool] = ContextVar("jax_allowed", default=True)


def average(
    queries: ArrayLike, keys: ArrayLike, values: ArrayLike, log_weights: ArrayLike | None = None
) -> Array:
    r"""For each query :math:`q`, the mean of the values under the weights
    :math:`w_j e^{\langle q, k_j\rangle}`.

    Parameters
    ----------
    queries : (m, d) array
    keys : (n, d) array
    values : (n, k) array
    log_weights : (n,) array, optional
        :math:`\log w_j`, up to a common constant; -inf leaves a key out. Equal by default.

    Returns
    -------
    (m, k) array
    """
    queries, keys, values = _arguments(queries, keys, values)
    if log_weights is None:
        bias = np.zeros(len(keys))
    else:
        bias = check.vector("log_weights", log_weights, len(keys), minus_infinity=True)
    live = np.isfinite(bias)
    if not live.any():
        raise ValueError("log_weights are all -inf: at least one key needs a positive weight")
    return _average(_sums, queries, keys[live], values[live], bias[live] - bias.max())


def causal(queries: ArrayLike, keys: ArrayLike, values: ArrayLike) -> Array:
    """`average` with equal weights, in which query i sees keys 1 to i only."""
    queries, keys, values = _arguments(queries, keys, values)
    if len(queries) != len(keys):
        raise ValueError(
            f"queries must have one row for each of {len(keys)} keys, got {len(queries)}"
        )
    return _average(_causal_sums, queries, keys, values, np.zeros(len(keys)))


def require_pairs(queries: int, keys: int, name: str = "queries and keys") -> None:
    """Refuse more pairs than `MAX_PAIRS`."""
    if queries * keys > MAX_PAIRS:
        raise ValueError(
            f"{name} are too many: {queries:,} by {keys:,} is over the limit of "
            f"{MAX_PAIRS:,} pairs (about a million by a million), which takes an hour or more"
        )


@contextmanager
def without_jax() -> Iterator[None]:
    """Within this context attention runs on NumPy, whose threads, unlike JAX's, can be limited."""
    token = _jax_allowed.set(False)
    try:
        yield
    finally:
        _jax_allowed.reset(token)


def on_one_thread() -> AbstractContextManager[None]:
    """`without_jax`, unless this process has confined JAX to one thread with ``PJRT_NPROC=1``."""
    return nullcontext() if os.environ.get("PJRT_NPROC") == "1" else without_jax()


def _arguments(
    queries: ArrayLike, keys: ArrayLike, values: ArrayLike
) -> tuple[Array, Array, Array]:
    """The three as checked arrays, (m, d), (n, d) and (n, k)."""
    keys = check.points("keys", keys)
    queries = check.points("queries", queries, keys.shape[1])
    values = check.points("values", values)
    if len(values) != len(keys):
        raise ValueError(
            f"values must have one row for each of {len(keys)} keys, got shape {values.shape}"
        )
    require_pairs(len(queries), len(keys))
    check.fits("queries and values", len(queries) * values.shape[1])
    return queries, keys, values


def _average(
    sum_up: Callable[[Kernel, Array, Array, Array], Array],
    queries: Array,
    keys: Array,
    values: Array,
    bias: Array,
) -> Array:
    """The weighted averages, from the sums of `sum_up`, which is `_sums` or `_causal_sums`.

    `bias` (n,) is added to every query's scores. Its largest entry must be 0.
    """
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        kernel = _choose(queries, keys, values, bias)
        # A column of ones lets one product add the bias, and another form the denominator.
        queries = np.column_stack([queries, np.ones(len(queries))])
        keys = np.column_stack([keys, bias])
        values = np.column_stack([values, np.ones(len(values))])
        sums = sum_up(kernel, queries, keys, values)
    weighted_values = sums[:, :-1]
    total_weights = sums[:, -1:]
    if not np.isfinite(total_weights).all():
        raise ValueError("queries and keys are too large: their scores overflow float64")
    if not np.isfinite(weighted_values).all():
        raise ValueError("values are too large: their weighted sums overflow float64")
    return weighted_values / total_weights


def _choose(queries: Array, keys: Array, values: Array, bias: Array) -> Kernel:
    """The fastest kernel for these arguments. Earlier calls have no say, so results repeat."""
    pairs = len(queries) * len(keys)
    if pairs < TABLE_PAIRS:
        return plain.sums

    largest_product = np.linalg.norm(queries, axis=1).max() * np.linalg.norm(keys, axis=1).max()
    largest_score = largest_product - bias.min()  # in size, since no bias is positive
    moderate = 1 / MODERATE_VALUE < np.abs(values).max() < MODERATE_VALUE
    shifted = bool(largest_score > MAX_UNSHIFTED or not moderate)

    large = pairs >= JAX_PAIRS and min(len(queries), len(keys)) >= JAX_TOKENS
    if large and largest_product <= JAX_MAX_SCORE and _jax_allowed.get():
        compiled_sums = _compiled()
        if compiled_sums is not None:
            return partial(compiled_sums, shifted=shifted)
    if moderate and largest_score < tabled.MAX_SCORE and tabled.pays():
        return partial(tabled.sums, shifted=shifted)
    return plain.sums


@cache
def _compiled() -> Callable[..., tuple[Array, Array]] | None:
    """The JAX kernel, if a recent enough JAX is installed and can run on the CPU."""
    try:
        from jax import devices, enable_x64  # noqa: F401 (an older JAX lacks enable_x64)

        from ._kernels import compiled

        devices("cpu")
    except (ImportError, RuntimeError, AssertionError):  # as with JAX_PLATFORMS=cuda and no GPU
        return None
    return compiled.sums


def _sums(kernel: Kernel, queries: Array, keys: Array, values: Array) -> Array:
    """exp(scores) @ values, up to a factor in each row, from one block of keys after another."""
    size = KEYS * max(1, FEW_QUERIES // len(queries))
    shift, total = kernel(queries, keys[:size], values[:size])
    for start in range(size, len(keys), size):
        block = slice(start, start + size)
        block_shift, block_total = kernel(queries, keys[block], values[block])
        _merge(shift, total, block_shift, block_total)
    return total


def _causal_sums(kernel: Kernel, queries: Array, keys: Array, values: Array) -> Array:
    """Each block of keys serves its own queries under the mask, and all later ones in full."""
    shift = np.full((len(queries), 1), -np.inf)
    total = np.zeros(values.shape)
    for start in range(0, len(keys), KEYS):
        stop = start + KEYS
        own = slice(start, stop)
        own_shift, own_total = plain.masked_sums(queries[own], keys[own], values[own])
        _merge(shift[own], total[own], own_shift, own_total)
        if stop < len(queries):
            later_shift, later_total = kernel(queries[stop:], keys[own], values[own])
            _merge(shift[stop:], total[stop:], later_shift, later_total)
    return total


def _merge(shift: Array, total: Array, block_shift: Array, block_total: Array) -> None:
    """Add a block's sums to the running ones, in place."""
    highest = np.maximum(shift, block_shift)
    total *= np.exp(shift - highest)
    block_total *= np.exp(block_shift - highest)
    total += block_total
    shift[:] = highest
