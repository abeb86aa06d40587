"""A target for each token, found by optimal transport from the model's outputs."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from mfcore._transport import pot

from ._data import Points

#: Off the line, a step uses so many random points of a target, or one a token if that is more.
DRAWN = 128


def match(outputs: Points, targets: Points) -> Points:
    """Reorder each target cloud into an optimal pairing with its output cloud."""
    reordered = []
    for output, target in zip(outputs, targets, strict=True):
        _, partners = linear_sum_assignment(cdist(output, target))
        reordered.append(target[partners])
    return np.stack(reordered)


def centres(output: NDArray, target: NDArray, rng: np.random.Generator) -> NDArray:
    """For each output token, the mean of the mass that an optimal plan for W2 sends it to.

    `output` has shape (N, k) and `target` has shape (M, k). The result is like `output`.
    """
    if target.shape[1] == 1:
        return _centres_on_the_line(output, target)
    most = max(len(output), DRAWN)
    if len(target) > most:
        target = rng.choice(target, most, replace=False)
    costs = cdist(output, target, "sqeuclidean")
    if costs.max() > 0:
        costs /= costs.max()  # POT's tolerances are absolute
    output_masses = np.full(len(output), 1 / len(output))
    target_masses = np.full(len(target), 1 / len(target))
    plan = pot.load().emd(output_masses, target_masses, costs, numItermax=10**8, center_dual=False)
    return len(output) * plan @ target


def _centres_on_the_line(output: NDArray, target: NDArray) -> NDArray:
    """The token of rank i goes to the i-th of N slices of the sorted target, of equal mass."""
    tokens = len(output)
    points = len(target)
    running_sums = np.append(0, np.sort(target[:, 0]).cumsum(dtype=float))
    borders = np.linspace(0, points, tokens + 1)
    slice_sums = np.diff(np.interp(borders, np.arange(points + 1), running_sums))
    slice_means = slice_sums * tokens / points
    ranks = output.argsort(axis=0).argsort(axis=0)
    return slice_means[ranks]
