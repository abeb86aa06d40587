"""Mass that a sample or a grid does not reach: the answer is right, or refused with the cause."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import mfcore as mf
from mfcore.reference import exact_output, sampled_keys


def standard(d):
    return mf.Gaussian(np.zeros(d), np.eye(d))


def attention(d, strength, gain=1.0, skip=True):
    return mf.Attention(strength * np.eye(d), np.eye(d), gain * np.eye(d), skip)


def measure(model, law, n=32, replicates=4, draws=4, **options):
    options |= {"draws": draws, "input_error": False, "workers": 1}
    return mf.sampling_error(model, law, [n], replicates, **options)


def reference(model, law, allowed):
    return exact_output(model, law, allowed, np.random.default_rng(0))


def kink(d, place, slope):
    """The identity, plus a ramp that starts at `place` along the diagonal."""
    u = np.ones((1, d)) / np.sqrt(d)
    return mf.Residual([mf.FeedForward(u, slope * u.T, [-place])])


def tent(place, width):
    """1 at `place`, falling to 0 at a distance `width`."""
    corners = np.array([place - width, place, place + width])
    return mf.FeedForward(np.ones((3, 1)), [np.array([1, -2, 1]) / width], -corners)


class Own(mf.Measure):
    """A mixture on the line, whose components the library cannot see."""

    def __init__(self, weights, means, variances):
        self.dim, self.known = 1, mf.GaussianMixture(weights, means, variances)

    def _tilted_mean(self, t):
        return self.known.tilted_mean(t)

    def _draw(self, n, rng):
        return self.known.sample(n, rng).points

    def _log_density(self, y):
        parts = stats.norm.logpdf(y, self.known.means[:, 0], np.sqrt(self.known.covs[:, 0, 0]))
        return special.logsumexp(parts + np.log(self.known.weights), axis=1)


class Given(mf.Layer):
    input_dim = output_dim = 1

    def __init__(self, function, uses_context=True):
        self.function, self.uses_context = function, uses_context

    def __call__(self, mu, x):
        return self.function(mu, x)


def by_hand(x, keys, log_weights, strength, gain):
    return x + gain * special.softmax(strength * np.outer(x, keys) + log_weights, axis=1) @ keys


@pytest.mark.parametrize(("place", "slope"), [(7, 10), (40, 60)])
def test_a_kink_beyond_the_first_grids_is_found(place, slope):
    y, x = np.arange(-10, 300, 0.05), np.array([-1, 0.5, 1.6, 2.5])
    truth = by_hand(x, y + slope * np.maximum(y - place, 0), -(y**2) / 2, 1, 1)
    found = reference(mf.Transformer([kink(1, place, slope), attention(1, 1)]), standard(1), 0.01)
    assert truth[-1] > 200
    np.testing.assert_allclose(found.map(x)[:, 0], truth, atol=0.02)


@pytest.mark.parametrize(("d", "place", "slope"), [(1, 1e4, 1e5), (3, 9, 15), (4, 9, 15)])
def test_a_kink_that_no_grid_reaches_is_refused(d, place, slope):
    with pytest.raises(RuntimeError, match="deviations out move the outputs"):
        measure(mf.Transformer([kink(d, place, slope), attention(d, 1)]), standard(d))


@pytest.mark.parametrize(
    "parts",
    [
        ([0.995, 0.005], [0, 30], [1, 1]),
        ([1 - 1e-7, 1e-7], [0, 90], [1, 1]),
        ([0.98, 0.01, 0.01], [0, 3.3, -3.3], [1, 1e-4, 1e-4]),
    ],
)
def test_far_or_narrow_components_of_a_readers_law_are_found(parts):
    weights, means, variances = map(np.array, parts)
    z, x = np.linspace(-12, 12, 241), np.linspace(-2, 2, 9)
    y = (means[:, None] + np.sqrt(variances)[:, None] * z).ravel()
    log_w = (np.log(weights)[:, None] - z**2 / 2).ravel()
    keys, queries = (by_hand(v, y, log_w, 0.1, 0.2) for v in (y, x))
    found = reference(mf.Transformer([attention(1, 0.1, 0.2)] * 2), Own(*parts), 0.003)
    assert abs(found.map(x)[:, 0] - by_hand(queries, keys, log_w, 0.1, 0.2)).mean() < 0.01


@pytest.mark.parametrize("width", [0.3, 0.01])
def test_a_feature_between_the_nodes_of_the_first_grids_is_found(width):
    # The output is the mean of a narrow tent, which neighbouring coarse grids all put at 0.
    model = mf.Transformer([tent(0.85, width), mf.Attention(0, 1, 1, skip=False)])
    y = np.linspace(-1, 1, 2001)
    truth = np.trapezoid((1 - abs(y)) * stats.norm.pdf(0.85 + width * y), width * y)
    found = reference(model, standard(1), truth / 50)
    assert found.map(np.zeros((1, 1))).item() == pytest.approx(truth, rel=0.1)


def test_a_quadrature_map_is_tested_at_each_query():
    identity = mf.FeedForward([[1], [-1]], [[1, -1]])
    model = mf.Transformer([identity, attention(1, 1)])
    exact_map = mf.quadrature_map(model, standard(1), 2, 1)
    for queries in ([0.5], [5], [*np.zeros(999), 30]):
        assert exact_map(queries)[-1, 0] == pytest.approx(2 * queries[-1], rel=0.015)
    with pytest.raises(RuntimeError, match="did not converge"):
        exact_map([1e5])
    as_it_is = mf.quadrature_map(model, standard(1), 2, 1, tolerance=None)
    assert as_it_is([5]).item() < 7.5


def test_a_mean_after_a_network_is_answered_in_six_dimensions():
    eye = np.eye(6)
    model = mf.Transformer([mf.FeedForward(eye, eye), attention(6, 0, skip=False)])
    result = measure(model, standard(6), n=2, replicates=64)
    units = np.maximum(np.random.default_rng(1).normal(size=(50_000, 2, 6)), 0)
    truth = np.linalg.norm(units.mean(axis=1) - stats.norm.pdf(0), axis=1).mean()
    assert result.table().lower_low[0] < truth < result.table().upper_high[0]


def test_where_no_grid_fits_the_advice_is_something_that_works(rng):
    model = mf.Transformer([mf.FeedForward(np.eye(8), np.eye(8)), attention(8, 0.1)])
    with pytest.raises(RuntimeError, match="LayerNorm.*law.sample") as refusal:
        measure(model, standard(8), n=2)
    assert "tolerance" not in str(refusal.value)
    assert measure(model, standard(8).sample(200, rng), n=2).upper > 0


@pytest.mark.parametrize(
    ("layer", "fault"),
    [
        (Given(lambda mu, x: x - mu.points.mean(0)), "ignores the weights"),
        (Given(lambda mu, x: x / mu.points.std()), "ignores the weights"),
        (mf.Residual([Given(lambda mu, x: x * np.median(mu.points))]), "ignores the weights"),
        (Given(lambda mu, x: x - x.mean(0)), "mixes the rows"),
        (Given(lambda mu, x: x - mu.mean, uses_context=False), "although uses_context is False"),
    ],
)
def test_a_layer_that_is_no_map_of_the_measure_is_refused(layer, fault):
    mixture = mf.GaussianMixture([0.9, 0.1], [0, 4], [1, 1])
    for law in (mixture, mixture.discretize(radius=3, spacing=0.5)):
        with pytest.raises(ValueError, match=f"Given .*{fault}"):
            measure(layer, law)
    with pytest.raises(ValueError, match=fault):
        mf.quadrature_map(layer, mixture, 5, 1)


def test_a_layer_that_ignores_weights_is_right_on_equal_ones():
    result = measure(Given(lambda mu, x: x - mu.points.mean(0)), mf.Empirical([3, 5]), n=1)
    assert result.upper == pytest.approx(1)


def test_a_mistake_in_a_layer_is_not_taken_for_the_lack_of_a_closed_form():
    with pytest.raises(AttributeError, match="'Gaussian' object has no attribute 'maen'"):
        measure(Given(lambda mu, x: x - mu.maen), standard(1))


def test_a_layer_may_overflow_among_the_farthest_scouts():
    softplus = Given(lambda mu, x: np.log(1 + np.exp(x)), uses_context=False)
    y, x = np.arange(-12, 12, 0.05), np.linspace(-2, 2, 5)
    truth = by_hand(np.logaddexp(0, x), np.logaddexp(0, y), -(y**2) / 2, 0.5, 1)
    found = reference(mf.Transformer([softplus, attention(1, 0.5)]), standard(1), 1e-3)
    np.testing.assert_allclose(found.map(x)[:, 0], truth, atol=5e-3)


@pytest.mark.parametrize(("d", "strength"), [(8, 0.5), (16, 1.0)])
def test_a_sample_of_bounded_keys_is_within_the_error_that_it_reports(d, strength, monkeypatch):
    # The keys are uniform on a sphere, whose tilted mean is a ratio of Bessel functions.
    monkeypatch.setattr(sampled_keys, "MAX_KEYS", 2048)
    norm = mf.LayerNorm(d, eps=1e-12)
    block = mf.Residual([norm, attention(d, strength, skip=False)])
    x = np.random.default_rng(1).normal(size=(500, d))
    ratio = special.ive((d - 1) / 2, strength * d) / special.ive((d - 3) / 2, strength * d)
    found = reference(block, standard(d), 0.1)
    miss = np.linalg.norm(found.map(x) - x - ratio * norm(None, x), axis=1).mean()
    assert found.error / 4 < miss < found.error
    with pytest.raises(RuntimeError, match="2,048 keys will not reach"):
        reference(block, standard(d), 1e-3)


def test_the_bracket_includes_the_error_of_a_sample():
    # Uniform attention adds the mean of the normalised keys: 0 on the law, and the token's own.
    block = mf.Residual([mf.LayerNorm(8), attention(8, 0, skip=False)])
    result = measure(block, standard(8), n=1, replicates=64, draws=256)
    x, y = np.random.default_rng(1).normal(size=(2, 20_000, 8))
    truth = np.linalg.norm(x + mf.LayerNorm(8)(None, x) - y, axis=1).mean()
    assert result.upper - result.lower > 1.99 * result.reference_error > 0
    assert result.table().lower_low[0] < truth < result.table().upper_high[0]


def test_a_sample_does_not_stand_for_unbounded_keys():
    layers = [mf.Residual([mf.LayerNorm(8), attention(8, 0.1, skip=False)]), attention(8, 0.1)]
    with pytest.raises(RuntimeError, match="No grid could be tested"):
        measure(mf.Transformer(layers), standard(8))


LIMITS = """
import resource
import numpy as np, pytest
import mfcore as mf

resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
eye = np.eye(3)
model = mf.Transformer([mf.Attention(eye, eye, eye), mf.FeedForward(eye, eye)] * 3)
law = mf.Gaussian(np.zeros(3), eye)
for message, call in [
    ("60,000", lambda: mf.sampling_error(model, law, [32], grid=(5, 0.1), tolerance=None)),
    ("60,000", lambda: mf.quadrature_map(model, law, 5, 0.1)),
    ("60,000", lambda: mf.quadrature_map(model, mf.UniformBall(3), 5, 0.05)),
    ("draws times", lambda: mf.sampling_error(model, law, [16384], draws=64)),
    ("may use 2.0 GB", lambda: law.sample(10**8, np.random.default_rng(0))),
]:
    with pytest.raises(ValueError, match=message):
        call()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the caps")
def test_limits_refuse_within_a_cap_on_memory_and_time():
    root = str(Path(mf.__file__).parents[1])
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": root}
    run = subprocess.run([sys.executable, "-c", LIMITS], env=environment, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()


class Interval(mf.Measure):
    """Draws from [-2, 2], and tilts that are right only if `scale` is 2 and `shift` is 0."""

    def __init__(self, scale, shift):
        self.dim, self.scale, self.shift = 1, scale, shift

    def _tilted_mean(self, t):
        return self.shift + self.scale * mf.UniformBall(1).tilted_mean(2 * t)

    def _draw(self, n, rng):
        return rng.uniform(-2, 2, size=(n, 1))


@pytest.mark.parametrize(("scale", "shift", "name"), [(1, 0, "variance"), (2, 0.2, "mean")])
def test_a_law_whose_draws_and_tilts_disagree_is_refused(scale, shift, name):
    layer = mf.Attention(2, 1, 1)
    with pytest.raises(RuntimeError, match=f"Interval._draw and _tilted_mean .* the {name}"):
        measure(layer, Interval(scale, shift))


def test_a_readers_law_gives_the_error_of_the_same_law_from_the_library():
    own, known = (
        measure(attention(1, 2), mu, 64, 200) for mu in (Interval(2, 0), mf.UniformBall(1, 2))
    )
    assert own.upper == pytest.approx(known.upper, rel=0.15)


def test_a_law_whose_tilts_are_right_only_near_zero_is_refused():
    class GaussianTilts(Interval):
        def _tilted_mean(self, t):
            return 4 / 3 * t

    with pytest.raises(RuntimeError, match="different values of the tilted mean"):
        measure(attention(1, 1), GaussianTilts(2, 0))


def test_a_law_with_too_heavy_a_tail_for_its_tilts_is_refused():
    class Laplace(Interval):
        def _tilted_mean(self, t):
            return 2 * t / (1 - t**2)  # for |t| < 1 only

        def _draw(self, n, rng):
            return rng.laplace(size=(n, 1))

    with pytest.raises(RuntimeError, match="tail is too heavy"):
        measure(attention(1, 1), Laplace(1, 0))
