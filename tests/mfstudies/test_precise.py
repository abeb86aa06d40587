"""Arbitrary precision against float64 where both work, and against hand formulas beyond."""

import copy
import pickle

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mfcore as mf
from mfstudies import precise
from mfstudies.precise import Atoms
from mfstudies.witnesses import holder_witness


def atoms(rng, dim):
    return Atoms(rng.normal(size=(4, dim)), rng.random(4) / 4, 40)


def attention(rng, queries, keys):
    shapes = [(2, queries, keys), (2, 4, keys), (2, queries, 4)]
    return mf.Attention(*(rng.normal(size=shape) / 2 for shape in shapes))


def network(rng, before, after):
    return mf.FeedForward(*(rng.normal(size=s) for s in [(5, before), (after, 5), 5, after]))


def test_a_model_that_changes_dimension_agrees_with_float64(rng):
    layers = [attention(rng, 3, 3), network(rng, 3, 1), attention(rng, 1, 1), network(rng, 1, 2)]
    model, mu = mf.Transformer(layers), atoms(rng, 3)
    assert_allclose(precise.push(model, mu).to_cloud().points, model.push(mu.to_cloud()).points)


def test_rectangular_cross_attention_agrees_with_float64(rng):
    layer, mu, eta = attention(rng, 3, 2), atoms(rng, 2), atoms(rng, 3)
    found, expected = precise.push(layer, mu, eta), layer.push(mu.to_cloud(), eta.to_cloud())
    assert_allclose(found.to_cloud().points, expected.points)
    assert found.masses == eta.masses


def test_a_displacement_far_below_float64_survives_on_its_axis():
    """With A = 0 every token moves by WV times the mean, here from axis 0 to axis 1."""
    layer = mf.Attention(np.zeros((2, 2)), [[1, 0]], [[0], [3]])
    with mp.workdps(130):
        tiny = mp.mpf(10) ** -100
    mu = Atoms([[2, 0], [0, 1]], [tiny, 0.5], 130)
    moved = precise.w1(precise.push(layer, mu).marginal(1), mu.marginal(1))
    assert float(moved / tiny) == pytest.approx(6, rel=1e-12)


def test_points_on_the_line_are_numbers():
    assert Atoms([[2.0]], [0.5], 20).points == Atoms([2.0], [0.5], 20).points == (2, 0)
    assert Atoms([[2, 3]], [0.5], 20).points == ((2, 3), (0, 0))
    assert Atoms([], [], 20).dim == 1


def test_attention_without_its_skip_may_change_dimension(rng):
    A, V, W = (rng.normal(size=shape) for shape in [(2, 2), (4, 2), (3, 4)])
    layer, mu = mf.Attention(A, V, W, skip=False), atoms(rng, 2)
    assert_allclose(precise.push(layer, mu).to_cloud().points, layer.push(mu.to_cloud()).points)


def test_a_pre_norm_block_agrees_with_float64(rng):
    norm = mf.LayerNorm(3, *rng.normal(size=(2, 3)), eps=0.3)
    model, mu = mf.Residual([norm, attention(rng, 3, 3)]), atoms(rng, 3)
    assert_allclose(precise.push(model, mu).to_cloud().points, model.push(mu.to_cloud()).points)


def test_transport_in_space_agrees_with_the_certified_solver(rng):
    for _ in range(20):
        mu, nu = atoms(rng, 3), atoms(rng, 3)
        assert float(precise.w1(mu, nu)) == pytest.approx(mf.w1(mu.to_cloud(), nu.to_cloud()))


def test_transport_in_space_keeps_a_tiny_step_and_a_tiny_mass():
    with mp.workdps(130):
        tiny = mp.mpf(10) ** -100
        mu = Atoms([[1 + 3 * tiny, 1 + 4 * tiny], [6, 8]], [0.5, tiny], 130)
    assert float(precise.w1(mu, Atoms([[1, 1]], [0.5], 130)) / tiny) == pytest.approx(12.5)


class Negate(mf.Layer):
    input_dim = output_dim = 2

    def __call__(self, mu, x):
        return -np.asarray(x)


@pytest.mark.parametrize("layer", [Negate(), mf.Residual([Negate()])])
def test_a_layer_without_a_formula_is_refused(layer, rng):
    for model in (layer, mf.Transformer([attention(rng, 2, 2), layer])):
        with pytest.raises(TypeError, match="no formula for Negate"):
            precise.push(model, atoms(rng, 2))


def test_the_witness_takes_any_place_for_its_query():
    near, far = (holder_witness(2, ell, t=0.2).distances() for ell in (900, 1000))
    slope = mp.log(far[1] / near[1]) / mp.log(far[0] / near[0])
    assert float(slope) == pytest.approx(0.2**2 + 1 - 2 * 0.2, abs=1e-3)
    with pytest.raises(ValueError, match="t must be at most 1"):
        holder_witness(2, 10, t=1.5)


def test_a_subclass_is_refused_because_it_may_compute_something_else():
    class Doubled(mf.Attention):
        def __call__(self, mu, x):
            return 2 * super().__call__(mu, x)

    for model in (Doubled(1, 1, 1), mf.Transformer([Doubled(1, 1, 1)])):
        with pytest.raises(TypeError, match="no formula for Doubled"):
            precise.push(model, Atoms([1], [0.5], 20))


def test_bad_input_names_its_cause(rng):
    plane, line = atoms(rng, 2), atoms(rng, 1)
    with pytest.raises(ValueError, match="same dimension"):
        precise.w1(line, plane)
    with pytest.raises(ValueError, match="context in dimension 1 .* got 2"):
        precise.push(mf.Attention(1, 1, 1), plane)
    with pytest.raises(ValueError, match="queries in dimension 3"):
        precise.push(attention(rng, 3, 2), plane)
    with pytest.raises(TypeError, match="must be precise.Atoms"):
        precise.push(mf.Attention(1, 1, 1), line.to_cloud())
    with pytest.raises(ValueError, match="one positive length"):
        Atoms([[1, 2], [3]], [0.1, 0.1], 20)
    with pytest.raises(ValueError, match="axis must be below"):
        plane.marginal(2)


def test_wp_agrees_with_w1_and_with_the_ordinary_w2():
    rng = np.random.default_rng(0)
    mu, nu = atoms(rng, 1), atoms(rng, 1)
    assert abs(precise.wp(mu, nu, 1) - precise.w1(mu, nu)) < 1e-35
    assert_allclose(float(precise.wp(mu, nu, 2)), mf.w2(mu.to_cloud(), nu.to_cloud()), rtol=1e-12)


def test_wp_sees_a_mass_far_below_round_off():
    moved, still = Atoms([3], ["1e-80"], 120), Atoms([], [], 120)
    assert_allclose(float(precise.wp(moved, still, 4)), 3e-20, rtol=1e-12)


@pytest.mark.parametrize(("dim", "p", "cause"), [(2, 2, "on the line"), (1, 0.5, "p must be")])
def test_wp_refuses_what_matching_quantiles_does_not_solve(dim, p, cause):
    mu = atoms(np.random.default_rng(0), dim)
    with pytest.raises(ValueError, match=cause):
        precise.wp(mu, mu, p)


def tiny_move():
    """A mass of 1e-100 at 3, and so a distance of 3e-100 from the point mass at the origin."""
    return Atoms([3], ["1e-100"], 130), Atoms([], [], 130)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_keeps_its_digits_and_stays_read_only(clone):
    mu = precise.push(mf.Attention(-1, 1, 1), tiny_move()[0])
    twin = clone(mu)
    assert (twin.points, twin.masses, twin.digits) == (mu.points, mu.masses, 130)
    assert twin.masses[-1] < 1
    with pytest.raises(AttributeError):
        twin.digits = 15


@pytest.mark.parametrize("global_digits", [3, 500])
def test_the_global_precision_changes_no_result(global_digits, rng):
    norm = mf.LayerNorm(2, *rng.normal(size=(2, 2)), eps=0.3)
    model = mf.Transformer([mf.Residual([norm, attention(rng, 2, 2)]), network(rng, 2, 2)])
    points = rng.normal(size=(3, 2))

    def results():
        mu = Atoms(points, [0.1, 0.2, 0.3], 40).with_digits(50)
        nu = precise.push(model, mu)
        lines = mu.marginal(0), nu.marginal(1)
        return (
            precise.w1(mu, nu),
            precise.w1(*lines),
            precise.wp(*lines, 2.5),
            *nu.to_cloud().weights,
        )

    expected = results()
    with mp.workdps(global_digits):
        assert results() == expected


def test_results_are_ordinary_mpmath_numbers_with_all_their_digits():
    mu = Atoms([mp.pi], [1], 60)
    distance = precise.w1(mu, Atoms([], [], 60))
    assert type(distance) is type(mu.points[0]) is mp.mpf
    with mp.workdps(60):
        assert distance == +mp.pi


def test_changing_an_arithmetic_changes_no_other():
    precise.arithmetic(130).dps = 15
    assert precise.arithmetic(130).dps == 130
    assert float(precise.w1(*tiny_move())) == pytest.approx(3e-100, rel=1e-12, abs=0)
    assert mp.mp.dps == 15


def test_gelu_and_affine_layers_agree_with_float64(rng):
    network = mf.FeedForward(rng.normal(size=(5, 2)), rng.normal(size=(3, 5)), activation="gelu")
    model = mf.Transformer([network, mf.Affine(rng.normal(size=(2, 3)), [1, 2])])
    points = rng.normal(size=(4, 2))
    found = precise.push(model, precise.Atoms(points, [0.25] * 4, 40)).to_cloud()
    assert found.points[:4] == pytest.approx(model.push(mf.Empirical(points)).points)


def test_masses_that_exceed_1_by_rounding_get_advice_that_works():
    with pytest.raises(ValueError, match=r"exceed it by 2\.8e-17.*as strings"):
        Atoms([1, 2], [0.1, 0.9], 30)
    atoms = Atoms([1, 2], ["0.1", "0.9"], 30)
    assert [float(mass) for mass in atoms.masses] == [0.1, 0.9, 0]


def test_single_precision_is_read_exactly():
    points = np.float32([[0.1, 2], [3, 4]])
    atoms = Atoms(points, np.float32([0.5, 0.25]), 30)
    assert atoms.points[0] == (float(points[0, 0]), 2)
    assert atoms.masses == (0.5, 0.25, 0.25)
