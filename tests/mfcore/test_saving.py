"""Saved models come back exactly, and a bad file or an interrupted save loses nothing."""

from pathlib import Path

import numpy as np
import pytest

import mfcore as mf

FORMAT_1 = Path(__file__).with_name("model-format-1.npz")


def every_kind():
    """The model in `FORMAT_1`. Its weights are plain fractions, the same on every machine."""
    A, V, W, M = np.arange(-8, 8).reshape(4, 2, 2) / 7
    block = mf.Residual([mf.LayerNorm(2, [2, 3], [0, 1], eps=0.25), mf.Attention(A, V, W, False)])
    networks = [mf.FeedForward(A, W, [1, 2], [3, 4], kind) for kind in ("relu", "gelu")]
    return mf.Transformer([block, mf.Attention([A, M], [V, A], [W, V]), *networks, mf.Affine(M)])


def outputs(model):
    x = np.linspace(-2, 2, 10).reshape(5, 2)
    return model.push(mf.Empirical(x)).points


def test_a_model_and_each_of_its_layers_come_back_exactly(tmp_path):
    model = every_kind()
    for original in (model, *model.layers):
        mf.save(original, tmp_path / "modèle")
        loaded = mf.load(tmp_path / "modèle")
        assert repr(loaded) == repr(original)
        assert np.array_equal(outputs(loaded), outputs(original))
    assert [path.name for path in tmp_path.iterdir()] == ["modèle"]


def test_a_file_of_format_1_still_opens():
    assert np.array_equal(outputs(mf.load(FORMAT_1)), outputs(every_kind()))


def test_an_interrupted_save_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupted(file, **entries):
        file.write(b"half of it")
        raise KeyboardInterrupt

    path = tmp_path / "model.npz"
    mf.save(every_kind(), path)
    before = path.read_bytes()
    monkeypatch.setattr(np, "savez_compressed", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mf.save(mf.Affine(1), path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: before}


def test_a_layer_with_its_own_code_or_a_missing_folder_is_refused(tmp_path):
    class Doubled(mf.Affine):
        def __call__(self, mu, x):
            return 2 * super().__call__(mu, x)

    with pytest.raises(TypeError, match="Doubled has code of its own"):
        mf.save(mf.Residual([Doubled(1)]), tmp_path / "model.npz")
    with pytest.raises(FileNotFoundError, match="no folder"):
        mf.save(mf.Affine(1), tmp_path / "missing" / "model.npz")
    assert not list(tmp_path.iterdir())


def test_damage_anywhere_is_refused_or_changes_nothing(tmp_path, rng):
    whole = FORMAT_1.read_bytes()
    path = tmp_path / "model.npz"
    refused = 0
    for place in rng.integers(len(whole), size=100):
        flipped = whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            path.write_bytes(damaged)
            try:
                assert np.array_equal(outputs(mf.load(path)), outputs(every_kind()))
            except ValueError as error:
                assert "is damaged" in str(error)
                refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has format 2.*Upgrade"),
        ({"model": '{"kind": "Popen"}'}, "not a model"),
        ({"model.4.matrix": np.array([print], dtype=object)}, "not a model.*pickle"),
        ({"model.4.matrix": np.full((2, 2), np.nan)}, "not a model.*NaN"),
    ],
)
def test_a_newer_or_foreign_file_is_refused(tmp_path, change, message):
    with np.load(FORMAT_1) as entries:
        np.savez(tmp_path / "model.npz", **dict(entries) | change)
    with pytest.raises(ValueError, match=message):
        mf.load(tmp_path / "model.npz")
