"""modulus against closed forms, the proved witness, and float64 where that is still accurate."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import mpmath as mp
import numpy as np
import pytest

import mfcore as mf
from mfstudies import precise
from mfstudies.modulus import modulus
from mfstudies.precise import Atoms, digits_for
from mfstudies.witnesses import holder_witness

LAW, HEAD = mf.Gaussian(0, 1 / 2), mf.Attention(-1, 1, 1)  # beta is 1
ELLS = np.array([60.0, 80.0, 100.0])


def nudged(ell):
    with mp.workdps(digits := digits_for(ell)):
        return [Atoms([x], [1], digits) for x in (0.5 + mp.exp(-ell), 0.5)]


def test_a_step_far_below_rounding_has_its_closed_form():
    """On one atom the layer is x -> (1 + WV) x."""
    found = modulus(mf.Attention(-1, 3, 1), LAW, [50, 300, 600], pair=nudged)
    assert found.inputs == pytest.approx(np.exp(-found.ells), rel=1e-12, abs=0)
    assert found.table().magnification.tolist() == pytest.approx([4, 4, 4])
    assert found.slope == pytest.approx(1)


def test_digits_are_added_when_the_model_hides_the_step():
    there, back = (mf.FeedForward(1, 1, b2=[shift]) for shift in (1e200, -1e200))
    found = modulus(mf.Transformer([there, back]), LAW, [20], pair=nudged)
    assert found.lower == pytest.approx(found.inputs, rel=1e-9, abs=0)


def test_a_constant_model_has_no_slope():
    found = modulus(mf.FeedForward(1, 0, b2=[1]), LAW, ELLS)
    assert not found.lower.any() and "lower bound" in repr(found)
    with pytest.raises(ValueError, match="outputs that differ"):
        _ = found.slope


@pytest.mark.parametrize(("A", "kind"), [(-1, "opposed"), (-2, "opposed"), (2, "aligned")])
def test_the_search_does_as_well_as_the_proved_witness(A, kind):
    found = modulus(mf.Attention(A, 1, 1), LAW, ELLS)
    proved = np.array([holder_witness(abs(A), ell, kind).distances() for ell in ELLS], float)
    assert found.inputs == pytest.approx(proved[:, 0], rel=1e-9, abs=0)
    assert (found.lower > 0.9 * proved[:, 1]).all()
    limit = mf.theory.sharp_holder_exponent if A < 0 else mf.theory.aligned_holder_exponent
    assert found.slope == pytest.approx(limit(abs(A)), abs=0.02)


def test_it_finds_the_directions_and_the_scale_of_a_rank_one_head(rng):
    u, v, _ = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    head = mf.Attention(np.outer(u, v) / 100, np.eye(3), np.eye(3))
    found = modulus(head, mf.UniformBall(3), ELLS, beta=200)  # kappa is 2
    assert found.slope == pytest.approx(1 / 4, abs=0.02)
    assert found.guarantee.holder_exponent == pytest.approx(1 / 4)


def test_the_pairs_are_in_the_class_and_float64_agrees_on_large_ones(rng):
    head = mf.Attention(*rng.normal(size=(3, 3, 3)) / 2, skip=False)
    model = mf.Transformer([mf.Residual([mf.LayerNorm(3, eps=0.1), head]), head])
    found = modulus(model, mf.UniformBall(3, 2), [2, 6])
    for pair, before, after in zip(found.pairs, found.inputs, found.lower, strict=True):
        clouds = [mu.to_cloud() for mu in pair]
        assert max(mf.subgaussian_beta(cloud, 2) for cloud in clouds) <= found.guarantee.beta
        assert mf.w1(*clouds) == pytest.approx(before)
        assert mf.w1(*map(model.push, clouds)) == pytest.approx(after)


def test_the_text_and_the_plot_say_that_it_is_a_lower_bound():
    found = modulus(mf.Attention(0.5, 1, 1), LAW, ELLS, pair=nudged)
    assert "lower bound on the worst case" in repr(found) and "below 0.937," in repr(found)
    measured, guaranteed, *_ = found.plot().lines
    assert "lower bound" in measured.get_label() and (measured.get_ydata() == found.lower).all()
    run, rise = np.diff(np.log(guaranteed.get_xydata()), axis=0)[0]
    assert rise / run == pytest.approx(15 / 16)


def pre_norm_blocks(rng, blocks):
    heads = [mf.Attention(*rng.normal(size=(3, 4, 4)), skip=False) for _ in range(blocks)]
    return [mf.Residual([mf.LayerNorm(4), head]) for head in heads]


@pytest.mark.parametrize("alpha", [1, 2])
def test_a_step_of_the_bulk_finds_the_steep_origin_of_layer_norm(alpha, rng):
    """Near the origin a block multiplies a point mass by I + WV P / sqrt(eps), where P centres."""
    blocks = pre_norm_blocks(rng, 2)
    jacobian = np.eye(4)
    for block in blocks:
        norm, head = block.branch.layers
        centring = np.eye(4) - 1 / 4
        jacobian += head.W[0] @ head.V[0] @ centring @ jacobian / np.sqrt(norm.eps)
    found = modulus(mf.Transformer(blocks), mf.UniformBall(4), [25], alpha=alpha, beta=1)
    assert found.lower / found.inputs >= 0.99 * np.linalg.norm(jacobian, 2) > 1e4
    assert max(mf.subgaussian_beta(mu.to_cloud(), alpha) for mu in found.pairs[0]) <= 1


def test_the_bulk_moves_to_where_the_model_is_steep():
    """After this shift, LayerNorm has the slope 1 / sqrt(eps) on a line that misses the origin."""
    shift = mf.FeedForward(np.eye(3), np.eye(3), b1=[5, 5, 5], b2=[0.2, -0.3, 0.1])
    model = mf.Transformer([shift, mf.LayerNorm(3, eps=1e-6)])
    found = modulus(model, mf.UniformBall(3), [25], beta=1)
    assert found.lower / found.inputs == pytest.approx([1000], rel=0.01)
    assert max(mf.subgaussian_beta(mu.to_cloud(), 2) for mu in found.pairs[0]) <= 1


def test_threads_give_the_serial_numbers_and_leave_the_global_precision_alone():
    def lower(ell):
        return modulus(HEAD, LAW, [ell]).lower[0]

    ells = [5, 300, 40]
    with ThreadPoolExecutor(len(ells)) as pool:
        threaded = list(pool.map(lower, ells))
    assert threaded == [lower(ell) for ell in ells]
    assert mp.mp.dps == 15


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_keeps_the_digits_of_its_pairs_and_stays_read_only(clone):
    twin = clone(modulus(HEAD, LAW, [200], pair=nudged))
    assert float(precise.w1(*twin.pairs[0])) == pytest.approx(np.exp(-200), rel=1e-12, abs=0)
    with pytest.raises(ValueError, match="read-only"):
        twin.lower[0] = 0


class Doubled(mf.Attention):
    def __call__(self, mu, x):
        return 2 * super().__call__(mu, x)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ells": [10, 10]}, "distinct"),
        ({"ells": []}, "1 to 200"),
        ({"ells": [1e-9]}, "at least 1"),
        ({"ells": [1e6]}, "at most 650"),
        ({"alpha": 0.5}, "alpha must be at least 1"),
        ({"law": mf.ExpPower(1.5)}, "sub-Gaussian"),
        ({"law": mf.UniformBall(2)}, "dimension"),
        ({"model": Doubled(1, 1, 1)}, "no formula for Doubled"),
        ({"model": mf.Attention(*[np.eye(99)] * 3), "law": mf.UniformBall(99)}, "too large"),
        ({"pair": lambda ell: (LAW, LAW)}, "two precise.Atoms"),
        ({"pair": lambda ell: [Atoms([x], [0.5], 99) for x in (8, 9)]}, "outside the class"),
        ({"pair": lambda ell: [Atoms([0.5 + h], [1], 99) for h in (0, 1e-30)]}, "are equal"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        modulus(**{"model": HEAD, "law": LAW} | change)
