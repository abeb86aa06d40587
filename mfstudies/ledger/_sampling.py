"""Sampling bounds: 3.7, 3.8, 3.10, 3.11, B.17 and B.18, by simulation.

A law is replaced by a fresh sample of it. W1 is convex, so on average this can only increase the
left side. Unspecified constants are fitted on the two smallest sizes, and must serve the rest.
"""

from collections.abc import Callable
from functools import partial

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
from ._continuity import JUST_BELOW

#: The number of replicates at each sample size. The error of a larger sample varies less.
REPLICATES = {8: 96, 16: 64, 64: 24, 256: 6, 1024: 2}

#: The number of those sizes on which a constant is fitted.
COARSE = 2

EYE = np.eye(3)
NORMAL = Gaussian(np.zeros(3), EYE)  # it lies in the class with alpha = 2^(3/2) and beta = 4
BALL = UniformBall(3)

#: A function of the sample size N.
OfSize = Callable[[int], float]


def _square_root_rate(N: int) -> float:
    """The usual control, which is too fast in three dimensions."""
    return N**-0.5


def _sweep(
    name: str, error: OfSize, bound: OfSize, control: OfSize = _square_root_rate
) -> list[Comparison]:
    """Compare the mean of a random `error` with `bound`, whose constant is fitted."""
    scales = []
    for N, replicates in REPLICATES.items():
        mean_error = float(np.mean([error(N) for _ in range(replicates)]))
        scales.append(Comparison(f"{name}, N={N}", mean_error, bound(N), control(N)))
    return fit_constant(scales, COARSE)


def _law_error(mu: Measure, rng: Generator, N: int) -> float:
    """W1 between two samples."""
    return w1(mu.sample(N, rng), mu.sample(N, rng))


def _self_attention_error(layer: Attention, mu: Measure, rng: Generator, N: int) -> float:
    """W1 between the layer on a sample, and the exact in-context map on fresh tokens."""
    sampled = layer.push(mu.sample(N, rng))
    exact = layer.push(mu, mu.sample(N, rng))
    return w1(sampled, exact)


def _cross_attention_error(
    layer: Attention, mu: Measure, eta: Measure, rng: Generator, N: int
) -> float:
    """W1 between the layer on two samples, and the exact in-context map on fresh queries."""
    sampled = layer.push(mu.sample(N, rng), eta.sample(N, rng))
    exact = layer.push(mu, eta.sample(N, rng))
    return w1(sampled, exact)


def compact_law(rng: Generator) -> list[Comparison]:
    """B.17, for the uniform law on a ball."""
    return _sweep(
        "ball",
        error=partial(_law_error, BALL, rng),
        bound=partial(theory.sampling_bound, dim=3, compact=True),
    )


def subgaussian_law(rng: Generator) -> list[Comparison]:
    """B.18, for a Gaussian and N >= 2."""
    return _sweep(
        "Gaussian",
        error=partial(_law_error, NORMAL, rng),
        bound=partial(theory.sampling_bound, dim=3, gamma=1),
    )


def subgaussian_layer(rng: Generator) -> list[Comparison]:
    """3.7 for one layer with kappa = 1, whose repaired rate is the printed one."""
    layer = Attention(EYE / 4, EYE, EYE)
    gamma = JUST_BELOW * theory.sharp_holder_exponent(1)
    return _sweep(
        "Gaussian",
        error=partial(_self_attention_error, layer, NORMAL, rng),
        bound=partial(theory.sampling_bound, dim=3, gamma=gamma),
    )


def compact_layer(rng: Generator) -> list[Comparison]:
    """3.8, for one strong layer."""
    layer = Attention(4 * EYE, EYE, EYE)
    return _sweep(
        "ball",
        error=partial(_self_attention_error, layer, BALL, rng),
        bound=partial(theory.sampling_bound, dim=3, compact=True),
    )


def cross_layer(rng: Generator) -> list[Comparison]:
    """3.10 as repaired, with d = 3, d' = 6 and M = N. The controls claim the rate of d."""
    layer = Attention(np.eye(6, 3) / 4, EYE, np.eye(6, 3))
    context_rate = formulas.printed_context_exponent(dim=3, kappa=1)
    gaussian_queries = _sweep(
        "Gaussian queries",
        error=partial(_cross_attention_error, layer, BALL, Gaussian(np.zeros(6), np.eye(6)), rng),
        bound=lambda N: N**-context_rate + theory.sampling_bound(N, dim=6, gamma=1),
        control=lambda N: N ** (-1 / 3),
    )
    bounded_queries = _sweep(
        "bounded queries",
        error=partial(_cross_attention_error, layer, BALL, UniformBall(6), rng),
        bound=lambda N: N**-0.5 + theory.sampling_bound(N, dim=6, compact=True),
        control=lambda N: N**-0.5 + theory.sampling_bound(N, dim=3, compact=True),
    )
    return gaussian_queries + bounded_queries


def whitening_transformer(depth: int) -> Transformer:
    r"""A transformer on :math:`\mathbb R^3`, without biases, that drives a Gaussian's scale to 1.

    Each of its `depth` blocks sends :math:`\mathcal N(0, s^2 I)` to the same law with
    :math:`s(3 - s^2)/2` for :math:`s`. The second head removes the mean that the first one adds.
    """
    depth = check.count("depth", depth)
    layer = Attention(A=[EYE / 4, 0 * EYE], V=[EYE, EYE], W=[-4 / 3 * EYE, 4 / 3 * EYE])
    signed_parts = np.vstack([EYE, -EYE])
    times_three_halves = FeedForward(signed_parts, 1.5 * signed_parts.T)
    return Transformer([layer, times_three_halves] * depth)


def approximation(rng: Generator) -> list[Comparison]:
    """3.11 as repaired: F = N(0, I) on a compact family of Gaussians, with epsilon = 1."""
    model = whitening_transformer(8)
    N = 256
    replicates = 3
    epsilon = 1.0
    found = []
    for s in (0.1, 0.3, 1.0):
        mu = NORMAL.affine(s * EYE, np.zeros(3))
        errors = []
        for _ in range(replicates):
            output = model.push(mu.sample(N, rng))
            errors.append(w1(output, NORMAL.sample(N, rng)))
        found.append(Comparison(f"s={s:g}, N={N}", float(np.mean(errors)), epsilon))
    return found
