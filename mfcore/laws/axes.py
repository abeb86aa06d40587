"""The axes and the square root of a covariance matrix."""

import numpy as np

from ..validate import Array


def principal_axes(cov: Array, live: bool = False) -> tuple[Array, Array]:
    """The standard deviations and, in columns, their axes. `live` leaves out those that are 0."""
    variances, axes = np.linalg.eigh(cov)
    # An eigenvalue within the round-off of the entries that it comes from is zero.
    noise = 4e-16 * len(cov) * np.einsum("ji,jk,ki->i", abs(axes), abs(cov), abs(axes))
    deviations = np.sqrt(np.where(variances > noise, variances, 0))
    return (deviations[deviations > 0], axes[:, deviations > 0]) if live else (deviations, axes)
