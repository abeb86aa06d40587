"""Numerical helpers that several laws share."""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaincc, gammaln

from ..validate import Array

#: A block of work holds about this many numbers, which is 8 MB.
BLOCK = 2**20

#: Below this, SciPy's tail of a gamma variable is about to underflow.
SMALLEST_TAIL = 1e-280


def in_blocks(function: Callable[[Array], Array], t: Array, width: int) -> Array:
    """`function` of the rows of `t`, a few at a time, since it needs `width` numbers for each."""
    rows = max(1, BLOCK // width)
    return np.concatenate([function(t[start : start + rows]) for start in range(0, len(t), rows)])


def log_gamma_tail(shape: float, x: Array) -> Array:
    """The log of P(X > x), for a gamma variable X. Where that underflows, an upper bound on it."""
    x = np.minimum(x, 1e300)
    tail = gammaincc(shape, x)
    # Beyond x the density falls at least at this exponential rate.
    rate = np.clip(1 - (shape - 1) / x, 0, 1)
    log_density = (shape - 1) * np.log(np.maximum(x, 1)) - x - gammaln(shape)
    return np.where(tail > SMALLEST_TAIL, np.log(tail), log_density - np.log(rate))
