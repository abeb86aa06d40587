"""The counterexample to Theorem 3.7, against its formulas and against actual tokens."""

import numpy as np
import pytest
from scipy.stats import multinomial

import mfcore as mf
from mfcore import theory
from mfstudies.ledger import block_detector, counterexamples, detector, detector_error, detector_law

KAPPA, DELTA = 4, 0.05
MODEL = detector(KAPPA, DELTA)


def tokens(law, counts):
    return mf.Empirical(np.repeat(law.points, counts, axis=0))


def test_the_layers_compute_the_formula_and_have_no_biases():
    x = np.random.default_rng(0).normal(size=(40, 3))
    keys, theta = np.maximum(x[:, 0], 0), KAPPA * np.maximum(x[:, 1], 0)
    weights = np.exp(np.outer(theta, keys))
    expected = np.maximum(weights @ keys / weights.sum(axis=1) - (1 + DELTA) * theta, 0)
    assert 0 < np.count_nonzero(expected) < len(x)
    assert MODEL.push(mf.Empirical(x)).points[:, 0] == pytest.approx(expected, abs=1e-12)
    assert not any(net.b1.any() or net.b2.any() for net in MODEL.layers[1::2])


@pytest.mark.parametrize("N", [2, 1e3, 1e20, 1e200])
def test_the_law_is_in_the_class_and_does_not_set_off_the_detector(N):
    law = detector_law(N, KAPPA, DELTA)
    assert mf.subgaussian_alpha(law, 1) <= 1 + 1e-12
    assert MODEL.push(law).points[1, 0] == 0


def test_the_heaviest_tail_of_the_class_leaves_distant_queries_at_zero():
    line = mf.Extremal(1, 1).discretize(radius=40, spacing=0.05)
    context = line.with_points(np.abs(line.points) * [1, 0, 0])
    theta = np.linspace(theory.growth_bound(0, 1, 1) / DELTA, 60, 20)
    assert not MODEL(context, np.outer(theta / KAPPA, [0, 1, 0])).any()


@pytest.mark.parametrize(("factor", "fires"), [(0.9, False), (1.1, True)])
def test_one_key_sets_it_off_from_a_known_size(factor, fires):
    N = factor * (1 + 1 / DELTA) ** (1 / (2 * DELTA))
    law = detector_law(N, KAPPA, DELTA)
    sample = mf.Empirical(law.points, [1 / N, 0.1, 0.9 - 1 / N])
    assert (MODEL.push(sample).points[1, 0] > 0) == fires


@pytest.mark.parametrize(("N", "kappa", "delta"), [(12, 4, 0.05), (14, 1.5, 0.5)])
def test_the_sum_is_just_below_the_mean_over_every_possible_sample(N, kappa, delta):
    model, law = detector(kappa, delta), detector_law(N, kappa, delta)
    samples = [(k, m, N - k - m) for k in range(N + 1) for m in range(N + 1 - k)]
    errors = [mf.w1(model.push(tokens(law, counts)), model.push(law)) for counts in samples]
    mean = multinomial(N, law.weights).pmf(samples) @ errors
    allowed = law.weights[0] * law.points[0, 0] / (2 * np.sqrt(N))
    assert -1e-15 <= mean - detector_error(N, kappa, delta) <= allowed


@pytest.mark.parametrize(("kappa", "delta"), [(4, 0.05), (10, 0.03)])
def test_the_error_has_the_proved_size_and_outgrows_the_printed_bound(kappa, delta):
    power, N = 4 * delta * (1 + delta) + 1 / kappa**2, np.array([1e150, 1e200])
    errors = np.array([detector_error(n, kappa, delta) for n in N])
    assert errors == pytest.approx(delta / 4 * np.sqrt(np.log(N)) * N**-power, rel=1e-6, abs=0)
    first, last = errors / theory.sampling_bound(N, 3, 0.99)
    assert last > 100 * first > 100


def test_one_block_computes_its_formula_for_tokens_of_either_sign():
    model, x = block_detector(KAPPA, DELTA, c=2), np.random.default_rng(0).normal(size=(60, 3))
    theta = KAPPA * x[:, 1]
    weights = np.exp(np.outer(theta, x[:, 0]))
    stored = weights @ x[:, 0] / weights.sum(axis=1) + x[:, 2] / 2
    expected = np.maximum(abs(stored) - (1 + DELTA) * abs(theta), 0)
    assert len(set(zip(stored[expected > 0] > 0, theta[expected > 0] > 0, strict=True))) == 4
    assert model.push(mf.Empirical(x)).points[:, 0] == pytest.approx(expected, abs=1e-12)
    _, network = model.layers
    assert not (network.b1.any() or network.b2.any())


@pytest.mark.parametrize(
    ("N", "power"), [(1e20, 0.2341), (1e50, 0.2681), (1e100, 0.2703), (1e200, 0.2714)]
)
def test_one_block_converges_more_slowly_than_its_exponent_promises(N, power):
    model = block_detector(KAPPA, DELTA, c=40)
    before, after = (detector_error(n, KAPPA, DELTA, model) for n in (N / 1.01, N * 1.01))
    assert np.log(before / after) / np.log(1.01**2) == pytest.approx(power, abs=2e-4)
    assert np.log(before / after) / np.log(1.01**2) < theory.sharp_holder_exponent(0.5) / 3


def test_the_repaired_bound_is_half_the_worst_exponent_of_the_block():
    rate = mf.guarantees(block_detector(KAPPA, DELTA, c=200), 1, 1).holder_exponent / 2
    assert rate == pytest.approx(1 / 32)
    assert counterexamples("3.7")[0].repaired == pytest.approx(1e100**-rate, rel=1e-9, abs=0)


def test_a_threshold_out_of_reach_keeps_the_printed_rate():
    error = detector_error(1e100, KAPPA, DELTA, detector(KAPPA, 2 * DELTA))
    assert 0 < error < 1e-100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, 4, 0.05), "N"),
        ((1e300, 4, 0.05), "too large"),
        ((9, 1, 0.05), "kappa"),
        ((9, 4, 0), "delta"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        detector_error(*arguments)
