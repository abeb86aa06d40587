"""A reader's own tokens and weights."""

import numpy as np
import pytest

import mfcore as mf
from mfstudies.pretrained import lift, read_arrays, read_heads, read_sequences, read_tokens
from mfstudies.pretrained.passages import cut

RNG = np.random.default_rng(0)
X = RNG.normal(size=(9, 4))
A, V, W = RNG.normal(size=(2, 4, 4)), RNG.normal(size=(2, 3, 4)), RNG.normal(size=(2, 4, 3))


@pytest.fixture
def save(tmp_path):
    def write(array=None, **named):
        path = tmp_path / ("mine.npz" if named else "mine.npy")
        if named:
            np.savez_compressed(path, **named)
        else:
            np.save(path, array)
        return path

    return write


@pytest.mark.parametrize("array", [X, X.astype(">f4"), np.asfortranarray(X), X.reshape(3, 3, 4)])
def test_tokens(save, array):
    for path in (save(array), save(arr_0=array), save(tokens=array, labels=np.arange(9))):
        tokens = read_tokens(path)
        assert tokens.dtype == np.float32
        np.testing.assert_array_equal(tokens, array.astype(np.float32))


@pytest.mark.parametrize("padding", [0.0, 7.0, np.nan])
@pytest.mark.parametrize("dtype", [bool, int, float])
def test_an_attention_mask_removes_the_padding(save, padding, dtype):
    mask = np.array([[1, 1, 1, 1, 1], [0, 0, 0, 1, 1], [1, 1, 0, 0, 0]], dtype)
    padded = np.full((3, 5, 4), padding)
    padded[mask == 1] = X
    path = save(hidden=padded, attention_mask=mask, input_ids=np.ones((3, 5), int))
    np.testing.assert_array_equal(read_tokens(path), X.astype(np.float32))
    sequences = read_sequences(path)
    assert [len(x) for x in sequences] == [5, 2, 2]
    np.testing.assert_array_equal(
        cut(sequences, 2), X[[[0, 1], [2, 3], [5, 6], [7, 8]]].astype("f")
    )


def test_a_mask_of_ones_vouches_for_zero_vectors(save):
    assert len(read_tokens(save(tokens=np.r_[X, 0 * X], attention_mask=np.ones(18)))) == 18


@pytest.mark.parametrize(
    ("arrays", "same"),
    [
        ({"A": A, "V": V, "W": W}, (A, V, W)),
        ({"A": A[0], "V": V[0], "W": W[0]}, (A[0], V[0], W[0])),
        ({"A": A[0], "V": V[0]}, (A[0], V[0], np.eye(4, 3))),
        ({"array": A[0]}, (A[0], np.eye(4), np.eye(4))),
        ({"array": np.zeros((4, 4), int)}, (np.zeros((4, 4)), np.eye(4), np.eye(4))),
    ],
)
def test_heads_are_the_papers_layer(save, arrays, same):
    expected = mf.Attention(*same)(mf.Empirical(X), X)
    np.testing.assert_allclose(read_heads(save(**arrays), 4)(X), expected, atol=1e-5)


def test_an_extra_row_is_the_query_bias_and_low_rank_is_found(save):
    biased = RNG.normal(size=(5, 2)) @ RNG.normal(size=(2, 4))
    heads = read_heads(save(biased), 4)
    assert heads.K.shape == (1, 2, 4)
    expected = mf.Attention(biased, np.eye(4), np.eye(5, 4))(mf.Empirical(X), lift(X))
    np.testing.assert_allclose(lift(heads(X)), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"array": np.arange(9)}, "not token ids"),
        ({"array": np.arange(36).reshape(9, 4)}, "not token ids"),
        ({"array": np.arange(36.0).reshape(9, 4) * 100}, "not token ids"),
        ({"input_ids": np.ones((9, 4), int), "attention_mask": np.ones((9, 4))}, "not token ids"),
        ({"array": np.r_[X, 0 * X].reshape(2, 9, 4)}, "padded: 50%"),
        ({"array": np.r_[X, np.ones((6, 4))]}, "padded: 40%"),
        ({"tokens": X, "attention_mask": np.ones(8)}, r"attention_mask must have shape \(9,\)"),
        ({"tokens": X, "attention_mask": np.r_[0, [-1e9] * 8]}, "1 for a token"),
        ({"tokens": X, "attention_mask": np.zeros(9)}, "1 for a token"),
        ({"tokens": X, "key_padding_mask": np.zeros(9)}, "'key_padding_mask', which is not read"),
        ({"tokens": X, "is_attention_input": "no"}, "must be True or False"),
        ({"array": X * 1e-50}, "too small"),
        ({"array": np.zeros((0, 4))}, "empty"),
        ({"array": X + 1j}, "real numbers"),
        ({"array": X.astype(str)}, "real numbers"),
        ({"array": np.array([[1.0, np.nan]])}, r"NaN .* \(0, 1\)"),
        ({"array": X * 1e30}, "too large"),
        ({"array": X.astype(object)}, "pickled"),
        ({"tokens": X.astype(object)}, "pickled"),
        ({"a": X, "b": X}, "name the one"),
    ],
)
def test_bad_tokens(save, arrays, message):
    with pytest.raises(ValueError, match=f"mine.np.*{message}"):
        read_tokens(save(**arrays))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"Q": A, "K": A}, "must hold A"),
        ({"A": A, "v": V}, r"holds \['A', 'v'\]"),
        ({"A": A[:, :3]}, r"A must have shape \(H, 4, 4\) or \(H, 5, 4\); got \(2, 3, 4\)"),
        ({"A": A[None]}, "matrix or a stack"),
        ({"A": A, "V": V[0]}, r"V must have shape \(2, k, 4\)"),
        ({"A": A, "V": np.ones((2, 5, 4))}, "unless W is given"),
        ({"A": A, "V": V, "W": V}, r"W must have shape \(2, 4, 3\)"),
    ],
)
def test_bad_weights(save, arrays, message):
    with pytest.raises(ValueError, match=message):
        read_heads(save(**arrays), 4)


def test_files_that_are_not_arrays(save, tmp_path):
    for path in (save(X), save(tokens=X)):
        path.write_bytes(path.read_bytes()[:-30])
        with pytest.raises(ValueError, match="damaged"):
            read_tokens(path)
        path.write_text("1,2\n3,4\n")
        with pytest.raises(ValueError, match="not an .npy or .npz"):
            read_tokens(path)
    with pytest.raises(FileNotFoundError, match="absent.npy"):
        read_tokens(tmp_path / "absent.npy")


def states(seed=0, shape=(24, 128, 48)):
    """Like a model's residual stream: each vector is a word's, a position's and a topic's."""
    rng = np.random.default_rng(seed)
    sequences, length, dim = shape
    words = rng.normal(size=shape) * rng.lognormal(sigma=0.2, size=(sequences, length, 1))
    positions = np.sin(np.arange(length)[:, None] * rng.uniform(0, 0.5, dim))
    topics = rng.normal(size=(sequences, 1, dim))
    return words + 0.5 * positions + 0.5 * topics


def normalised(x, centre=True):
    """After a layer norm, or an RMS norm, with uneven gains."""
    rng = np.random.default_rng(1)
    dim = x.shape[-1]
    if centre:
        x = x - x.mean(axis=-1, keepdims=True)
    scaled = x / np.sqrt(np.mean(x**2, axis=-1, keepdims=True) + 1e-5) * rng.lognormal(size=dim)
    return scaled + rng.normal(size=dim) if centre else scaled


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("flattened", [False, True])
@pytest.mark.parametrize("longest", [40, 128])
def test_a_models_outputs_at_padded_places_need_a_mask(save, side, flattened, longest):
    rng = np.random.default_rng(2)
    real = states()
    lengths = rng.integers(16, longest, size=(len(real), 1))
    mask = np.arange(128) < lengths
    if side == "left":
        mask = mask[:, ::-1]
    # No two of these are equal, but they come from one token.
    outputs_at_padding = rng.normal(size=48) + 0.4 * states(seed=3)
    padded = np.where(mask[..., None], real, outputs_at_padding)
    if flattened:
        real = real.reshape(-1, 48)
        padded = padded.reshape(-1, 48)
        mask = mask.ravel()

    with pytest.raises(ValueError, match="may be padded.*attention_mask"):
        read_tokens(save(padded))
    found = read_tokens(save(tokens=padded, attention_mask=mask))
    np.testing.assert_array_equal(found, real[mask].astype(np.float32))
    assert read_tokens(save(real)).shape == real.shape


@pytest.fixture
def layer(tmp_path):
    """Reads these tokens, with two random heads or the given ones."""

    def read(tokens, A=None, **more):
        dim = tokens.shape[-1]
        if A is None:
            A = np.random.default_rng(4).normal(size=(2, dim, dim)) / dim
        np.savez(tmp_path / "x.npz", tokens=tokens, **more)
        np.savez(tmp_path / "w.npz", A=A)
        return read_arrays(str(tmp_path / "x.npz"), str(tmp_path / "w.npz"), 32)[0]

    return read


@pytest.mark.parametrize("scale", [0.03, 1.0, 50.0])
def test_states_before_the_norm_are_refused_unless_confirmed(layer, scale):
    with pytest.raises(ValueError, match="not like the output of a norm.*is_attention_input=True"):
        layer(scale * states())
    assert layer(scale * states(), is_attention_input=True).shape == (96, 32, 48)


@pytest.mark.parametrize("centre", [True, False])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_states_after_a_norm_are_accepted(layer, centre, dtype):
    tokens = normalised(states(), centre).astype(dtype)
    np.testing.assert_array_equal(layer(tokens), tokens.reshape(96, 32, 48))


@pytest.mark.parametrize("dim", [1, 3, 32])
def test_independent_draws_need_no_norm_and_no_mask(layer, dim):
    heavy_tailed = np.random.default_rng(5).standard_t(3, size=(4096, dim))
    assert len(layer(heavy_tailed, A=np.eye(dim))) == 128


def test_scores_that_are_flat_in_every_head_are_refused(layer):
    tokens = np.random.default_rng(6).normal(size=(4096, 4))
    weak = 0.08 * np.eye(4)  # its scores have the standard deviation 0.16
    with pytest.raises(ValueError, match="nearly flat"):
        layer(tokens, A=[weak, weak])
    assert len(layer(tokens, A=[weak, 1.5 * weak])) == 128


def test_ten_thousand_heads_are_refused(layer):
    with pytest.raises(ValueError, match="10,000 heads"):
        layer(RNG.normal(size=(64, 4)), A=np.tile(A, (5000, 1, 1)))
