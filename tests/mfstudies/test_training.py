"""Training: the exported model is the one that was trained, and it learns what it should."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import special
from scipy.stats import qmc

import mfcore as mf

jax = pytest.importorskip("jax")
pytest.importorskip("optax")

# Only a missing extra may skip these tests: a fault in our own modules must fail them.
from mfstudies import training  # noqa: E402
from mfstudies.training import _compiling, _matching, _network  # noqa: E402

# One architecture and one shape of data throughout, so that each is compiled once.
SMALL = {"depth": 2, "width": 3, "hidden": 7, "heads": 2, "batch": 8, "learning_rate": 0.02}


def shifted_clouds(seed, count=256, n=16):
    rng = np.random.default_rng(seed)
    return rng.uniform(-1, 1, (count, 1, 2)) + rng.standard_normal((count, n, 2))


def centre(clouds):
    return clouds - clouds.mean(axis=1, keepdims=True)


def fit(seed=0, operator=centre, **changes):
    clouds = shifted_clouds(0)
    settings = SMALL | {"steps": 600} | changes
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
    forward = _compiling.compiled(_network.forward)
    with jax.enable_x64(True):
        padded = np.asarray(forward(weights, _network.pad(clouds, 4)))
    expected = outputs(_network.export(weights, dims, biases), clouds)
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
    assert not outputs(fit(operator=shift, biases=False), origin).any()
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
    model = training.train(means[:, None] + cloud, targets, rng, steps=400, paired=False, **SMALL)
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
    found = _matching.centres(output, np.outer(target, along), rng)
    np.testing.assert_allclose(found, np.outer(centres, along), atol=1e-12)


def test_a_large_sorted_target_is_thinned_at_random():
    target = np.outer(np.linspace(0, 1, 100_000), [1, 1])
    found = _matching.centres(np.array([[0.0, 0], [1, 1]]), target, np.random.default_rng(0))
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


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"clouds": np.zeros((16, 2))}, "clouds must have a non-empty shape"),
        ({"clouds": np.full((8, 4, 2), np.nan)}, "clouds contains NaN"),
        ({"targets": np.full((8, 4, 2), 1e300)}, "targets is too large"),
        ({"targets": np.zeros((8, 5, 2))}, "one point for each point.*paired=False"),
        ({"paired": False, "targets": np.zeros((7, 5, 2))}, "one cloud for each of 8"),
        ({"paired": False, "targets": [[[0]]] * 7 + [[[0, 0]]]}, "one dimension"),
        ({"paired": False, "targets": [[[0]]] * 7 + [[]]}, r"targets\[7\] must have a non-empty"),
        ({"paired": False, "targets": [[[np.nan]]] * 8}, r"targets\[0\] contains NaN"),
        ({"paired": False, "rematch": 2}, "leave rematch out"),
        ({"width": 1}, "width"),
        ({"hidden": 5}, "hidden"),
        ({"depth": 0}, "depth"),
        ({"heads": -1}, "heads"),
        ({"steps": 2.5}, "steps"),
        ({"batch": 9}, "only 8 clouds"),
        ({"rematch": 10, "steps": 10}, "rematch"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"power": 0.5}, "power"),
    ],
)
def test_bad_input_is_named(changes, message):
    arguments = {"clouds": np.zeros((8, 4, 2)), "targets": np.zeros((8, 4, 2))} | SMALL | changes
    with pytest.raises(ValueError, match=message):
        training.train(rng=np.random.default_rng(0), **arguments)


def test_without_jax_mfcore_imports_and_training_names_the_extra():
    code = "import sys; sys.modules['jax'] = None; import mfcore; print('ok')"
    code += "; import mfstudies.training"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout == "ok\n"
    assert 'pip install ".[jax]"' in run.stderr


PROGRAM = """
import numpy as np
from mfstudies.training import train

rng = np.random.default_rng(0)
clouds = rng.standard_normal((24, 64, 2))
model = train(clouds, np.sin(clouds), rng, heads=0, batch=24, steps=10)
print(model.layers[-1].W1.tobytes().hex())
"""


def weights_under(**variables):
    return subprocess.check_output([sys.executable, "-c", PROGRAM], env=os.environ | variables)


def test_neither_more_threads_nor_an_absent_platform_changes_the_weights():
    plain = weights_under(PJRT_NPROC="1")
    other = weights_under(PJRT_NPROC="8", JAX_PLATFORMS="cuda", CUDA_VISIBLE_DEVICES="")
    assert plain.strip() and other == plain
