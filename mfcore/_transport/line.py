"""Transport on the real line, in exact integer arithmetic."""

from fractions import Fraction

import numpy as np

from .exact import integers


def monotone_plan(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Couple masses of equal totals in the order given. Returns (sources, targets, flows).

    Lay the masses `a` end to end, and `b` beside them. Cutting wherever an atom of either ends
    gives n + m - 1 pieces, each within one source and one target.
    """
    cuts = np.concatenate([a.cumsum(), b.cumsum()[:-1]])
    order = np.argsort(cuts, kind="stable")
    flows = np.diff(cuts[order], prepend=0)
    sources_ended = np.where(order < len(a), 1, 0)  # at each cut
    sources = np.cumsum(sources_ended) - sources_ended
    targets = np.arange(len(cuts)) - sources
    # If the last targets have no mass, their empty pieces come after the last source has ended.
    return np.minimum(sources, len(a) - 1), targets, flows


def cost(x: np.ndarray, y: np.ndarray, a: np.ndarray, b: np.ndarray, power: int) -> Fraction:
    """The least cost, at |x - y|**power a unit, of moving masses `a` at `x` to `b` at `y`."""
    points = np.concatenate([x, y])
    if power == 1:
        return _area_between(points, np.concatenate([a, -b]))
    positions, unit = integers(points)
    x_order = np.argsort(x)
    y_order = np.argsort(y)
    x_sorted = positions[: len(x)][x_order]
    y_sorted = positions[len(x) :][y_order]
    i, j, flows = monotone_plan(a[x_order], b[y_order])
    steps = np.abs(x_sorted[i] - y_sorted[j])
    return Fraction(flows.dot(steps**power), unit**power)


def _area_between(points: np.ndarray, signed_masses: np.ndarray) -> Fraction:
    """The area between the distribution functions of the positive and the negative masses."""
    order = np.argsort(points)
    positions, unit = integers(points[order])
    surplus = signed_masses[order].cumsum()[:-1]
    return Fraction(np.abs(surplus).dot(np.diff(positions)), unit)
