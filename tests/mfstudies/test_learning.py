"""The learning problems of chapter 18 agree with their formulas."""

import numpy as np
import pytest
from scipy import special, stats

import mfcore as mf
from mfstudies.learning import RareKey, attention_on_line, rare_key_pair, summary
from mfstudies.witnesses import holder_witness


@pytest.mark.parametrize("kappa", [0.5, 1, 3])
def test_the_pair_is_the_high_precision_witness(kappa):
    witness = holder_witness(kappa, 12)
    pair = rare_key_pair(kappa, np.exp(-12))
    outputs = [witness.layer.push(cloud) for cloud in pair]
    wanted = [float(distance) for distance in witness.distances()]
    assert [mf.w1(*pair), mf.w1(*outputs)] == pytest.approx(wanted, rel=1e-8)


@pytest.mark.parametrize("task", [RareKey(1, 0.1), RareKey(2, 1e-3), RareKey(5, 1e-6)])
@pytest.mark.parametrize("has_key", [True, False])
def test_the_laws_are_in_the_class_and_one_model_solves_the_task(task, has_key):
    law = task.law(has_key)
    assert mf.subgaussian_beta(law, 1.0) <= 1 + 1e-12
    guess = np.zeros(len(law.points))
    guess[1] = task.radius / task.kappa
    truth = guess if has_key else np.zeros_like(guess)
    assert task.model(1).push(law).points[:, 0] == pytest.approx(truth, abs=1e-12)
    assert task.model(0).push(law).points[:, 0] == pytest.approx(guess, abs=1e-12)


@pytest.mark.parametrize(("s", "share_with_key"), [(0.7, 0.75), (1.6, 0.4), (-0.5, 0.75)])
def test_the_mean_loss_is_the_sum_over_all_samples(s, share_with_key):
    """At this length one key is not enough, so the softmax's partial answers count."""
    task = RareKey(1.5, 0.1, share_with_key)
    n = 14
    model = task.model(s)
    total = 0
    for has_key, share in [(True, share_with_key), (False, 1 - share_with_key)]:
        law = task.law(has_key)
        for others in np.ndindex(*[n + 1] * (len(law.points) - 1)):
            if sum(others) > n:
                continue
            counts = [n - sum(others), *others]
            tokens = np.repeat(law.points, counts, axis=0)
            answers = tokens[:, 1] if has_key else np.zeros(n)
            loss = mf.w1(model.push(mf.Empirical(tokens)), mf.Empirical(answers))
            total += share * stats.multinomial.pmf(counts, n, law.weights) * loss
    assert task.mean_loss(s, n) == pytest.approx(total / task.unit)


@pytest.mark.parametrize("n", [1, 10, 1000])
def test_short_clouds_prefer_the_shortcut_by_the_chapters_formula(n):
    task = RareKey(2, 1 / (10 * n))
    assert task.mean_loss(1, n) == pytest.approx(0.75 * (1 - task.key_mass) ** (n - 1))
    assert task.mean_loss(0, n) == 0.25
    assert task.unit / 4 == pytest.approx(np.sqrt(np.log(5 * n)) * (5 * n) ** -0.25 / 16)


def test_a_sample_comes_with_its_true_images():
    task = RareKey(2, 0.01)
    for has_key in (True, False):
        cloud, target = task.sample(has_key, 50, np.random.default_rng(0))
        assert target.points == pytest.approx(task.model(1)(task.law(has_key), cloud.points))
        assert target.weights == pytest.approx(cloud.weights)
        assert 50 * cloud.weights == pytest.approx(np.round(50 * cloud.weights))


@pytest.mark.parametrize("strength", [-1, 0.5, 4])
def test_interpolated_attention_is_near_the_softmax(strength):
    tokens = np.random.default_rng(0).normal(size=300)
    exact = special.softmax(strength * np.outer(tokens, tokens), axis=1) @ tokens
    assert attention_on_line(strength, tokens) == pytest.approx(exact, abs=0.01)


def test_a_summary_keeps_the_middle_of_each_slice():
    assert summary(np.arange(15.0)[::-1], 3).tolist() == [[2], [7], [12]]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rare_key_pair(1, 1e-20), "mass"),
        (lambda: RareKey(0.5, 0.01), "kappa"),
        (lambda: RareKey(2, 0.2), "key_mass"),
        (lambda: RareKey(2, 0), "key_mass"),
        (lambda: attention_on_line(1, np.eye(2)), "line"),
        (lambda: summary(np.eye(2), 2), "line"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
