"""The fast route to the context errors, against one softmax for each context."""

import numpy as np
import pytest
from scipy.special import softmax

from mfstudies.pretrained import contexts, load_encoder

PASSAGES, LENGTH, SIZES = 5, 8, [1, 4, 8, 16]


@pytest.fixture
def chosen():
    return contexts.plan(PASSAGES, LENGTH, 3, SIZES, np.random.default_rng(0))


def test_contexts_from_outside_avoid_the_querys_passage_and_reach_all_others(chosen):
    for p in range(PASSAGES):
        assert chosen.others[p] != p
        assert set(chosen.draws[-1][p].ravel() // LENGTH) == set(range(PASSAGES)) - {p}


@pytest.mark.parametrize("sharpness", [1.0, 100.0])
def test_errors_are_those_of_the_definition(chosen, sharpness, monkeypatch):
    two_passages = 2 * 3 * PASSAGES * LENGTH
    monkeypatch.setattr(contexts, "_BATCH_SCORES", two_passages)
    q, k, v = np.random.default_rng(1).normal(1.0, size=(3, 2, PASSAGES * LENGTH, 3))
    errors = contexts.context_errors(sharpness * q, k, v, chosen)

    def error(h, p, j, keys):
        x = sharpness * q[h, p * LENGTH + chosen.queries[p, j]]
        rest = np.arange(PASSAGES * LENGTH) // LENGTH != p
        gap = softmax(k[h, keys] @ x) @ v[h, keys] - softmax(k[h, rest] @ x) @ v[h, rest]
        return np.linalg.norm(gap) / np.sqrt(v[h].var(axis=0).sum())

    for h, i, p in np.ndindex(2, len(SIZES), PASSAGES):
        N, expected = SIZES[i], np.full(3, np.nan)
        expected[0] = np.mean([error(h, p, j, x) for j in range(3) for x in chosen.draws[i][p]])
        blocks = [(chosen.others[p], chosen.places[p]), (p, chosen.queries[p])]
        for design, (passage, places) in enumerate(blocks * (N <= LENGTH), start=1):
            starts = passage * LENGTH + places // N * N
            expected[design] = np.mean(
                [error(h, p, j, s + np.arange(N)) for j, s in enumerate(starts)]
            )
        np.testing.assert_allclose(errors[h, :, i, p], expected, atol=2e-7)


def test_a_size_that_would_leave_a_short_last_block_is_refused():
    with pytest.raises(ValueError, match="must divide length = 8 or exceed it, got 3"):
        contexts.plan(PASSAGES, LENGTH, 3, [2, 3], np.random.default_rng(0))


def test_tokens_that_are_not_those_of_the_plan_are_refused(chosen):
    q = np.random.default_rng(0).normal(size=(1, (PASSAGES + 1) * LENGTH, 2))
    with pytest.raises(ValueError, match="for 5 passages of 8 tokens, got 48 keys"):
        contexts.context_errors(q, q, q, chosen)


def test_a_head_with_one_value_is_refused(chosen):
    q = np.ones((1, PASSAGES * LENGTH, 2))
    with pytest.raises(ValueError, match="head 1 are the same"):
        contexts.context_errors(q, q, 0.3 * q, chosen)


def test_the_forward_passs_projections_give_the_same_errors(tiny, chosen):
    ids = np.random.default_rng(2).integers(2, 16, size=(PASSAGES, LENGTH))
    encoder = load_encoder(tiny.save())
    for (tokens, heads, parts), (same, _) in zip(
        encoder.projected(ids), encoder.layers(ids), strict=True
    ):
        np.testing.assert_allclose(tokens, same, atol=1e-5)
        expected = contexts.context_errors(*heads.project(tokens.reshape(-1, 8)), chosen)
        np.testing.assert_allclose(contexts.context_errors(*parts, chosen), expected, atol=1e-4)


def test_a_small_error_is_not_floored_when_it_is_squared(chosen):
    """Every other key takes all the weight, and the values of those keys differ by 1e-5."""
    signs = np.tile([1.0, -1.0], PASSAGES * LENGTH // 2)[None, :, None]
    values = signs + 1e-5 * np.random.default_rng(0).normal(size=signs.shape)
    squares = contexts.context_errors(abs(signs), 20 * signs, values, chosen, power=2)
    errors = np.sqrt(squares[0, contexts.DESIGNS.index("outside"), SIZES.index(LENGTH)])
    assert errors.min() > 1e-7
    assert errors.max() < 2e-5
