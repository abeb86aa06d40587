"""The exact probability that an empirical measure falls outside a sub-Gaussian class."""

from math import sqrt

import numpy as np
from scipy.special import gammaln, xlogy

from mfcore import validate as check
from mfcore.validate import Array

#: A Poisson variable is followed this many standard deviations above its mean, and this many
#: counts further. The rest has a chance below 1e-30.
DEVIATIONS = 12
SPARE_COUNTS = 40

#: Smaller probabilities are set to 0, because subnormal numbers are slow.
NEGLIGIBLE = 1e-290


def escape_probability(N: int, alpha: float, alpha_hat: float, k: float = 1.0) -> float:
    r"""The worst chance that :math:`\mu_N` is not in :math:`\mathrm{SG}_{\hat\alpha,k\beta}`.

    The worst case is taken over :math:`\mu\in\mathrm{SG}_{\alpha,\beta}`. The extremal measure
    attains it, in every dimension and for every :math:`\beta`. It is the probability that, for some
    :math:`j`, the :math:`j`-th smallest of :math:`N` uniform variables is below
    :math:`\alpha(j/(N\hat\alpha))^k`. That is computed as a sum of positive terms, so small values
    keep their relative accuracy.

    Parameters
    ----------
    N : int
        The number of samples. The time taken grows like its square.
    alpha, alpha_hat, k : numbers, each at least 1
    """
    N = check.count("N", N)
    k = check.number("k", k, 1)
    alpha = check.number("alpha", alpha, 1)
    alpha_hat = check.number("alpha_hat", alpha_hat, 1)
    # levels[j] is what the j-th smallest of the uniform variables must not be below.
    levels = np.minimum(1.0, alpha * (np.arange(N + 1) / (N * alpha_hat)) ** k)
    log_factorials = gammaln(np.arange(N + 1) + 1.0)

    # The sample is a Poisson process on (0, 1), conditioned on having N points. We pass the levels
    # in turn. alive[m] is the chance that m points lie below the level, with no escape so far.
    alive = np.ones(1)
    escaped_with_n_points = 0.0
    for j in range(1, N + 1):
        mean_new = N * (levels[j] - levels[j - 1])
        most_new = min(N, int(mean_new + DEVIATIONS * sqrt(mean_new)) + SPARE_COUNTS)
        new = _poisson(np.arange(most_new + 1), mean_new, log_factorials)
        below = np.convolve(alive, new)[: N + 1]

        # With j or more points below level j, the sample escapes. The others must lie above it.
        counts_above = N - np.arange(j, len(below))
        above = _poisson(counts_above, N * (1 - levels[j]), log_factorials)
        escaped_with_n_points += float(below[j:] @ above)

        alive = below[:j]
        alive[alive < NEGLIGIBLE] = 0
    chance_of_n_points = _poisson(np.array(N), N, log_factorials)
    return min(1.0, float(escaped_with_n_points / chance_of_n_points))


def _poisson(counts: np.ndarray, mean: float, log_factorials: Array) -> Array:
    """The chance of each count. It is called 2N times, for which scipy.stats is too slow."""
    return np.exp(xlogy(counts, mean) - mean - log_factorials[counts])
