"""Normalisation, residuals, the causal mask, and layers and laws of the reader's own."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.special import erf, softmax

import mfcore as mf


class Centre(mf.Layer):
    def __init__(self, dim):
        self.input_dim = self.output_dim = dim

    def __call__(self, mu, x):
        return x - mu.mean


class Shifted(mf.Measure):
    """N(3, scale^2) on each of two axes, from the three methods alone."""

    def __init__(self, scale):
        self.dim, self.scale = 2, scale

    def _tilted_mean(self, t):
        return 3 + self.scale**2 * t

    def _draw(self, n, rng):
        return rng.normal(3, self.scale, (n, 2))

    def _log_density(self, y):
        return -((y - 3) ** 2).sum(axis=1) / (2 * self.scale**2)


def by_hand(x, A, V, W, mask=True):
    scores = np.where(mask, np.einsum("id,hde,je->hij", x, A, x), -np.inf)
    return np.einsum("hij,jd,hkd,hek->ie", softmax(scores, axis=2), x, V, W, optimize=True)


def normalised(x):
    return (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)


def test_a_pre_norm_block(rng):
    weights, (gain, bias), x = (
        rng.normal(size=(3, 2, 4, 4)),
        rng.normal(size=(2, 4)),
        rng.normal(size=(9, 4)),
    )
    block = mf.Residual([mf.LayerNorm(4, gain, bias), mf.Attention(*weights, skip=False)])
    z = gain * normalised(x) + bias
    assert block.push(mf.Empirical(x)).points == pytest.approx(x + by_hand(z, *weights))
    assert block(mf.Empirical(x), x[:2]) == pytest.approx((x + by_hand(z, *weights))[:2])
    assert block.causal(x) == pytest.approx(x + by_hand(z, *weights, np.tri(9, dtype=bool)))


def test_layer_norm_at_any_scale():
    assert mf.LayerNorm(2)(None, [[1e200, -1e200], [5, 5]]) == pytest.approx(
        np.array([[1, -1], [0, 0]])
    )


def test_a_residual_keeps_a_gaussian_exact(rng):
    first, second = rng.normal(size=(2, 3, 2, 2, 2))
    law, x = mf.Gaussian([1, 2], [[2, 1], [1, 1]]), rng.normal(size=(5, 2))
    block = mf.Residual([mf.Attention(*first), mf.Attention(*second, skip=False)])
    shift = block(law, [[0, 0]])[0]
    matrix = (block(law, np.eye(2)) - shift).T
    assert block(law, x) == pytest.approx(x @ matrix.T + shift)
    assert block.push(law).mean == pytest.approx(matrix @ law.mean + shift)
    assert block.push(law).cov == pytest.approx(matrix @ law.cov @ matrix.T)


def test_attention_without_its_skip_may_change_the_dimension():
    layer = mf.Attention(np.eye(2), np.eye(2), [[1, 1]], skip=False)
    assert layer.push(mf.Gaussian([0, 0], np.eye(2))).cov == pytest.approx(2)
    with pytest.raises(ValueError, match="needs the two to agree"):
        mf.Residual([layer])


@pytest.mark.parametrize(("n", "scale"), [(1, 1), (65, 1), (1025, 30), (2200, 1)])
def test_causal_attention_is_the_masked_softmax(rng, n, scale):
    weights, x = rng.normal(size=(3, 2, 2, 2)), scale * rng.normal(size=(n, 2))
    expected = x + by_hand(x, *weights, np.tri(n, dtype=bool))
    assert np.abs(mf.Attention(*weights).causal(x) - expected).max() < 1e-9


def test_in_every_layer_a_token_sees_only_its_past(rng):
    layers = [mf.Attention(*rng.normal(size=(3, 2, 2))), Centre(2), mf.LayerNorm(2, eps=1)]
    x = expected = rng.normal(size=(7, 2))
    for layer in layers:
        rows = [layer(mf.Empirical(expected[: i + 1]), expected[[i]])[0] for i in range(7)]
        expected = np.array(rows)
    model = mf.Transformer(layers)
    assert model.causal(x) == pytest.approx(expected)
    assert model.causal(np.r_[x, [[1e30, -1e30]]])[:7] == pytest.approx(expected)


def test_causal_memory_is_linear(rng):
    x = rng.normal(size=4000)
    tracemalloc.start()
    try:
        mf.Attention(1, 1, 1).causal(x)
        assert tracemalloc.get_traced_memory()[1] < 4000**2
    finally:
        tracemalloc.stop()


def test_a_layer_of_your_own_composes_and_stays_immutable():
    model = mf.Transformer([mf.Attention(0, 1, 1), Centre(1)])
    assert model.push(mf.Empirical([1, 3])).points[:, 0] == pytest.approx([-1, 1])
    assert model(mf.Empirical([1, 3]), [10]) == pytest.approx(8)
    with pytest.raises(AttributeError, match="immutable"):
        model.layers[1].input_dim = 2
    assert pickle.loads(pickle.dumps(model.layers[0])).skip


def test_a_subclass_with_its_own_map_loses_its_parents_shortcuts():
    class Doubled(mf.Attention):
        def __call__(self, mu, x):
            return 2 * super().__call__(mu, x)

    assert Doubled(0, 1, 1).causal([1, 3])[:, 0] == pytest.approx([4, 10])
    with pytest.raises(TypeError, match="no closed form"):
        Doubled(0, 1, 1).push(mf.Gaussian(0, 1))


def test_mistakes_in_a_subclass_are_named():
    class Forgetful(mf.Layer):
        def __call__(self, mu, x):
            return x

    class Narrow(Centre):
        def __call__(self, mu, x):
            return x[:, :1]

    with pytest.raises(TypeError, match="Forgetful must set self.input_dim"):
        Forgetful()
    with pytest.raises(ValueError, match=r"output of Narrow must have shape \(1, 2\)"):
        Narrow(2).push(mf.Empirical([[0, 1]]))


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_a_law_of_your_own_has_moments_nodes_and_samples(rng, scale):
    law = Shifted(scale)
    assert law.mean == pytest.approx([3, 3])
    assert law.cov / scale**2 == pytest.approx(np.eye(2), abs=1e-6)
    nodes = law.discretize(radius=8 * scale, spacing=scale / 2)
    assert nodes.cov / scale**2 == pytest.approx(np.eye(2))
    assert law.sample(4, rng).points.shape == (4, 2)
    with pytest.raises(TypeError, match="no tail bound is known for a Shifted"):
        mf.subgaussian_beta(law, 2)


@pytest.mark.parametrize(
    "law",
    [mf.GaussianMixture([0.3, 0.7], [[0, 1], [2, 0]], [np.eye(2), 2 * np.eye(2)]),
     mf.UniformBall(2, 3), mf.Extremal(3, 2), mf.ExpPower(1.5)],
)  # fmt: skip
def test_every_law_has_a_mean_and_a_covariance(rng, law):
    sample = law.sample(100_000, rng)
    assert law.mean == pytest.approx(sample.mean, abs=0.03)
    assert law.cov == pytest.approx(sample.cov, abs=0.06)


def test_an_affine_layer_keeps_a_gaussian_exact():
    layer = mf.Affine([[1, 2]], [5])
    image = layer.push(mf.Gaussian([1, 1], np.eye(2)))
    assert (image.mean, image.cov) == (pytest.approx(8), pytest.approx(5))
    assert layer.lipschitz_bound == pytest.approx(np.sqrt(5))


def test_gelu_and_its_lipschitz_bound(rng):
    x = np.linspace(-6, 6, 100_001)
    network = mf.FeedForward(1, 1, activation="gelu")
    y = network(None, x)[:, 0]
    assert y == pytest.approx(x * (1 + erf(x / np.sqrt(2))) / 2, abs=1e-12)
    steepest = (np.diff(y) / np.diff(x)).max()
    assert steepest <= network.lipschitz_bound < steepest + 1e-4
    with pytest.raises(ValueError, match='"relu" or "gelu"'):
        mf.FeedForward(1, 1, activation="tanh")
