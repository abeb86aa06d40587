"""Numerical helpers that several laws share."""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaincc, gammaln

from ..validate import Array


def in_blocks(function: Callable[[Array], Array], t: Array, width: int) -> Array:
    """`function` of the rows of `t`, a few at a time, since it needs `width` numbers for each."""
    rows = max(1, 2**20 // width)
    return np.concatenate([function(t[start : start + rows]) for start in range(0, len(t), rows)])


def log_gamma_tail(shape: float, x: Array) -> Array:
    """The log tail of a gamma variable. Where it underflows, its tangent bounds the integrand."""
    x = np.minimum(x, 1e300)
    tail, rate = gammaincc(shape, x), np.clip(1 - (shape - 1) / x, 0, 1)
    far = (shape - 1) * np.log(np.maximum(x, 1)) - x - gammaln(shape) - np.log(rate)
    return np.where(tail > 1e-280, np.log(tail), far)
