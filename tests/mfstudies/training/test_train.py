"""Training: the exported model is the one that was trained, and it learns what it should."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
from scipy import special
from scipy.stats import qmc

import mfcore as mf

jax = pytest.importorskip("jax")
pytest.importorskip("optax")

# Only a missing extra may skip these tests: a fault in our own modules must fail them.
from mfstudies import training  # noqa: E402
from mfstudies.training import _compiling, _data, _matching, _network, _units  # noqa: E402

# One architecture and one shape of data throughout, so that each is compiled once.
SMALL = {"depth": 2, "width": 3, "hidden": 7, "heads": 2, "batch": 8, "learning_rate": 0.02}
PLAIN = {"paired": True, "held_out": 0, "rescale": False, "shuffle": False, "power": 2}


def shifted_clouds(seed, count=256, n=16):
    rng = np.random.default_rng(seed)
    return rng.uniform(-1, 1, (count, 1, 2)) + rng.standard_normal((count, n, 2))


def centre(clouds):
    return clouds - clouds.mean(axis=1, keepdims=True)


def fit(seed=0, operator=centre, **changes):
    clouds = shifted_clouds(0)
    settings = SMALL | PLAIN | {"steps": 600} | changes
    return training.train(clouds, operator(clouds), np.random.default_rng(seed), **settings)


def outputs(model, clouds):
    return np.stack([model.push(mf.Empirical(cloud)).points for cloud in clouds])


def errors(model, clouds, operator=centre):
    return np.linalg.norm(outputs(model, clouds) - operator(clouds), axis=-1).mean(axis=1)


@pytest.mark.parametrize(
    ("dims", "heads", "biases"),
    [([2, 4, 4, 3], 2, True), ([1, 4, 1], 3, False), ([3, 2], 1, True), ([2, 4, 2], 0, True)],
)
def test_jax_forward_pass_equals_mfcore(dims, heads, biases):
    rng = np.random.default_rng(0)
    _, mask = _network.initial_weights(dims, 4, 9, heads, biases, rng)
    weights = {name: 0.4 * m * rng.standard_normal(m.shape) for name, m in mask.items()}
    clouds = rng.standard_normal((2, 7, dims[0]))
    masses = np.array([0.4, 0.1, 0.2, 0.05, 0.25, 0, 0])
    forward = _compiling.compiled(_network.forward)
    with jax.enable_x64(True):
        wide = np.pad(clouds, [(0, 0), (0, 0), (0, 4 - dims[0])])
        padded = np.asarray(forward(weights, wide, np.array([masses, masses])))
    model = _network.export(weights, dims, biases)
    expected = [model.push(mf.Empirical(cloud, masses)).points for cloud in clouds]
    np.testing.assert_allclose(padded[..., : dims[-1]], expected, rtol=0, atol=1e-12)
    assert not padded[..., dims[-1] :].any()


@pytest.mark.parametrize("hidden", [8, 9])
def test_relu_networks_start_as_the_identity(hidden):
    dims, clouds = [2, 4, 4, 2], shifted_clouds(1, count=2)
    weights, _ = _network.initial_weights(dims, 4, hidden, 0, True, np.random.default_rng(0))
    model = _network.export(weights, dims, True)
    np.testing.assert_allclose(outputs(model, clouds), clouds, atol=1e-5)


def test_learns_to_centre_held_out_clouds_of_another_size():
    model = fit()
    assert [type(layer) for layer in model.layers] == [mf.Attention, mf.FeedForward] * 2
    assert errors(model, shifted_clouds(1, count=10, n=100)).max() < 0.05


def test_without_heads_there_is_no_context():
    model = fit(heads=0)
    assert [type(layer) for layer in model.layers] == [mf.FeedForward] * 2
    assert errors(model, shifted_clouds(1, count=10)).max() > 0.3


def test_without_biases_the_origin_is_fixed():
    def shift(clouds):
        return clouds + 1

    origin = np.zeros((1, 1, 2))
    assert not outputs(fit(operator=shift, biases=False, rescale=True, steps=20), origin).any()
    np.testing.assert_allclose(outputs(fit(operator=shift), origin), 1, atol=0.05)


def test_a_large_power_aims_at_the_worst_cloud():
    def outlier(clouds):  # one cloud in each batch is moved by 2, the others stay
        return clouds + [2, 0] * (np.arange(len(clouds)) % 8 == 0)[:, None, None]

    clouds = shifted_clouds(1, count=8)
    mean, worst = (fit(operator=outlier, heads=0, power=p) for p in (1, 64))
    assert errors(mean, clouds, outlier).max() == pytest.approx(2, abs=0.1)
    assert errors(worst, clouds, outlier).max() == pytest.approx(1, abs=0.1)


def test_rematching_recovers_from_a_wrong_pairing():
    def scramble(clouds):
        return clouds[:, ::-1]

    cloud = mf.Empirical(shifted_clouds(1)[0])
    paired, free = (fit(operator=scramble, heads=0, rematch=r) for r in (0, 59))
    assert mf.w1(paired.push(cloud), cloud) > 0.5
    assert mf.w1(free.push(cloud), cloud) < 0.2


@pytest.mark.parametrize("dim", [1, 2])
def test_unpaired_targets_of_any_size_teach_an_operator_that_splits_the_cloud(dim):
    def bumps(mean, signs):
        return mean + 1.5 * signs[:, None] * np.eye(dim)[0]

    rng = np.random.default_rng(0)
    means = rng.uniform(-1, 1, (64, dim))
    cloud = special.ndtri(qmc.Sobol(dim, scramble=False).random(16) + 1 / 32)
    halves = rng.integers(1, 100, len(means))
    targets = [
        bumps(mean, rng.permutation([-1, 1] * half))
        for mean, half in zip(means, halves, strict=True)
    ]
    model = training.train(means[:, None] + cloud, targets, rng, steps=400, **SMALL)
    for mean in rng.uniform(-0.8, 0.8, (4, dim)):
        given, wanted = mf.Empirical(mean + cloud), mf.Empirical(bumps(mean, np.array([-1, 1])))
        assert mf.w1(model.push(given), wanted) < mf.w1(given, wanted) / 4


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize(
    ("target", "centres"),
    [
        ([5], [5, 5, 5]),
        ([6, 0], [6, 0, 3]),
        ([1, 3, 2], [3, 1, 2]),
        ([9, 0, 1, 4, 7, 2], [8, 0.5, 3]),
    ],
)
def test_a_token_aims_at_the_mean_of_its_share_of_the_target(dim, target, centres):
    along = np.ones(dim)
    output, rng = np.outer([30, 10, 20], along), np.random.default_rng(0)
    found = _matching.centres(mf.Empirical(output), mf.Empirical(np.outer(target, along)), rng)
    np.testing.assert_allclose(found, np.outer(centres, along), atol=1e-12)


@pytest.mark.parametrize("dim", [1, 2])
def test_shares_follow_the_weights_of_both_sides(dim):
    along = np.ones(dim)
    output = mf.Empirical(np.outer([0, 1, 2], along), [0.8, 1e-30, 0.2])
    target = mf.Empirical(np.outer([10, 2], along), [0.6, 0.4])
    found = _matching.centres(output, target, np.random.default_rng(0))
    np.testing.assert_allclose(found[[0, 2]], np.outer([6, 10], along))
    assert 1 <= found[1, 0] <= 10


def test_a_large_sorted_target_is_thinned_at_random():
    target = np.outer(np.linspace(0, 1, 100_000), [1, 1])
    found = _matching.centres(
        mf.Empirical([[0, 0], [1, 1]]), mf.Empirical(target), np.random.default_rng(0)
    )
    np.testing.assert_allclose(found, [[0.25, 0.25], [0.75, 0.75]], atol=0.1)


def test_the_seed_alone_decides_the_weights():
    clouds = shifted_clouds(1, count=2)
    settings = dict(jax.config.values)
    first = outputs(fit(steps=50), clouds)
    assert dict(jax.config.values) == settings
    with jax.enable_x64(True):
        assert np.array_equal(outputs(fit(steps=50), clouds), first)
    assert not np.array_equal(outputs(fit(seed=1, steps=50), clouds), first)


@pytest.mark.parametrize("paired", [True, False])
def test_divergence_is_reported(paired):
    with pytest.raises(FloatingPointError, match="diverged"):
        fit(learning_rate=1e30, steps=20, paired=paired)


def test_an_unknown_compiler_option_is_dropped(monkeypatch):
    options = {"xla_no_such_option": True, "xla_backend_optimization_level": 1}
    monkeypatch.setattr(_compiling, "COMPILER_OPTIONS", options)
    assert _compiling.known_options.__wrapped__() == {"xla_backend_optimization_level": 1}


# What a reader brings. The clouds keep the shape of those above, so nothing is compiled again.


def learn(clouds, targets, **changes):
    settings = SMALL | {"steps": 300} | changes
    return training.train(clouds, targets, np.random.default_rng(1), **settings)


def test_targets_in_no_order_teach_the_map():
    clouds = shifted_clouds(0, count=64)
    targets = np.random.default_rng(0).permutation(centre(clouds), axis=1)
    assert errors(learn(clouds, targets), shifted_clouds(1, count=10)).mean() < 0.15


def test_any_units_give_the_same_model_and_it_can_be_saved(tmp_path):
    clouds = shifted_clouds(0, count=32)
    plain = learn(clouds, centre(clouds), steps=60)
    raw_clouds = 1000 + clouds * [1e-3, 1e5]
    mf.save(learn(raw_clouds, 50 * centre(clouds) - 7e4, steps=60), tmp_path / "model.npz")
    raw_outputs = outputs(mf.load(tmp_path / "model.npz"), raw_clouds)
    np.testing.assert_allclose((raw_outputs + 7e4) / 50, outputs(plain, clouds), atol=0.01)
    assert errors(plain, clouds).mean() < 0.4  # doing nothing errs by 0.8


def test_the_loss_is_the_readers_distance_when_coordinates_differ_in_scale():
    pairs = _data.require_pairs(shifted_clouds(0, count=8), shifted_clouds(1, count=8) * [100, 1])
    units = _units.Rescaled(pairs, centred=True)
    network = mf.Transformer([mf.Affine([[1, 2], [3, 4]])])
    ratios = []
    for pair, (cloud, target) in zip(pairs, units.convert(pairs), strict=True):
        inside = cloud.with_points(units.gains * network.push(cloud).points)
        ratios.append(
            mf.w1(units.restore(network).push(pair.cloud), pair.target) / mf.w1(inside, target)
        )
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-5)


def test_a_constant_coordinate_stays_constant():
    clouds = shifted_clouds(0, count=8) * [1, 0] + [0, 5]
    model = learn(clouds, 2 * clouds, steps=20)
    assert (outputs(model, clouds)[..., 1] == 10).all()


def test_clouds_sorted_by_a_parameter_train_as_well_as_shuffled_ones():
    def wave(clouds):
        return clouds + np.sin(2 * clouds.mean(axis=1, keepdims=True))

    rng = np.random.default_rng(0)
    clouds = np.linspace(-2, 2, 2400)[:, None, None] + 0.5 * rng.standard_normal((2400, 16, 2))
    ordered, shuffled = (
        errors(learn(given, wave(given), paired=True, held_out=0), clouds[::50], wave).mean()
        for given in (clouds, rng.permutation(clouds))
    )
    assert ordered < 2 * shuffled and ordered < 0.45  # doing nothing errs by 0.85


def test_clouds_of_different_sizes_are_read_with_their_weights():
    rng = np.random.default_rng(0)
    clouds = []
    for size in rng.integers(3, 17, 140):
        clouds.append(mf.Empirical(rng.standard_normal((size, 2)), rng.dirichlet([0.3] * size)))
    targets = [cloud.with_points(cloud.points - cloud.mean) for cloud in clouds]
    model = learn(clouds[:120], targets[:120])
    score = training.evaluate(model, clouds[120:], targets[120:])
    assert score.error.mean < score.nothing.mean / 4


def test_few_pairs_with_nothing_to_learn_do_no_harm():
    rng = np.random.default_rng(0)
    clouds = shifted_clouds(0, count=10)
    targets = clouds + rng.standard_normal((10, 1, 2))
    fresh = shifted_clouds(1, count=40)
    wanted = fresh + rng.standard_normal((40, 1, 2))
    with warnings.catch_warnings(action="ignore"):
        guarded = training.evaluate(learn(clouds, targets), fresh, wanted)
    unguarded = training.evaluate(learn(clouds, targets, held_out=0), fresh, wanted)
    assert guarded.error.mean < 1.25 * guarded.nothing.mean
    assert guarded.error.mean < unguarded.error.mean


def test_a_model_that_does_nothing_is_announced():
    clouds = shifted_clouds(0, count=10)
    with pytest.warns(UserWarning, match="identity map") as caught:
        model = learn(clouds, clouds, steps=20)
    assert caught[0].filename == __file__
    assert np.array_equal(outputs(model, clouds), clouds)


def test_outliers_do_not_spoil_the_other_pairs():
    clouds = shifted_clouds(0, count=64)
    targets = centre(clouds)
    targets[::16] += 1e4
    targets[1::8, 0] = -9999
    assert errors(learn(clouds, targets), shifted_clouds(1, count=10)).mean() < 0.3


@pytest.mark.parametrize("paired", [True, False])
def test_a_step_sees_only_a_random_part_of_a_large_cloud(paired):
    clouds = np.sort(shifted_clouds(0, count=8, n=10_000), axis=1)
    model = learn(clouds, clouds / 2, paired=paired, tokens=16, held_out=0, steps=100)
    assert errors(model, clouds[:, 50::100], lambda given: given / 2).mean() < 0.35


def test_a_progress_bar_counts_the_steps(capsys):
    fit(steps=7)
    assert not capsys.readouterr().err
    fit(steps=7, progress=True)
    assert "/7" in capsys.readouterr().err


WEIGHTED = mf.Empirical(np.zeros((4, 2)), [0.1, 0.2, 0.3, 0.4])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"clouds": np.zeros((16, 2))}, "clouds must be a list of clouds"),
        ({"clouds": []}, "clouds is empty"),
        ({"clouds": [1.0] * 8}, r"clouds\[0\] must be a cloud"),
        ({"clouds": [[0, 1]] * 7 + [[0, np.nan]]}, r"clouds\[7\] contains NaN"),
        ({"clouds": [[0, 1]] * 7 + [[0, None]]}, r"clouds\[7\] contains NaN"),
        ({"clouds": [range(9)] * 7 + [[0, 1e30]]}, r"clouds\[7\] has a point.*further out"),
        ({"targets": np.full((8, 4, 2), 1e300), "rescale": False}, r"targets\[0\] is too large"),
        ({"targets": np.zeros((8, 5, 2)), "paired": True}, r"clouds\[0\] has 4 and targets"),
        ({"targets": [WEIGHTED] * 8, "paired": True}, r"targets\[0\] has other weights"),
        ({"targets": np.zeros((7, 5, 2))}, "one cloud for each of 8"),
        ({"targets": [[[0]]] * 7 + [[[0, 0]]]}, r"one dimension, but targets\[7\] has 2"),
        ({"targets": [[[0]]] * 7 + [[]]}, r"targets\[7\] is empty"),
        ({"rematch": 2}, "rematch needs paired=True"),
        ({"rematch": 2, "paired": True, "tokens": 3}, "pass tokens=None"),
        ({"rematch": 2, "paired": True, "clouds": [WEIGHTED] * 8}, "equal weights"),
        ({"clouds": [[0]], "targets": [[0]]}, "held_out=0"),
        ({"clouds": [np.zeros(10**6)] * 8, "tokens": None}, "too large.*lower tokens"),
        ({"held_out": 1}, "held_out"),
        ({"width": 1}, "width"),
        ({"hidden": 5}, "hidden"),
        ({"depth": 0}, "depth"),
        ({"heads": -1}, "heads"),
        ({"steps": 2.5}, "steps"),
        ({"rematch": 10, "steps": 10, "paired": True}, "smaller than steps"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"power": 0.5}, "power"),
    ],
)
def test_bad_input_is_named(changes, message):
    arguments = {"clouds": np.zeros((8, 4, 2)), "targets": np.zeros((8, 4, 2))} | SMALL | changes
    with pytest.raises(ValueError, match=message):
        training.train(rng=np.random.default_rng(0), **arguments)


WITHOUT_JAX = """
import sys
sys.modules["jax"] = None
from mfstudies.training import evaluate, train

print(evaluate(lambda cloud: cloud, [[0], [1]], [[2], [3]]).error.mean)
train([[0], [1]], [[2], [3]], None)
"""


def test_without_jax_evaluate_works_and_train_names_the_extra():
    run = subprocess.run([sys.executable, "-c", WITHOUT_JAX], capture_output=True, text=True)
    assert run.stdout == "2.0\n"
    assert 'pip install ".[jax]"' in run.stderr


PROGRAM = """
import numpy as np
from mfstudies.training import train

rng = np.random.default_rng(0)
clouds = rng.standard_normal((24, 64, 2))
model = train(clouds, np.sin(clouds), rng, paired=True, held_out=0, heads=0, batch=24, steps=10)
print(model.layers[-2].W1.tobytes().hex())
"""


def weights_under(**variables):
    return subprocess.check_output([sys.executable, "-c", PROGRAM], env=os.environ | variables)


def test_neither_more_threads_nor_an_absent_platform_changes_the_weights():
    plain = weights_under(PJRT_NPROC="1")
    other = weights_under(PJRT_NPROC="8", JAX_PLATFORMS="cuda", CUDA_VISIBLE_DEVICES="")
    assert plain.strip() and other == plain
