"""Errors that rare points decide: the interval holds the truth, or the call is refused.

The oracles share no code with the library. W1 is at least the gap between two means, and it is
exactly that gap where one measure is a shift of the other.
"""

import numpy as np
import pytest
from scipy import special, stats

import mfcore as mf
from mfcore.sampling.planting import _usual_error

TOO_RARE = "decided by mass that is too rare"


def standard(d):
    return mf.Gaussian(np.zeros(d), np.eye(d))


def identity(d):
    return mf.Attention(np.zeros((d, d)), np.eye(d), np.zeros((d, d)))


def kink(d, place, slope):
    """The identity, plus a ramp that starts at `place` along the diagonal."""
    u = np.ones((1, d)) / np.sqrt(d)
    return mf.Residual([mf.FeedForward(u, slope * u.T, [-place])])


def mean_ramp(place):
    """The mean of ReLU(z - place) for a standard normal z."""
    return stats.norm.pdf(place) - place * stats.norm.sf(place)


def mean_of(network):
    """The model whose output, for every token, is the mean of `network` over the context."""
    return mf.Transformer([network, mf.Attention(0, 1, 1, skip=False)])


def measure(model, law, n=16, replicates=16, **options):
    options |= {"draws": 4, "input_error": False, "workers": 1}
    return mf.sampling_error(model, law, [n], replicates, **options)


def holds(result, low, high=None):
    """Whether the bracket meets the range of the truth, allowing twice each interval for noise."""
    row = result.table().iloc[0]
    high = low if high is None else high
    return 2 * row.lower_low - row.lower <= high and low <= 2 * row.upper_high - row.upper


class Hidden(mf.Measure):
    """A mixture on the line, whose components the library cannot see."""

    def __init__(self, weights, means):
        self.dim = 1
        self.known = mf.GaussianMixture(weights, means, np.ones(len(means)))

    def _tilted_mean(self, t):
        return self.known.tilted_mean(t)

    def _draw(self, n, rng):
        return self.known.sample(n, rng).points


def gap_of_means(n, mass, usual_values, rare_values, truth, rng):
    """E|mean of n values - truth|, where a value is rare with probability `mass`.

    The number of rare values is summed over, so nothing is left to luck.
    """
    gaps = []
    for count in range(6):
        total = usual_values((20_000, n - count), rng).sum(axis=1)
        total += rare_values((20_000, count), rng).sum(axis=1)
        gaps.append(abs(total / n - truth).mean())
    return stats.binom.pmf(range(6), n, mass) @ gaps


def random_kink(rng, n):
    """A ramp far out in a Gaussian, beside a plain coordinate."""
    place = rng.uniform(2.8, 5.5)
    gain = rng.uniform(0.3, 3) / mean_ramp(place)
    network = mf.FeedForward([[1], [-1], [1]], [[1, -1, gain]], [0, 0, -place])
    mass = stats.norm.sf(place)

    def usual(shape, rng):
        return special.ndtri(rng.random(shape) * (1 - mass))

    def rare(shape, rng):
        y = -special.ndtri(rng.random(shape) * mass)
        return y + gain * (y - place)

    return network, standard(1), gap_of_means(n, mass, usual, rare, gain * mean_ramp(place), rng)


def random_flag(rng, n):
    """One atom in the middle of a cloud, marked only by a tiny second coordinate."""
    points = np.column_stack([rng.normal(size=3000), np.zeros(3000)])
    points[0] = 0, 1e-6
    mass = 10 ** rng.uniform(-9, -3.5)
    weights = np.r_[mass, np.full(2999, (1 - mass) / 2999)]
    jump = rng.uniform(0.3, 3) / mass
    network = mf.FeedForward([[1, 0], [-1, 0], [0, 1]], [[1, -1, 1e6 * jump]])
    truth = weights @ points[:, 0] + mass * jump

    def usual(shape, rng):
        return rng.choice(points[1:, 0], shape)

    def rare(shape, rng):
        return np.full(shape, jump)

    return network, mf.Empirical(points, weights), gap_of_means(n, mass, usual, rare, truth, rng)


def random_component(rng, n):
    """A light component of a mixture, far away."""
    mass = 10 ** rng.uniform(-8, -3)
    place = rng.uniform(0.3, 3) / mass
    law = mf.GaussianMixture([1 - mass, mass], [0, place], [1, 1])

    def usual(shape, rng):
        return rng.normal(size=shape)

    def rare(shape, rng):
        return rng.normal(place, size=shape)

    network = mf.FeedForward([[1], [-1]], [[1, -1]])
    return network, law, gap_of_means(n, mass, usual, rare, mass * place, rng)


@pytest.mark.parametrize("kind", [random_kink, random_flag, random_component])
def test_on_random_models_the_error_is_the_gap_of_the_means(kind):
    ratios = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        n = int(rng.choice([8, 16, 32]))
        network, law, truth = kind(rng, n)
        result = measure(mean_of(network), law, n, seed=seed)
        assert holds(result, truth), (seed, truth, result)
        ratios.append(result.upper[0] / truth)
    assert np.mean(ratios) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize(("d", "place"), [(1, 5), (3, 4.5), (5, 3.5)])
def test_a_far_ramp_in_the_output_counts_twice(d, place):
    # Once as the target's mass that a sample lacks, and once as the rare token that overshoots.
    slope = 100 / mean_ramp(place)
    result = measure(kink(d, place, slope), standard(d))
    assert "planted" in result.reference
    assert holds(result, 195, 205)
    assert result.lower[0] > 0.8 * result.upper[0]


@pytest.mark.parametrize("d", [16, 48])
@pytest.mark.parametrize("seed", range(3))
def test_a_ramp_that_no_survey_can_measure_is_found_and_refused(d, seed):
    with pytest.raises(RuntimeError, match=TOO_RARE):
        measure(kink(d, 5.5, 100 / mean_ramp(5.5)), standard(d), replicates=2, seed=seed)


def test_an_outlier_of_a_cloud_is_measured():
    # The distance is 1000 times the gap between the outlier's share of the tokens and its mass.
    k = np.arange(33)
    truth = 1000 * stats.binom.pmf(k, 32, 0.002) @ abs(k / 32 - 0.002)
    result = measure(identity(1), mf.Empirical([0, 1000], [0.998, 0.002]), n=32)
    assert holds(result, truth)
    assert result.upper[0] == pytest.approx(truth, rel=0.1)
    assert "this cloud of 2 points itself" in result.reference


def test_an_outlier_of_a_large_cloud_is_measured(rng):
    points = rng.normal(size=(20_000, 2))
    points[0] = 2e6, 0
    assert holds(measure(identity(2), mf.Empirical(points)), 199, 202)


def test_a_readers_law_is_measured_where_its_draws_find_the_rare_part():
    assert holds(measure(identity(1), Hidden([1 - 1e-3, 1e-3], [0, 1e5])), 196, 198)


@pytest.mark.parametrize(
    ("model", "law"),
    [
        (identity(1), Hidden([1 - 2e-7, 1e-7, 1e-7], [0, 1e8, -1e8])),
        (kink(1, 12, 1e9), mf.ExpPower(1.1)),
    ],
)
def test_mass_that_only_tilts_reveal_is_refused(model, law):
    with pytest.raises(RuntimeError, match=TOO_RARE):
        measure(model, law)


def test_far_queries_that_read_a_far_ramp_are_measured_or_refused():
    # Queries beyond 3.9 read keys at 100 times their own length.
    model = mf.Transformer([kink(1, 200, 100), mf.Attention(1, 1, 1)])
    y = np.arange(-10, 900, 0.1)
    keys = y + 100 * np.maximum(y - 200, 0)
    x = np.linspace(-6, 8, 701)
    outputs = special.softmax(np.outer(x, keys) - y**2 / 2, axis=1) @ keys
    gap = np.trapezoid(outputs * stats.norm.pdf(x), x)
    assert holds(measure(model, standard(1)), gap - 2, gap + 2)


def test_dependent_tokens_are_refused_with_the_replicates_that_would_do():
    law = mf.Empirical([0, 1000], [0.998, 0.002])

    def sample(n, rng):
        return law.sample(n, rng).points

    with pytest.raises(RuntimeError, match=f"{TOO_RARE}.*Use 250 replicates"):
        measure(identity(1), law, n=32, sample=sample)
    assert holds(measure(identity(1), law, n=32, replicates=250, sample=sample), 3.75)


def test_rare_mass_that_decides_nothing_changes_nothing():
    near = measure(identity(1), Hidden([1 - 1e-9, 1e-9], [0, 1]))
    far = measure(identity(1), Hidden([1 - 1e-9, 1e-9], [0, 3000]))
    assert far.upper == pytest.approx(near.upper)
    assert "planted" not in far.reference


@pytest.mark.parametrize("law", [mf.ExpPower(1.5), mf.Extremal(2, 1), mf.Gaussian(3, 0)], ids=repr)
def test_an_ordinary_tail_is_not_refused_with_few_replicates(law):
    assert np.isfinite(measure(mf.FeedForward(1, 1), law, replicates=3).upper)


def test_many_small_clouds_are_pushed_as_one_would_be(rng):
    class Centre(mf.Layer):
        input_dim = output_dim = 3

        def __call__(self, mu, x):
            return x - mu.mean

    A, V, W = rng.normal(size=(3, 2, 3, 3))
    block = mf.Residual([mf.LayerNorm(3), mf.Attention(A, V, W, skip=False)])
    model = mf.Transformer([block, Centre(), mf.Attention(0 * A, V, W), mf.FeedForward(V[0], W[0])])
    clouds = rng.normal(size=(4, 5, 3))
    weights = rng.dirichlet(np.ones(5))
    expected = [model.push(mf.Empirical(x, weights)).points for x in clouds]
    assert model._push_each(clouds, weights) == pytest.approx(np.array(expected))


def test_the_usual_error_is_neither_round_off_nor_decided_by_an_outlier():
    mostly_exact = np.array([1e-15] * 10 + [0.1] * 6)  # as when the output has atoms
    assert 0.01 < _usual_error(mostly_exact) < 0.1
    assert _usual_error(np.array([0.1] * 15 + [1e9])) == 0.1
