"""The beta of an exact law, from an upper bound on its radial tail P(|x| > r)."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..measures import Measure
from ..validate import Array
from ._gaussian_tail import gaussian_log_tail
from .axes import principal_axes
from .ball import UniformBall
from .gaussian import Gaussian, GaussianMixture

#: The grid's step in log r. It is a larger margin than beta can use up beyond the last radius.
_STEP = 2e-4

#: How far the grid reaches, in log r, below the law's smallest scale and above its largest.
_REACH_BELOW = 14
_REACH_ABOVE = 16

#: Below the grid, beta is at most r^2 / log(alpha). So a log(alpha) that is positive, but smaller
#: than this, needs a grid that starts lower.
_TINY_LOG_ALPHA = 1e-9
_REACH_BELOW_FOR_TINY = 22

#: The logarithms of the scales whose square is safely inside float64.
_LEAST_LOG_SCALE = -345
_LARGEST_LOG_SCALE = 350

#: The round-off that each part of a law may add to its log tail.
_ROUND_OFF = 4e-16


def law_beta(law: Measure, alpha: float) -> float:
    """An upper bound on the law's beta. A subclass has none of its parent's bounds."""
    own_formula = vars(type(law)).get("_beta")
    if own_formula is not None:
        return own_formula(law, alpha)
    if type(law) is UniformBall:
        return _ball_beta(law, alpha)
    if type(law) is Gaussian:
        return _gaussian_beta(law, alpha)
    if type(law) is GaussianMixture:
        return _mixture_beta(law.weights / law.weights.sum(), law.components, alpha)
    raise TypeError(
        f"no tail bound is known for a {type(law).__name__}, so its beta must be proved by "
        "hand: a sample or quadrature nodes would understate it"
    )


def beta_from_tail(log_tail: Callable[[Array], Array], scales: list[float], alpha: float) -> float:
    """At least the supremum over r of r^2 / log(alpha / P(|x| > r)).

    `log_tail` bounds log P(|x| > r) from above. `scales` has the typical length of each part of
    the law, and places the grid of radii.
    """
    log_scales = np.log([scale for scale in scales if scale > 0])
    if log_scales.size == 0:  # all the mass is at the origin
        return 0.0
    if not _LEAST_LOG_SCALE < log_scales.max() < _LARGEST_LOG_SCALE:
        raise ValueError(f"the law's scale is {max(scales):.1g}, so its beta is outside float64")

    log_alpha = np.log(alpha)
    reach_below = _REACH_BELOW_FOR_TINY if 0 < log_alpha < _TINY_LOG_ALPHA else _REACH_BELOW
    log_radii = np.arange(log_scales.min() - reach_below, log_scales.max() + _REACH_ABOVE, _STEP)
    radii = np.exp(log_radii)

    # In each cell of the grid, take the tail at its inner end and the radius at its outer end.
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        # Without this margin, round-off would pass for mass at the origin where alpha is 1.
        log_tails = np.minimum(log_tail(radii[:-1]) + _ROUND_OFF * len(scales), 0)
        room = np.abs(log_alpha - log_tails)  # abs turns -0.0 into 0.0
        root_below_grid = radii[0] / np.sqrt(log_alpha) if log_alpha > 0 else 0.0
        root_beta = np.max(radii[1:] / np.sqrt(room), initial=root_below_grid)
        return float(root_beta**2)


def _ball_beta(ball: UniformBall, alpha: float) -> float:
    if ball.dim > 2 and alpha == 1:  # too little mass near the origin
        return np.inf
    return beta_from_tail(partial(_ball_log_tail, ball), [ball.radius], alpha)


def _ball_log_tail(ball: UniformBall, radii: Array) -> Array:
    mass_inside = np.minimum(radii / ball.radius, 1) ** ball.dim
    return np.log1p(-mass_inside)


def _gaussian_beta(law: Gaussian, alpha: float) -> float:
    deviations, _ = principal_axes(law.cov, live=True)
    if len(deviations) <= 2 and not law.mean.any():
        # The worst case is an isotropic plane, whose tail is exactly exp(-r^2 / (2 sigma^2)).
        return 2 * float(deviations.max(initial=0)) ** 2
    return _mixture_beta(np.ones(1), [law], alpha)


def _mixture_beta(weights: Array, components: Sequence[Gaussian], alpha: float) -> float:
    scales = []
    for component in components:
        deviations, _ = principal_axes(component.cov)
        scales.append(math.hypot(*component.mean, *deviations))
    return beta_from_tail(partial(_mixture_log_tail, weights, components, alpha), scales, alpha)


def _mixture_log_tail(
    weights: Array, components: Sequence[Gaussian], alpha: float, radii: Array
) -> Array:
    log_tail = np.full_like(radii, -np.inf)
    for weight, component in zip(weights, components, strict=True):
        log_share = np.log(weight) + gaussian_log_tail(component, radii, alpha)
        log_tail = np.logaddexp(log_tail, log_share)
    return log_tail
