"""A built model answers for samples of its family, and refuses a context that is far from it."""

import pickle

import numpy as np
import pytest

import mfcore as mf
from mfstudies.approximation import approximation_error, assemble, construct, design
from mfstudies.approximation.coverage import outline

OUTSIDE = "outside the family"
FAR = mf.Gaussian(10, 1)


def same(law):
    return law


def on_the_line(rng):
    return mf.Gaussian(rng.uniform(-1, 1), rng.uniform(0.5, 1.5) ** 2)


def in_the_plane(rng):
    root = np.eye(2) + 0.2 * rng.normal(size=(2, 2))
    return mf.Gaussian(rng.uniform(-1, 1, 2), root @ root.T)


def with_rare_mass(rng):
    return mf.GaussianMixture([0.996, 0.004], [rng.uniform(0, 1), 100], [1, 1])


def of_many_scales(rng):
    return mf.Gaussian(0, 10 ** rng.uniform(-4, 2))


def only_one(rng):
    return mf.UniformBall(1)


@pytest.fixture(scope="module")
def plan():
    rng = np.random.default_rng(0)
    return design([on_the_line(rng) for _ in range(256)], same, entries=8, knots=32, stairs=32)


@pytest.fixture(scope="module")
def model(plan):
    return assemble(plan)


@pytest.mark.parametrize(
    "draw_law", [on_the_line, in_the_plane, with_rare_mass, of_many_scales, only_one]
)
def test_samples_of_unlisted_members_are_answered(draw_law, rng):
    model = construct([draw_law(rng) for _ in range(24)], same, entries=1, knots=8, stairs=4)
    for n in [1, 2, 8, 64, 512] * 8 + [8192]:
        assert len(model.push(draw_law(rng).sample(n, rng))) == n


def test_a_weighted_grid_of_a_member_is_answered(model):
    grid = mf.Gaussian(0.3, 1).discretize(radius=30, spacing=0.01)
    assert model.push(grid).mean == pytest.approx(0.3, abs=0.5)


@pytest.mark.parametrize(
    ("law", "n"),
    [
        (FAR, 8),
        (mf.Gaussian(3, 1), 64),
        (mf.Gaussian(0, 25), 64),
        (mf.Gaussian(0, 0.01), 1024),
        (mf.GaussianMixture([0.99, 0.01], [0, 1000], [1, 1]), 1024),
        # It has the mean and the variance of a member, and another shape.
        (mf.GaussianMixture([0.5, 0.5], [-1, 1], [0.01, 0.01]), 4096),
    ],
)
def test_a_sample_of_another_law_is_refused(model, law, n, rng):
    with pytest.raises(ValueError, match=rf"{OUTSIDE}.* noise of {n:,} tokens"):
        model.push(law.sample(n, rng))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_void_between_two_groups_is_refused_in_any_unit(unit, rng):
    def law(mean):
        return mf.Gaussian(mean * unit, unit**2)

    model = construct(map(law, [0, 0.5, 1, 30]), same)
    assert model.push(law(30).sample(256, rng)).mean == pytest.approx(30 * unit, rel=0.01)
    with pytest.raises(ValueError, match=OUTSIDE):
        model.push(law(25).sample(256, rng))


def test_every_way_to_run_the_model_refuses(plan, model, rng):
    cloud = FAR.sample(64, rng)
    chained = mf.Transformer([mf.Attention(0, 0, 0), model])
    calls = [
        lambda: model(cloud, [0.0]),
        lambda: model.trajectory(cloud),
        lambda: model.causal(cloud.points),
        lambda: chained.push(cloud),
        lambda: assemble(plan, biases=False).push(cloud),
        lambda: pickle.loads(pickle.dumps(model)).push(cloud),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=OUTSIDE):
            call()


def test_under_a_causal_mask_the_prefixes_are_contexts_too(model, rng):
    tokens = mf.Gaussian(1, 2).sample(2048, rng).points
    assert model.causal(tokens)[-1] == pytest.approx(model.push(mf.Empirical(tokens)).points[-1])
    with pytest.raises(ValueError, match=rf"tokens\[:1024\] lies {OUTSIDE}"):
        model.causal(-np.sort(-tokens, axis=0))


def test_inside_its_family_it_is_the_plain_network(model, rng):
    cloud = on_the_line(rng).sample(100, rng)
    network = mf.Transformer(model.layers)
    assert isinstance(model, mf.Transformer)
    assert np.array_equal(model.push(cloud).points, network.push(cloud).points)


def test_the_studies_measure_it_outside_its_family(model):
    found = approximation_error(model, [mf.Gaussian(4, 1)], same, [256], 4, floor_points=256)
    assert 2 < found.floor_lower <= found.floor < 4

    chained = mf.Transformer([model, mf.Attention(0, 0, 0)])
    cloud = mf.Empirical(np.linspace(2, 4, 50))
    plain = mf.sampling_error(mf.Transformer(model.layers), cloud, [256], 4)
    assert mf.sampling_error(chained, cloud, [256], 4).upper == pytest.approx(plain.upper)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_the_distance_that_a_refusal_quotes_is_at_most_w1(dim, rng):
    first = mf.Empirical(rng.normal(size=(40, dim)), rng.dirichlet(np.ones(40)))
    second = mf.Empirical(2 * rng.normal(size=(7, dim)) + 1)
    distance = np.abs(outline(first) - outline(second)).sum()
    exact = mf.w1(first, second)
    assert exact / 3 < distance <= exact + 1e-12
