"""A lower bound on the error of every map that ignores its context. Chapter 10 proves it.

Each held-out law has a weight and a 1-Lipschitz *test function* of the last coordinate. That
function is a sum of *ramps*, one between each two neighbouring knots, each with its own slope.
"""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from mfcore import validate as check
from mfcore.validate import Array

from .tasks import Law, Task, components, density

__all__ = ["Bound", "context_free_bound"]

_KNOTS, _KNOT_GAP = np.linspace(-5, 5, 101, retstep=True)
_LEAST_REACH = 9  # a grid goes at least this far from the origin
_DEVIATIONS = 5  # and so many standard deviations beyond each mean
_MASS_TOLERANCE = 1e-4


class Bound(NamedTuple):
    """What `context_free_bound` found. A level that is not positive says nothing.

    Attributes
    ----------
    level : float
        No map without context has a lower worst error on the task's held-out laws.
    coarse : float
        The same integral on a grid of twice the spacing. The difference estimates its error.
    """

    level: float
    coarse: float


def context_free_bound(task: Task, *, spacing: float, steps: int) -> Bound:
    """Bound the worst W1 to the answers from below, for any one map applied to all held-out laws.

    Gradient ascent improves the weights and the test functions. It need not converge, since any
    choice gives a valid bound. Round-off breaks its ties, so the third decimal varies by machine.

    Parameters
    ----------
    spacing : float
        Of the grid that the ascent uses. The bound is then integrated on one 4 times as fine.
    steps : int
        Of the ascent.
    """
    spacing = check.positive("spacing", spacing)
    masses = _masses(task, spacing)
    coarse_masses = _masses(task, spacing / 2)
    fine_masses = _masses(task, spacing / 4)
    if np.abs(coarse_masses.sum(axis=1) - 1).max() > _MASS_TOLERANCE:
        raise ValueError(f"a law is too narrow for a grid of spacing {spacing:g}: lower spacing")

    wanted = np.array([_ramp_means(answer) for answer in task.answers])  # (laws, ramps)
    weights = np.full(len(wanted), 1 / len(wanted))
    slopes = np.zeros_like(wanted)
    for rate in np.arange(1, check.count("steps", steps) + 1) ** -0.5:
        gaps = _reply_means(masses, weights, slopes) - wanted
        weights = weights * np.exp(rate * (slopes * gaps).sum(axis=1))
        weights = weights / weights.sum()
        slopes = np.clip(slopes + rate * gaps / _KNOT_GAP, -1, 1)

    def level(grid_masses: Array) -> float:
        gaps = _reply_means(grid_masses, weights, slopes) - wanted
        return float(weights @ (slopes * gaps).sum(axis=1))

    return Bound(level(fine_masses), level(coarse_masses))


def _masses(task: Task, spacing: float) -> Array:
    """(laws, nodes): the mass that each held-out law has around each node of one grid."""
    reach = _LEAST_REACH
    for law in task.laws:
        for _, part in components(law):
            ends = np.abs(part.mean) + _DEVIATIONS * np.sqrt(part.cov.diagonal())
            reach = max(reach, int(np.ceil(ends.max())))
    line = np.arange(-reach, reach, spacing)
    check.fits(f"a grid out to {reach} (raise spacing)", len(line) ** task.dim * len(_KNOTS))
    nodes = np.stack(np.meshgrid(*[line] * task.dim), axis=-1).reshape(-1, task.dim)
    return np.array([density(law, nodes) for law in task.laws]) * spacing**task.dim


def _ramp_means(law: Law) -> Array:
    """The mean of each ramp under the law, in closed form."""
    total = np.zeros(len(_KNOTS) - 1)
    for weight, part in components(law):
        deviation = np.sqrt(part.cov[-1, -1])
        z = (part.mean[-1] - _KNOTS) / deviation
        beyond_knots = deviation * (z * special.ndtr(z) + stats.norm.pdf(z))  # E max(Y - knot, 0)
        total -= weight * np.diff(beyond_knots)
    return total


def _reply_means(masses: Array, weights: Array, slopes: Array) -> Array:
    """(laws, ramps): the mean of each ramp, once each law is moved by the best single map.

    That map sends each node to the knot where the weighted sum of the test functions is least.
    """
    tests = np.cumsum(np.pad(slopes, ((0, 0), (1, 0))), axis=1)  # (laws, knots)
    best_knots = ((masses.T * weights) @ tests).argmin(axis=1)  # (nodes,)
    landed = np.array([np.bincount(best_knots, row, len(_KNOTS)) for row in masses])
    from_knot_on = landed[:, ::-1].cumsum(axis=1)[:, ::-1]  # (laws, knots)
    return _KNOT_GAP * from_knot_on[:, 1:]
