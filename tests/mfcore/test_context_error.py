"""`context_error` against closed forms, and against simulations that share no code with it."""

import numpy as np
import pytest
from scipy import special, stats

import mfcore as mf
from mfcore.reference import Reference, sampled_keys
from mfcore.sampling.context import _with_interval


def standard(d):
    return mf.Gaussian(np.zeros(d), np.eye(d))


def measure(*args, **options):
    return mf.context_error(*args, workers=1, **options)


def holds(found, truth):
    """Whether the truth is within twice the interval, which itself must say something."""
    half = found.high - found.mean
    return (abs(found.mean - truth) <= 2 * half).all() and (half < 0.35 * found.mean).all()


def attend(queries, keys, strength):
    return special.softmax(strength * queries @ keys.mT, axis=-1) @ keys


@pytest.mark.parametrize(("dim", "unit"), [(1, 1), (8, 1e-9), (64, 1e9)])
def test_a_mean_errs_by_the_length_of_a_gaussian(dim, unit):
    eye = np.eye(dim)
    law = mf.Gaussian(np.full(dim, 100 * unit), unit**2 * eye)
    found = measure(mf.Attention(0 * eye, eye, eye), law, [4, 64], 48)
    assert holds(found, unit * stats.chi.mean(dim) / np.sqrt([4, 64]))
    assert found.slope.agrees(-0.5, 0)
    assert list(found.table()) == ["n", "replicates", "mean", "low", "high"]


@pytest.mark.parametrize("through_a_grid", [False, True])
@pytest.mark.parametrize("strength", [0.5, 2])
def test_a_head_on_a_gaussian(rng, strength, through_a_grid):
    keys, queries = rng.normal(size=(4000, 64, 1)), rng.normal(size=(4000, 8, 1))
    truth = abs(attend(queries, keys, strength) - strength * queries).mean()
    identity = [mf.FeedForward([[1], [-1]], [[1, -1]])] if through_a_grid else []
    model = mf.Transformer([*identity, mf.Attention(strength, 1, 1)])
    found = measure(model, standard(1), [64], 64)
    assert ("Quadrature" in found.reference) == through_a_grid
    assert holds(found, truth)


def test_a_pre_norm_block_against_its_bessel_functions(rng, monkeypatch):
    monkeypatch.setattr(sampled_keys, "MAX_KEYS", 4096)
    d, strength = 8, 0.3
    norm = mf.LayerNorm(d, eps=1e-12)
    block = mf.Residual([norm, mf.Attention(strength * np.eye(d), np.eye(d), np.eye(d), False)])
    tokens = norm(None, rng.normal(size=(40_000, d))).reshape(1000, 40, d)
    keys, queries = tokens[:, :32], tokens[:, 32:]
    ratio = special.ive((d - 1) / 2, strength * d) / special.ive((d - 3) / 2, strength * d)
    truth = np.linalg.norm(attend(queries, keys, strength) - ratio * queries, axis=2).mean()
    assert holds(measure(block, standard(d), [32]), truth)


def test_keys_that_pass_in_groups_give_the_same_error(monkeypatch):
    eye = np.eye(6)
    block = mf.Residual([mf.LayerNorm(6), mf.Attention(0.3 * eye, eye, eye, skip=False)])
    monkeypatch.setattr(sampled_keys, "MAX_KEYS", 2048)
    together = measure(mf.Transformer([block, block]), standard(6), [16])
    monkeypatch.setattr(sampled_keys, "MAX_WORK", 2048**2)
    apart = measure(mf.Transformer([block, block]), standard(6), [16])
    assert apart.mean != together.mean
    assert apart.mean == pytest.approx(together.mean, rel=0.03)


def test_a_rare_key_is_planted():
    law = mf.GaussianMixture([1 - 1e-7, 1e-7], [0, 1e9], [1, 1])
    found = measure(mf.Attention(0, 1, 1), law, [16])
    assert "planted" in found.reference
    assert holds(found, 200)


def test_an_error_that_the_pilot_contexts_never_see_is_measured():
    # Nearly every context misses the ramp. It counts once as missed, and once where it is met.
    ramp = mf.FeedForward(1, 1, [-4])
    model = mf.Transformer([ramp, mf.Attention(0, 1, 1, skip=False)])
    truth = 2 * (stats.norm.pdf(4) - 4 * stats.norm.sf(4))
    assert holds(measure(model, standard(1), [16]), truth)


def test_one_token_is_not_taken_to_lack_a_tenth_of_the_law():
    # The 16 replicates of this seed all miss the second atom, and would give 110.
    law = mf.Empirical([0, 1000], [0.89, 0.11])
    found = measure(mf.Attention(0, 1, 1), law, [1], seed=2)
    assert found.mean == pytest.approx(2 * 0.89 * 110, rel=0.12)


@pytest.mark.parametrize(
    ("against_rougher", "half"),
    [
        ([0.9, 1.1, 0.9, 1.1, 0.9], stats.t.ppf(0.975, 3) * stats.sem([0.9, 1.1, 0.9, 1.1])),
        ([1.1, 1.1, 1.1, 1.1, 1.1], 0.1),
        ([1, 1, 1, 1, 1.2], 0.2),
    ],
    ids=["its noise", "its bias", "the rare keys that it lacks"],
)
def test_the_interval_allows_for_a_sample_of_keys(against_rougher, half):
    reference = Reference(standard(1), np.asarray, "", rougher_maps=(np.asarray,) * 5)
    estimates = np.tile([0, 1, *against_rougher], (8, 1))
    assert _with_interval(16, estimates, reference, 0) == pytest.approx((1, 1 - half, 1 + half))


@pytest.mark.parametrize("dim", [1, 6], ids=["on a grid", "on a sample"])
def test_an_error_that_is_only_round_off_is_not_refused(dim):
    eye = np.eye(dim)
    constant = mf.LayerNorm(dim, gain=np.zeros(dim), bias=np.full(dim, 0.1))
    model = mf.Transformer([constant, mf.Attention(eye, eye, eye)])
    assert measure(model, standard(dim), [8], 2).high < 1e-13


def test_a_rare_query_of_a_cloud_counts_in_full():
    # The output is the mean of the context times the query's second coordinate.
    class Scaled(mf.Layer):
        input_dim, output_dim = 2, 1

        def __call__(self, mu, x):
            return mu.mean[0] * x[:, 1:]

    law = mf.Empirical([[-1, 0], [1, 0], [0, 1e9]], [0.5 - 5e-10, 0.5 - 5e-10, 1e-9])
    found = measure(Scaled(), law, [1])
    assert found.mean == pytest.approx(1, rel=1e-6)


def test_a_model_without_attention_has_no_error():
    found = measure(mf.FeedForward(np.eye(3), np.eye(3)), standard(3), [4, 8], 2)
    assert not found.high.any()
    assert "slope" not in repr(found)


def test_dependent_tokens_are_tested_and_used():
    def repeated(n, rng):
        return np.repeat(rng.normal(size=n // 4), 4)

    mean = mf.Attention(0, 1, 1)
    assert holds(measure(mean, standard(1), [16], 64, sample=repeated), stats.chi.mean(1) / 2)
    with pytest.raises(ValueError, match="does not draw from law"):
        measure(mean, mf.Gaussian(3, 1), [16], sample=repeated)
