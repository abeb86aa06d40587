"""The tail of a law on the line, after a map that is known on a grid."""

import numpy as np
from numpy.typing import ArrayLike

import mfcore as mf
from mfcore import validate as check
from mfcore.validate import Array

from ._parts import Part, parts_of


def mass_beyond(law: mf.Measure, x: ArrayLike, images: ArrayLike, radii: ArrayLike) -> Array:
    """The mass of a law on the line that a map sends beyond each radius.

    The map takes the grid `x` to `images`. It need not increase. It is taken to be linear between
    the points of the grid, and constant outside it, so the grid should hold all the mass that
    matters. The law's mass on each interval is exact. A radius that no image exceeds gets NaN.

    Examples
    --------
    >>> import mfcore as mf
    >>> mass_beyond(mf.Gaussian(0, 1), x=[-9, 9], images=[-18, 18], radii=[3.92, 20]).round(3)
    array([0.05,  nan])
    """
    if law.dim != 1:
        raise ValueError(f"law must be on the line, and this one has dimension {law.dim}")
    grid = check.array("x", x)
    if grid.ndim != 1 or len(grid) < 2 or (np.diff(grid) <= 0).any():
        raise ValueError("x must be a list of two or more increasing numbers")
    heights = check.vector("images", images, len(grid))
    levels = np.atleast_1d(check.bounded("radii", radii, 0))

    masses = [
        _mass_above(law, grid, heights, level) + _mass_above(law, grid, -heights, level)
        for level in levels
    ]
    return np.where(levels < abs(heights).max(), masses, np.nan)


def _mass_above(law: mf.Measure, grid: Array, heights: Array, level: float) -> float:
    """The mass on which the broken line through (grid, heights) lies above `level`."""
    if isinstance(law, mf.Empirical):
        return float(law.weights @ (np.interp(law.points[:, 0], grid, heights) > level))

    is_above = heights > level
    before = np.flatnonzero(is_above[:-1] != is_above[1:])  # the point before each crossing
    shares = (level - heights[before]) / np.diff(heights)[before]
    crossings = grid[before] + shares * np.diff(grid)[before]

    # Between these ends the line is above the level and below it, by turns.
    ends = np.concatenate([[-np.inf], crossings, [np.inf]])
    first = 0 if is_above[0] else 1
    lows = ends[first:-1:2]
    highs = ends[first + 1 :: 2]
    return sum(part.weight * _mass_between(part, lows, highs) for part in parts_of(law))


def _mass_between(part: Part, lows: Array, highs: Array) -> float:
    """The share of a part on some intervals. Each side has its own sum, so tails keep digits."""
    centre = part.centre.item()
    scale = abs(part.factor.item())
    if scale == 0:
        return float(np.any((lows < centre) & (centre < highs)))

    def one_side(distances: Array) -> Array:
        return part.tail(np.maximum(distances, 0) / scale) / 2

    right = one_side(lows - centre) - one_side(highs - centre)
    left = one_side(centre - highs) - one_side(centre - lows)
    return float(np.sum(right + left))
