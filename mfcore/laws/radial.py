"""Upper bounds on the radial tails of exact laws, and the beta that follows from them."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from ..measures import Measure
from ..validate import Array
from ._numerics import log_gamma_tail
from .axes import principal_axes
from .ball import UniformBall
from .gaussian import Gaussian, GaussianMixture

#: The step in log r. It is a larger margin than the ratio can use up beyond the last radius.
_STEP = 2e-4
_CELLS = 2**16


def law_beta(law: Measure, alpha: float) -> float:
    """An upper bound on the law's beta. A subclass has none of its parent's bounds."""
    if "_beta" in vars(type(law)):
        return law._beta(alpha)  # type: ignore[attr-defined]
    if type(law) is UniformBall:
        if law.dim > 2 and alpha == 1:  # too little mass near the origin
            return np.inf
        radius, dim = law.radius, law.dim
        return supremum(lambda r: np.log1p(-(np.minimum(r / radius, 1) ** dim)), [radius], alpha)
    if type(law) is Gaussian:
        deviations, _ = principal_axes(law.cov, live=True)
        if len(deviations) <= 2 and not law.mean.any():  # as for an isotropic plane, the worst case
            return 2 * float(deviations.max(initial=0)) ** 2
        parts = [(1.0, law)]
    elif type(law) is GaussianMixture:
        parts = list(zip(law.weights / law.weights.sum(), law.components, strict=True))
    else:
        raise TypeError(
            f"no tail bound is known for a {type(law).__name__}, so its beta must be proved by "
            "hand: a sample or quadrature nodes would understate it"
        )

    def log_tail(r: Array) -> Array:
        return reduce(np.logaddexp, (np.log(w) + _gaussian(part, r, alpha) for w, part in parts))

    scales = [math.hypot(*part.mean, *principal_axes(part.cov)[0]) for _, part in parts]
    return supremum(log_tail, scales, alpha)


def supremum(log_tail: Callable[[Array], Array], scales: list[float], alpha: float) -> float:
    """At least the supremum of r^2 / log(alpha / P(|x| > r)), for a law with parts of `scales`."""
    if not (logs := np.log([scale for scale in scales if scale])).size:
        return 0.0
    if not -345 < logs.max() < 350:
        raise ValueError(f"the law's scale is {max(scales):.1g}, so its beta is outside float64")
    log_alpha = np.log(alpha)
    first = logs.min() - (22 if 0 < log_alpha < 1e-9 else 14)
    radii = np.exp(np.arange(first, logs.max() + 16, _STEP))
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        round_off = 4e-16 * len(scales)  # which would pass for room where alpha is 1
        room = np.abs(log_alpha - np.minimum(log_tail(radii[:-1]) + round_off, 0))
        inside = radii[0] / np.sqrt(log_alpha) if log_alpha else 0.0
        return float(np.max(radii[1:] / np.sqrt(room), initial=inside) ** 2)


def _gaussian(law: Gaussian, r: Array, alpha: float) -> Array:
    """At least log P(|x| > r), and close enough to it for the beta at `alpha`."""
    deviations, axes = principal_axes(law.cov)
    centres, top = np.abs(law.mean @ axes), deviations.max()
    if not top:
        return np.where(r < math.hypot(*centres), 0, -np.inf)
    if law.dim == 1:
        return np.logaddexp(log_ndtr((centres - r) / top), log_ndtr((-centres - r) / top))
    if not centres.any() and deviations.min() == top:
        return log_gamma_tail(law.dim / 2, (r / top) ** 2 / 2)
    typical = math.hypot(*centres, *deviations)
    edges, inside = _ball_masses(centres, deviations, reach := typical + 6 * top)
    # Further out, Gaussian isoperimetry continues the tail from where it reaches 1e-8.
    last = min(int(np.sum(inside < 1 - 1e-8)), _CELLS - 1)
    beyond = log_ndtr(-ndtri(inside[last]) - (r - edges[last]) / top)
    tail = np.where(r > edges[last], beyond, 0)
    # An alpha near 1 binds near the origin, so the cells there must be finer.
    for zoom in 8.0 ** np.arange(10):
        if zoom > 1:
            edges, inside = _ball_masses(centres, deviations, reach / zoom)
        tail = np.minimum(tail, np.log1p(-inside)[np.searchsorted(edges, r, "right") - 1])
        if not 0 < np.log(alpha) < 5000 * law.dim / _CELLS / zoom**2:
            break
    # Concentration still holds where the whole law is narrower than a cell.
    return np.minimum(tail, -((np.maximum(r - typical * (1 + 1e-14), 0) / top) ** 2) / 2)


def _ball_masses(centres: Array, deviations: Array, reach: float) -> tuple[Array, Array]:
    """Radii up to `reach`, and at most the Gaussian's mass within each."""
    # |x|^2 is a sum over the axes. Round each term up to a grid, and convolve their laws.
    edges, mass = reach * np.sqrt(np.linspace(0, 1, _CELLS)), np.eye(1, _CELLS)[0]
    box = 1.0
    for m, s in zip(centres, deviations, strict=True):
        below = ndtr((edges - m) / s) - ndtr((-edges - m) / s) if s else 1.0 * (edges >= m)
        first, second = np.fft.rfft([mass, np.diff(below, prepend=0)], 2 * _CELLS)
        mass, box = np.fft.irfft(first * second)[:_CELLS], box * below[-1]
    return edges, np.maximum(np.cumsum(mass) - 1e-11 * box, 0)  # with a margin for round-off
