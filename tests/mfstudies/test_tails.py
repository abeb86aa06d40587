"""output_tail against closed forms, SciPy's integrals, and large samples."""

import copy
import pickle
import re

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import mfcore as mf
from mfstudies.tails import output_tail

LEVELS = np.array([0.3, 1e-3, 1e-9])
NORMAL = mf.Gaussian(0, 1)


def stated_doubt(found):
    return float(re.search(r"in doubt by ([\d.]+)%", found.reference)[1]) / 100


def linear(matrix):
    """x -> matrix @ x, as a network, for which the library knows no closed form."""
    matrix = np.atleast_2d(matrix)
    return mf.FeedForward(np.vstack([matrix, -matrix]), np.kron([1, -1], np.eye(len(matrix))))


@pytest.mark.parametrize(
    ("law", "radius"),
    [
        (mf.Gaussian(3, 4), lambda p: stats.ncx2(1, 9 / 4).isf(p) ** 0.5 * 2),
        (mf.Gaussian([1, 2, 2], np.eye(3)), lambda p: stats.ncx2(3, 9).isf(p) ** 0.5),
        (mf.Gaussian([0, 0, 0], np.diag([4, 0, 0])), lambda p: 2 * stats.norm.isf(p / 2)),
        (mf.UniformBall(2, 3), lambda p: 3 * np.sqrt(1 - p)),
        (mf.Extremal(4, 2), lambda p: np.sqrt(2 * np.log(4 / p))),
        (mf.ExpPower(3), lambda p: stats.gennorm(3).isf(p / 2)),
    ],
)
def test_each_law_has_its_own_radii_and_a_dilation_scales_them(law, radius):
    found = output_tail(linear(5 * np.eye(law.dim)), law, LEVELS)
    assert found.inputs == pytest.approx(radius(LEVELS), rel=stated_doubt(found))
    assert found.radii == pytest.approx(5 * radius(LEVELS), rel=stated_doubt(found))
    assert (found.radii <= found.envelope * (1 + 1e-9)).all()


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_far_queries_get_far_keys(unit):
    """At the mass 1e-30 the last layer reads keys some twenty deviations out."""
    layer, levels = mf.Attention(0.5 / unit**2, 1, 1), np.array([0.1, 1e-30])
    found = output_tail(mf.Transformer([layer, linear(1), layer]), mf.Gaussian(0, unit**2), levels)
    deviation = unit * 1.5 * (1 + 0.5 * 1.5**2)
    assert found.radii == pytest.approx(deviation * stats.norm.isf(levels / 2), rel=0.01)


def test_a_score_matrix_that_is_not_symmetric():
    A, cov = np.array([[0.0, 1.5], [-0.2, 0.3]]), np.diag([1.0, 0.25])
    matrix = np.eye(2) + cov @ A.T
    low, high = np.linalg.eigvalsh(matrix @ cov @ matrix.T)

    def log_tail(r):
        def on_ray(angle):
            return np.exp(-(r**2) / (2 * (low * np.cos(angle) ** 2 + high * np.sin(angle) ** 2)))

        return np.log(integrate.quad(on_ray, 0, np.pi, epsabs=0)[0] / np.pi)

    exact = [optimize.brentq(lambda r, p=p: log_tail(r) - np.log(p), 0.1, 20) for p in LEVELS]
    found = output_tail(mf.Attention(A, np.eye(2), np.eye(2)), mf.Gaussian([0, 0], cov), LEVELS)
    assert found.radii == pytest.approx(exact, rel=0.01)


def test_a_light_component_far_away_decides_the_tail():
    law = mf.GaussianMixture([1 - 1e-7, 1e-7], [0, 300], [1, 1])
    found = output_tail(linear(1), law, [1e-3, 1e-9])
    assert found.radii == pytest.approx([stats.norm.isf(5e-4), 300 + stats.norm.isf(0.01)], 1e-3)


def test_a_kink_that_no_sample_reaches():
    model = mf.Residual([mf.FeedForward([[1, 0]], [[10], [0]], [-5])])
    found = output_tail(model, mf.Gaussian([0, 0], np.diag([1, 0.01])), [1e-3, 1e-12])
    assert found.radii == pytest.approx(
        [stats.norm.isf(5e-4), 11 * stats.norm.isf(1e-12) - 50], 0.02
    )


def test_keys_beyond_such_a_kink_draw_the_queries_out():
    """The map increases, and the right tail is all that counts. The oracle is a plain sum."""
    model = mf.Transformer([mf.Residual([mf.FeedForward(1, 10, [-7])]), mf.Attention(1, 1, 1)])
    y = np.linspace(-200, 200, 40001)
    keys, queries = y + 10 * np.maximum(y - 7, 0), stats.norm.isf(LEVELS[1:])
    exact = queries + special.softmax(np.outer(queries, keys) - y**2 / 2, axis=1) @ keys
    assert output_tail(model, NORMAL, LEVELS[1:]).radii == pytest.approx(exact, rel=1e-3)


def test_a_map_that_folds_the_line():
    """The map is ||x| - 3|, so the mass beyond 2.5 lies both near the origin and far out."""
    fold = [mf.FeedForward([[1], [-1]], [[1, 1]], b2=[-3]), mf.FeedForward([[1], [-1]], [[1, 1]])]
    mass = 1 - 2 * stats.norm.sf(0.5) + 2 * stats.norm.sf(5.5)
    assert output_tail(mf.Transformer(fold), NORMAL, mass).radii == pytest.approx([2.5])


def test_a_deep_model_against_a_sample(rng):
    layers = [mf.Attention(0.2 * A, V, 0.4 * W) for A, V, W in rng.normal(size=(2, 3, 2, 2))]
    law = mf.GaussianMixture([0.3, 0.7], [[-1, 0], [1, 1]], [0.25 * np.eye(2)] * 2)
    model, levels = mf.Transformer(layers), np.array([0.5, 0.05])
    norms = np.linalg.norm(model.push(law.sample(4000, rng)).points, axis=1)
    found = output_tail(model, law, levels)
    assert found.radii == pytest.approx(np.quantile(norms, 1 - levels), rel=0.04)


def test_a_cloud_is_exact_and_says_whose_tail_it_is():
    cloud = mf.Empirical([1, -2, 50], [0.9, 0.1 - 1e-20, 1e-20])
    found = output_tail(linear(2), cloud, [0.5, 0.1, 0.05, 1e-19, 1e-21])
    assert found.radii.tolist() == [2, 2, 4, 4, 100]
    assert "this cloud" in repr(found)


@pytest.mark.parametrize("kink", [2, 3, 3.5, 4.5])
def test_small_radii_are_within_the_stated_doubt(kink):
    """The map is ReLU(x - kink) plus its mean, and the first radii are that small mean alone."""
    model = mf.Transformer([mf.FeedForward(1, 1, [-kink]), mf.Attention(0, 1, 1)])
    found = output_tail(model, NORMAL)
    mean = stats.norm.pdf(kink) - kink * stats.norm.sf(kink)
    exact = np.maximum(stats.norm.isf(found.levels) - kink, 0) + mean
    assert found.radii == pytest.approx(exact, rel=stated_doubt(found), abs=0)


@pytest.mark.parametrize(
    ("model", "law", "level", "exact"),
    [
        (linear(1), mf.Gaussian(0.3, 1), 0.999, stats.foldnorm(0.3).isf(0.999)),
        (mf.FeedForward(1, 1, [-1.28]), NORMAL, 0.1, stats.norm.isf(0.1) - 1.28),
        (mf.FeedForward(1, 1, [-1e-4]), NORMAL, 0.4998, stats.norm.isf(0.4998) - 1e-4),
    ],
)
def test_a_small_radius_beside_a_kink_between_two_points(model, law, level, exact):
    assert output_tail(model, law, level).radii == pytest.approx([exact], rel=0.02)


def test_a_radius_can_be_exactly_zero():
    model = mf.Transformer([linear(1), mf.Attention(1, 1, 1), mf.FeedForward(1, 1, [-3])])
    found = output_tail(model, NORMAL, [0.5, 1e-3])
    assert found.radii == pytest.approx([0, 2 * stats.norm.isf(1e-3) - 3], rel=0.01, abs=0)
    assert output_tail(mf.FeedForward(1, 1), NORMAL, 0.5).radii == [0]


def test_a_level_that_is_the_weight_of_a_component_is_decided_by_far_mass():
    def excess(r):
        return 0.9 * 2 * stats.norm.sf(r) - 0.1 * (stats.norm.cdf(r - 8) - stats.norm.cdf(-r - 8))

    near, far = (mf.GaussianMixture([0.9, 0.1], [0, mean], [1, 1]) for mean in (8, 300))
    exact = optimize.brentq(excess, 1, 7)
    assert output_tail(linear(1), near, 0.1).radii == pytest.approx([exact], rel=0.01)
    with pytest.raises(RuntimeError, match="Change that level"):
        output_tail(linear(1), far, 0.1)


@pytest.mark.parametrize("grid", [(0.01, 0.1), (3, 0.1), (20, 0.0625), (20, 50)])
def test_a_grid_is_only_a_place_to_start(grid):
    """Three layers multiply by 2, 5 and 101. The last reads keys hundreds of deviations out."""
    found = output_tail(mf.Transformer([mf.Attention(1, 1, 1)] * 3), NORMAL, 0.01, grid=grid)
    assert found.radii == pytest.approx([1010 * stats.norm.isf(0.005)], rel=stated_doubt(found))


def test_a_given_context_is_read_as_it_stands_and_the_result_says_so():
    """On the keys -1 and 1 the layer is x -> x + tanh(x)."""
    keys = mf.Empirical([-1, 1])
    found = output_tail(mf.Attention(1, 1, 1), NORMAL, LEVELS, context=keys)
    inputs = stats.norm.isf(LEVELS / 2)
    assert found.radii == pytest.approx(inputs + np.tanh(inputs), rel=1e-3)
    assert "the given cloud" in repr(found)
    of_cloud = output_tail(mf.Attention(1, 1, 1), mf.Empirical([2]), 0.5, context=keys)
    assert of_cloud.radii == pytest.approx([2 + np.tanh(2)])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_stays_read_only_and_the_levels_given_stay_writeable(clone):
    levels = np.array([0.5])
    twin = clone(output_tail(linear(2), mf.Empirical([3]), levels))
    assert twin.radii == [6] and levels.flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        twin.radii[0] = 0


def test_the_table_and_the_plot_hold_the_proved_envelope():
    layer = mf.Attention(0.5, 1, 1)
    found = output_tail(layer, NORMAL, LEVELS, alpha=1, delta=1)
    a, b = np.sqrt(2) * 1.56, 2  # the growth bound at beta = 2, and then Lemma B.2
    envelope = np.sqrt(4 * b**2 * (a**2 / (2 * b**2) - np.log(LEVELS)))
    assert found.table().envelope.to_numpy() == pytest.approx(envelope)
    printed = [float(row.split()[-1]) for row in repr(found).splitlines()[1:4]]
    assert (envelope <= printed).all() and printed == pytest.approx(envelope, rel=1e-3)
    drawn = [line.get_xdata()[::-1] for line in found.plot().lines[:3]]
    assert np.array(drawn) == pytest.approx(np.array([found.radii, found.inputs, envelope]))


@pytest.mark.parametrize(("dim", "fewest"), [(8, 4), (32, 3)])
def test_in_many_dimensions_the_larger_masses_are_given_and_the_others_named(dim, fewest):
    found = output_tail(mf.Attention(*[np.eye(dim)] * 3), mf.Gaussian(np.zeros(dim), np.eye(dim)))
    given = np.isfinite(found.radii)
    assert given[:fewest].all()
    assert found.radii[given] == pytest.approx(2 * stats.chi(dim).isf(found.levels[given]), 0.02)
    assert "No radius is given for the masses" in found.reference and "1e-09" in found.reference
    assert "not found" in repr(found)


def test_gelu_and_affine_layers_have_their_tail():
    model = mf.Transformer([mf.FeedForward(1, 1, activation="gelu"), mf.Affine(3)])
    z = stats.norm.isf([1e-2, 1e-8])
    found = output_tail(model, NORMAL, [1e-2, 1e-8])
    assert found.radii == pytest.approx(3 * z * special.ndtr(z), rel=0.02)
    assert (found.radii < found.envelope).all()


def test_a_context_that_cannot_be_found_is_refused():
    """No grid fits in eight dimensions, and a sample would lack the far keys."""
    layers = [linear(np.eye(8)), mf.Attention(*[np.eye(8)] * 3)]
    with pytest.raises(RuntimeError, match="converge"):
        output_tail(mf.Transformer(layers), mf.Gaussian([0] * 8, np.eye(8)), [0.01])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"levels": [0.1, 1]}, "each below 1"),
        ({"levels": []}, "1 to 100"),
        ({"levels": [0]}, "at least 1e-100"),
        ({"levels": [np.nan]}, "NaN"),
        ({"tolerance": 5}, "at most 0.5"),
        ({"beta": 1}, "outside the class"),
        ({"law": mf.ExpPower(1.5)}, "sub-Gaussian"),
        ({"law": np.zeros(5)}, "must be a measure"),
        ({"law": mf.UniformBall(2)}, "dimension"),
        ({"grid": (20, 0)}, "grid"),
        ({"context": NORMAL}, "must be a point cloud"),
        ({"context": mf.Empirical([[0, 1]])}, "context has dimension 2"),
        ({"context": mf.Empirical([0]), "grid": (5, 1)}, "not both"),
        ({"model": linear(np.eye(2)), "law": mf.UniformBall(2), "grid": (2, 1)}, "on the line"),
        (
            {"model": mf.LayerNorm(16), "law": mf.Gaussian([0] * 16, np.eye(16)), "levels": 1e-9},
            "larger levels",
        ),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        output_tail(**{"model": linear(1), "law": NORMAL} | change)


def test_a_law_whose_far_mass_is_unknown_is_refused():
    class Own(mf.Gaussian):
        pass

    with pytest.raises(TypeError, match="far mass of a Own"):
        output_tail(linear(1), Own(0, 1), beta=2)
