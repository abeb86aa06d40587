"""Every softmax kernel against the formula, and the choice between them."""

import sys
import tracemalloc

import mpmath
import numpy as np
import pytest
from scipy.special import softmax as reference

from mfcore import replicate, softmax
from mfcore._kernels import plain, tabled


@pytest.fixture(params=["plain", "tabled", "compiled"])
def kernel(request, monkeypatch):
    """Force one kernel on `softmax.average`, whatever the size of the problem."""
    if request.param == "compiled":
        pytest.importorskip("jax")
    chosen = {"plain": plain.sums, "tabled": tabled.sums}.get(request.param) or softmax._compiled()
    monkeypatch.setattr(softmax, "_choose", lambda *arguments: chosen)


def formula(queries, keys, values, log_weights=0.0):
    return reference(queries @ keys.T + log_weights, axis=1) @ values


@pytest.mark.parametrize(("m", "n"), [(32, 1), (300, 2500), (4100, 70)])
@pytest.mark.parametrize("scale", [1, 100])
def test_agrees_with_the_formula(rng, kernel, m, n, scale):
    queries, keys, values = scale * rng.normal(size=(m, 3)), *rng.normal(size=(2, n, 3))
    log_weights = rng.normal(size=n)
    result = softmax.average(queries, keys, values, log_weights)
    assert result.dtype == np.float64
    assert np.abs(result - formula(queries, keys, values, log_weights)).max() < 1e-12


def test_scores_of_1e5_against_mpmath(kernel):
    keys = 100 + np.arange(1500) / 1024  # the scores are exact in float64
    terms = [mpmath.exp(1000 * mpmath.mpf(key)) for key in keys]
    truth = float(mpmath.fdot(terms, keys.tolist()) / mpmath.fsum(terms))
    assert softmax.average(np.full(32, 1000.0), keys, keys) == pytest.approx(truth, rel=1e-13)


def test_a_weight_of_1e_minus_300_keeps_its_digits(kernel):
    log_weights = [0, np.log(1e-300), -5000]
    result = softmax.average(np.ones(32), [0, 1, 1], [0, 1, 1], log_weights)
    assert result == pytest.approx(np.e * 1e-300, rel=1e-12, abs=0)


@pytest.fixture
def small_problems_use_jax(monkeypatch):
    pytest.importorskip("jax")
    monkeypatch.setattr(softmax, "JAX_PAIRS", 0)
    monkeypatch.setattr(softmax, "JAX_TOKENS", 0)


@pytest.mark.parametrize("shifted", [False, True])
def test_the_tabled_exponential(rng, shifted):
    scores = np.append(rng.uniform(-200, 200, size=100_000), [-200, 200])[:, None]
    one = np.ones((1, 1))
    shift, total = tabled.sums(scores, one, one, shifted)
    np.testing.assert_allclose(total, np.exp(scores - shift), rtol=1.2e-14)


def test_the_compiled_exponential(rng):
    pytest.importorskip("jax")
    scores = np.append(rng.uniform(-200, 200, size=4000), [-200, 0, 200])[:, None]
    one = np.ones((1, 1))
    shift, total = softmax._compiled()(scores, one, one, shifted=False)
    assert not shift.any()
    np.testing.assert_allclose(total, np.exp(scores), rtol=4e-14)


@pytest.mark.parametrize("scale", [1, 30, 1e5, 1e14])
@pytest.mark.parametrize("unit", [1e-250, 1, 1e250])
@pytest.mark.parametrize("with_jax", [False, True])
def test_the_automatic_choice_is_safe_at_any_scale(
    rng, request, monkeypatch, scale, unit, with_jax
):
    monkeypatch.setattr(tabled, "pays", lambda: True)
    if with_jax:
        request.getfixturevalue("small_problems_use_jax")
    queries, keys, values = rng.normal(size=(3, 600, 1))
    result = softmax.average(scale * queries, keys, unit * values)
    assert np.abs(result / unit - formula(scale * queries, keys, values)).max() < 1e-9


def uses_jax(m, n, scale=1.0):
    keys = np.ones((n, 1))
    chosen = softmax._choose(np.full((m, 1), scale), keys, keys, np.zeros(n))
    return getattr(chosen, "func", None) is softmax._compiled()


def test_jax_is_chosen_for_large_problems_only():
    pytest.importorskip("jax")
    assert uses_jax(8192, 8192)
    assert not any([uses_jax(4096, 4096), uses_jax(100, 10**6), uses_jax(8192, 8192, 1e5)])
    with softmax.without_jax():
        assert not uses_jax(8192, 8192)
    assert uses_jax(8192, 8192)


@pytest.mark.parametrize(("threads", "expected"), [("1", True), ("4", False), ("", False)])
def test_replicates_use_jax_only_if_it_has_one_thread(monkeypatch, threads, expected):
    pytest.importorskip("jax")
    softmax._compiled()  # JAX reads the variable when it starts
    monkeypatch.setenv("PJRT_NPROC", threads)
    used = replicate(lambda n, rng: uses_jax(n, n), [8192], 1, seed=0, workers=1)
    assert used.item() == expected


def test_jax_agrees_with_numpy_and_keeps_its_settings(rng, small_problems_use_jax):
    import jax

    settings = dict(jax.config.values)
    tokens = rng.normal(size=(3, 1300, 3))
    fast = softmax.average(*tokens), softmax.causal(*tokens)
    with softmax.without_jax():
        slow = softmax.average(*tokens), softmax.causal(*tokens)
    assert 0 < np.abs(np.subtract(fast, slow)).max() < 1e-12
    assert dict(jax.config.values) == settings


def test_large_problems_run_without_jax_installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.setattr(softmax, "_compiled", softmax._compiled.__wrapped__)
    monkeypatch.setattr(softmax, "JAX_PAIRS", 0)
    x = np.linspace(-1, 1, softmax.JAX_TOKENS)
    assert softmax._compiled() is None
    assert np.allclose(softmax.average(x, x, np.full(len(x), 3)), 3)


def test_memory_is_linear(rng):
    tokens = rng.normal(size=(3, 4000, 2))
    tracemalloc.start()
    try:
        softmax.average(*tokens)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 * 4000**2 / 8


def test_refuses_too_many_pairs_and_overflow():
    many = np.zeros(2_000_000)
    with pytest.raises(ValueError, match="too many: 2,000,000 by 2,000,000"):
        softmax.average(many, many, many)
    with pytest.raises(ValueError, match="scores overflow"):
        softmax.average([1e200], [1e200], [1])
    with pytest.raises(ValueError, match="values are too large"):
        softmax.average([0], [0, 0], [1e308, 1e308])
