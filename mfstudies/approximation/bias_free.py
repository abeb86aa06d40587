"""The construction without biases.

Three heads give each token one more coordinate c, which is close to 1. Each bias b then becomes a
weight, b c. The letters are those of "Without biases" in chapter 16. A law's *spread* is the h
defined there, the mean of (t - E t)_+.
"""

import numpy as np
from scipy.linalg import block_diag

from mfcore.layers import Attention, FeedForward, Layer
from mfcore.validate import Array

from .blueprint import Blueprint
from .forms import coordinates, network

#: c stays near 1 on samples up to this many times narrower or wider than the family's laws.
MARGIN = 8
#: The error in c may move a token or an output by this share of its law's spread.
ACCURACY = 1e-3
#: A token that lies L spreads from 0 magnifies the error in c by L, its leverage. In any family,
#: c is made accurate enough for at least this leverage.
MIN_LEVERAGE = 10
#: Every token passes through these units, so their number multiplies the memory of a push.
MAX_UNITS = 4096


def without_biases(layers: list[Layer], plan: Blueprint) -> list[Layer]:
    """`layers` with each bias b replaced by b c, after the layers that append c to each token."""
    result = append_constant(plan)
    for layer in layers:
        if isinstance(layer, Attention):
            result.append(_ignoring_constant(layer))
        elif isinstance(layer, FeedForward):
            result.append(_using_constant(layer, pass_on=layer is not layers[-1]))
    return result


def _ignoring_constant(head: Attention) -> Attention:
    """The same head, on tokens with one more coordinate."""
    return Attention(
        A=block_diag(head.A[0], 0), V=block_diag(head.V[0], 0), W=block_diag(head.W[0], 0)
    )


def _using_constant(layer: FeedForward, pass_on: bool) -> FeedForward:
    """The same network with c for 1. With `pass_on`, c is also its last output.

    Being positive, c passes through a single ReLU.
    """
    inner = block_diag(layer.W1, 1)
    inner[:-1, -1] = layer.b1
    outer = block_diag(layer.W2, 1)
    outer[:-1, -1] = layer.b2
    return FeedForward(inner, outer if pass_on else outer[:-1])


def append_constant(plan: Blueprint) -> list[Layer]:
    """x -> (x, c), with c = h psi(q) and psi a broken line through points of r^(-1/2)."""
    dim = len(plan.direction)
    _, widest = plan.spreads
    tolerance = _tolerance(plan)
    theta = tolerance / (MARGIN * widest) ** 2  # q's relative error is of order theta h^2
    kinks = _kinks(plan, tolerance)

    # Four more coordinates make room for w_+, w_-, h and h / Z.
    given, _ = coordinates(dim)
    no_units = np.zeros((0, dim + 1))
    make_room = network(given, no_units, np.eye(dim + 4, dim))
    token, _ = coordinates(dim + 4)
    x, plus, minus, h, h_over_z = np.split(token, range(dim, dim + 4))
    no_scores = 0 * np.outer(h, h)

    # Step 1, measure the spread. The slot of h holds the mean of t until w has been split.
    t = plan.direction[None] @ x
    mean_of_t = _head(no_scores, value=t, slot=h)
    w = t - h
    split = network(x, np.vstack([w, -w]), np.eye(dim + 4, dim + 2))  # -> (x, w_+, w_-, 0, 0)
    spread = _head(no_scores, value=plus, slot=h)

    # Step 2, square it.
    square = _head(-theta * np.outer(h, plus), value=minus, slot=h_over_z)
    h_times_q = (h_over_z - h) / theta

    # Step 3, divide: psi(q) is its first value, plus a bend times ReLU(q - r) at each kink r.
    heights = kinks**-0.5
    slopes = np.diff(heights) / np.diff(kinks)
    bends = np.diff(slopes, prepend=0, append=0)
    psi = np.append(heights[0], bends)
    units = np.vstack([h, h_times_q - kinks[:, None] * h])
    divide = network(x, units, block_diag(np.eye(dim), psi[None]))
    return [make_room, mean_of_t, split, spread, square, divide]


def _head(scores: Array, value: Array, slot: Array) -> Attention:
    """The head that adds a mean of the form `value` to the coordinate `slot`.

    `scores` is the outer product of a form of the query with one of the key. None of these forms
    has a constant, so their last entries are dropped.
    """
    return Attention(A=scores[:-1, :-1], V=value[:, :-1], W=slot[:, :-1].T)


def _tolerance(plan: Blueprint) -> float:
    """How far c may be from 1. Its error dilates the tokens and the outputs about 0."""
    narrowest, _ = plan.spreads
    token_leverage = np.abs(plan.knots).max() / narrowest
    output_spread = np.ptp(plan.stairs, axis=0).max()
    output_leverage = np.abs(plan.stairs).max() / output_spread if output_spread > 0 else 0
    return ACCURACY / max(token_leverage, output_leverage, MIN_LEVERAGE)


def _kinks(plan: Blueprint, tolerance: float) -> Array:
    """The points at which psi meets r^(-1/2). They cover the squares of all spreads."""
    narrowest, widest = plan.spreads
    log_first, log_last = 2 * np.log([narrowest / MARGIN, widest * MARGIN])
    # Between kinks whose logarithms are s apart, psi is too high by a share of 3 s^2 / 32. With
    # this step that is three quarters of the tolerance.
    log_step = np.sqrt(8 * tolerance)
    count = int((log_last - log_first) / log_step) + 2
    if count > MAX_UNITS:
        raise ValueError(
            f"without biases this family needs a layer of {count:,} units, above the limit of "
            f"{MAX_UNITS:,}: its laws or answers lie too far from 0 for their spread. Centre them"
        )
    return np.exp(np.linspace(log_first, log_last, count))
