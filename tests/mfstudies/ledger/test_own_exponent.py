"""Each step of the proof that Theorem 3.7 holds for the paper's own exponent."""

import numpy as np
import pytest

import mfcore as mf
from mfcore import theory
from mfstudies import formulas
from mfstudies.ledger import own_exponent

EYE = np.eye(3)


def random_model(rng):
    """Up to six blocks, whose scores and values each range over several decades."""
    layers = []
    for _ in range(rng.integers(1, 7)):
        A, V, W = rng.normal(size=(3, rng.integers(1, 4), 3, 3))
        layers.append(mf.Attention(10 ** rng.uniform(-4, 0) * A, V, 10 ** rng.uniform(-3, 2) * W))
        W1, W2 = rng.normal(size=(2, 3, 3))
        layers.append(mf.FeedForward(W1, 10 ** rng.uniform(-2, 0) * W2))
    return mf.Transformer(layers)


def test_two_blocks_by_hand():
    network = mf.FeedForward(EYE, 3 * EYE)
    block = mf.Transformer([mf.Attention(0.1 * EYE, EYE, 2 * EYE), network])
    growth = 3 * (1 + 1.25 * 4 * 0.2)
    kappas = [0.1 * 4, 0.1 * 2 * growth**2 * 4]
    own = own_exponent(mf.Transformer([block, block]), beta=4)
    assert np.exp(own.log_kappas) == pytest.approx(kappas)
    assert np.exp(-own.log_exponent) == pytest.approx(3 * (1 + 10 * kappas[1] ** 3))


@pytest.mark.parametrize("kappa", np.geomspace(1e-3, 1e3, 13))
def test_one_block_lies_between_the_papers_exponent_and_the_sharp_one_on_a_wider_class(kappa):
    block = mf.Transformer([mf.Attention(kappa, 1, 1), mf.FeedForward(1, 1)])
    largest = np.exp(own_exponent(block, beta=1).log_exponent)
    betas = np.geomspace(1e-6, 1e6, 25)
    printed = formulas.printed_holder_exponent([[1], [50]], betas, kappa / betas)
    assert printed.max() <= largest * (1 + 1e-12)
    assert formulas.corrected_holder_exponent(kappa) < largest
    assert largest < theory.sharp_holder_exponent(2 * kappa)


def test_no_smaller_parabola_lies_above_the_cumulant_function():
    beta = 3
    tilt = 20
    radius = beta * tilt / 2
    mu = mf.Empirical.from_log_weights([0, radius], [0, -(radius**2) / beta], normalize=True)
    assert mf.subgaussian_beta(mu, 1) == pytest.approx(beta)
    cumulant = np.logaddexp.reduce(mu.log_weights + tilt * mu.points[:, 0])
    assert cumulant == pytest.approx(beta * tilt**2 / 4)


def test_random_models_keep_the_papers_exponent_on_a_class_a_little_wider():
    rng = np.random.default_rng(0)
    lost_on_a_class_seven_times_wider = 0
    for _ in range(30):
        model = random_model(rng)
        beta = 10 ** rng.uniform(-1, 1)
        own = own_exponent(model, beta)
        wider = mf.guarantees(model, 6, 1.4 * beta)
        later_kappas = [row.log_kappa for row in wider.layers[2::2]]
        assert (later_kappas < own.log_kappas[1:]).all()
        assert wider.log_holder_exponent > own.log_exponent
        assert mf.guarantees(model, 1, beta).log_sampling_exponent > own.log_exponent - np.log(3)
        control = mf.guarantees(model, 6, 7 * beta)
        lost_on_a_class_seven_times_wider += control.log_holder_exponent < own.log_exponent
    assert lost_on_a_class_seven_times_wider > 0


@pytest.mark.parametrize(
    "layers",
    [
        [mf.Attention(1, 1, 1)],
        [mf.Attention(1, 1, 1, skip=False), mf.FeedForward(1, 1)],
        [mf.FeedForward(1, 1), mf.Attention(1, 1, 1)],
    ],
)
def test_a_model_of_another_form_is_refused(layers):
    with pytest.raises(ValueError, match="the paper's form"):
        own_exponent(mf.Transformer(layers), 1)
