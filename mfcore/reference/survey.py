"""A survey: weighted random points that stand for a law, and reach further out than its draws."""

import numpy as np
from scipy.special import gammaincinv, gammaln

from ..laws import Gaussian, GaussianMixture, principal_axes
from ..measures import Empirical, Measure
from ..validate import Array

#: Each component of a mixture gets at least this many points, however many components there are.
FEWEST = 64


def survey(law: Measure, size: int, rng: np.random.Generator) -> Empirical:
    """About `size` points, whose weighted mean of any function estimates its mean under `law`.

    A cloud is its own survey. Half the points of a Gaussian lie evenly out to far beyond its
    draws, with small weights to match, and every component of a mixture gets as many points as
    any other. For the other laws there are only draws.
    """
    if isinstance(law, Empirical):
        return law
    if isinstance(law, GaussianMixture):
        each = max(FEWEST, size // len(law.components))
        return law._pooled(lambda part: survey(part, each, rng))
    if not isinstance(law, Gaussian):
        return law.sample(size, rng)
    factor = live_factor(law)
    if not factor.size:
        return law.sample(size, rng)
    z, log_weights = standard_survey(len(factor), size, rng)
    return Empirical.from_log_weights(law.mean + z @ factor, log_weights, normalize=True)


def live_factor(law: Gaussian) -> Array:
    """The (rank, d) matrix for which ``law.mean + z @ factor`` has this law if z is standard."""
    deviations, axes = principal_axes(law.cov, live=True)
    return (axes * deviations).T


def standard_survey(dim: int, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Points for the standard Gaussian, and their log weights up to a constant.

    Half the radii follow the Gaussian's own law, and half are uniform. Both are spread evenly,
    and each radius is used in two opposite directions.
    """
    count = size // 4
    # In a random direction, a point this far out is often six deviations along any given axis.
    reach = 3 * np.sqrt(dim) + 12
    levels = (np.arange(count) + rng.random((2, count))) / count
    usual_radii = np.sqrt(2 * gammaincinv(dim / 2, levels[0]))
    radii = np.concatenate([usual_radii, reach * levels[1]])

    log_density = _log_radial_density(radii, dim)
    log_proposal = np.logaddexp(log_density, -np.log(reach))
    directions = rng.standard_normal((len(radii), dim))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    points = radii[:, None] * directions
    return np.vstack([points, -points]), np.tile(log_density - log_proposal, 2)


def _log_radial_density(radii: Array, dim: int) -> Array:
    """The log density of the length of a standard Gaussian vector."""
    log_constant = (dim / 2 - 1) * np.log(2) + gammaln(dim / 2)
    return (dim - 1) * np.log(radii) - radii**2 / 2 - log_constant


def joined(cloud: Empirical, points: Array, log_weights: Array) -> Empirical:
    """`cloud` with more atoms, and its masses rescaled to a sum of 1."""
    all_points = np.vstack([cloud.points, points])
    all_log_weights = np.concatenate([cloud.log_weights, log_weights])
    return Empirical.from_log_weights(all_points, all_log_weights, normalize=True)


def lengths(vectors: Array) -> Array:
    """The Euclidean lengths along the last axis, at any scale that float64 holds."""
    with np.errstate(over="ignore", under="ignore"):
        result = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    # Where the squares left the range of float64, use the slower way that squares nothing.
    out_of_range = (result < 1e-140) | (result > 1e140)
    result[out_of_range] = np.hypot.reduce(vectors[out_of_range], axis=-1, initial=0.0)
    return result
