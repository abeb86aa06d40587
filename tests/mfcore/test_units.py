"""Laws in very large, very small or mixed units, and copies of the library's objects."""

import copy
import pickle

import numpy as np
import pytest

import mfcore as mf
from mfcore.laws import principal_axes
from mfcore.laws.axes import square_root


@pytest.mark.parametrize("decades", [1, 4, 8, 60])
@pytest.mark.parametrize(("dim", "rank"), [(2, 2), (3, 3), (3, 1), (6, 6), (6, 4)])
def test_a_covariance_in_mixed_units_keeps_every_correlation(rng, decades, dim, rank):
    for _ in range(20):
        factor = rng.normal(size=(dim, rank))
        units = 10.0 ** rng.uniform(-decades, decades, dim)
        cov = mf.Gaussian(np.zeros(dim), factor @ factor.T * np.outer(units, units)).cov
        deviations, axes = principal_axes(cov)
        assert axes.T @ axes == pytest.approx(np.eye(dim), abs=1e-12)
        for root in (axes * deviations, square_root(cov).T):
            scaled = root / units[:, None]
            assert scaled @ scaled.T == pytest.approx(factor @ factor.T, abs=1e-8)


def test_draws_in_mixed_units_have_their_covariance(rng):
    correlations = np.array([[1, 0.5, 0.3, 0], [0.5, 1, 0.4, 0], [0.3, 0.4, 1, 0], [0, 0, 0, 0]])
    units = np.array([1, 1e-5, 1e5, 1])
    law = mf.Gaussian(np.zeros(4), correlations * np.outer(units, units))
    drawn = law.sample(50_000, rng).points / units
    assert np.cov(drawn.T) == pytest.approx(correlations, abs=0.03)
    assert not drawn[:, 3].any()


def test_an_impossible_correlation_is_refused_in_any_units():
    with pytest.raises(ValueError, match="positive semidefinite"):
        mf.Gaussian([0, 0], [[1e10, 2], [2, 1e-10]])


def test_an_image_too_narrow_for_float64_is_refused():
    with pytest.raises(ValueError, match="below the range of float64"):
        mf.Gaussian(0, 1).affine(1e-170, [0])


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_an_interval_scales_with_its_samples(rng, scale):
    samples = rng.exponential(size=(2, 9))
    scaled = np.array(mf.mean_interval(scale * samples)) / scale
    assert scaled == pytest.approx(np.array(mf.mean_interval(samples)))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_as_read_only_as_its_original(clone):
    mixture = clone(mf.GaussianMixture([0.5, 0.5], [0, 1], [1, 1]))
    cloud = clone(mf.Empirical([0, 1]))
    attention, network = clone(mf.Transformer([mf.Attention(1, 1, 1), mf.FeedForward(1, 1)])).layers
    for array in (
        mixture.weights,
        mixture.components[0].cov,
        cloud.weights,
        attention.A,
        network.b1,
    ):
        with pytest.raises(ValueError, match="read-only"):
            array[:] = 0
    with pytest.raises(AttributeError, match="immutable"):
        cloud.dim = 2
