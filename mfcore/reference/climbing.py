"""Find a steep corner of a model that a survey of a Gaussian in many dimensions seldom visits.

Suppose that a ReLU switches on four deviations out along one direction. In thirty dimensions only
the survey's farthest points cross that line, and they weigh nothing. They do show that the corner
exists. From them a small population of points climbs to its most likely place.

All points here are standard Gaussian vectors z, of shape (m, dim).
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr, stdtr

from ..validate import Array
from .survey import lengths, standard_survey

Effect = Callable[[Array], Array]

#: Up to this many dimensions, a survey visits every direction and nothing needs to climb.
FEW_DIMENSIONS = 3

#: The largest survey in which steep points are looked for.
LOOKOUTS = 2048

#: A point is steep if its effect, for its distance, is this many times the usual one.
STEEP = 10

#: One climb is made for each of this many degrees of steepness.
CLIMBS = 3

#: A climb has so many steps. Each tries so many points, and moves to the mean of the best.
STEPS = 16
TRIED = 128
BEST = 32

#: The points of a step are scattered this widely at first, and by 1 in the end.
FIRST_SCATTER = 4

#: About this share of a survey's points lie at a suitable distance from the centre.
AT_THE_RIGHT_RADIUS = 0.05


def corners(
    effect: Effect, dim: int, size: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The most likely points at which `effect` is unusually steep, found from `size` points.

    Also, for each, the log of the Gaussian mass beyond it, and roughly the chance that one point
    of a survey lands there.
    """
    z, _ = standard_survey(dim, min(size, LOOKOUTS), rng)
    distances = _distances(z)
    steepness = effect(z) / distances
    usual = np.median(steepness[distances < np.sqrt(dim) + 1])
    steepest = steepness.max()
    found = []
    if steepest > STEEP * usual:
        lowest = STEEP * usual if usual > 0 else steepest / STEEP
        for level in np.geomspace(lowest, steepest, CLIMBS, endpoint=False):
            nearest = np.where(steepness > level, distances, np.inf).argmin()
            found.append(_climb(effect, level, z[nearest], rng))
    points = np.reshape(found, (-1, dim))
    radii = lengths(points)
    in_that_direction = stdtr(dim - 1, -radii)
    return points, log_ndtr(-radii), AT_THE_RIGHT_RADIUS * in_that_direction


def _distances(z: Array) -> Array:
    """Distances from the centre. A point inside the usual radius counts as lying on it."""
    return np.maximum(lengths(z), np.sqrt(z.shape[1]))


def _climb(effect: Effect, level: float, start: Array, rng: np.random.Generator) -> Array:
    """Move from `start` towards the centre, while staying where the steepness exceeds `level`.

    This is the cross-entropy method. A point's score is the log of its importance weight.
    """
    centre = start
    for scatter in np.geomspace(FIRST_SCATTER, 1, STEPS):
        tried = centre + scatter * rng.standard_normal((TRIED, len(centre)))
        surplus = effect(tried) - level * _distances(tried)
        steep = surplus > 0
        if steep.any():
            scores = np.log(surplus[steep]) - tried[steep] @ centre
            centre = tried[steep][np.argsort(scores)[-BEST:]].mean(axis=0)
    return centre
