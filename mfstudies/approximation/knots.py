"""What a token needs to find its rank: a direction, and knots along it."""

import numpy as np
from scipy.special import ndtr

from mfcore.measures import Empirical
from mfcore.validate import Array

from .clouds import directions

#: All of an atom's mass gets one rank. Up to this mass, that is finer than the default knots.
MAX_ATOM = 0.01
#: The head is a dense matrix with two rows and columns for each knot.
MAX_KNOTS = 2048
#: A law is summed up by its quantiles at these levels, which are a third of a deviation apart for
#: a Gaussian. Finer ones would show the gaps between the points of its cloud.
_LEVELS = ndtr(np.linspace(-3, 3, 19))


def choose_direction(clouds: list[Empirical]) -> Array:
    """The direction in which the thinnest law is widest. A law with an atom along it is refused."""
    candidates = directions(clouds[0].dim)  # (directions, d)
    variances = [((candidates @ cloud.cov) * candidates).sum(axis=1) for cloud in clouds]
    least_variances = np.min(variances, axis=0)  # over the laws, in each direction
    direction = candidates[least_variances.argmax()]
    for i, cloud in enumerate(clouds):
        _require_no_atom(f"laws[{i}]", cloud, direction)
    return direction


def _require_no_atom(name: str, cloud: Empirical, direction: Array) -> None:
    # A matrix product might round equal points differently, and so split an atom.
    heights = (cloud.points * direction).sum(axis=1)
    _, atom_of_point = np.unique(heights, return_inverse=True)
    masses = np.bincount(atom_of_point, cloud.weights)
    round_off = 1e-9
    if masses.max() > MAX_ATOM + round_off:
        point = cloud.points[atom_of_point == masses.argmax()][0]
        raise ValueError(
            f"{name} has an atom of mass {masses.max():.3g} at {point.tolist()}, and a "
            "transformer cannot split an atom. A point cloud may stand for a law without "
            f"atoms if no point has a mass above {MAX_ATOM:g}"
        )


def choose_knots(
    clouds: list[Empirical], direction: Array, count: int | None, per_law: int
) -> Array:
    """At most `count` sorted knots along `direction`, which lie close wherever any law is dense.

    At each place take the greatest of the laws' densities. The knots cut that curve into pieces of
    equal area. Without `count`, the area is 1 / `per_law`, so no interval holds more of any law.
    """
    quantiles = np.array([_quantiles(cloud, direction) for cloud in clouds])  # (laws, levels)
    grid = _fine_grid(quantiles)

    greatest_masses = np.zeros(len(grid) - 1)  # in each cell of the grid, over the laws
    for row in quantiles:
        masses = np.diff(np.interp(grid, row, _LEVELS))
        greatest_masses = np.maximum(greatest_masses, masses)
    mass_below = np.append(0, greatest_masses.cumsum())
    total = float(mass_below[-1])

    intervals = round(per_law * total) if count is None else count - 1
    if intervals > MAX_KNOTS:
        raise ValueError(
            f"the laws overlap so little that their ranks need {intervals:,} knots, above the "
            f"limit of {MAX_KNOTS:,}. Narrow the family, or pass knots= and accept a larger error"
        )
    equal_steps = np.linspace(0, total, intervals + 1)
    return np.unique(np.interp(equal_steps, mass_below, grid))


def _quantiles(cloud: Empirical, direction: Array) -> Array:
    heights = cloud.points @ direction
    return np.quantile(heights, _LEVELS, weights=cloud.weights, method="inverted_cdf")


def _fine_grid(quantiles: Array) -> Array:
    """Sorted points that resolve every law, given a row of quantiles for each."""
    grid = np.quantile(quantiles, np.linspace(0, 1, 2 * MAX_KNOTS))
    # A law that lies far from the others gets few of these points, so it brings its own.
    places_in_grid = np.searchsorted(grid, quantiles)
    points_across = np.ptp(places_in_grid, axis=1)
    lonely = points_across < len(_LEVELS)
    return np.union1d(grid, quantiles[lonely])
