"""Sampling bounds: 3.7, 3.8, 3.10, 3.11, B.17 and B.18, by simulation.

A law is replaced by a fresh sample of it. W1 is convex, so on average this can only increase the
left side. Unspecified constants are fitted on the two smallest sizes, and must serve the rest.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mfcore import theory
from mfcore import validate as check
from mfcore.laws import Gaussian, UniformBall
from mfcore.layers import Attention, FeedForward, Transformer
from mfcore.measures import Measure
from mfcore.wasserstein import w1
from mfstudies import formulas

from ._comparison import Comparison, fit_constant

REPLICATES, COARSE = {8: 96, 16: 64, 64: 24, 256: 6, 1024: 2}, 2
EYE = np.eye(3)
NORMAL, BALL = Gaussian(np.zeros(3), EYE), UniformBall(3)  # NORMAL is in SG(2^(3/2), 4)


def _sweep(
    name: str,
    error: Callable[[int], float],
    bound: Callable[[int], float],
    control: Callable[[int], float] = lambda N: N**-0.5,
) -> list[Comparison]:
    scales = [
        Comparison(f"{name}, N={N}", np.mean([error(N) for _ in range(R)]), bound(N), control(N))
        for N, R in REPLICATES.items()
    ]
    return fit_constant(scales, COARSE)


def _layer_error(
    layer: Attention, mu: Measure, eta: Measure | None, N: int, rng: Generator
) -> float:
    """W1 between the layer on samples, and the exact in-context map on fresh queries."""
    sampled = layer.push(mu.sample(N, rng), None if eta is None else eta.sample(N, rng))
    return w1(sampled, layer.push(mu, (mu if eta is None else eta).sample(N, rng)))


def compact_law(rng: Generator) -> list[Comparison]:
    """B.17, for the uniform law on a ball."""
    return _sweep(
        "ball",
        lambda N: w1(BALL.sample(N, rng), BALL.sample(N, rng)),
        lambda N: theory.sampling_bound(N, 3, compact=True),
    )


def subgaussian_law(rng: Generator) -> list[Comparison]:
    """B.18, for a Gaussian and N >= 2."""
    return _sweep(
        "Gaussian",
        lambda N: w1(NORMAL.sample(N, rng), NORMAL.sample(N, rng)),
        lambda N: theory.sampling_bound(N, 3),
    )


def subgaussian_layer(rng: Generator) -> list[Comparison]:
    """3.7 for one layer with kappa = 1, whose repaired rate is the printed one."""
    layer, gamma = Attention(EYE / 4, EYE, EYE), 0.99 * theory.sharp_holder_exponent(1)
    return _sweep(
        "Gaussian",
        lambda N: _layer_error(layer, NORMAL, None, N, rng),
        lambda N: theory.sampling_bound(N, 3, gamma),
    )


def compact_layer(rng: Generator) -> list[Comparison]:
    """3.8, for one strong layer."""
    layer = Attention(4 * EYE, EYE, EYE)
    return _sweep(
        "ball",
        lambda N: _layer_error(layer, BALL, None, N, rng),
        lambda N: theory.sampling_bound(N, 3, compact=True),
    )


def cross_layer(rng: Generator) -> list[Comparison]:
    """3.10 as repaired, with d = 3, d' = 6 and M = N. The controls claim the rate of d."""
    layer = Attention(np.eye(6, 3) / 4, EYE, np.eye(6, 3))
    normal, ball = Gaussian(np.zeros(6), np.eye(6)), UniformBall(6)
    context = formulas.printed_context_exponent(3, 1)
    return _sweep(
        "Gaussian queries",
        lambda N: _layer_error(layer, BALL, normal, N, rng),
        lambda N: N**-context + theory.sampling_bound(N, 6),
        lambda N: N ** (-1 / 3),
    ) + _sweep(
        "bounded queries",
        lambda N: _layer_error(layer, BALL, ball, N, rng),
        lambda N: N**-0.5 + theory.sampling_bound(N, 6, compact=True),
        lambda N: N**-0.5 + theory.sampling_bound(N, 3, compact=True),
    )


def whitening_transformer(depth: int) -> Transformer:
    r"""A transformer on :math:`\mathbb R^3`, without biases, that drives a Gaussian's scale to 1.

    Each of its `depth` blocks sends :math:`\mathcal N(0, s^2 I)` to the same law with
    :math:`s(3 - s^2)/2` for :math:`s`. The second head removes the mean that the first one adds.
    """
    layer = Attention([EYE / 4, 0 * EYE], [EYE, EYE], [-4 / 3 * EYE, 4 / 3 * EYE])
    split = np.vstack([EYE, -EYE])
    return Transformer([layer, FeedForward(split, 1.5 * split.T)] * check.count("depth", depth))


def approximation(rng: Generator) -> list[Comparison]:
    """3.11 as repaired: F = N(0, I) on a compact family of Gaussians, with epsilon = 1."""
    model, N, found = whitening_transformer(8), 256, []
    for s in (0.1, 0.3, 1.0):
        mu = NORMAL.affine(s * EYE, np.zeros(3))
        errors = [w1(model.push(mu.sample(N, rng)), NORMAL.sample(N, rng)) for _ in range(3)]
        found.append(Comparison(f"s={s:g}, N={N}", np.mean(errors), 1.0))
    return found
