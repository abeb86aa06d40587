"""The built transformer: made of ordinary layers, true to the proof, and close to the operator."""

import copy
import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc

import mfcore as mf
from mfstudies.approximation import (
    assemble,
    construct,
    design,
    made_constant,
    nonzero_weights,
    push_tables,
    trace,
)

GRID = np.linspace(-2.2, 2.2, 441)
NORMAL = stats.norm.ppf((np.arange(512) + 0.5) / 512)
UNIT = [mf.Gaussian(m, 1) for m in (0, 1)]


def priors(count, seed):
    return [
        mf.Gaussian(2 * a - 1, (0.5 + b) ** 2) for a, b in qmc.Sobol(2, seed=seed).random(count)
    ]


def posterior(law):
    log_density = -((GRID - law.mean[0]) ** 2) / (2 * law.cov[0, 0]) - 2 * (GRID**2 - 1) ** 2
    return mf.Empirical.from_log_weights(GRID, log_density, normalize=True)


def quantiles(law):
    return mf.Empirical(law.mean + np.sqrt(law.cov[0, 0]) * NORMAL)


def error(model, cloud, answer):
    output = model.push(cloud).points[:, 0]
    return stats.wasserstein_distance(output, answer.points[:, 0], None, answer.weights)


def formula(plan, cloud):
    """The proof's five steps, without layers."""
    x, w = cloud.points, cloud.weights
    rho = np.clip(((x @ plan.direction)[:, None] - plan.knots[:-1]) / np.diff(plan.knots), 0, 1)
    u = np.minimum(np.diff(1 - w @ rho, prepend=0), rho).sum(axis=1)
    slopes, offsets, mix = plan.features
    squares = ((plan.entries - mix @ (w @ np.maximum(x @ slopes.T + offsets, 0))) ** 2).sum(axis=1)
    g = np.maximum(1 - (squares - squares.min()) / plan.delta**2, 0)
    Q = (np.diff(np.minimum(1, g.cumsum()), prepend=0) @ plan.shares).cumsum()[:-1]
    climbed = np.clip(0.5 + (u[:, None] - Q) / plan.eta, 0, 1)
    return plan.stairs[0] + climbed @ np.diff(plan.stairs, axis=0)


@pytest.fixture(scope="module")
def plan():
    return design(priors(512, 0), posterior, entries=256)


@pytest.mark.parametrize("n", [1, 2, 3, 7, 33])
def test_the_layers_compute_the_proofs_formula(plan, rng, n):
    small = plan.first(n)
    model = mf.Transformer(assemble(small).layers)  # the formula holds outside the family too
    clouds = [mf.Empirical(x) for x in ([0.3], [0.5, 0.5, -1], [-1e3, 0, 1, 1e3])]
    clouds.append(mf.Empirical(rng.normal(size=50), rng.dirichlet(np.ones(50))))
    for cloud in clouds:
        assert model.push(cloud).points == pytest.approx(formula(small, cloud), abs=1e-7)
    assert {type(layer) for layer in model.layers} == {mf.FeedForward, mf.Attention}
    (head,) = [layer for layer in model.layers if layer.uses_context]
    assert len(head.A) == 1 and not head.A.any()
    assert len(model.layers) - 1 == np.ceil(np.log2(n)) + 5


@pytest.mark.parametrize("n", [1, 7])
def test_a_trace_holds_the_proofs_quantities(plan, rng, n):
    small = plan.first(n)
    cloud = mf.Empirical(rng.normal(size=400))
    seen = trace(small, cloud)

    slopes, offsets, mix = small.features
    own = np.maximum(cloud.points @ slopes.T + offsets, 0) @ mix.T
    squares = ((small.entries - own.mean(axis=0)) ** 2).sum(axis=1)
    g = np.maximum(1 - (squares - squares.min()) / small.delta**2, 0)
    assert seen.t == pytest.approx(cloud.points[:, 0])
    assert seen.own_features == pytest.approx(own)
    assert seen.features == pytest.approx(own.mean(axis=0))
    assert seen.u == pytest.approx(stats.rankdata(seen.t) / 400, abs=0.04)
    assert seen.g == pytest.approx(g, abs=1e-7)
    assert seen.shares.sum() == pytest.approx(1)
    assert (seen.shares @ small.shares).cumsum()[:-1] == pytest.approx(seen.Q)
    assert seen.outputs == pytest.approx(formula(small, cloud), abs=1e-7)
    assert seen.dimensions == [layer.output_dim for layer in assemble(small).layers]


def test_tables_that_are_run_together_give_what_each_model_does(plan, rng):
    weighted = mf.Empirical(rng.normal(size=50), rng.dirichlet(np.ones(50)))
    clouds = [weighted, quantiles(mf.Gaussian(0.5, 1)), quantiles(mf.Gaussian(10, 1))]
    outputs = push_tables(plan, [33, 1, 2], clouds)
    assert list(outputs) == [33, 1, 2]
    for n, pushed in outputs.items():
        for cloud, output in zip(clouds, pushed, strict=True):
            assert output.points == pytest.approx(formula(plan.first(n), cloud), abs=1e-7)
            assert output.weights == pytest.approx(cloud.weights)
    with pytest.raises(ValueError, match="clouds is empty"):
        push_tables(plan, [1], [])


def test_the_made_constant_is_one_only_at_the_familys_scale(plan):
    assert made_constant(plan, quantiles(mf.Gaussian(0.3, 2))) == pytest.approx(1, abs=1e-3)
    assert made_constant(plan, quantiles(mf.Gaussian(0, 1e-6))) < 0.1


def test_weights_are_counted_inside_any_stack():
    network = mf.FeedForward(W1=[[1.0], [0.0]], W2=[[2.0, 1e-12]], b1=[0.0, 3.0])
    assert nonzero_weights(network) == 3
    assert nonzero_weights(mf.Transformer([mf.Attention(0, 1, 1), mf.Residual([network])])) == 5


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda plan: pickle.loads(pickle.dumps(plan))])
def test_a_plan_and_its_copies_are_read_only(plan, clone):
    for each in (plan, plan.first(2), clone(plan)):
        arrays = [each.direction, each.knots, each.entries, each.shares, *each.features]
        assert not any(array.flags.writeable for array in arrays)


def test_between_two_entries_the_answers_are_blended():
    two = design(UNIT, lambda law: mf.Empirical([10 * law.mean]))
    model = assemble(two)
    means = []
    for cloud in [quantiles(mf.Gaussian(m, 1)) for m in np.linspace(0, 1, 41)]:
        output = model.push(cloud)
        assert output.points == pytest.approx(formula(two, cloud), abs=1e-8)
        means.append(output.mean[0])
    assert means[0] < 0.2 and means[-1] > 9.8 and any(3 < mean < 7 for mean in means)


def test_the_error_on_other_priors_falls_as_the_table_grows(plan):
    def worst(model):
        return max(error(model, quantiles(law), posterior(law)) for law in priors(16, 1))

    few, many = worst(assemble(plan.first(4))), worst(assemble(plan))
    assert many < min(0.06, few / 4)


def test_without_biases_it_has_none_and_does_the_same(plan):
    biased, free = assemble(plan.first(16)), assemble(plan.first(16), biases=False)
    networks = [layer for layer in free.layers if type(layer) is mf.FeedForward]
    heads = [layer for layer in free.layers if type(layer) is mf.Attention]
    assert len(heads) == 4 and len(networks) + 4 == len(free.layers)
    assert not any(layer.b1.any() or layer.b2.any() for layer in networks)
    for cloud in map(quantiles, priors(4, 2)):
        assert np.abs(free.trajectory(cloud)[6].points[:, -1] - 1).max() < 1e-4
        assert mf.w1(free.push(cloud), biased.push(cloud)) < 1e-3
    assert free.push(mf.Empirical([0.7])).points == 0  # one token has no spread to measure


@pytest.mark.parametrize("biases", [True, False])
def test_in_the_plane(rng, biases):
    def law(angle):
        axis = np.array([np.cos(angle), np.sin(angle)])
        return mf.Gaussian([0, 0], 0.25 * np.eye(2) + np.outer(axis, axis))

    def across(given):
        """Two bumps on the short axis."""
        short = np.linalg.eigh(given.cov)[1][:, 0]
        return mf.GaussianMixture([0.5, 0.5], [2 * short, -2 * short], [0.01 * np.eye(2)] * 2)

    laws = [law(angle) for angle in np.arange(48) * np.pi / 48]
    model = construct(laws, across, biases=biases, stairs=128, knots=128)
    for given in map(law, (0.5, 2.0)):
        z = qmc.MultivariateNormalQMC([0, 0], given.cov, seed=0).random(512)
        centres = mf.Empirical(across(given).means)
        assert mf.w1(model.push(mf.Empirical(z)), centres) < 0.22  # the bumps' own width is 0.125


def test_the_features_see_what_mean_and_variance_do_not(rng):
    def law(gap):
        return mf.GaussianMixture([0.5, 0.5], [-gap, gap], [1 - gap**2] * 2)

    gaps = np.linspace(0.7, 0.98, 29)
    model = construct(map(law, gaps), lambda mu: mf.Empirical([[mu.means[1, 0], 0]]), knots=32)
    output = model.push(law(0.9).sample(8192, rng))
    assert np.median(output.points, axis=0) == pytest.approx([0.9, 0], abs=0.025)


def test_the_features_keep_an_effect_that_no_regression_sees():
    def law(w):
        return mf.GaussianMixture([w, 1 - w], [-1, 1], [1, 1])

    def fold(mu):
        return mf.Empirical([abs(mu.weights[0] - 0.5)])

    model = construct(map(law, np.linspace(0, 1, 21)), fold)
    cloud = mf.Empirical(np.append(NORMAL - 1, NORMAL + 1), np.repeat([0.2, 0.8], 512) / 512)
    assert error(model, cloud, fold(law(0.2))) < 0.01


@pytest.mark.parametrize("laws", [[mf.UniformBall(1)], [quantiles(law) for law in UNIT]])
def test_other_kinds_of_law_and_a_constant_answer(laws, rng):
    model = construct(laws, lambda _: mf.Empirical([[3.0, 4.0]]))
    assert model.push(laws[0].sample(5, rng)).points == pytest.approx(np.tile([3, 4], (5, 1)))


@pytest.mark.parametrize(("unit", "centre"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e6)])
def test_a_lonely_law_is_served_in_any_unit(unit, centre):
    def halved(law):
        return mf.Gaussian(law.mean, law.cov / 4)

    places = [*np.linspace(0, 1, 300), 30]
    laws = [mf.Gaussian(centre + unit * place, unit**2) for place in places]
    model = construct(laws, halved, entries=2)
    assert error(model, quantiles(laws[-1]), quantiles(halved(laws[-1]))) < 0.1 * unit


def test_it_says_which_laws_it_cannot_tell_apart():
    laws = [mf.Gaussian(1, 1), mf.Gaussian(0, 1), mf.Gaussian(1e-7, 1)]
    with pytest.raises(ValueError, match=r"cannot tell laws\[1\] from laws\[2\].* 1 apart"):
        construct(laws, lambda law: mf.Empirical(np.sign(law.mean)))
    assert construct(laws, lambda law: law).output_dim == 1  # the same answer does no harm


def never(law):
    raise AssertionError("the work had started")


@pytest.mark.parametrize(
    ("laws", "options", "message"),
    [
        (UNIT[0], {}, "laws must be a list"),
        ([], {}, "holds none"),
        ([UNIT[0], np.zeros(3)], {}, r"laws\[1\] must be a measure"),
        ([UNIT[0], mf.UniformBall(2)], {}, r"laws\[1\] has dimension 2"),
        ([mf.UniformBall(5)], {}, "dimension must be at most 4"),
        ([UNIT[0], mf.Gaussian(2, 0)], {}, r"laws\[1\] has an atom of mass 1 at \[2.0\]"),
        ([mf.GaussianMixture([0.9, 0.1], [0, 5], [1, 0])], {}, "atom of mass 0.1 "),
        ([mf.Empirical([[0, 0], [1, 1]])], {}, "atom of mass 0.5"),
        (UNIT * 1025, {}, "above the limit of 2,048 entries"),
        (iter(lambda: UNIT[0], None), {"entries": 4}, "between 1 and 8,192"),
        (UNIT, {"entries": 3}, "entries must be at most 2"),
        (UNIT, {"knots": 1}, "knots must be an integer of at least 2"),
        (UNIT, {"stairs": 10**6}, "stairs must be at most 2,048"),
        (UNIT, {"biases": "no"}, "biases must be True or False"),
    ],
)
def test_bad_laws_and_options_are_refused_before_the_operator_runs(laws, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        construct(laws, never, **options)


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (None, "operator must be a function"),
        (lambda law: law.mean, r"operator\(laws\[0\]\) must be a measure, got ndarray"),
        (
            lambda law: mf.UniformBall(int(law.mean[0]) + 1),
            r"operator\(laws\[1\]\) has dimension 2",
        ),
    ],
)
def test_a_bad_operator_is_refused(operator, message):
    with pytest.raises((TypeError, ValueError), match=message):
        construct(UNIT, operator)


def test_families_that_need_too_wide_a_layer_are_refused():
    with pytest.raises(ValueError, match="overlap so little"):
        construct([mf.Gaussian(10 * m, 1) for m in range(60)], lambda law: law)
    with pytest.raises(ValueError, match="too far from 0"):
        construct([mf.Gaussian(1e6, 1)], lambda law: law, biases=False)
