"""Chapter 7's proved rates are given for the layers and laws that they cover, and for no others."""

import numpy as np
import pytest
from scipy.stats import chi

import mfcore as mf
from mfstudies.sampling_limits import (
    is_standard_gaussian,
    limit_exponent,
    log_error_floor,
    paper_bounds,
)

EYE = np.eye(3)
STANDARD = mf.Gaussian(np.zeros(3), EYE)
WIDE = mf.Gaussian(np.zeros(3), 4 * EYE)
SHIFTED = mf.Gaussian(np.ones(3), EYE)
FLAT = mf.Gaussian(np.zeros(3), np.diag([1.0, 1, 0]))
BALL = mf.UniformBall(3, 2)
MIXTURE = mf.GaussianMixture([0.5, 0.5], [-np.ones(3), np.ones(3)], [EYE, 4 * EYE])
CLOUD = mf.Empirical(EYE)
IDENTITY = mf.Affine(EYE)
STRONG = mf.Attention(4 * EYE, EYE, EYE)
RANK_ONE = mf.Attention(np.diag([4.0, 0, 0]), EYE, EYE)
SIZES = np.array([32, 1024])


@pytest.mark.parametrize(
    ("layer", "law", "expected"),
    [
        (STRONG, STANDARD, 1 / 17),
        (mf.Attention(EYE, EYE, EYE), STANDARD, 1 / 3),
        (mf.Attention(EYE, 2 * EYE, EYE / 2), WIDE, 1 / 17),
        (STRONG, BALL, 1 / 3),
        (IDENTITY, MIXTURE, 1 / 3),
        (mf.Affine(1), mf.Gaussian(0, 1), 1 / 2),
    ],
)
def test_the_proved_exponents(layer, law, expected):
    assert limit_exponent(layer, law) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("layer", "law"),
    [
        (RANK_ONE, STANDARD),
        (RANK_ONE, BALL),
        (mf.Attention(-EYE, EYE, EYE), STANDARD),
        (mf.Attention(EYE, EYE, -EYE), STANDARD),
        (mf.Attention(EYE, EYE, EYE, skip=False), STANDARD),
        (mf.Attention([EYE, EYE], [EYE, EYE], [EYE, EYE]), STANDARD),
        (mf.Transformer([STRONG, STRONG]), STANDARD),
        (STRONG, SHIFTED),
        (STRONG, FLAT),
        (STRONG, MIXTURE),
        (IDENTITY, FLAT),
        (IDENTITY, CLOUD),
        (mf.Affine(0 * EYE), STANDARD),
    ],
)
def test_nothing_is_claimed_for_other_layers_and_laws(layer, law):
    assert np.isnan(limit_exponent(layer, law))
    assert np.isnan(log_error_floor(layer, law, 100))


def test_only_one_law_is_standard():
    laws = [STANDARD, WIDE, SHIFTED, FLAT, mf.UniformBall(3, np.sqrt(5))]
    assert [is_standard_gaussian(law) for law in laws] == [True, False, False, False, False]


def test_the_floor_is_the_mean_that_its_formula_names():
    lengths = np.linalg.norm(np.random.default_rng(0).standard_normal((4000, 50, 3)), axis=2)
    longest = lengths.max(axis=1).mean()
    expected = np.maximum(4 * lengths - longest, 0).mean() / (5 * chi.mean(3))
    assert np.exp(log_error_floor(STRONG, STANDARD, 50)) == pytest.approx(expected, rel=0.01)


def test_the_floor_depends_on_the_product_of_score_and_variance():
    weak = mf.Attention(EYE, EYE, EYE)
    assert log_error_floor(weak, WIDE, 50) == log_error_floor(STRONG, STANDARD, 50)
    assert np.isnan(log_error_floor(STRONG, BALL, 50))


def test_the_floor_falls_like_one_over_the_squared_strength():
    n = 1e100  # the slope nears its limit only like 1 / log n
    drop = log_error_floor(STRONG, STANDARD, 10 * n) - log_error_floor(STRONG, STANDARD, n)
    assert drop / np.log(10) == pytest.approx(-1 / 16, abs=0.002)


@pytest.mark.parametrize(("law", "kappa"), [(STANDARD, 8), (WIDE, 32), (MIXTURE, 32)])
def test_the_theorem_takes_its_exponent_from_the_layer_and_the_law(law, kappa):
    (bound,) = paper_bounds(RANK_ONE, law, SIZES).values()
    np.testing.assert_allclose(bound, mf.theory.sampling_bound(SIZES, 3, kappa**-2))


def test_each_bound_keeps_to_its_hypotheses():
    deep = mf.Transformer([STRONG, STRONG])
    assert list(paper_bounds(STRONG, STANDARD, SIZES)) == ["Theorem 3.7"]
    assert list(paper_bounds(deep, BALL, SIZES)) == ["Proposition 3.8"]
    assert not paper_bounds(deep, STANDARD, SIZES)
    assert not paper_bounds(mf.Attention(1, 1, 1), mf.Gaussian(0, 1), SIZES)
