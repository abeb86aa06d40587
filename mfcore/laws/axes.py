"""The axes and the square root of a covariance matrix, in whatever units its coordinates have."""

import numpy as np

from ..validate import Array

#: A symmetric eigensolver errs in proportion to the largest variance. That is harmless while
#: the coordinates' deviations are within this factor of each other.
LIKE_UNITS = 100

#: The round-off of one entry of a covariance, relative to its size.
ROUND_OFF = 4e-16


def principal_axes(cov: Array, live: bool = False) -> tuple[Array, Array]:
    """The standard deviations, increasing, and their axes in the columns of a matrix.

    Shape (d, d) to (d,) and (d, d). `live` leaves out the axes whose deviation is 0.
    """
    units = np.sqrt(np.maximum(cov.diagonal(), 0))
    varying = units[units > 0]
    if len(varying) and varying.max() > LIKE_UNITS * varying.min():
        deviations, axes = _graded_axes(cov, units)
    else:
        deviations, axes = _eigen_axes(cov)
    if live:
        return deviations[deviations > 0], axes[:, deviations > 0]
    return deviations, axes


def square_root(cov: Array) -> Array:
    """The symmetric square root. It is unique, whichever axes LAPACK happens to choose."""
    deviations, axes = principal_axes(cov)
    return (axes * deviations) @ axes.T


def _eigen_axes(cov: Array) -> tuple[Array, Array]:
    variances, axes = np.linalg.eigh(cov)
    # A variance within the round-off of the entries that it comes from is zero.
    entries = np.einsum("ji,jk,ki->i", abs(axes), abs(cov), abs(axes))
    is_real = variances > ROUND_OFF * len(cov) * entries
    # The solver's round-off also leaks into a coordinate with no variance, which must not vary.
    is_constant = cov.diagonal() == 0
    is_real &= np.linalg.norm(axes[is_constant], axis=0) < 0.5  # such an axis is only that leak
    axes[np.ix_(is_constant, is_real)] = 0
    return np.sqrt(np.where(is_real, variances, 0)), axes


def _graded_axes(cov: Array, units: Array) -> tuple[Array, Array]:
    """The same, from the correlations, by Jacobi's method, which is accurate on every scale."""
    from scipy.linalg.lapack import dgejsv

    divisors = np.where(units > 0, units, 1)
    spreads, directions = _eigen_axes(cov / divisors / divisors[:, None])
    factor = units[:, None] * directions * spreads  # factor @ factor.T is cov
    # These options ask for relative accuracy under scaled columns, and for all singular vectors.
    scaled, _, axes, work, _, failure = dgejsv(factor.T, joba=0, jobu=1, jobv=0, jobr=0, jobp=0)
    if failure:
        raise ValueError("cov has no principal axes that float64 can find; rescale its coordinates")
    deviations = scaled * (work[0] / work[1])
    deviations[np.count_nonzero(spreads) :] = 0
    return deviations[::-1], axes[:, ::-1]
