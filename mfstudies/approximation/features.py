"""The few means by which the model recognises a law, fitted to the family.

A ramp is the function ``ReLU(x @ slope + offset)`` of a token x. A feature is the mean of a mix
of ramps. Throughout, `profiles` has a row for each law's answer, as `stairs.profiles_of` makes it.

The mix is found in three steps. The ramps' means are *whitened*, so that sampling noise is of one
size in all directions. The directions that predict the answer are stretched. Of the result, the
few directions in which the laws vary most are kept.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from mfcore.measures import Empirical
from mfcore.validate import Array

from .clouds import directions, pooled
from .stairs import profile_distances

#: No table could cover a family with more parameters than this.
MAX_FEATURES = 12
#: Ramps in each direction. The second number is tried if the first confuses two laws.
RAMPS = (16, 96)
#: Features that differ by this share of a token's deviation take 1e8 tokens to tell apart.
CLOSE = 1e-4
#: The features are fitted as if each mean came from a sample of this size.
TOKENS = 1024
#: The ramps' noise is averaged over at most so many laws, since it only sets their scales.
NOISE_LAWS = 64
#: A mix of ramps with under this share of the greatest variance is not magnified any further.
LEAST_VARIANCE = 1e-6
#: The regression stretches a direction by up to 1. Every direction also keeps a base weight, for
#: which each of these is tried.
BASE_WEIGHTS = (1, 0.3, 0.1, 0.03)
#: A feature whose variance over the laws is under this share of the greatest is round-off.
NEGLIGIBLE = 1e-10


class Features(NamedTuple):
    """The means of ``ReLU(x @ slopes.T + offsets) @ mix.T`` over the tokens x."""

    slopes: Array  # (ramps, d)
    offsets: Array  # (ramps,)
    mix: Array  # (features, ramps)


def choose_features(
    clouds: list[Empirical], profiles: Array, least_difference: float
) -> tuple[Features, Array]:
    """Features under which near laws have near answers, and their (laws, features) values.

    They must separate any two laws whose answers are more than `least_difference` apart.
    """
    pool = pooled(clouds)
    for count in RAMPS:
        slopes, offsets = _ramps(pool, count)
        means = np.array([cloud.weights @ _heights(cloud, slopes, offsets) for cloud in clouds])
        whitening = _whitening(clouds, slopes, offsets, means)
        white_means = (means - means.mean(axis=0)) @ whitening
        mix = _best_mix(white_means, profiles).T @ whitening.T
        values = means @ mix.T
        gap, first, second = _most_confused(values, profiles)
        if gap <= least_difference:
            return Features(slopes, offsets, mix), values
    raise ValueError(
        f"the features cannot tell laws[{first}] from laws[{second}], whose answers are at least "
        f"{gap:.3g} apart: means of {len(slopes)} ramps would need 1e8 tokens or more to do so. "
        "The operator must be a continuous function of the law alone"
    )


def _ramps(pool: Empirical, count: int) -> tuple[Array, Array]:
    """The (ramps, d) slopes and the (ramps,) offsets.

    In each direction, `count` ramps rise from the pool's quantiles. One more rises the other way
    from the lowest of them, to see the mass below it.
    """
    lines = directions(pool.dim)
    levels = (np.arange(count) + 0.5) / count
    starts = np.quantile(lines @ pool.points.T, levels, axis=1)  # (count, directions)
    slopes = np.vstack([np.tile(lines, (count, 1)), -lines])
    offsets = np.append(-starts.ravel(), starts[0])
    return slopes, offsets


def _heights(cloud: Empirical, slopes: Array, offsets: Array) -> Array:
    """Each ramp at each point, shape (points, ramps)."""
    return np.maximum(cloud.points @ slopes.T + offsets, 0)


def _whitening(clouds: list[Empirical], slopes: Array, offsets: Array, means: Array) -> Array:
    """In columns, mixes of the ramps that vary by 1 from token to token, on average over laws."""
    step = math.ceil(len(clouds) / NOISE_LAWS)
    sampled = range(0, len(clouds), step)
    covariance = np.zeros((len(slopes), len(slopes)))
    for i in sampled:
        centred = _heights(clouds[i], slopes, offsets) - means[i]
        covariance += (centred.T * clouds[i].weights) @ centred / len(sampled)
    variances, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(variances + LEAST_VARIANCE * variances[-1])


def _best_mix(means: Array, profiles: Array) -> Array:
    """Columns that mix the centred means, so that a law's neighbour best predicts its answer.

    A regression of the answers on the means stretches what matters, but may miss an effect that
    is not linear. So every mean also keeps a base weight, and the laws decide how much.
    """
    regression = _regression(means, profiles)
    mixes = [_leading_mix(means, regression, weight) for weight in BASE_WEIGHTS]
    errors = [_neighbours_error(means @ mix, profiles) for mix in mixes]
    return mixes[int(np.argmin(errors))]


def _regression(means: Array, profiles: Array) -> Array:
    """The ridge regression of the profiles on the (laws, ramps) means, scaled to norm 1."""
    laws, ramps = means.shape
    sampling_noise = np.eye(ramps) / TOKENS
    moments = means.T @ means / laws + sampling_noise
    covariances = means.T @ (profiles - profiles.mean(axis=0)) / laws
    coefficients = np.linalg.solve(moments, covariances)
    norm = np.linalg.norm(coefficients, 2)
    if norm == 0:  # all answers are the same
        return coefficients
    return coefficients / norm


def _leading_mix(means: Array, regression: Array, base_weight: float) -> Array:
    """The principal components of the means, once stretched. Shape (ramps, features)."""
    metric = regression @ regression.T + base_weight**2 * np.eye(len(regression))
    scales, axes = np.linalg.eigh(metric)
    stretch = axes * np.sqrt(scales)

    variances, components = np.linalg.eigh(stretch.T @ (means.T @ means) @ stretch)
    varying = np.count_nonzero(variances > NEGLIGIBLE * variances[-1])
    count = np.clip(varying, 1, MAX_FEATURES)
    greatest_first = components[:, ::-1]
    mix = stretch @ greatest_first[:, :count]
    # An eigenvector's sign differs between machines. Fix it by the first law's features.
    mix *= np.copysign(1, means[0] @ mix)
    return mix / np.linalg.norm(mix, 2)


def _neighbours_error(values: Array, profiles: Array) -> float:
    """The root mean square error, if each law were given the answer of the nearest other law."""
    rank = min(2, len(values))  # the nearest of all is the law itself
    _, neighbours = KDTree(values).query(values, k=[rank])
    errors = profile_distances(profiles, profiles[neighbours[:, 0]])
    return float(np.sqrt(np.mean(errors**2)))


def _most_confused(values: Array, profiles: Array) -> tuple[float, int, int]:
    """The greatest distance between the answers of two laws with close features, and those laws."""
    tree = KDTree(values)
    worst = (0.0, 0, 0)
    for i, value in enumerate(values):
        close = [j for j in tree.query_ball_point(value, CLOSE) if j > i]
        if close:
            gaps = profile_distances(profiles[close], profiles[i])
            worst = max(worst, (float(gaps.max()), i, close[gaps.argmax()]))
    return worst
