"""Point clouds that stand for laws, and the directions along which they are read."""

from functools import cache

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from mfcore import validate as check
from mfcore.laws import Gaussian, GaussianMixture, principal_axes
from mfcore.measures import Empirical, Measure
from mfcore.validate import Array

#: So many evenly spread points stand for a Gaussian. Sobol points need a power of 2.
EVEN_POINTS = 1024
#: So many draws stand for a law of another kind. Draws are less even, so more are needed.
DRAWS = 8192
#: A pool of clouds aims at this many points, to bound the time that is spent on it.
POOL_SIZE = 2**18
#: But every cloud of a pool gives at least this many.
MIN_POOLED = 64
#: For `evenly`, a law that can only be sampled is drawn from so often for each point that is kept.
THINNING = 64
#: In the plane, so many directions divide the half circle evenly.
PLANE_DIRECTIONS = 8


def stand_in(law: Measure) -> Empirical:
    """A cloud close to `law` in W1. Equal laws get equal clouds."""
    if isinstance(law, Empirical):
        return law
    if isinstance(law, Gaussian):
        return Empirical(_from_standard(law, _even_normal(law.dim)))
    if isinstance(law, GaussianMixture):
        points = np.concatenate([stand_in(part).points for part in law.components])
        weights = np.repeat(law.weights / EVEN_POINTS, EVEN_POINTS)
        return Empirical(points, weights)
    return law.sample(DRAWS, np.random.default_rng(0))


def evenly(law: Measure, n: int, rng: np.random.Generator) -> Array:
    """(n, d) random points whose cloud is `law` on average, and is more even than draws are."""
    if isinstance(law, Gaussian | GaussianMixture):
        return _scrambled_sobol(law, n, rng)
    cloud = law if isinstance(law, Empirical) else law.sample(THINNING * n, rng)
    return _thinned(cloud, n, offset=rng.random())


def pooled(clouds: list[Empirical]) -> Empirical:
    """The mean of the clouds, on a few hundred thousand points of equal weight at most."""
    size = int(np.clip(POOL_SIZE // len(clouds), MIN_POOLED, EVEN_POINTS))
    # Each cloud starts at another offset, so that together they reach into the tails. The
    # multiples of the golden ratio spread these offsets evenly over [0, 1).
    golden_ratio = (5**0.5 - 1) / 2
    offsets = np.arange(1, len(clouds) + 1) * golden_ratio % 1
    parts = [_thinned(cloud, size, offset) for cloud, offset in zip(clouds, offsets, strict=True)]
    return Empirical(np.concatenate(parts))


@cache
def directions(dim: int) -> Array:
    """Unit vectors, one a row, to look along. None follows an axis, as grids and edges do."""
    if dim == 1:
        return check.frozen(np.ones((1, 1)))
    if dim == 2:
        off_axis = 0.1
        angles = off_axis + np.arange(PLANE_DIRECTIONS) * np.pi / PLANE_DIRECTIONS
        return check.frozen(np.column_stack([np.cos(angles), np.sin(angles)]))
    count = dim * (dim + 1)  # twice as many as determine a covariance
    vectors = np.random.default_rng(0).standard_normal((count, dim))
    return check.frozen(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def components(law: Gaussian | GaussianMixture) -> tuple[Array, tuple[Gaussian, ...]]:
    """The weights of the Gaussians that make up `law`, and those Gaussians."""
    if isinstance(law, Gaussian):
        return np.ones(1), (law,)
    return law.weights / law.weights.sum(), tuple(law.components)


def _from_standard(law: Gaussian, standard: Array) -> Array:
    """(n, d) points of the standard Gaussian, carried to `law`."""
    deviations, axes = principal_axes(law.cov)
    root = (axes * deviations) @ axes.T
    return law.mean + standard @ root


@cache
def _even_normal(dim: int) -> Array:
    """(EVEN_POINTS, dim) fixed points that cover the standard Gaussian evenly."""
    corners = qmc.Sobol(dim, scramble=False).random(EVEN_POINTS)
    centres = corners + 0.5 / EVEN_POINTS
    return check.frozen(ndtri(centres))


def _scrambled_sobol(law: Gaussian | GaussianMixture, n: int, rng: np.random.Generator) -> Array:
    """(n, d) random Sobol points of the unit cube, carried to `law`."""
    exponent = int(n - 1).bit_length()  # of the least power of 2 that is at least n
    uniform = qmc.Sobol(law.dim, seed=rng).random_base2(exponent)[:n]
    uniform += 2.0**-31  # half a step of their lattice, so that none is 0

    # The first coordinate chooses the component, and what is left of it is uniform again.
    weights, parts = components(law)
    edges = np.cumsum([0, *weights])
    labels = np.searchsorted(edges, uniform[:, 0]) - 1
    uniform[:, 0] = (uniform[:, 0] - edges[labels]) / np.diff(edges)[labels]

    points = ndtri(np.clip(uniform, 1e-12, 1 - 1e-12))
    for label, part in enumerate(parts):
        members = labels == label
        points[members] = _from_standard(part, points[members])
    return points


def _thinned(cloud: Empirical, size: int, offset: float) -> Array:
    """(size, d) points of the cloud, at equal steps of its mass along one direction.

    The first is taken after `offset` of a step, where `offset` lies between 0 and 1.
    """
    heights = cloud.points @ directions(cloud.dim)[0]
    order = np.argsort(heights, kind="stable")
    mass_below = cloud.weights[order].cumsum()
    levels = (np.arange(size) + offset) / size * mass_below[-1]
    kept = order[np.searchsorted(mass_below, levels)]
    return cloud.points[kept]
