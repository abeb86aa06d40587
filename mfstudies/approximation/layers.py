"""A blueprint as layers: one function for each step of the proof in chapter 16.

The letters are the chapter's, and the formulas are written with `forms`. An arrow in a docstring
points to what a token holds after that step. From step 2 on, a token's first coordinate is its
rank u, and the others are the same for all tokens.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from mfcore.layers import Attention, FeedForward, Layer, Transformer
from mfcore.validate import Array

from .blueprint import Blueprint
from .forms import coordinates, network


class Steps(NamedTuple):
    """The layers of each step of the proof."""

    read: Transformer
    rank: Transformer
    look_up: Transformer
    blend: Transformer
    climb: Transformer


def steps_of(plan: Blueprint) -> Steps:
    """The construction with biases. Attention layers that would do nothing are left out."""
    return Steps(
        read=Transformer(_read(plan)),
        rank=Transformer([_rank(plan)]),
        look_up=Transformer(_look_up(plan)),
        blend=Transformer([_blend(plan)]),
        climb=Transformer([_climb(plan)]),
    )


def layers_of(plan: Blueprint) -> list[Layer]:
    """The layers of all the steps, in order."""
    return [layer for step in steps_of(plan) for layer in step.layers]


def _read(plan: Blueprint) -> list[Layer]:
    """Step 1: x -> (t, its own values, their means over the context).

    A token's own values are each rho_j(t), and then each feature's mix of ramps. A network
    computes them and appends as many zeros, to which a head adds the means.
    """
    slopes, offsets, feature_mix = plan.features
    x, one = coordinates(len(plan.direction))
    t = plan.direction[None] @ x

    # rho_j(t) = (ReLU(t - tau_(j-1)) - ReLU(t - tau_j)) / (tau_j - tau_(j-1))
    knot_units = t - plan.knots[:, None] * one
    rho_mix = -np.diff(np.eye(len(plan.knots)), axis=0) / np.diff(plan.knots)[:, None]
    feature_units = np.column_stack([slopes, offsets])
    averaged = len(rho_mix) + len(feature_mix)
    zeros = np.zeros((averaged, 0))  # rows without columns: outputs that no unit feeds
    append = network(
        kept=t,
        units=np.vstack([knot_units, feature_units]),
        mix=block_diag(1, rho_mix, feature_mix, zeros),
    )

    slots = np.eye(1 + 2 * averaged)
    own_values = slots[1 : 1 + averaged]
    means = slots[1 + averaged :]
    head = Attention(A=np.zeros_like(slots), V=own_values, W=means.T)
    return [append, head]


def _rank(plan: Blueprint) -> FeedForward:
    """Step 2: -> (u, f). The features f are moved so that the table's first entry lies at 0."""
    intervals = len(plan.knots) - 1
    feature_count = plan.entries.shape[1]
    averaged = intervals + feature_count
    token, one = coordinates(1 + 2 * averaged)
    rho = token[1 : 1 + intervals]
    means = token[1 + averaged :]
    # The masses are a_j - a_(j-1), where a_j is 1 less the mean of rho_j, and a_0 = 0.
    masses = -np.diff(means[:intervals], axis=0, prepend=one)
    f = means[intervals:] - plan.entries[0][:, None] * one

    # u is the sum of min(mass, rho) = mass - ReLU(mass - rho).
    kept = np.vstack([masses.sum(axis=0), f])
    subtract_from_u = np.zeros((len(kept), intervals))
    subtract_from_u[0] = -1
    mix = np.hstack([np.eye(len(kept)), subtract_from_u])
    return network(kept, masses - rho, mix)


def _look_up(plan: Blueprint) -> list[Layer]:
    """Step 3: -> (u, g_1, g_1 + g_2, ...), by a tournament of the entries' scores.

    Every round merges neighbouring groups of entries in pairs. A group's greatest score is held
    as its first member's score plus a lead, which is not negative and so passes through a single
    ReLU. Between rounds a token is (u, f, the leads).
    """
    carried = 1 + plan.entries.shape[1]  # u and f
    firsts = np.arange(len(plan.entries))  # the first member of each group
    dim = carried
    layers: list[Layer] = []
    while len(firsts) > 1:
        token, one = coordinates(dim)
        leads = token[carried:]
        best = _best_scores(_scores(plan, token, one), firsts, leads)

        # A merged group's lead is that of its first half, plus what its second half wins by.
        # The wins pass through a ReLU, so a loss adds nothing. An odd last group has no rival.
        kept_leads = leads[::2]
        first_halves = best[:-1:2]
        second_halves = best[1::2]
        wins = second_halves - first_halves
        firsts = firsts[::2]
        groups = len(firsts)
        new_leads = np.hstack([np.eye(groups, len(kept_leads)), np.eye(groups, len(wins))])
        mix = block_diag(np.eye(carried), new_leads)
        layers.append(network(token[:carried], np.vstack([kept_leads, wins]), mix))
        dim = carried + groups

    token, one = coordinates(dim)
    scores = _scores(plan, token, one)
    best = _best_scores(scores, firsts, leads=token[carried:])
    u = token[:1]
    g_units = one + scores - best  # g_i is the ReLU of this
    running_sums = np.tri(len(scores))
    layers.append(network(u, g_units, block_diag(1, running_sums)))
    return layers


def _scores(plan: Blueprint, token: Array, one: Array) -> Array:
    """The form (|f|^2 - D_i^2) / delta^2 of each entry, for a token that starts with (u, f)."""
    entries = plan.entries - plan.entries[0]
    f = token[1 : 1 + entries.shape[1]]
    squares = (entries**2).sum(axis=1, keepdims=True)
    return (2 * entries @ f - squares * one) / plan.delta**2


def _best_scores(scores: Array, firsts: np.ndarray, leads: Array) -> Array:
    """The form of each group's greatest score. Before the first round there are no leads."""
    if len(leads) == 0:
        return scores[firsts]
    return scores[firsts] + leads


def _blend(plan: Blueprint) -> FeedForward:
    """Step 4: -> (u, Q_1, ..., Q_L).

    With h_i = ReLU(1 - g_1 - ... - g_i), entry i has the share lambda_i = h_(i-1) - h_i. Since
    h_0 = 1 and h_n = 0, Q is the first entry's, plus h_i times the step from entry i to the next.
    """
    token, one = coordinates(1 + len(plan.entries))
    u = token[:1]
    running_sums = token[1:-1]  # without the last, whose h is 0
    mass_below = plan.shares.cumsum(axis=1)[:, :-1]  # (entries, L)
    steps = np.diff(mass_below, axis=0)
    return network(
        kept=u,
        units=one - running_sums,
        mix=block_diag(1, steps.T),
        shift=np.append(0, mass_below[0]),
    )


def _climb(plan: Blueprint) -> FeedForward:
    """Step 5: -> y_0 + the sum of (y_l - y_(l-1)) rho(1/2 + (u - Q_l) / eta)."""
    token, one = coordinates(len(plan.stairs))
    u = token[:1]
    Q = token[1:]
    edges = one / 2 + (u - Q) / plan.eta
    rises = np.diff(plan.stairs, axis=0).T  # (k, L)

    # rho(r) = ReLU(r) - ReLU(r - 1). With a single stair, an idle unit keeps the network valid.
    idle = 0 * one
    return network(
        kept=token[:0],  # nothing
        units=np.vstack([edges, edges - one, idle]),
        mix=np.hstack([rises, -rises, np.zeros((len(rises), 1))]),
        shift=plan.stairs[0],
    )
