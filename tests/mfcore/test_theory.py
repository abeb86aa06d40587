"""Each formula against the optimisation, integral or witness that it summarises."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mfcore as mf
from mfcore import theory
from mfstudies import formulas, precise
from mfstudies.witnesses import holder_witness, lacunary

KAPPAS = [0.3, 1, 1.3, 2, 3, 5]


@pytest.mark.parametrize("kappa", KAPPAS)
def test_sharp_exponents_solve_their_minimisations(kappa):
    t = np.linspace(0, 1, 200_001)
    opposed = np.maximum(t**2, 1 - kappa * t + t**2)
    aligned = np.maximum(t**2, 1 - kappa * t + max(1, kappa) * t**2)
    assert theory.sharp_holder_exponent(kappa) == pytest.approx(opposed.min(), abs=1e-5)
    assert theory.aligned_holder_exponent(kappa) == pytest.approx(aligned.min(), abs=1e-5)


@pytest.mark.parametrize("kind", ["opposed", "aligned", "cross"])
@pytest.mark.parametrize("kappa", KAPPAS)
def test_witnesses_lie_in_the_class_and_attain_the_exponent(kappa, kind):
    near, far = (holder_witness(kappa, ell, kind, beta=0.3) for ell in (900, 1000))
    for atoms in filter(None, far[1:]):
        assert mf.subgaussian_beta(atoms.to_cloud(), 1) <= 0.3
    (a, b), (c, d) = near.distances(), far.distances()
    exponent = theory.aligned_holder_exponent if kind == "aligned" else theory.sharp_holder_exponent
    assert float(mp.log(d / b) / mp.log(c / a)) == pytest.approx(exponent(kappa), abs=1e-3)


def test_precise_agrees_with_float64_where_both_work(rng):
    def block():
        phi = mf.FeedForward(*(rng.normal(size=s) for s in [(4, 1), (1, 4), 4, 1]))
        return mf.Transformer([mf.Attention(*rng.normal(size=(3, 2, 1, 1))), phi])

    model = mf.Transformer([block(), block()])
    pair = [precise.Atoms(rng.normal(size=3), rng.random(3) / 3, 40) for _ in range(2)]
    exact = precise.w1(*(precise.push(model, mu) for mu in pair))
    assert float(exact) == pytest.approx(mf.w1(*(model.push(mu.to_cloud()) for mu in pair)))
    assert exact > 0


def test_printed_exponents_by_hand():
    assert formulas.printed_holder_exponent(1, 1, 1) == pytest.approx(0.25 / 5.25)
    k1, k2 = 0.1, 2 * np.sqrt(8 / 5)
    assert formulas.printed_cross_exponent(1, 1, 2) == pytest.approx(k2 / (k1 + k2))
    assert formulas.corrected_cross_exponent(2) == pytest.approx(k1 / (k1 + k2))


def test_valid_exponents_are_below_the_sharp_one():
    kappa = np.geomspace(1e-2, 1e2, 50)
    sharp = theory.sharp_holder_exponent(kappa)
    assert (formulas.corrected_holder_exponent(kappa) < sharp).all()
    assert (formulas.corrected_cross_exponent(kappa) < sharp).all()
    for beta in (1e-3, 1, 1e3):
        assert (formulas.printed_holder_exponent(1, beta, kappa / beta) < sharp).all()


def test_growth_bound_holds_and_its_slope_is_attained():
    t = np.linspace(0, 600, 6001)
    ratios = lacunary(5, beta=2).tilted_mean(t)[:, 0] / theory.growth_bound(t, 1, 2)
    assert 0.75 < ratios.max() <= 1
    for alpha in (1, 10, 1e6):
        means = mf.Extremal(alpha, 2).tilted_mean(t)[:, 0]
        assert (means <= theory.growth_bound(t, alpha, 2)).all()


@pytest.mark.parametrize("delta", [0.1, 1])
def test_envelope_contains_every_layer(delta, rng):
    phi = mf.FeedForward(rng.normal(size=(4, 1)), rng.normal(size=(1, 4)), rng.normal(size=4), [1])
    model = mf.Transformer([mf.Attention(0.5, 1, 1), phi, mf.Attention(-0.2, 1, 0.3)])
    mu = mf.Extremal(2, 1).discretize(radius=20, spacing=0.05)
    envelope = theory.tail_envelope(model, 2, mf.subgaussian_beta(mu, 2), delta)
    for cloud, log_alpha, log_beta in zip(model.trajectory(mu), *envelope, strict=True):
        radii, tail = mf.log_tail(cloud)
        assert (tail <= log_alpha - radii**2 / np.exp(log_beta) + 1e-9).all()


def test_envelope_by_hand():
    log_alpha, log_beta = theory.tail_envelope(mf.Transformer([mf.Attention(2, 1, 3)]), 1, 4)
    assert_allclose([log_alpha[1], np.exp(log_beta[1])], [(3 * 1.56 / 25) ** 2, 2 * 25**2 * 4])


def test_moments_of_the_extremal_measure():
    def tail(r):
        return min(1, 3 * mp.exp(-(r**2) / 2))

    breaks = [0, np.sqrt(2 * np.log(3)), 5, 20]
    assert formulas.first_moment_bound(3, 2) == pytest.approx(float(mp.quad(tail, breaks)))
    largest = mp.quad(lambda r: 2 * r * (1 - (1 - tail(r)) ** 7), breaks)
    assert formulas.expected_max_square(7, 3, 2) == pytest.approx(float(largest))
    assert 0.9 < mp.quad(tail, [5, 20]) / formulas.projection_bound(5, 3, 2) < 1


def test_the_sampling_bound_assumes_no_exponent_and_ignores_none():
    with pytest.raises(ValueError, match="gamma is needed"):
        theory.sampling_bound(100, 3)
    with pytest.raises(ValueError, match="leave gamma out"):
        theory.sampling_bound(100, 3, 0.5, compact=True)
    with pytest.raises(ValueError, match="gamma is a Hölder exponent"):
        theory.sampling_bound(100, 3, 5.0)
    by_hand = (np.log(1000) * (1 + np.log(11))) ** 0.25 / np.sqrt(10)
    assert theory.sampling_bound(1000, 3, 0.5) == pytest.approx(by_hand)
    compact = theory.sampling_bound(1000, 3, compact=True)
    assert compact == pytest.approx((1 + np.sqrt(np.log(11))) / 10)


def test_bad_input():
    with pytest.raises(ValueError, match="kappa must be at least 0"):
        theory.sharp_holder_exponent(-1)
    with pytest.raises(ValueError, match="alpha must be at least 1"):
        theory.growth_bound(1, 0.5, 1)
    with pytest.raises(ValueError, match="kind must be"):
        holder_witness(1, 10, "sideways")
    with pytest.raises(ValueError, match="sum to at most 1"):
        precise.Atoms([1, 2], [0.7, 0.7], 30)
