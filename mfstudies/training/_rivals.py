"""What a model's error is compared with: a common shift, and the noise of sampled targets."""

import numpy as np
from scipy import stats

from mfcore._transport.line import monotone_plan
from mfcore.measures import Empirical
from mfcore.validate import Array
from mfcore.wasserstein import w1

from ._data import Pair, is_weighted, thin
from ._matching import optimal_plan
from ._score import Estimate

#: Off the line, the search for the shift uses at most so many points of a cloud.
SEARCHED = 256
#: It finds transport plans afresh so many times.
PLANS = 3
#: It takes so many of Weiszfeld's steps towards the best shift for each set of plans.
MEDIAN_STEPS = 30

#: A target is cut into quarters to measure its noise.
FEWEST_POINTS = 4
#: The distance between two samples falls no faster than this power of their size.
FASTEST_DECAY = 0.5
#: Resamples of the pairs, for the noise's interval.
RESAMPLES = 400


def common_shift(pairs: list[Pair], rng: np.random.Generator) -> Array:
    """The vector that brings the clouds closest to their targets, in mean W1.

    On the line it is exact. Elsewhere it comes from a local search, which finds in turn the best
    plans for the shift, and the best shift for the plans.
    """
    if pairs[0].cloud.dim == 1:
        return _median(*_pooled([_moves_on_the_line(pair) for pair in pairs]))
    thinned = [
        Pair(thin(cloud, SEARCHED, rng), thin(target, SEARCHED, rng)) for cloud, target in pairs
    ]
    shift = np.median([target.mean - cloud.mean for cloud, target in pairs], axis=0)
    for _ in range(PLANS):
        shift = shift + _geometric_median(*_pooled([_moves(pair, shift) for pair in thinned]))
    return shift


def _moves_on_the_line(pair: Pair) -> tuple[Array, Array]:
    """The (n, 1) moves of the plan that keeps the order, and their (n,) masses."""
    cloud, target = pair
    cloud_order = cloud.points[:, 0].argsort()
    target_order = target.points[:, 0].argsort()
    starts, ends, masses = monotone_plan(cloud.weights[cloud_order], target.weights[target_order])
    return target.points[target_order[ends]] - cloud.points[cloud_order[starts]], masses


def _moves(pair: Pair, shift: Array) -> tuple[Array, Array]:
    """The (n, d) moves of an optimal plan from the shifted cloud, and their (n,) masses."""
    shifted = pair.cloud.with_points(pair.cloud.points + shift)
    plan = optimal_plan(shifted, pair.target, "euclidean")
    starts, ends = np.nonzero(plan > 0)
    return pair.target.points[ends] - shifted.points[starts], plan[starts, ends]


def _pooled(plans: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    moves, masses = zip(*plans, strict=True)
    return np.concatenate(moves), np.concatenate(masses)


def _median(moves: Array, masses: Array) -> Array:
    return np.quantile(moves, 0.5, axis=0, weights=masses, method="inverted_cdf")


def _geometric_median(moves: Array, masses: Array) -> Array:
    """The point with the least mean distance to `moves`."""
    centre = _median(moves, masses)
    for _ in range(MEDIAN_STEPS):
        distances = np.linalg.norm(moves - centre, axis=1)
        if not distances.any():
            break
        nearest = 1e-9 * distances.mean()  # so that a move at the centre has a finite pull
        centre = np.average(moves, axis=0, weights=masses / np.maximum(distances, nearest))
    return centre


def has_noise(target: Empirical) -> bool:
    """Whether the target could be a sample, and is large enough to show its noise."""
    return len(target) >= FEWEST_POINTS and not is_weighted(target)


def split_distances(target: Empirical, rng: np.random.Generator) -> list[float]:
    """W1 between two random halves of the target, and between two random quarters."""
    points = rng.permutation(target.points)
    quarters = [Empirical(part) for part in np.array_split(points, 4)]
    halves = [Empirical(part) for part in np.array_split(points, 2)]
    between_quarters = (w1(quarters[0], quarters[1]) + w1(quarters[2], quarters[3])) / 2
    return [w1(*halves), between_quarters]


def sampling_noise(pairs: list[Pair], splits: Array, rng: np.random.Generator) -> Estimate:
    """The mean W1 between a target and another sample of its law, with as many points as its cloud.

    Samples of N and M points lie about c (1/N + 1/M)^a apart. `splits` holds `split_distances`
    for each pair. Its first column gives c, and the ratio of its two columns gives a.
    """
    # Unequal weights count as fewer tokens: the sum of their squares stands for 1/N.
    wanted = np.array([cloud.weights @ cloud.weights + 1 / len(target) for cloud, target in pairs])
    measured = np.array([4 / len(pair.target) for pair in pairs])
    columns = (splits[:, 0], splits[:, 1], wanted / measured)
    found = stats.bootstrap(
        columns,
        _extrapolated,
        paired=True,
        vectorized=False,
        n_resamples=RESAMPLES,
        method="percentile",
        random_state=rng,
    )
    low, high = found.confidence_interval
    return Estimate(_extrapolated(*columns), float(low), float(high))


def _extrapolated(halves: Array, quarters: Array, ratios: Array) -> float:
    if not halves.any():
        return 0.0
    growth = np.clip(quarters.mean() / halves.mean(), 1, 2**FASTEST_DECAY)
    return float(np.mean(halves * ratios ** np.log2(growth)))
