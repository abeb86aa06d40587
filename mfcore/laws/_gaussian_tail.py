"""An upper bound on P(|x| > r) for a Gaussian with any mean and covariance."""

import math

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from ..validate import Array
from ._numerics import log_gamma_tail
from .axes import principal_axes
from .gaussian import Gaussian

#: The cells of the grid in |x|^2 on which the axes' laws are convolved.
_CELLS = 2**16

#: The grid ends this many of the largest deviations beyond the typical length of x.
_REACH = 6

#: The convolution's round-off, as a share of the mass that it handles.
_ROUND_OFF = 1e-11

#: The convolution is used down to this tail, which is still far above its round-off.
_LEAST_TAIL = 1e-8

#: Each finer grid near the origin is this many times shorter, and there are at most so many.
_ZOOM = 8.0
_MOST_ZOOMS = 9

#: A grid is fine enough once log(alpha) is this many times its rounding error in |x|^2, which is
#: one cell for each axis, as a share of the first grid.
_FINE_ENOUGH = 5000

#: A margin for the round-off in the typical length.
_LENGTH_MARGIN = 1 + 1e-14


def gaussian_log_tail(law: Gaussian, radii: Array, alpha: float) -> Array:
    """At least log P(|x| > r) at each radius, and close enough to it for the beta at `alpha`."""
    deviations, axes = principal_axes(law.cov)
    centres = np.abs(law.mean @ axes)  # the mean, along each axis
    widest = deviations.max()

    if widest == 0:  # a point mass
        return np.where(radii < math.hypot(*centres), 0, -np.inf)
    if law.dim == 1:
        log_right = log_ndtr((centres - radii) / widest)
        log_left = log_ndtr((-centres - radii) / widest)
        return np.logaddexp(log_right, log_left)
    if not centres.any() and deviations.min() == widest:  # a chi-squared law
        return log_gamma_tail(law.dim / 2, (radii / widest) ** 2 / 2)

    typical = math.hypot(*centres, *deviations)
    by_convolution = _convolved_log_tail(
        centres, deviations, typical + _REACH * widest, radii, alpha
    )
    # Gaussian concentration still holds where the whole law is narrower than a cell.
    excess = np.maximum(radii - typical * _LENGTH_MARGIN, 0)
    by_concentration = -((excess / widest) ** 2) / 2
    return np.minimum(by_convolution, by_concentration)


def _convolved_log_tail(
    centres: Array, deviations: Array, reach: float, radii: Array, alpha: float
) -> Array:
    """A bound on the log tail from a grid up to `reach`, continued outwards and refined inwards."""
    edges, inside = _ball_masses(centres, deviations, reach)
    log_tail = _stepped_log_tail(edges, inside, radii)

    # Gaussian isoperimetry continues the tail from the last edge at which it is accurate.
    last = min(int(np.sum(inside < 1 - _LEAST_TAIL)), _CELLS - 1)
    deviations_beyond = (radii - edges[last]) / deviations.max()
    continued = log_ndtr(-ndtri(inside[last]) - deviations_beyond)
    log_tail = np.minimum(np.where(radii > edges[last], continued, 0), log_tail)

    # An alpha near 1 binds near the origin, so the cells there must be finer.
    zoom = 1.0
    for _ in range(_MOST_ZOOMS):
        rounding_error = len(centres) / _CELLS / zoom**2
        if alpha == 1 or np.log(alpha) >= _FINE_ENOUGH * rounding_error:
            break
        zoom *= _ZOOM
        edges, inside = _ball_masses(centres, deviations, reach / zoom)
        log_tail = np.minimum(log_tail, _stepped_log_tail(edges, inside, radii))
    return log_tail


def _stepped_log_tail(edges: Array, inside: Array, radii: Array) -> Array:
    """At each radius, the log tail at the nearest edge that is not beyond it."""
    cells = np.searchsorted(edges, radii, "right") - 1
    return np.log1p(-inside)[cells]


def _ball_masses(centres: Array, deviations: Array, reach: float) -> tuple[Array, Array]:
    """Radii up to `reach`, and at most the Gaussian's mass within each. Both are (_CELLS,).

    |x|^2 is a sum of independent terms, one for each axis. We round each term up to a grid, and
    convolve their laws.
    """
    edges = reach * np.sqrt(np.linspace(0, 1, _CELLS))
    masses = np.zeros(_CELLS)  # the law of the sum so far
    masses[0] = 1
    mass_in_box = 1.0  # the chance that every term so far is on the grid
    for centre, deviation in zip(centres, deviations, strict=True):
        within = _axis_masses(centre, deviation, edges)
        term = np.diff(within, prepend=0)
        spectra = np.fft.rfft([masses, term], 2 * _CELLS)  # padded, so that nothing wraps round
        masses = np.fft.irfft(spectra[0] * spectra[1])[:_CELLS]
        mass_in_box *= within[-1]
    return edges, np.maximum(np.cumsum(masses) - _ROUND_OFF * mass_in_box, 0)


def _axis_masses(centre: float, deviation: float, edges: Array) -> Array:
    """P(|y| <= edge) at each edge, for a normal variable y."""
    if deviation == 0:
        return np.where(edges >= centre, 1.0, 0.0)
    return ndtr((edges - centre) / deviation) - ndtr((-edges - centre) / deviation)
