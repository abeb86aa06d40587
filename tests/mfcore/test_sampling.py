"""`sampling_error` against sums, integrals and solvers that share no code with it."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import integrate, optimize, special, stats
from scipy.spatial.distance import cdist

import mfcore as mf
from mfcore._transport import potentials
from mfcore.reference import exact_output, grids
from mfcore.sampling.marginal import require_sampler


def standard(d):
    return mf.Gaussian(np.zeros(d), np.eye(d))


def attention(d, strength, gain=1.0):
    return mf.Attention(strength * np.eye(d), np.eye(d), gain * np.eye(d))


def linear(matrix):
    """A linear map as a ReLU network, so that the library sees no closed form."""
    eye = np.eye(len(matrix[0]))
    return mf.FeedForward(np.vstack([eye, -eye]), np.array(matrix) @ np.hstack([eye, -eye]))


def measure(*args, **options):
    return mf.sampling_error(*args, workers=1, **{"input_error": False, **options})


def traps(result, truth):
    """Whether the truth lies in the bracket, allowing twice each interval for noise."""
    table = result.table()
    low, high = 2 * table.lower_low - table.lower, 2 * table.upper_high - table.upper
    return (low <= truth).all() and (truth <= high).all()


def gaussian_sample_error(n):
    """E W1 of n standard normal draws: the integral of E|Binomial(n, F) / n - F|."""
    k, x = np.arange(n + 1)[:, None], np.linspace(-8, 8, 4001)
    p = special.ndtr(x)
    return integrate.trapezoid((stats.binom.pmf(k, n, p) * abs(k / n - p)).sum(axis=0), x)


class Centre(mf.Layer):
    """A reader's layer that works on point clouds only."""

    input_dim = output_dim = 1

    def __call__(self, mu, x):
        return np.asarray(x) - mu.weights @ mu.points


@pytest.mark.parametrize("dim", [1, 2, 5])
def test_plan_and_test_function_trap_the_assignment_cost(dim):
    rng = np.random.default_rng(dim)
    x, y = np.maximum(rng.normal(size=(60, dim)), 0), np.maximum(rng.normal(size=(240, dim)), 0)
    costs = cdist(np.repeat(x, 4, axis=0), y)
    best = costs[optimize.linear_sum_assignment(costs)].mean()
    cost, f = potentials.solve(x, y)
    assert 0.98 * best < f(y).mean() - f(x).mean() <= best + 1e-12 <= cost + 2e-12 < 1.02 * best
    z = 3 * rng.normal(size=(200, dim))
    assert (abs(f(z) - f(z)[:, None]) <= cdist(z, z) + 1e-12).all()


@pytest.mark.parametrize(
    ("model", "law", "stretch"),
    [
        (attention(1, 1.0, gain=0), standard(1), 1),
        (linear([[0.0, 2.0, 0.0]]), standard(3), 2),
        (linear([[3.0], [4.0]]), standard(1), 5),
    ],
)
def test_the_bracket_traps_the_known_error_of_a_line(model, law, stretch):
    result = measure(model, law, [4, 32], replicates=48)
    assert traps(result, stretch * np.array([gaussian_sample_error(n) for n in (4, 32)]))
    assert (result.upper <= 1.15 * result.lower).all()


def test_one_token_in_space_is_a_known_distance_from_the_exact_output():
    # The token x becomes 2x, and the exact output is 3X, so their difference has variance 13.
    result = measure(attention(3, 2.0), standard(3), [1], replicates=64)
    assert traps(result, np.sqrt(13) * stats.chi.mean(3))
    assert "closed form" in result.reference


def test_the_inputs_own_error_stands_beside_the_outputs():
    result = measure(mf.Affine(3), standard(1), [4, 32], 48, input_error=True)
    table = result.table()
    assert table.input_upper.to_numpy() == pytest.approx(result.upper / 3)
    assert "input_lower" in repr(result)
    wide = measure(mf.Affine([[1, 0]]), standard(2), [8, 4096], 2, draws=1, input_error=True)
    assert np.isnan(wide.input_error).tolist() == [[False, False], [True, True]]


def test_a_point_cloud_gives_the_exact_distance():
    # Tokens 0 and 1 and uniform attention: a share s of ones puts the outputs at s and 1 + s.
    shares = np.arange(9) / 8
    distances = [
        stats.wasserstein_distance([0.3, 1.3], [s, 1 + s], [7, 3], [1 - s, s]) for s in shares
    ]
    result = measure(attention(1, 0.0), mf.Empirical([0, 1], [0.7, 0.3]), [8], replicates=200)
    assert np.array_equal(result.lower, result.upper)
    assert abs(result.samples[0][:, :1] - distances).min(axis=1).max() < 1e-12
    assert traps(result, stats.binom.pmf(range(9), 8, 0.3) @ distances)


def test_a_large_point_cloud_is_bracketed():
    cloud = mf.Empirical(special.ndtri((np.arange(20_000) + 0.5) / 20_000))
    assert traps(measure(linear([[1.0]]), cloud, [8], replicates=48), gaussian_sample_error(8))


def test_the_bracket_is_tight_in_three_dimensions():
    result = measure(attention(3, 1.0), mf.UniformBall(3, 2.0), [16, 128], replicates=4)
    assert (result.lower < result.upper).all()
    assert (result.upper < 1.15 * result.lower).all()


def test_quadrature_finds_a_closed_form_that_is_hidden_from_it():
    law = mf.GaussianMixture([0.3, 0.7], [[-2, 0], [1, 1]], [np.diag([1, 1e-4]), 0.3 * np.eye(2)])
    stretch, layer = np.diag([1.0, 2.0]), attention(2, 0.5)
    probes = law.sample(200, np.random.default_rng(0)).points
    model = mf.Transformer([linear(stretch), layer, linear([[1.0, 1.0]])])
    reference = exact_output(model, law, 1e-4, np.random.default_rng(0), (3, 2), probes)
    found, report = reference.map, reference.note
    truth = layer(law.affine(stretch, [0, 0]), probes @ stretch).sum(axis=1, keepdims=True)
    assert abs(found(probes) - truth).mean() < 2e-4
    assert "radius 3 " not in report
    assert "spacing 2 " not in report


def test_quadrature_sees_the_keys_that_no_sample_has():
    layers = [attention(1, 1.0), attention(1, 1.0)]  # the second layer reads 4 |x| deviations out
    exact = measure(mf.Transformer(layers), standard(1), [16, 64], draws=64)
    hidden = measure(mf.Transformer([linear([[1.0]]), *layers]), standard(1), [16, 64], draws=64)
    assert "Quadrature" in hidden.reference
    np.testing.assert_allclose(hidden.upper, exact.upper, rtol=0.03)
    model = mf.Transformer([linear([[1.0]]), *layers])
    short = measure(model, standard(1), [16, 64], draws=64, grid=(2, 0.5), tolerance=None)
    assert "not tested" in short.reference
    assert short.upper[1] < 0.7 * exact.lower[1]


def test_a_readers_layer_that_needs_a_cloud():
    # A single centred token is 0, and the exact output is a centred Gaussian.
    result = measure(Centre(), mf.Gaussian(5.0, 4.0), [1])
    assert traps(result, 2 * np.sqrt(2 / np.pi))


def test_a_pre_norm_block_on_a_law_with_an_edge():
    # In the plane LayerNorm leaves two points, so any symmetric law is the same context.
    attend = mf.Attention(2 * np.eye(2), np.eye(2), np.eye(2), skip=False)
    block = mf.Residual([mf.LayerNorm(2, eps=1e-12), attend])
    law = mf.UniformBall(2)
    probes = law.sample(100, np.random.default_rng(0)).points
    found = exact_output(block, law, 2e-3, np.random.default_rng(0), probes=probes).map
    assert abs(found(probes) - block(mf.Empirical([[1, 0], [0, 1]]), probes)).mean() < 6e-3


def test_a_coarse_grid_is_accurate_across_kinks_on_the_axes():
    # Behind a ReLU the coordinates stay independent, and each tilted mean is a closed form.
    model = mf.Transformer([mf.FeedForward(np.eye(3), np.eye(3)), attention(3, 0.5)])
    x = np.abs(np.random.default_rng(0).normal(size=(50, 3)))
    mass = np.exp(x**2 / 8) * special.ndtr(x / 2)
    truth = x + (x / 2 * mass + stats.norm.pdf(0)) / (mass + 0.5)
    found = mf.quadrature_map(model, standard(3), 6, 0.8, tolerance=None)(x)
    assert abs(found - truth).mean() < 3e-3


def test_a_mixture_may_hold_a_point_mass():
    law = mf.GaussianMixture([0.5, 0.5], [0, 2], [1, 0])
    layer, x = attention(1, 1.0), np.linspace(-1, 1, 5)[:, None]
    found = mf.quadrature_map(mf.Transformer([linear([[1.0]]), layer]), law, 8, 0.5)
    np.testing.assert_allclose(found(x), layer(law, x), atol=1e-8)


@pytest.mark.parametrize("atoms", [[0.5], [0, 1, 3]])
def test_a_point_cloud_is_its_own_grid(atoms):
    model, cloud = mf.Transformer([attention(1, 1.0)] * 2), mf.Empirical(atoms)
    found = mf.quadrature_map(model, cloud, 5, 1)(cloud.points)
    np.testing.assert_allclose(found, model.push(cloud).points)


@pytest.mark.parametrize(
    ("name", "value"),
    [("model", len), ("law", [0.0]), ("law", standard(2)), ("radius", -1), ("spacing", 0)],
)
def test_quadrature_names_a_bad_argument(name, value):
    good = {"model": attention(1, 1.0), "law": standard(1), "radius": 5, "spacing": 1}
    with pytest.raises((TypeError, ValueError), match=f"^{name}"):
        mf.quadrature_map(**good | {name: value})


def test_a_reference_that_cannot_converge_raises_with_the_reason(monkeypatch):
    monkeypatch.setattr(grids, "MAX_NODES", 500)
    model = mf.Transformer([linear(np.eye(2)), attention(2, 20.0)])
    with pytest.raises(RuntimeError, match=r"did not converge.*if widened.*limit of 500"):
        measure(model, standard(2), [16])
    with pytest.raises(RuntimeError, match="No grid could be tested"):
        measure(mf.Transformer([linear(np.eye(12)), attention(12, 1.0)]), standard(12), [16])


def test_results_depend_only_on_the_seed_the_size_and_the_replicate():
    def samples(sizes, replicates, seed):
        return measure(attention(1, 1.0), standard(1), sizes, replicates, seed, draws=8).samples

    assert np.array_equal(samples([8, 16], [4, 3], 1)[1][:2], samples([16], 2, 1)[0])
    assert not np.array_equal(samples([16], 2, 1)[0], samples([16], 2, 2)[0])


def test_dependent_tokens_take_one_call():
    # Sixteen copies of each draw are the same measure as the draws alone.
    def repeated(n, rng):
        return np.repeat(rng.normal(size=(n // 16, 1)), 16, axis=0)

    result = measure(linear([[1.0]]), standard(1), [64, 512], 48, sample=repeated)
    assert traps(result, np.array([gaussian_sample_error(n) for n in (4, 32)]))


@pytest.mark.parametrize(
    ("law", "sample"),
    [
        (standard(1), lambda n, rng: rng.normal(3, 1, n)),
        (standard(1), lambda n, rng: rng.normal(0.2, 1, n)),
        (standard(1), lambda n, rng: np.full(n, rng.normal(0, 3))),
        (standard(1), lambda n, rng: rng.normal(size=n).cumsum()),
        (standard(2), lambda n, rng: np.tile(rng.normal(size=(n, 1)), 2)),
        (mf.Empirical([0, 1]), lambda n, rng: rng.random(n) < 0.6),
        (mf.Gaussian([0, 5], np.diag([1, 0])), lambda n, rng: rng.normal([0, 5], 1, (n, 2))),
    ],
)
def test_tokens_from_another_law_are_refused(law, sample):
    with pytest.raises(ValueError, match="does not draw from law"):
        measure(attention(law.dim, 0.5), law, [64], sample=sample)


@pytest.mark.parametrize(
    ("law", "n"),
    [(standard(1), 1), (mf.GaussianMixture([0.999, 0.001], [0, 1e9], [1, 1]), 64)],
    ids=["one token", "an outlier"],
)
def test_nothing_hides_a_shift_of_the_tokens(rng, law, n):
    with pytest.raises(ValueError, match="does not draw from law"):
        require_sampler(lambda n, rng: law.sample(n, rng).points + 1, law, [n], rng)


@pytest.mark.parametrize("unit", [1, 1e6])
@pytest.mark.parametrize("constant", [0, 0.1])
def test_a_coordinate_without_variance_is_constant_up_to_round_off(rng, constant, unit):
    factor = np.random.default_rng(1).normal(size=(5, 5)) * np.c_[[1, unit, 0, 1, 1]]
    law = mf.Gaussian([0, 0, constant, 0, 0], factor @ factor.T)
    assert (law.sample(8, rng).points[:, 2] == constant).all()

    def in_single_precision(n, rng):
        return (law.mean + 1e-12 + rng.normal(size=(n, 5)) @ factor.T).astype(np.float32)

    require_sampler(in_single_precision, law, [16], rng)


@pytest.mark.parametrize(
    "law",
    [
        mf.Gaussian([1e6, 5], np.diag([1e-6, 0])),
        mf.Empirical([0.1, 0.7], [0.3, 0.7]),
        mf.GaussianMixture([0.99, 0.01], [0, 3], [1, 1]),
    ],
    ids=repr,
)
def test_tokens_that_are_all_one_draw_have_the_right_marginal(law):
    def one_draw(n, rng):
        return np.repeat(law.sample(1, rng).points, n, axis=0)

    assert measure(attention(law.dim, 0, 0), law, [64], 400, sample=one_draw, draws=2).upper > 0


@pytest.mark.parametrize("scale", [1e-120, 1e120])
@pytest.mark.parametrize("dim", [1, 2])
def test_the_bracket_and_its_intervals_scale_with_the_law(dim, scale):
    def table(unit):
        model = mf.Transformer([linear(np.eye(dim)), attention(dim, 0.2 / unit**2)])
        law = mf.Gaussian(np.zeros(dim), unit**2 * np.eye(dim))
        return measure(model, law, [8], 4, draws=4).table().iloc[0, 5:].to_numpy() / unit

    assert table(scale) == pytest.approx(table(1.0), rel=1e-6)


def test_evenly_spread_tokens_get_a_reference_as_fine_as_their_error():
    def quantiles(n, rng):
        return special.ndtri((np.arange(n) + 0.5) / n)

    model = mf.Transformer([mf.FeedForward(1, 1), attention(1, 0.1)])
    result = measure(model, standard(1), [256], 2, sample=quantiles, draws=256)
    assert 0 < result.reference_error < 0.06 * result.upper[0]


def test_another_unit_divides_every_distance():
    result = measure(attention(1, 1), standard(1), [8, 32], 4, input_error=True)
    expected = result.table().set_index(["n", "replicates"]) / 4
    found = result.in_units_of(4)
    np.testing.assert_allclose(found.table().set_index(["n", "replicates"]), expected)
    np.testing.assert_allclose(found.middle, result.middle / 4)
    with pytest.raises(ValueError, match="length"):
        result.in_units_of(0)


def test_slope_table_plot_and_progress(capsys):
    sizes = [16, 64, 256]
    result = measure(linear([[1.0]]), standard(1), sizes, progress=True)
    truth = np.polyfit(np.log(sizes), np.log([gaussian_sample_error(n) for n in sizes]), 1)[0]
    assert result.slope.agrees(truth, 0)
    assert "/48" in capsys.readouterr().err
    table = result.table()
    half = stats.t.ppf(0.975, 15) * stats.sem(result.samples[1][:, 1])
    assert table.upper_high[1] == pytest.approx(result.upper[1] + half)
    assert result.slope.with_interval() in repr(result)
    ax = result.plot(label="mine")
    np.testing.assert_allclose(ax.lines[0].get_ydata(), (table.lower + table.upper) / 2)
    plt.close(ax.figure)


@pytest.mark.parametrize("dim", [1, 2])
def test_a_constant_output_has_no_error_and_no_slope(dim):
    model = mf.Transformer([linear(np.eye(2)), attention(2, 1.0), linear(np.zeros((dim, 2)))])
    result = measure(model, standard(2), [4, 8], 2)
    assert not result.upper.any()
    assert "slope" not in repr(result)
    with pytest.raises(ValueError, match="positive error"):
        _ = result.slope


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": np.eye(2)}, "model must be a layer"),
        ({"model": mf.Attention(np.ones((2, 3)), np.eye(3), np.ones((2, 3)))}, "square A"),
        ({"law": np.zeros((5, 2))}, "law must be a measure"),
        ({"law": standard(3)}, "law has dimension 3"),
        ({"sizes": []}, "sizes is empty"),
        ({"sizes": [8, 8]}, "sizes must be distinct"),
        ({"sizes": [2.5]}, "sizes must be an integer"),
        ({"sizes": [10**9]}, "sizes must be distinct and at most"),
        ({"replicates": 1}, "replicates must be an integer of at least 2"),
        ({"replicates": [3, 3, 3]}, "replicates must be one number"),
        ({"replicates": 10**12}, "replicates must"),
        ({"seed": -1}, "seed must be"),
        ({"draws": 0}, "draws must be"),
        ({"draws": 10**9}, "draws times"),
        ({"sizes": [16384], "draws": 64}, "draws times"),
        ({"sample": np.zeros((8, 2))}, "sample must be a function"),
        ({"sample": lambda n, rng: np.zeros((n, 3))}, r"sample\(4, rng\) must have shape \(4, 2\)"),
        ({"sample": lambda n, rng: np.full((n, 2), np.nan)}, "sample.* contains NaN"),
        ({"grid": (5, 0)}, "grid must be greater than 0"),
        ({"tolerance": 0}, "tolerance must be"),
    ],
)
def test_bad_input_names_the_argument(change, message):
    arguments = {"model": attention(2, 1.0), "law": standard(2), "sizes": [4, 8]}
    with pytest.raises((TypeError, ValueError), match=message):
        measure(**arguments | change)
