"""Tasks with a known exact map, the two errors on them, and the bound on context-free maps."""

import numpy as np
import pytest
from scipy import stats

import mfcore as mf
from mfstudies.approximation.context_free import context_free_bound
from mfstudies.approximation.tasks import (
    EXACT_MAP,
    Task,
    count_weights,
    coupled_errors,
    density,
    hardest,
    sampled_errors,
)


def normal(theta):
    return mf.Gaussian(theta[0], 1)


def doubled(theta):
    return mf.Gaussian(2 * theta[0], 1)


def add_the_mean(mu, x):
    return x + mu.mean


def task(law=normal, answer=doubled, thetas=(0.5, -3, 0, 2), transport=None):
    return Task("test", law=law, answer=answer, thetas=thetas, seed=[0], transport=transport)


def stay(cloud):
    return cloud


@pytest.mark.parametrize("far", [1, 30])
def test_a_mixtures_points_are_its_quantiles_wherever_its_modes_are(far):
    law = mf.GaussianMixture([0.3, 0.7], [-1, far], [0.25, 4])
    u = np.linspace(0.001, 0.999, 50)[:, None]
    x, image = task(lambda _: law).pair([1], u)
    below = 0.3 * stats.norm.cdf(x, -1, 0.5) + 0.7 * stats.norm.cdf(x, far, 2)
    assert below == pytest.approx(u, abs=1e-5)
    assert image == pytest.approx(stats.norm.ppf(u, 2))

    line = np.linspace(-20, 50, 7001)
    assert np.trapezoid(line * density(law, line), line) == pytest.approx(0.7 * far - 0.3)


@pytest.mark.parametrize(
    "transport",
    [
        lambda mu, x: x + 1.001 * mu.mean,
        lambda mu, x: 1.001 * (x - mu.mean) + 2 * mu.mean,
        lambda mu, x: x + mu.mean + x * (x - 1),  # right at 0 and at 1
    ],
)
def test_a_map_to_some_other_answer_is_refused(transport):
    task(transport=add_the_mean)
    with pytest.raises(ValueError, match="change the operator and"):
        task(transport=transport)


def test_laws_that_uniform_points_cannot_be_carried_to_are_refused():
    with pytest.raises(ValueError, match="must be Gaussians"):
        task(lambda _: mf.UniformBall(1, 1))
    with pytest.raises(ValueError, match="one dimension"):
        task(lambda _: mf.Gaussian([0, 0], np.eye(2)))


@pytest.mark.parametrize("only_hardest", [None, 1])
def test_the_coupled_error_of_a_shift_is_the_largest_miss(only_hardest):
    maps = [stay, mf.Affine(1, -2), EXACT_MAP]
    errors = coupled_errors(task(), maps, 32, only_hardest=only_hardest)
    assert errors == pytest.approx([3, 4, 0])


def test_the_coupled_error_refuses_a_map_that_drops_tokens():
    with pytest.raises(ValueError, match="keep their number"):
        coupled_errors(task(), [lambda cloud: mf.Empirical(cloud.points[:1])], 8)


def test_the_sampled_error_is_the_median_over_maps_of_the_worst_law():
    assert hardest(task(), stay, replicates=4, seed=[0]).ravel().tolist() == [2, -3]
    maps = [stay, mf.Affine(1, 1), mf.Affine(1, 5)]  # they miss by 3, 4 and 8
    row = sampled_errors(task(), maps, [1024], replicates=4, seed=[0]).iloc[0]
    assert row[["low", "error", "high"]].tolist() == pytest.approx([3, 4, 8], abs=0.2)


def test_only_fitted_entries_count_as_weights():
    attention = mf.Attention(np.eye(2), np.eye(2), np.eye(2))
    plain = mf.FeedForward(np.ones((3, 2)), np.ones((2, 3)))
    biased = mf.FeedForward(np.ones((3, 2)), np.ones((2, 3)), [1, 0, 0], [1, 1])
    assert count_weights(mf.Transformer([attention, plain, biased])) == 8 + 12 + 17


@pytest.mark.parametrize("mean", [0, 20])
def test_one_law_with_two_answers_costs_half_their_distance(mean):
    torn = task(lambda _: mf.Gaussian(mean, 1), normal, thetas=[-1, 1])
    bound = context_free_bound(torn, spacing=0.1, steps=600)
    assert 0.9 < bound.level <= 1 + 1e-6


def test_the_bound_is_not_positive_where_one_map_serves_all():
    shift = task(answer=lambda theta: mf.Gaussian(theta[0] + 1, 1))
    assert context_free_bound(shift, spacing=0.05, steps=100).level <= 1e-4


def test_a_law_that_falls_between_the_nodes_is_refused():
    with pytest.raises(ValueError, match="lower spacing"):
        context_free_bound(task(lambda t: mf.Gaussian(t[0], 1e-4)), spacing=0.25, steps=1)
