"""Input with a mask, too many digits or too great a size gets an error, not a number."""

import os
import subprocess
import sys
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import mfcore as mf

MASKED = np.ma.masked_equal([0, 1, -9999], -9999)


@pytest.mark.parametrize(
    "call",
    [
        lambda: mf.Empirical(MASKED),
        lambda: mf.Empirical([MASKED, MASKED]),
        lambda: mf.Attention(1, 1, 1).causal(MASKED),
        lambda: mf.mean_interval(MASKED),
        lambda: mf.replicate(lambda case, rng: MASKED, [0], 1, 0, workers=1),
    ],
)
def test_masked_entries_are_refused(call):
    with pytest.raises(ValueError, match="has masked entries"):
        call()


@pytest.mark.parametrize(
    "points",
    [
        np.array([2**53 + 1]),
        [2**53 + 1, 0.5],
        [10**30 + 1],
        [Fraction(1), 1 + Fraction(1, 10**20)],
        [mpmath.mpf("1e-400")],
    ],
)
def test_points_that_float64_would_change_are_refused(points):
    with pytest.raises(ValueError, match="float64"):
        mf.Empirical(points)


def test_harmless_conversions_go_through():
    assert mf.Empirical(np.ma.masked_equal([0, 1], 5)).mean == 0.5
    assert mf.Empirical([2**60, 1e300]).points[0, 0] == 2.0**60
    assert mf.theory.sampling_bound(10**30, 3, compact=True) < 1e-9
    assert mf.Empirical([Decimal("0.1")]).mean == 0.1


def test_digits_that_a_distance_would_lose_are_refused():
    with pytest.raises(ValueError, match="more digits than float64"):
        mf.Empirical([1 + Fraction(1, 10**30)])


@pytest.mark.parametrize(
    "call",
    [
        lambda: mf.Gaussian(0, 1).sample(10**12, np.random.default_rng(0)),
        lambda: mf.replicate(min, [1], 10**12, 0),
        lambda: mf.replicate(min, range(10**12), 1, 0),
        lambda: mf.Attention(*np.ones((3, 10_000, 1, 1))).push(mf.Empirical(np.arange(20_000))),
        lambda: mf.FeedForward(np.ones((10**6, 1)), np.ones((1, 10**6)))(None, np.ones(10**6)),
    ],
)
def test_requests_far_too_large_are_refused(call):
    with pytest.raises(ValueError, match="too (large|many)"):
        call()


def test_the_nodes_of_a_mixture_are_counted_over_its_components():
    mixture = mf.GaussianMixture(np.full(2000, 1 / 2000), np.arange(2000), np.ones(2000))
    with pytest.raises(ValueError, match="too large: 2000 components"):
        mixture.discretize(radius=5, spacing=2e-6)
    with pytest.raises(ValueError, match=r"2000 components .* limit of 60,000 nodes"):
        mf.quadrature_map(mf.Attention(1, 1, 1), mixture, radius=5, spacing=0.01)


def test_many_tilts_are_integrated_in_blocks():
    t = np.linspace(-5, 5, 100_000)
    tracemalloc.start()
    try:
        assert mf.ExpPower(2).tilted_mean(t)[:, 0] == pytest.approx(t / 2, abs=1e-7)
        assert tracemalloc.get_traced_memory()[1] < 8 * 96 * len(t)
    finally:
        tracemalloc.stop()


def test_attention_runs_when_jax_is_sent_to_a_missing_device():
    script = (
        "import numpy as np; from mfcore import softmax; x = np.linspace(-1, 1, 8192);"
        "assert np.allclose(softmax.average(x, x, np.full(8192, 3)), 3)"
    )
    environment = os.environ | {"JAX_PLATFORMS": "cuda"}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
