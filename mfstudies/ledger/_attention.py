"""Explicit bounds on attention: 3.2, 3.3, A.2, A.3 and B.13 to B.16."""

from itertools import product
from math import exp, log, prod, sqrt

import numpy as np

from mfcore import theory
from mfcore.laws import Extremal
from mfcore.layers import Attention, FeedForward, Transformer
from mfcore.measures import Empirical
from mfcore.tails import log_tail, subgaussian_alpha
from mfcore.validate import Array
from mfcore.wasserstein import w1
from mfstudies import formulas

from ._comparison import Comparison

RELU_PAIR = np.array([[1.0], [-1.0]])  # x = ReLU(x) - ReLU(-x)


def _two_atoms(alpha: float, beta: float, y: float) -> Empirical:
    """As much mass at y as the class allows, up to 1/2, and the rest as far left as it allows."""
    log_mass = min(log(0.5), log(alpha) - y * y / beta)
    return Empirical.from_log_weights(
        [-sqrt(beta * log(alpha)), y], [np.log1p(-exp(log_mass)), log_mass]
    )


def _heads(count: int, c: float) -> Attention:
    """Identical heads on the line, for which a sum over heads loses nothing."""
    ones = np.ones((count, 1, 1))
    return Attention(c * ones, ones, ones)


def linear_growth() -> list[Comparison]:
    """3.2 with the constants of `theory.growth_bound`, on two atoms and the extremal measure."""
    found = []
    for alpha, beta in product((1.0, 3.0, 100.0), (0.01, 1.0, 100.0)):
        x = np.geomspace(0.1, 100, 200) / sqrt(beta)
        right = x + theory.growth_bound(x, alpha, beta)
        atoms = [_two_atoms(alpha, beta, y * sqrt(beta)) for y in (1, 3, 10, 30, 90)]
        for mu in [*atoms, Extremal(alpha, beta)]:
            left = np.abs(_heads(1, 1.0)(mu, x)[:, 0])
            i = np.argmax((left - x) / (right - x))  # the skip connection would flatter the ratio
            case = f"alpha={alpha:g}, beta={beta:g}, x={x[i]:.3g}"
            found.append(Comparison(case, left[i] - x[i], right[i] - x[i]))
    return found


def tail_preservation() -> list[Comparison]:
    """3.3: the least beta of each layer's output, against `theory.tail_envelope`."""
    found = []
    block = Transformer([Attention(0.3, 1, 0.3), FeedForward(RELU_PAIR, [[1.0, -0.5]])])
    model = Transformer([block] * 3)
    for alpha in (1.0, 3.0):
        mu = Extremal(alpha, 1).discretize(radius=25, spacing=0.1)
        # The nodes are a measure of their own, so start from the class that holds them.
        start = subgaussian_alpha(mu, 1.0)
        envelope = zip(*theory.tail_envelope(model, start, 1.0, delta=0.1), strict=True)
        layers = list(zip(model.trajectory(mu), envelope, strict=True))
        for depth, (image, (log_alpha, log_beta)) in enumerate(layers[2::2], 1):
            assert isinstance(image, Empirical)
            radii, tail = log_tail(image)
            least = np.max(radii**2 / (log_alpha - tail))
            found.append(Comparison(f"alpha={alpha:g}, depth {depth}", least, exp(log_beta)))
    return found


def truncation(heads: int) -> list[Comparison]:
    """A.2 and A.3 as repaired, with one atom just outside the ball, or well outside it."""
    found = []
    scaled_tilts = np.array([0.001, 0.03, 0.3, 1.0, 2.0, 4.0])
    grid = product((1.0, 3.0, 100.0), (0.01, 100.0), (0.3, 1.0, 2.0, 4.0), (0.25, 0.5, 1.0, 2.0))
    for alpha, beta, inside, excess in grid:
        R, x = inside * sqrt(beta), scaled_tilts / sqrt(beta)
        mu = _two_atoms(alpha, beta, (inside + excess) * sqrt(beta))
        layer = _heads(heads, 1.0)
        left = np.abs(layer(mu, x) - layer(mu.with_points(np.clip(mu.points, -R, R)), x))[:, 0]
        right = heads * formulas.corrected_truncation_bound(x, R, alpha, beta)
        i = np.argmax(left / right)
        case = f"alpha={alpha:g}, beta={beta:g}, R={R:g}, tilt={x[i]:g}"
        found.append(Comparison(case, left[i], right[i]))
    return found


def _pairs_in_ball(R: float) -> list[tuple[Empirical, Empirical]]:
    """A translation, an even split that is upset, and a light atom that appears far away."""
    ends = [-R, R]
    return [
        (Empirical([R]), Empirical([0.999 * R])),
        (Empirical(ends), Empirical(ends, [0.499, 0.501])),
        (Empirical(ends, [1, 0]), Empirical(ends, [1 - 1e-6, 1e-6])),
    ]


def _slope(values: Array, x: Array) -> float:
    return float(np.max(np.abs(np.diff(values[:, 0]) / np.diff(x))))


def compact_bounds(heads: int, *, skip: bool) -> list[Comparison]:
    """B.13, or with the skip connection B.14: each line, with queries in the same ball."""
    found = []
    for c, R in product((0.001, 0.3, 2.0), (0.5, 1.5)):
        layer, x, u = _heads(heads, c), np.linspace(-R, R, 401), c * R * R
        for mu, nu in _pairs_in_ball(R):
            output = layer(mu, x) if skip else layer.heads(mu, x)[0]
            change = np.abs(layer(mu, x) - layer(nu, x)).max() / w1(mu, nu)
            case = f"c={c:g}, R={R:g}"
            if not skip:
                found.append(Comparison(f"size, {case}", np.abs(output).max(), R))
            found.append(Comparison(f"in x, {case}", _slope(output, x), skip + heads * u))
            found.append(Comparison(f"in mu, {case}", change, heads * exp(4 * u) * (1 + u)))
    return found


def compact_lipschitz() -> list[Comparison]:
    """B.15, with the constant of `formulas.compact_lipschitz_bound`."""
    found = []
    for c, R, heads in product((0.001, -0.3, 0.3, -2.0, 2.0), (0.5, 1.5), (1, 3)):
        layer, bound = _heads(heads, c), formulas.compact_lipschitz_bound(R, abs(c), heads)
        for mu, nu in _pairs_in_ball(R):
            left = w1(layer.push(mu), layer.push(nu))
            found.append(Comparison(f"A={c:g}, R={R:g}, H={heads}", left, bound * w1(mu, nu)))
    return found


def token_growth() -> list[Comparison]:
    """B.16, with the product over layers of Lip(phi) (1 + sum of |W V|) as its constant."""
    found = []
    clouds = [np.r_[2.0], np.r_[-1.0, 2.0], np.linspace(-3, 3, 50), np.r_[np.zeros(20), 1e-3]]
    for c, depth, tokens in product((-1.0, 0.0, 5.0), (1, 3), clouds):
        layer, network = _heads(2, c), FeedForward(RELU_PAIR, [[0.5, 0.25]])
        gain = 1 + np.abs(layer.W @ layer.V).sum()
        constant = prod([network.lipschitz_bound * gain] * depth)
        image = Transformer([layer, network] * depth)(Empirical(tokens), tokens)
        case = f"A={c:g}, depth {depth}, N={len(tokens)}"
        found.append(Comparison(case, np.abs(image).max(), constant * np.abs(tokens).max()))
    return found
