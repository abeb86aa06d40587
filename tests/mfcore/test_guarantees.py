"""`guarantees` against the formulas by hand, and against what the layers really do."""

import copy
import pickle

import numpy as np
import pytest

import mfcore as mf
from mfcore import theory
from mfcore.rounding import rounded, rounded_exp

EYE = np.eye(3)


@pytest.mark.parametrize(
    ("kappas", "exponent"),
    [([1, 1], 2 / 3), ([1] * 6, 8 / 14), ([2, 2], 1 / 16), ([2, 1], 3 / 16), ([1, 2], 1 / 4),
     ([0.8] * 200, 0.8), ([0], 1), ([0, 3, 0], 1 / 9)],
)  # fmt: skip
def test_the_exponent_in_depth(kappas, exponent):
    assert theory.depth_holder_exponent(kappas) == pytest.approx(exponent)


def test_the_other_exponents():
    assert theory.wp_holder_exponent([0.5, 2]) == pytest.approx([1, 0.25])
    assert theory.causal_joint_exponent(2) == pytest.approx(1 / 9)
    rates = theory.gaussian_self_exponent([0.5, 0.5, 1, 2], [1, 3, 3, 3])
    assert rates == pytest.approx([1 / 2, 1 / 3, 1 / 3, 1 / 5])


def test_two_layers_by_hand():
    first, second = mf.Attention(0.25 * EYE, EYE, 0.5 * EYE), mf.Attention(0.2 * EYE, EYE, EYE)
    bound = mf.guarantees(mf.Transformer([first, second]), alpha=2, beta=2)
    kappas = [0.25 * 2, 0.2 * 2 * (1 + 0.25 * 0.5 * 2) ** 2]
    assert np.exp(bound.table().log_kappa).tolist() == pytest.approx(kappas)
    assert bound.holder_exponent == pytest.approx(theory.depth_holder_exponent(kappas))
    assert bound.sampling_exponent == pytest.approx(bound.holder_exponent / 3)
    assert len(str(bound).splitlines()) == 7 and "no useful bound" not in str(bound)


def test_a_sample_that_leaves_the_class_can_set_the_sampling_exponent():
    # Values this small leave the tails alone, so every layer has kappa = k in the class k beta.
    bound = mf.guarantees(mf.Transformer([mf.Attention(EYE, EYE, 1e-12 * EYE)] * 40), 1, 1)
    ks = np.linspace(1, 1.2, 201)
    second = min(k - 1 + theory.depth_holder_exponent([k] * 40) / 2 for k in ks)
    assert second < 0.6 * bound.holder_exponent / 3
    assert 0.99 * second < bound.sampling_exponent <= second


@pytest.mark.parametrize("depth", [6, 100, 700])
def test_any_depth_gives_an_empty_bound_and_no_overflow(depth):
    with np.errstate(over="raise", invalid="raise"):
        bound = mf.guarantees(mf.Transformer([mf.Attention(1, 1, 1)] * depth), 2, 1)
    assert not bound.table().isna().any(axis=None)
    assert np.isfinite(bound.log_holder_exponent) == (depth < 700)
    assert bound.log_sampling_exponent <= bound.log_holder_exponent < -100
    assert str(bound).count("no useful bound") == 2


def test_a_residual_pays_nothing_for_its_identity():
    plain, inner = (mf.Attention(EYE, EYE, 0.5 * EYE, skip=skip) for skip in (True, False))
    one, other = (mf.guarantees(layer, 2, 1).layers[0] for layer in (plain, mf.Residual([inner])))
    assert one[1:] == pytest.approx(other[1:])
    idle = mf.Residual([mf.FeedForward(EYE, 0 * EYE)])
    assert mf.guarantees(idle, 2, 3).layers[0][1:3] == pytest.approx(np.log([2, 3]))


def test_normalised_attention_has_every_exponent():
    block = mf.Residual([mf.LayerNorm(3), mf.Attention(9 * EYE, EYE, EYE, skip=False)])
    assert mf.guarantees(mf.Transformer([block] * 12), 2, 1).holder_exponent == 1


@pytest.mark.parametrize("seed", range(4))
def test_every_class_holds_the_real_output(seed):
    rng = np.random.default_rng(seed)

    def attention(skip):
        return mf.Attention(*0.4 * rng.normal(size=(3, 2, 3, 3)), skip=skip)

    network = mf.FeedForward(*rng.normal(size=(2, 3, 3)), *rng.normal(size=(2, 3)))
    norm = mf.LayerNorm(3, *rng.normal(size=(2, 3)))
    layers = [mf.Residual([norm, attention(False)]), mf.Residual([network, attention(True)])]
    model = mf.Transformer([*layers, attention(False), norm, attention(True), network])
    points = 2 * rng.normal(size=(60, 3))
    cloud = mf.Empirical.from_log_weights(points, -(points**2).sum(axis=1), normalize=True)
    bound = mf.guarantees(model, 2, mf.subgaussian_beta(cloud, 2))
    for row, output in zip(bound.layers, model.trajectory(cloud)[1:], strict=True):
        radii, log_tail = mf.log_tail(output)
        assert (log_tail <= row.log_alpha - radii**2 / np.exp(row.log_beta)).all()


class Shrink(mf.Layer):
    input_dim = output_dim = 1
    uses_context = False

    def __call__(self, mu, x):
        return np.tanh(x) / 2


def test_a_layer_without_a_bound_is_refused():
    class Cubed(mf.FeedForward):
        def __call__(self, mu, x):
            return super().__call__(mu, x) ** 3

    class Doubled(mf.Attention):
        def __call__(self, mu, x):
            return 2 * super().__call__(mu, x)

    class Sharper(mf.Attention):
        def heads(self, mu, x):
            return super().heads(mu, 10 * x)

    class Squared(mf.Transformer):
        def __call__(self, mu, x):
            return super().__call__(mu, x) ** 2

    squared = Squared([mf.Attention(0, 1, 1)])
    assert mf.Transformer([squared]).push(mf.Empirical([3])).mean == 36
    for layer in (Shrink(), Cubed(1, 1), Doubled(1, 1, 1), Sharper(1, 1, 1), squared):
        with pytest.raises(ValueError, match=f"{type(layer).__name__} layer, for which no bound"):
            mf.guarantees(mf.Residual([layer]), 1, 1)


def test_a_bound_set_by_a_parents_constructor_is_not_inherited_with_another_map():
    class Signs(mf.LayerNorm):
        def __call__(self, mu, x):
            return np.sign(super().__call__(mu, x))

    class Scaled(Shrink):
        def __init__(self, gain):
            self.lipschitz_bound = gain

    class Rounded(Scaled):
        def __init__(self):
            super().__init__(0.5)

        def __call__(self, mu, x):
            return np.round(x)

    class Halved(mf.LayerNorm):
        def __init__(self):
            super().__init__(2)
            self.lipschitz_bound = 200

        def __call__(self, mu, x):
            return super().__call__(mu, x) / 2

    class Named(mf.LayerNorm):
        pass

    for layer in (Signs(2), Rounded()):
        with pytest.raises(ValueError, match="for which no bound"):
            mf.guarantees(layer, 1, 1)
    assert (Halved().lipschitz_bound, Named(2, eps=0.25).lipschitz_bound) == (200, 2)


@pytest.mark.parametrize(
    ("kappa", "shown", "holder", "sampling"),
    [
        (0.5, "0.5", "0.937", "0.468"),
        (1, "1", "0.75", "0.374"),
        (1e-6, "1e-06", "0.999", "0.499"),
        (2.001, "2.01", "0.249", "0.124"),
    ],
)
def test_printed_bounds_are_rounded_towards_the_weaker_claim(kappa, shown, holder, sampling):
    text = str(mf.guarantees(mf.Attention(kappa, 1, 1), alpha=1.999, beta=1))
    assert text.splitlines()[1].split() == ["input", "1.99", "1"]
    assert text.splitlines()[2].split()[-2:] == [shown, holder]
    assert f"below {holder}." in text
    assert f"N^(-{sampling} " in text


def test_a_layer_may_declare_its_bound():
    class Bounded(Shrink):
        lipschitz_bound = 0.5

    bound = mf.guarantees(mf.Transformer([Bounded(), mf.Attention(8, 1, 1)]), 1, 1)
    assert bound.holder_exponent == pytest.approx(1 / 4)


class Declared(mf.Layer):
    uses_context = False

    def __init__(self, function, bound, dim=3):
        self.function = function
        self.lipschitz_bound = bound
        self.input_dim = self.output_dim = dim

    def __call__(self, mu, x):
        return self.function(x)


ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(64, 64)))[0]
ONE_STEEP_AXIS = ROTATION @ np.diag([1.1] + [0.1] * 63)
FALSE_BOUNDS = {
    "a little low": Declared(lambda x: 2 * x, 1.99),
    "steep only near 0": Declared(lambda x: np.tanh(50 * x), 10),
    "steep only far out": Declared(lambda x: x + 1e-4 * x**2, 3),
    "steep in a narrow band": Declared(lambda x: np.clip(100 * (x - 3), 0, 1), 20),
    "steep along one axis of many": Declared(lambda x: x @ ONE_STEEP_AXIS, 1, dim=64),
    "a jump": Declared(np.sign, 100),
    "not constant": Declared(np.sin, 0),
}
TRUE_BOUNDS = {
    "attained": Declared(lambda x: x @ ONE_STEEP_AXIS, 1.1, dim=64),
    "attained, with a large shift": Declared(lambda x: 3 * x + 1e9, 3),
    "in float32": Declared(lambda x: np.float32(x) @ np.float32(ROTATION) + 1, 1, dim=64),
    "overflowing far out": Declared(lambda x: np.log1p(np.exp(x)) - np.log(2), 1),
    "oscillating": Declared(lambda x: np.sin(1000 * x), 1000),
    "constant": Declared(np.ones_like, 0),
}


@pytest.mark.parametrize("name", FALSE_BOUNDS)
@pytest.mark.parametrize("beta", [1e-6, 1, 1e6])
def test_a_declared_bound_that_is_seen_to_be_false_is_refused(name, beta):
    for call in (mf.guarantees, theory.tail_envelope):
        with pytest.raises(ValueError, match="declares lipschitz_bound"):
            call(mf.Residual([FALSE_BOUNDS[name]]), 1, beta)


@pytest.mark.parametrize("name", TRUE_BOUNDS)
@pytest.mark.parametrize("beta", [1e-20, 1, 1e20])
def test_a_true_bound_is_not_refused_for_round_off(name, beta):
    assert mf.guarantees(TRUE_BOUNDS[name], 1, beta).holder_exponent == 1


def test_a_layer_that_denies_reading_other_tokens_is_caught():
    class Centred(Shrink):
        lipschitz_bound = 1

        def __call__(self, mu, x):
            return x - mu.mean

    for layer in (Centred(), Declared(lambda x: x - x.mean(axis=0), 1)):
        with pytest.raises(ValueError, match="depends on mu or on the other rows"):
            mf.guarantees(layer, 1, 1)


def test_a_copy_is_equal_and_stays_read_only():
    bound = mf.guarantees(mf.Attention(0.5, 1, 1), 2, 1)
    for clone in (copy.copy(bound), copy.deepcopy(bound), pickle.loads(pickle.dumps(bound))):
        table = clone.table()
        table["log_beta"] = 0.0
        assert clone == bound
        with pytest.raises(AttributeError):
            clone.beta = 5
        with pytest.raises(AttributeError):
            clone.layers[0].log_beta = 5
        with pytest.raises(TypeError):
            clone.layers[0] = None


@pytest.mark.parametrize(
    ("bound", "down", "up"),
    [
        (0.1 + 0.2, "0.3", "0.3"),
        (1 / 3, "0.3333", "0.3334"),
        (-1 / 3, "-0.3334", "-0.3333"),
        (np.float32(0.5), "0.5", "0.5"),
        (1.00001e-300, "1e-300", "1.001e-300"),
        (np.inf, "inf", "inf"),
        (0, "0", "0"),
    ],
)
def test_a_rounded_bound_is_still_a_bound(bound, down, up):
    assert (rounded(bound, up=False), rounded(bound, up=True)) == (down, up)


def test_a_bound_is_rounded_from_its_logarithm_at_any_size():
    assert rounded_exp(-1e-200, up=False) == "0.999"
    assert rounded_exp(1e4, up=True) == "10^(4343)"
    assert rounded_exp(-1e4, up=True) == "10^(-4342)"
    assert rounded_exp(-np.inf, up=True) == "0"


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (([], 1, 1), "model"),
        ((mf.LayerNorm(2), 0.5, 1), "alpha"),
        ((mf.LayerNorm(2), 1, 0), "beta"),
    ],
)
def test_bad_input_names_the_argument(arguments, name):
    with pytest.raises((TypeError, ValueError), match=f"^{name} must"):
        mf.guarantees(*arguments)
