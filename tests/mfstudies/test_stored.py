"""A stored model is returned for its own recipe, and for no other."""

import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import mfcore as mf
from bookbuild.render import sources
from mfstudies import stored

CLOUDS = np.random.default_rng(0).standard_normal((8, 4, 2))
TARGETS = [cloud[: 1 + i % 4] for i, cloud in enumerate(CLOUDS)]


def untrained(clouds, targets, rng, depth=1, **options):
    """Stands for `train`: random float32 weights, in more than ten layers."""

    def weights(*shape):
        return rng.standard_normal(shape, np.float32) / 2

    layers = []
    for _ in range(6 * depth):
        layers.append(mf.Attention(weights(2, 2, 2), weights(2, 2, 2), weights(2, 2, 2)))
        layers.append(mf.FeedForward(weights(5, 2), weights(2, 5), weights(5), weights(2)))
    return mf.Transformer(layers)


def fit(name="model", clouds=CLOUDS, targets=TARGETS, seed=0, **options):
    return stored.fit(name, clouds, targets, np.random.default_rng(seed), **{"depth": 1} | options)


@pytest.fixture
def first(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mfstudies.training", SimpleNamespace(train=untrained))
    monkeypatch.setattr("mfstudies.stored._fit.FOLDER", tmp_path)
    monkeypatch.setenv("MFSTUDIES_STORE", str(tmp_path))
    model = fit()
    monkeypatch.delenv("MFSTUDIES_STORE")
    return model


def test_the_same_call_gives_the_same_model_without_training(first, monkeypatch):
    monkeypatch.setitem(sys.modules, "mfstudies.training", None)
    again, cloud = fit(clouds=CLOUDS * (1 + 1e-15), depth=np.int64(1)), mf.Empirical(CLOUDS[0])
    assert isinstance(again, stored.Stored) and not isinstance(first, stored.Stored)
    assert np.array_equal(again.push(cloud).points, first.push(cloud).points)


@pytest.mark.parametrize(
    "change",
    [
        {"retrain": True},
        {"name": "other"},
        {"seed": 1},
        {"depth": 2},
        {"steps": 5},
        {"clouds": CLOUDS[::-1]},
        {"clouds": CLOUDS + 1e-6 * (CLOUDS.max() == CLOUDS)},
        {"targets": [1.001 * target for target in TARGETS]},
    ],
)
def test_any_change_trains_afresh_and_writes_nothing(first, tmp_path, change):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert not isinstance(fit(**change), stored.Stored)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.slow
def test_the_wheel_that_the_site_offers_holds_every_stored_model(tmp_path):
    root = Path(__file__).parents[2]
    files = [*root.glob("mfstudies/stored/*.npz"), *root.glob("mfstudies/stored/*.json")]
    wanted = {path.relative_to(root).as_posix() for path in files}
    sources.write(root, mf.__version__, tmp_path)
    with zipfile.ZipFile(tmp_path / sources.wheel_name(mf.__version__)) as wheel:
        assert wanted and wanted <= set(wheel.namelist())
