"""The relay and the calculus of exponents, against real layers and values found by hand."""

import mpmath as mp
import numpy as np
import pytest

import mfcore as mf
from mfstudies import precise
from mfstudies.depth import LineModel, found_family, predicted_exponent, relay, search


def slopes(near, far):
    rise = np.subtract(far.log_distances(), near.log_distances())
    return rise[1:] / rise[0]


@pytest.mark.parametrize(
    ("kappas", "exponent"),
    [
        ([1], 3 / 4),
        ([1, 1], 2 / 3),
        ([1] * 4, 3 / 5),
        ([2, 2], 1 / 16),
        ([2, 1], 3 / 16),
        ([1, 2], 1 / 4),
    ],
)
def test_both_sides_of_the_relays_bracket_have_the_exponent(kappas, exponent):
    near, far = relay(kappas, 1500), relay(kappas, 2000)
    assert slopes(near, far) == pytest.approx([exponent] * 2, abs=3e-3)
    assert [layer.c_A for layer in far.layers] == pytest.approx(kappas)
    assert max(mf.subgaussian_beta(mu.to_cloud(), 1) for mu in (far.mu, far.mu0)) <= 1


def test_the_relays_bracket_holds_the_true_distance():
    pair = relay([1.2, 1], 12)
    model, clouds = mf.Transformer(pair.layers), [pair.mu.to_cloud(), pair.mu0.to_cloud()]
    before, lower, upper = 10 ** np.array(pair.log_distances())
    assert before == pytest.approx(mf.w1(*clouds))
    assert lower <= mf.w1(*map(model.push, clouds)) <= upper * (1 + 1e-9)


def test_the_relay_does_not_lengthen_far_tokens(rng):
    """Its kappas are the norms of its layers only because the tails do not grow."""
    points = rng.normal(size=(200, 4)) * rng.uniform(0, 30, (200, 1))
    lengths = np.linalg.norm(points, axis=1)
    mu = mf.Empirical.from_log_weights(
        np.r_[points, [[0] * 4]], np.r_[-(lengths**2) - 6, 0], normalize=True
    )
    assert mf.subgaussian_beta(mu, 1) <= 1
    for image in mf.Transformer(relay([1, 1, 1], 10).layers).trajectory(mu):
        assert (np.linalg.norm(image.points[:-1], axis=1) < lengths + 1).all()


def real_exponent(model, x, m):
    logs = []
    for ell in (800, 1000):
        pair = found_family(np.array(x), np.array(m))(ell)
        outputs = [precise.push(model.transformer(), mu) for mu in pair]
        logs.append([float(mp.log(precise.w1(*both))) for both in (pair, outputs)])
    return (logs[1][1] - logs[0][1]) / (logs[1][0] - logs[0][0])


def test_a_decoy_takes_two_negative_layers_below_the_exponent_of_one():
    x = [0, -0.62, 0.34, 1]  # bulk, query, decoy, key
    m = np.square(x)
    one, two = (LineModel(-2, 0.01, 1, depth) for depth in (1, 2))
    assert real_exponent(one, x, m) > 1 / 4
    assert real_exponent(two, x, m) == pytest.approx(predicted_exponent(two, x, m), abs=3e-3)
    assert real_exponent(two, x, m) < 1 / 4 - 0.05


def test_the_search_finds_the_one_layer_witness(rng):
    model = LineModel(-1, 0.25, 0.9, 1)
    assert predicted_exponent(model, *search(model, 150, rng)) == pytest.approx(3 / 4, abs=2e-3)


def test_the_calculus_declines_a_tie():
    assert predicted_exponent(LineModel(-2, 0.25, 1, 1), [0, -0.5, 1], [0, 0.25, 1]) == np.inf


@pytest.mark.parametrize("kappas", [[], [[1, 1]], [1, 0], [np.nan]])
def test_bad_kappas_are_named(kappas):
    with pytest.raises(ValueError, match="kappas"):
        relay(kappas, 100)


@pytest.mark.parametrize("model", [LineModel(-1, 0.25, 0, 1), LineModel(-1, 0, 0.9, 1)])
def test_the_calculus_refuses_a_layer_that_erases_the_displacement(model):
    x = [0, -0.5, 1]  # with a gain and a leak, this witness has the exponent 3/4
    m = np.square(x)
    assert real_exponent(model, x, m) == pytest.approx(1, abs=3e-3)
    with pytest.raises(ValueError, match="gain and leak must not be 0"):
        predicted_exponent(model, x, m)


@pytest.mark.parametrize(
    ("x", "m", "message"),
    [
        ([0.3, -0.5, 1], [0, 0.25, 1], "the first atom is the bulk"),
        ([0, -0.5, 1], [0.2, 0.25, 1], "the first atom is the bulk"),
        ([0, -0.5, 1], [0, 0.25, 3], "epsilon is the key's mass"),
        ([0, -0.5, 1], [0, 1], "shape of x"),
        ([0], [0], "the bulk and the key"),
    ],
)
def test_atoms_that_are_not_a_bulk_and_a_key_are_refused(x, m, message):
    with pytest.raises(ValueError, match=message):
        predicted_exponent(LineModel(-1, 0.25, 0.9, 1), x, m)
    with pytest.raises(ValueError, match=message):
        found_family(x, m)
