"""The exact probability that a sample leaves a class, against four independent truths."""

import mpmath as mp
import numpy as np
import pytest
from scipy.stats import binomtest

import mfcore as mf
from mfstudies import formulas
from mfstudies.ledger import escape_probability


@pytest.mark.parametrize("N", [1, 2, 17, 500])
@pytest.mark.parametrize("factor", [1.0, 1.1, 5.0, 1e6])
def test_daniels_identity(N, factor):
    assert escape_probability(N, 3, 3 * factor) == pytest.approx(1 / factor, rel=1e-10)


@pytest.mark.parametrize(("alpha", "K", "k"), [(1, 1, 2), (3, 3.5, 7), (100, 20, 2.5), (2, 2, 1.2)])
def test_agrees_with_an_alternating_recursion_in_high_precision(alpha, K, k):
    N = 40
    with mp.workdps(120):
        level = [alpha * (mp.mpf(j) / (N * mp.mpf(K))) ** k for j in range(N, 0, -1)]
        stays = [mp.mpf(1)]
        for n in range(1, N + 1):
            terms = (mp.binomial(n, i) * stays[i] * level[i] ** (n - i) for i in range(n))
            stays.append(1 - mp.fsum(terms))
        expected = float(1 - stays[N])
    assert escape_probability(N, alpha, K, k) == pytest.approx(expected, rel=1e-10, abs=0)


def test_agrees_with_samples_of_the_extremal_measure():
    draws = mf.Extremal(2, 0.5).sample(3000 * 10, np.random.default_rng(0)).points
    radii = np.sort(np.abs(draws).reshape(3000, 10))
    tails = np.arange(10, 0, -1) / 10  # of each sample, just inside each of its radii
    escapes = int((tails > 2 * np.exp(-(radii**2) / 0.75)).any(axis=1).sum())
    assert binomtest(escapes, 3000, escape_probability(10, 2, 2, 1.5)).pvalue > 1e-4


@pytest.mark.parametrize("alpha", [1, 3, 50])
@pytest.mark.parametrize("k", [2.01, 3, 7])
@pytest.mark.parametrize("N", [1, 3, 200])
def test_lies_between_the_largest_sample_alone_and_the_union_bound(alpha, k, N):
    K = formulas.empirical_class(alpha, 1, k)[0]
    alone = -np.expm1(N * np.log1p(-alpha / (N * K) ** k))
    exact = escape_probability(N, alpha, K, k)
    assert alone * (1 - 1e-10) <= exact <= 3 * np.e * alpha * K**-k * N ** (1.0 - k)


def test_a_class_too_small_for_the_law_is_always_left():
    assert escape_probability(30, 100, 2, 2) == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ((0, 1, 1), "N"),
        ((2.5, 1, 1), "N"),
        ((5, 0.5, 1), "alpha"),
        ((5, 1, np.nan), "alpha_hat"),
        ((5, 1, 1, 0.9), "k"),
    ],
)
def test_bad_input_names_the_argument(arguments, name):
    with pytest.raises(ValueError, match=f"^{name} "):
        escape_probability(*arguments)
