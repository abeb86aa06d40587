"""Each counterexample, against a closed form, and each repair, on the same instance."""

import copy
import pickle
from itertools import product

import mpmath as mp
import numpy as np
import pytest

import mfcore as mf
from mfcore import theory
from mfstudies import formulas, witnesses
from mfstudies.ledger import STATEMENTS, counterexamples, whitening_transformer

FALSE_AS_PRINTED = ["3.4", "3.7", "3.9", "3.10", "3.11", "A.2", "A.3", "B.6", "B.18"]


@pytest.fixture(autouse=True)
def sixty_digits():
    with mp.workdps(60):
        yield


def agree(a, b, digits=40):
    return abs(a / b - 1) < mp.mpf(10) ** -digits


def attend(tilt, y, mass):
    """The tilted mean of (1 - mass) delta_0 + mass delta_y."""
    return y * mass / (mass + (1 - mass) * mp.exp(-tilt * y))


def test_exactly_these_statements_need_a_correction():
    listed = [s.number for s in STATEMENTS.values() if s.status != "holds"]
    assert listed == FALSE_AS_PRINTED


@pytest.mark.parametrize("number", FALSE_AS_PRINTED)
def test_the_printed_bound_fails_and_the_repaired_one_does_not(number):
    for example in counterexamples(number):
        assert example.left > 1.3 * example.printed
        assert example.repaired is None or example.left <= example.repaired


@pytest.mark.parametrize("number", FALSE_AS_PRINTED)
def test_a_counterexample_neither_reads_nor_sets_the_global_precision(number, monkeypatch):
    usual = counterexamples(number)
    with mp.workdps(3), monkeypatch.context() as patch:
        for name in ("workdps", "workprec"):
            patch.delattr(mp, name)
        coarse = counterexamples(number)
        assert mp.mp.dps == 3
    assert coarse == usual


def test_a_copy_of_a_counterexample_keeps_its_digits():
    (example,) = counterexamples("B.18")
    with mp.workdps(15):
        copies = [copy.deepcopy(example), pickle.loads(pickle.dumps(example))]
    assert copies == [example, example]
    assert type(example.left) is mp.mpf


def test_statement_without_a_counterexample_is_refused():
    with pytest.raises(ValueError, match="'3.8' has no known counterexample"):
        counterexamples("3.8")


def test_theorem_3_4_has_a_zero_right_side_at_epsilon_one():
    example, p = counterexamples("3.4")[-1], 1 / mp.e
    assert agree(example.left, (1 - p) * p + p * (1 + attend(1, 1, p)))
    assert (example.printed, example.repaired) == (0, 1)


def test_theorem_3_4_has_an_exponent_below_the_sharp_one():
    kappa = np.geomspace(1e-3, 1e3, 61)
    for alpha, beta in product((1, 2, 100), (1e-6, 1, 1e6)):
        printed = formulas.printed_holder_exponent(alpha, beta, kappa / beta)
        assert (printed < theory.sharp_holder_exponent(kappa)).all()


def test_no_constant_can_ignore_the_output_matrix():
    mu, mu0 = mf.Empirical([0, 1], [0.75, 0.25]), mf.Empirical([0])
    for w in (1, 1e3, 1e9):
        layer = mf.Attention(0, 1, w)
        assert mf.w1(layer.push(mu), layer.push(mu0)) == pytest.approx((1 + w) * mf.w1(mu, mu0))


def test_theorem_3_9_needs_a_constant_that_grows_like_a_power():
    examples = counterexamples("3.9")
    for ell, example in zip((10, 20, 50, 100), examples, strict=True):
        y, q, p = mp.sqrt(ell), mp.exp(-ell) / 2, mp.exp(-mp.mpf(ell) / 4) / 2
        assert agree(example.left, (1 - p) * attend(0, y, q) + p * attend(y, y, q), 25)
    needed = [mp.log(e.left / e.printed) for e in examples]
    gap = formulas.printed_cross_exponent(1, 1, 2) - theory.sharp_holder_exponent(2)
    assert (needed[3] - needed[2]) / 50 == pytest.approx(gap, abs=0.03)


def test_exchanging_k1_and_k2_does_not_repair_theorem_3_9():
    beta, kappa = 1e-4, 20
    exchanged = 1 - formulas.printed_cross_exponent(1, beta, kappa / beta)

    def needed(ell, gamma):
        before, after = witnesses.holder_witness(kappa, ell, "cross", beta).distances()
        return after / ((-mp.log(before)) ** 1.5 * before**gamma)

    assert needed(6000, exchanged) > 1e6 * needed(3000, exchanged)
    repaired = formulas.corrected_cross_exponent(kappa)
    assert needed(6000, repaired) < needed(3000, repaired)


def test_theorem_3_10_fails_by_a_power_of_m():
    examples = counterexamples("3.10")
    for power, example in zip((6, 12, 24), examples, strict=True):
        assert agree(example.left, 6 / mp.mpf(7) / 10 ** (power // 6))
    assert examples[2].left / examples[2].printed > 500 * examples[0].left / examples[0].printed


def test_the_volume_bound_of_theorem_3_10_is_below_a_measured_distance():
    rng, ball = np.random.default_rng(0), mf.UniformBall(6)
    queries, fresh = ball.sample(64, rng).points, ball.sample(4000, rng).points
    nearest = np.linalg.norm(fresh[:, None] - queries, axis=2).min(axis=1)
    assert nearest.mean() > 6 / 7 * 64 ** (-1 / 6)


def test_theorem_3_11_fails_where_the_family_collapses():
    examples, model, eye = counterexamples("3.11"), whitening_transformer(8), np.eye(3)
    assert agree(examples[-1].left, mp.sqrt(8 / mp.pi), 15)
    cloud = mf.Gaussian(np.zeros(3), 1e-16 * eye).sample(256, np.random.default_rng(0))
    reach = np.linalg.norm(model.push(cloud).points, axis=1).max()
    assert mp.sqrt(8 / mp.pi) - reach > examples[0].left


@pytest.mark.parametrize("s", [0.1, 0.5, 1.0])
def test_theorem_3_11_holds_for_the_same_operator_on_a_compact_family(s):
    layer, network = whitening_transformer(1).layers
    assert network(None, [[1, -2, 0]]) == pytest.approx(np.array([[1.5, -3, 0]]))
    assert not network.b1.any() and not network.b2.any()
    mu = mf.Gaussian(np.zeros(3), s * s * np.eye(3))
    for _ in range(12):
        mu = layer.push(mu).affine(1.5 * np.eye(3), np.zeros(3))
    assert mu.cov == pytest.approx(np.eye(3), abs=1e-12)


@pytest.mark.parametrize(("number", "heads"), [("A.2", 1), ("A.3", 2)])
def test_truncation_fails_for_a_small_tilt_and_for_a_small_beta(number, heads):
    cases = [(1, 0.001, 1.5), (mp.mpf("0.01"), 200, 2)]
    for (beta, tilt, y), example in zip(cases, counterexamples(number), strict=True):
        tilt, mass = mp.mpf(tilt), mp.exp(-mp.mpf(y * y) / beta)
        assert agree(example.left, heads * (attend(tilt, y, mass) - attend(tilt, 1, mass)))


def test_the_printed_truncation_bound_is_valid_in_the_stated_range():
    for tilt, R, alpha, beta in product((1, 3), (1, 5), (1, 2), (0.25, 1, 2)):
        if beta * alpha**2 >= 1:
            repaired = formulas.corrected_truncation_bound(tilt, R, alpha, beta)
            assert repaired <= formulas.printed_truncation_bound(tilt, R, alpha, beta) * (1 + 1e-12)


def test_lemma_b_6_and_its_repair_which_is_nearly_attained():
    for half_depth, example in zip((8, 20), counterexamples("B.6"), strict=True):
        assert agree(example.left, 2 / (1 + mp.exp(half_depth)))
        assert example.left > 0.999 * example.repaired


def test_proposition_b_18_has_a_zero_right_side_at_one_sample():
    (example,) = counterexamples("B.18")
    assert agree(example.left, 2 / mp.e * (1 - 1 / mp.e))
    assert example.printed == 0


def test_the_proof_of_theorem_3_7_uses_a_smaller_exponent():
    assert formulas.empirical_class(6, 1, 7) == (4, 7)
    assert theory.sharp_holder_exponent(7) == pytest.approx(1 / 49)


@pytest.mark.parametrize("d", [3, 4, 8, 100])
def test_one_layer_keeps_enough_of_its_exponent_for_theorem_3_7(d):
    kappa = np.geomspace(1e-3, 1e3, 2001)
    gamma = theory.sharp_holder_exponent(kappa)
    assert (theory.sharp_holder_exponent((1 + gamma / d) * kappa) > 2 * gamma / d).all()
