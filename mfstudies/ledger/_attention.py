"""Explicit bounds on attention: 3.2, 3.3, A.2, A.3 and B.13 to B.16.

Everything here is on the line, where the norm of a matrix is the size of a number.
"""

from itertools import product
from math import exp, log, sqrt

import numpy as np

from mfcore import theory
from mfcore.laws import Extremal
from mfcore.layers import Attention, FeedForward, Transformer
from mfcore.measures import Empirical
from mfcore.tails import log_tail, subgaussian_alpha
from mfcore.validate import Array
from mfcore.wasserstein import w1
from mfstudies import formulas

from ._comparison import Comparison, worst_of

#: The first matrix of a network whose units are the positive and the negative part of a token.
RELU_PAIR = np.array([[1.0], [-1.0]])


def identical_heads(count: int, score: float) -> Attention:
    """Heads with A = `score` and V = W = 1, for which a sum over heads loses nothing."""
    ones = np.ones((count, 1, 1))
    return Attention(score * ones, ones, ones)


def _two_atoms(alpha: float, beta: float, key: float) -> Empirical:
    """As much mass at `key` as the class allows, up to 1/2, and the rest as far left as it may."""
    log_key_mass = min(log(0.5), log(alpha) - key * key / beta)
    log_rest = np.log1p(-exp(log_key_mass))
    leftmost = -sqrt(beta * log(alpha))
    return Empirical.from_log_weights([leftmost, key], [log_rest, log_key_mass])


def linear_growth() -> list[Comparison]:
    """3.2 with the constants of `theory.growth_bound`, on two atoms and the extremal measure."""
    layer = identical_heads(1, 1.0)
    found = []
    for alpha, beta in product((1.0, 3.0, 100.0), (0.01, 1.0, 100.0)):
        queries = np.geomspace(0.1, 100, 200) / sqrt(beta)
        bounds = theory.growth_bound(queries, alpha, beta)
        cases = [f"alpha={alpha:g}, beta={beta:g}, x={x:.3g}" for x in queries]
        contexts = [_two_atoms(alpha, beta, key * sqrt(beta)) for key in (1, 3, 10, 30, 90)]
        for mu in [*contexts, Extremal(alpha, beta)]:
            lengths = np.abs(layer(mu, queries)[:, 0])
            without_skip = lengths - queries  # the skip connection would flatter the ratio
            found.append(worst_of(cases, without_skip, bounds))
    return found


def tail_preservation() -> list[Comparison]:
    """3.3: the least beta of each block's output, against `theory.tail_envelope`."""
    depth = 3
    block = Transformer([Attention(0.3, 1, 0.3), FeedForward(RELU_PAIR, [[1.0, -0.5]])])
    model = Transformer([block] * depth)
    found = []
    for alpha in (1.0, 3.0):
        mu = Extremal(alpha, 1).discretize(radius=25, spacing=0.1)
        # The nodes are a measure of their own, so start from the class that holds them.
        nodes_alpha = subgaussian_alpha(mu, 1.0)
        log_alphas, log_betas = theory.tail_envelope(model, nodes_alpha, 1.0, delta=0.1)
        images = model.trajectory(mu)
        for blocks in range(1, depth + 1):
            layers = 2 * blocks  # the envelope and the trajectory count attention and network apart
            image = images[layers]
            assert isinstance(image, Empirical)
            radii, log_tails = log_tail(image)
            least_beta = np.max(radii**2 / (log_alphas[layers] - log_tails))
            case = f"alpha={alpha:g}, depth {blocks}"
            found.append(Comparison(case, least_beta, exp(log_betas[layers])))
    return found


def truncation(heads: int) -> list[Comparison]:
    """A.2 and A.3 as repaired, with one atom just outside the ball, or well outside it."""
    layer = identical_heads(heads, 1.0)
    # These three are in the units that beta sets.
    scaled_tilts = np.array([0.001, 0.03, 0.3, 1.0, 2.0, 4.0])
    scaled_radii = (0.3, 1.0, 2.0, 4.0)
    scaled_gaps = (0.25, 0.5, 1.0, 2.0)  # from the ball to the atom
    grid = product((1.0, 3.0, 100.0), (0.01, 100.0), scaled_radii, scaled_gaps)
    found = []
    for alpha, beta, scaled_radius, scaled_gap in grid:
        R = scaled_radius * sqrt(beta)
        tilts = scaled_tilts / sqrt(beta)  # with A = 1, a query is its own tilt
        mu = _two_atoms(alpha, beta, (scaled_radius + scaled_gap) * sqrt(beta))
        projected = mu.with_points(np.clip(mu.points, -R, R))
        changes = np.abs(layer(mu, tilts) - layer(projected, tilts))[:, 0]
        bounds = heads * formulas.corrected_truncation_bound(tilts, R, alpha, beta)
        cases = [f"alpha={alpha:g}, beta={beta:g}, R={R:g}, tilt={tilt:g}" for tilt in tilts]
        found.append(worst_of(cases, changes, bounds))
    return found


def _pairs_in_ball(R: float) -> list[tuple[Empirical, Empirical]]:
    """A translation, an even split that is upset, and a light atom that appears far away."""
    ends = [-R, R]
    return [
        (Empirical([R]), Empirical([0.999 * R])),
        (Empirical(ends), Empirical(ends, [0.499, 0.501])),
        (Empirical(ends, [1, 0]), Empirical(ends, [1 - 1e-6, 1e-6])),
    ]


def _steepest_slope(outputs: Array, queries: Array) -> float:
    """Between neighbours, for outputs of shape (m, 1) and queries of shape (m,)."""
    return float(np.max(np.abs(np.diff(outputs[:, 0]) / np.diff(queries))))


def compact_bounds(heads: int, *, skip: bool) -> list[Comparison]:
    """B.13, or with the skip connection B.14: each line, with queries in the same ball."""
    skip_slope = 1 if skip else 0
    found = []
    for score, R in product((0.001, 0.3, 2.0), (0.5, 1.5)):
        layer = identical_heads(heads, score)
        queries = np.linspace(-R, R, 401)
        largest_score = score * R * R
        query_bound = skip_slope + heads * largest_score
        context_bound = heads * exp(4 * largest_score) * (1 + largest_score)
        case = f"c={score:g}, R={R:g}"
        for mu, nu in _pairs_in_ball(R):
            if skip:
                outputs = layer(mu, queries)
            else:
                outputs = layer.heads(mu, queries)[0]
                found.append(Comparison(f"size, {case}", np.abs(outputs).max(), R))
            query_slope = _steepest_slope(outputs, queries)
            context_slope = np.abs(layer(mu, queries) - layer(nu, queries)).max() / w1(mu, nu)
            found.append(Comparison(f"in x, {case}", query_slope, query_bound))
            found.append(Comparison(f"in mu, {case}", context_slope, context_bound))
    return found


def compact_lipschitz() -> list[Comparison]:
    """B.15, with the constant of `formulas.compact_lipschitz_bound`."""
    found = []
    for score, R, heads in product((0.001, -0.3, 0.3, -2.0, 2.0), (0.5, 1.5), (1, 3)):
        layer = identical_heads(heads, score)
        constant = formulas.compact_lipschitz_bound(R, abs(score), heads)
        case = f"A={score:g}, R={R:g}, H={heads}"
        for mu, nu in _pairs_in_ball(R):
            after = w1(layer.push(mu), layer.push(nu))
            found.append(Comparison(case, after, constant * w1(mu, nu)))
    return found


def token_growth() -> list[Comparison]:
    """B.16, with the product over layers of Lip(phi) (1 + sum of |W V|) as its constant."""
    clouds = [
        np.array([2.0]),
        np.array([-1.0, 2.0]),
        np.linspace(-3, 3, 50),
        np.append(np.zeros(20), 1e-3),
    ]
    network = FeedForward(RELU_PAIR, [[0.5, 0.25]])
    found = []
    for score, depth, tokens in product((-1.0, 0.0, 5.0), (1, 3), clouds):
        layer = identical_heads(2, score)
        block_gain = network.lipschitz_bound * (1 + np.abs(layer.W @ layer.V).sum())
        model = Transformer([layer, network] * depth)
        longest_output = np.abs(model(Empirical(tokens), tokens)).max()
        bound = block_gain**depth * np.abs(tokens).max()
        case = f"A={score:g}, depth {depth}, N={len(tokens)}"
        found.append(Comparison(case, longest_output, bound))
    return found
