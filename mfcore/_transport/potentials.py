"""Nearly optimal transport: any plan bounds W1 from above, and any 1-Lipschitz f from below."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import columns, pricing
from .ground import Ground

#: From (k, d) points to their (k,) values.
TestFunction = Callable[[np.ndarray], np.ndarray]


def solve(x: np.ndarray, y: np.ndarray) -> tuple[float, TestFunction]:
    """The cost of a plan from `x` to `y`, and a 1-Lipschitz function f that nearly attains it.

    The clouds, (n, d) and (m, d), have equal weights. ``f(y).mean() - f(x).mean()`` is near the
    cost, and not above it.
    """
    if x.shape[1] == 1:
        return _on_the_line(x[:, 0], y[:, 0])
    rng = np.random.default_rng(0)
    x, x_counts = _merge(x, rng)
    y, y_counts = _merge(y, rng)
    x_masses = x_counts * y_counts.sum()  # integers, with equal totals
    y_masses = y_counts * x_counts.sum()

    # A power of two changes no digit, and keeps the squared distances in range.
    _, exponent = np.frexp(max(np.abs(x).max(), np.abs(y).max()))
    unit = 2.0 ** (int(exponent) - 1)
    # The search is fastest with the larger cloud as the sources, and that is usually y.
    targets = x / unit
    ground = Ground(y / unit, targets, power=1)
    solution = columns.multiscale(ground, y_masses, x_masses, "seed")
    cost = solution.flows @ ground.pairs(*solution.used) / x_masses.sum()
    _, target_potential = solution.correction
    return float(unit * cost), _Cones(targets, target_potential, unit)


@dataclass(frozen=True)
class _Cones:
    """The least of the cones |z - tip| - depth. Each is 1-Lipschitz, so their minimum is too."""

    tips: np.ndarray  #: (n, d), in random order
    depths: np.ndarray  #: (n,)
    unit: float  #: the length in which both are given

    def __call__(self, points: np.ndarray) -> np.ndarray:
        ground = Ground(points / self.unit, self.tips, power=1)
        return self.unit * pricing.row_minima(ground, self.depths)


@dataclass(frozen=True)
class _Polyline:
    """A function on the line that is linear between its knots.

    Beyond them it rises with slope 1, so a far point that the transport lacked counts in full.
    """

    knots: np.ndarray
    heights: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        x = points[:, 0]
        beyond = abs(x - np.clip(x, self.knots[0], self.knots[-1]))
        return np.interp(x, self.knots, self.heights) + beyond


def _merge(points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The distinct points and their counts, in the random order that pricing wants."""
    # This is `np.unique` along the first axis, several times faster.
    points = points[np.lexsort(points.T[::-1])]
    differs = (points[1:] != points[:-1]).any(axis=1)
    starts = np.flatnonzero(np.concatenate([[True], differs]))
    counts = np.diff(starts, append=len(points))
    order = rng.permutation(len(starts))
    return points[starts[order]], counts[order]


def _on_the_line(x: np.ndarray, y: np.ndarray) -> tuple[float, TestFunction]:
    """W1 is the area between the distribution functions, and f' is the sign of their difference."""
    points = np.concatenate([x, y])
    order = np.argsort(points)
    knots = points[order]
    widths = np.diff(knots)
    jumps = np.where(order < len(x), len(y), -len(x))
    surplus = jumps.cumsum()[:-1] / (len(x) * len(y))
    rises = np.sign(surplus) * widths
    heights = np.concatenate([[0.0], rises.cumsum()])
    return float(np.abs(surplus) @ widths), _Polyline(knots, heights)
