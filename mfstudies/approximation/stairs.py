"""The operator's answers, as masses on one list of points, the stairs.

An answer's masses are its *shares*. Its *profile* is a short vector made from them, by which the
distance between two answers is estimated without solving a transport problem.
"""

import math

import numpy as np
from scipy.spatial import KDTree

from mfcore.measures import Empirical
from mfcore.validate import Array

from .clouds import directions

#: The last layer is a dense matrix with a column and two rows for each stair.
MAX_STAIRS = 2048
#: A profile has at most so many numbers for each direction, which keeps the regression small.
BINS = 48


def choose_stairs(pool: Empirical, count: int) -> Array:
    """At most `count` points, one a row, that cover the pooled answers.

    They are the centres of cells. The cell with the greatest `_scatter` is cut in two, again and
    again. Its halves take its place in the list, so neighbours in the list are close in space.
    """
    cells = [pool.points]
    scatters = [_scatter(pool.points)]
    while len(cells) < count and max(scatters) > 0:
        worst = int(np.argmax(scatters))
        halves = _halves(cells[worst])
        cells[worst : worst + 1] = halves
        scatters[worst : worst + 1] = [_scatter(half) for half in halves]
    return np.array([cell.mean(axis=0) for cell in cells])


def _halves(cell: Array) -> list[Array]:
    """The points on either side of the mean, along the coordinate that varies most."""
    coordinate = cell[:, cell.var(axis=0).argmax()]
    # Round-off can put the mean at the greatest value or beyond, which would leave a half empty.
    just_below_greatest = np.nextafter(coordinate.max(), -np.inf)
    cut = np.clip(coordinate.mean(), coordinate.min(), just_below_greatest)
    below = coordinate <= cut
    return [cell[below], cell[~below]]


def _scatter(cell: Array) -> float:
    """The sum of the squared distances from the points to their mean."""
    offsets = cell - cell[0]  # exactly zero for equal points, whose mean may be rounded
    return float(offsets.var(axis=0).sum() * len(cell))


def shares_of(answers: list[Empirical], stairs: Array) -> Array:
    """For each answer, the mass that lies nearest to each stair. Shape (answers, stairs)."""
    tree = KDTree(stairs)
    rows = []
    for answer in answers:
        _, nearest = tree.query(answer.points)
        rows.append(np.bincount(nearest, answer.weights, minlength=len(stairs)))
    masses = np.array(rows)
    return masses / masses.sum(axis=1, keepdims=True)


def profiles_of(shares: Array, stairs: Array) -> Array:
    """A row for each answer. The l1 distance of two rows is near their W1, and never above it.

    On the line W1 is the area between two distribution functions. A row lists the area under the
    answer's distribution function in bins, along each direction in turn.
    """
    stairs_in_bin = math.ceil(len(stairs) / BINS)
    bin_starts = range(0, len(stairs), stairs_in_bin)
    parts = []
    for heights in directions(stairs.shape[1]) @ stairs.T:
        order = np.argsort(heights)
        mass_below = shares[:, order].cumsum(axis=1)
        widths = np.diff(heights[order], append=heights.max())
        parts.append(np.add.reduceat(mass_below * widths, bin_starts, axis=1))
    return np.hstack(parts) / len(parts)


def profile_distances(profiles: Array, others: Array) -> Array:
    """The l1 distance from each row of `profiles` to one other profile, or to one for each row."""
    return np.abs(profiles - others).sum(axis=1)
