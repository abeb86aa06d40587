"""Optimal transport between clouds, and from it a target for each token."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from mfcore._transport import pot
from mfcore.measures import Empirical
from mfcore.validate import Array

from ._data import thin

#: Off the line, a step uses so many random points of a target, or one a token if that is more.
DRAWN = 128
#: POT's limit on its pivots. Its default stops short of the optimum.
MOST_PIVOTS = 10**8


def match(output: NDArray, target: Array) -> Array:
    """Reorder the (N, k) target into an optimal pairing with the (N, k) output."""
    _, partners = linear_sum_assignment(cdist(output, target))
    return target[partners]


def optimal_plan(source: Empirical, target: Empirical, metric: str) -> Array:
    """The (N, M) masses that move, for the cost that SciPy calls `metric`."""
    costs = cdist(source.points, target.points, metric)
    if costs.max() > 0:
        costs /= costs.max()  # POT's tolerances are absolute
    given = source.weights / source.weights.sum()
    wanted = target.weights / target.weights.sum()
    return pot.load().emd(given, wanted, costs, numItermax=MOST_PIVOTS, center_dual=False)


def centres(output: Empirical, target: Empirical, rng: np.random.Generator) -> Array:
    """For each output token, the mean of the mass that an optimal plan for W2 sends it to.

    The result is shaped like the output's points.
    """
    if target.dim == 1:
        return _centres_on_the_line(output, target)
    drawn = thin(target, max(len(output), DRAWN), rng)
    plan = optimal_plan(output, drawn, "sqeuclidean")
    sent = plan.sum(axis=1, keepdims=True)
    # A token that is too light to be moved stays where it is.
    return np.divide(plan @ drawn.points, sent, out=output.points.copy(), where=sent > 0)


def _centres_on_the_line(output: Empirical, target: Empirical) -> Array:
    """In order of rank, each token takes a slice of the sorted target that has its own mass."""
    target_order = target.points[:, 0].argsort()
    places = target.points[target_order, 0]
    masses = target.weights[target_order]
    running_masses = np.append(0, masses.cumsum())
    running_sums = np.append(0, (masses * places).cumsum())

    token_order = output.points[:, 0].argsort()
    borders = np.append(0, output.weights[token_order].cumsum())
    slice_sums = np.diff(np.interp(borders, running_masses, running_sums))
    slice_masses = np.maximum(np.diff(borders), np.finfo(float).eps)
    # The mean of a very light slice is lost in round-off, but it lies between the slice's ends.
    ends = places[np.searchsorted(running_masses[1:-1], borders)]
    slice_means = np.clip(slice_sums / slice_masses, ends[:-1], ends[1:])
    ranks = token_order.argsort()
    return slice_means[ranks, None]
