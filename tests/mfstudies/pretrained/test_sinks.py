"""A decoder's trace, and what one key or a few can do, against mfcore's measures."""

import numpy as np
import pytest

import mfcore as mf
from mfstudies.pretrained import Trace, attend, load_decoder
from mfstudies.pretrained.sinks import RULES, Queries, kept_masses

POSITIONS = np.array([5, 8])


@pytest.fixture(params=["gpt2", "llama"])
def decoder(request, tiny):
    getattr(tiny, request.param)()
    return load_decoder(tiny.save())


def test_the_trace_follows_the_hidden_states_and_never_looks_ahead(decoder, ids):
    states = list(decoder.hidden_states(ids))
    short = list(decoder.trace(ids[0, :4]))
    for layer, trace in enumerate(decoder.trace(ids[0])):
        np.testing.assert_allclose(trace.stream, states[layer][0], atol=1e-5)
        np.testing.assert_allclose(trace.keys[:, :4], short[layer].keys, atol=1e-5)


def test_the_traces_values_have_their_length_after_the_output_map(decoder, ids):
    trace, block = next(decoder.trace(ids[0])), decoder._blocks[0]
    W = block.output.weight.reshape(block.heads, -1, 8)
    written = block.inputs(trace.stream, None).values @ W
    np.testing.assert_allclose(*(np.linalg.norm(x, axis=-1) for x in (trace.values, written)), 1e-5)


def test_a_decoders_passages_start_with_its_marker_if_it_has_one(decoder):
    rows = decoder.passages("the cat " * 9, 4)
    has_marker = decoder._frequencies is not None
    assert (rows[:, 0] == 0).all() == has_marker and (rows[:, 1:] != 0).all()
    with pytest.raises(ValueError, match="from 2 to 20"):
        decoder.passages("the", 21)


def test_a_decoder_refuses_a_padded_passage(decoder):
    with pytest.raises(ValueError, match="padding token"):
        next(decoder.trace([1, 1, 5, 6]))


def test_each_rule_keeps_the_keys_that_it_says():
    rng = np.random.default_rng(0)
    draws = np.array([kept_masses(10, 4, rng) for _ in range(3000)])
    assert ((draws > 0).sum(axis=-1) == 4).all()
    mean = dict(zip(RULES, draws.mean(axis=0), strict=True))
    assert mean["window"].tolist() == [0] * 6 + [0.25] * 4
    assert mean["window + first"].tolist() == [0.25] + [0] * 6 + [0.25] * 3
    np.testing.assert_allclose(mean["uniform + first"], [0.25] + [0.75 / 9] * 9, atol=0.01)
    for unbiased in ("uniform", "uniform + first, weighted"):
        np.testing.assert_allclose(mean[unbiased], 0.1, atol=0.01)
    np.testing.assert_allclose(draws[:, 4, 0], 0.1)


def random_trace(sharpness):
    q, k, v = np.random.default_rng(0).normal(size=(3, 2, 9, 3))
    return Trace(None, None, sharpness * q, k, v)


def output(trace, head, position, masses):
    """The head's output as a tilted mean of the pairs (key, value), over the values' spread."""
    values = trace.values[head] / np.sqrt(trace.values[head].var(axis=0).sum())
    mu = mf.Empirical(np.hstack([trace.keys[head], values]), masses / masses.sum())
    return mu.tilted_mean([np.r_[trace.queries[head, position], 0, 0, 0]])[0, 3:]


@pytest.mark.parametrize("sharpness", [1.0, 300.0])
def test_shifts_are_those_of_the_measures(sharpness):
    trace = random_trace(sharpness)
    queries = Queries(trace, POSITIONS)
    shifts = queries.shifts()
    for head, query in np.ndindex(2, 2):
        position = POSITIONS[query]
        seen = queries.seen[query]
        whole = output(trace, head, position, seen)
        for key in range(position + 1):
            without = output(trace, head, position, seen & (np.arange(9) != key))
            expected = np.linalg.norm(without - whole)
            np.testing.assert_allclose(shifts[head, query, key], expected, atol=1e-9)
        assert np.isnan(shifts[head, query, position + 1 :]).all()


def test_gap_and_distance_of_a_planted_key():
    keys, values = np.zeros((2, 1, 4, 1))
    keys[0, 0], values[0, 0] = 3.0, 4.0
    queries = Queries(Trace(None, None, np.ones((1, 4, 1)), keys, values), np.array([3]))
    np.testing.assert_allclose(np.ravel(queries.against_the_rest(0)), [3, 4 / np.sqrt(3)])
    np.testing.assert_allclose(queries.outputs, attend(np.ones((1, 1, 1)), keys, queries.values))
