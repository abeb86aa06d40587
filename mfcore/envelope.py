"""Follow a sub-Gaussian class through the layers (Theorem 3.3), in logarithms."""

from typing import Any, NamedTuple

import numpy as np

from .layers import Attention, Layer, LayerNorm, Residual
from .measures import Empirical
from .validate import Array

#: An upper bound on the maximum of 2 log(s) / (s + 1), from the proof of the growth bound.
GROWTH_OFFSET = 0.56


class Tokens(NamedTuple):
    """What is known of the tokens between two layers. Every field is a logarithm."""

    alpha: float
    beta: float
    limit: Array  # beta as delta tends to 0, for each of several input classes
    radius: float = np.inf


class Growth(NamedTuple):
    """The logarithms of a and b in |G(mu, x)| <= a + b |x|, and of the kappas inside G."""

    a: float
    b: float
    limit: Any  # b as delta tends to 0
    kappas: tuple[Array, ...] = ()


def step(layer: Layer, tokens: Tokens, delta: float) -> tuple[Tokens, Growth]:
    """The tokens after a layer. Overflow gives infinity, which is still an upper bound."""
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        growth = _growth(layer, tokens, delta)
        limit = _times(tokens.limit, 2 * growth.limit)
        if (radius := np.logaddexp(growth.a, _times(growth.b, tokens.radius))) < np.inf:
            return Tokens(1.0, 2 * radius, limit, radius), growth  # Lemma B.4, with beta = radius^2
        alpha, beta = tokens.alpha, tokens.beta + 2 * growth.b
        if growth.a > -np.inf:
            alpha = alpha + np.exp(2 * growth.a - beta) / delta if beta < np.inf else np.inf
            beta += np.log1p(delta)
        return Tokens(alpha, beta, limit), growth


def _times(first: Any, second: Any) -> Any:
    """The logarithm of a product. Infinity stands for a large number, so zero wins."""
    return np.where(np.isneginf(first) | np.isneginf(second), -np.inf, first + second)[()]


def _growth(layer: Layer, tokens: Tokens, delta: float) -> Growth:
    rule = layer._rule  # a subclass with a map of its own has none of its parent's bounds
    if isinstance(layer, Attention) and rule is Attention:
        return _attention(layer, tokens)
    if isinstance(layer, Residual) and rule is Residual:
        total = Growth(-np.inf, 0.0, 0.0)
        for inner in layer.branch.layers:
            tokens, g = step(inner, tokens, delta)
            a = np.logaddexp(g.a, _times(g.b, total.a))
            b, limit = _times(g.b, total.b), _times(g.limit, total.limit)
            total = Growth(a, b, limit, total.kappas + g.kappas)
        return total._replace(b=np.logaddexp(0, total.b), limit=np.logaddexp(0, total.limit))
    if isinstance(layer, LayerNorm) and rule is LayerNorm:
        return Growth(np.log(layer.radius), -np.inf, -np.inf)
    if layer.uses_context or (slope := layer.lipschitz_bound) is None or not 0 <= slope < np.inf:
        raise ValueError(
            f"model has a {type(layer).__name__} layer, for which no bound is known. A layer of "
            "your own needs uses_context = False and a finite lipschitz_bound"
        )
    origin = np.zeros((1, layer.input_dim))
    at_origin = np.linalg.norm(layer(Empirical(origin), origin))
    return Growth(np.log(at_origin), np.log(slope), np.log(slope))


def _attention(layer: Attention, tokens: Tokens) -> Growth:
    values, scores = (np.linalg.norm(m, 2, axis=(1, 2)) for m in (layer.W @ layer.V, layer.A))
    skip, gain, slope = np.log([float(layer.skip), values.sum(), values @ scores])
    kappa = _times(np.log(scores[values > 0].max(initial=0)), tokens.limit)
    if tokens.radius < np.inf:  # an average of bounded tokens is bounded
        return Growth(_times(gain, tokens.radius), skip, skip, (kappa,))
    offset = np.log(np.sqrt(1 + tokens.alpha) + GROWTH_OFFSET) + tokens.beta / 2
    b, limit = (np.logaddexp(skip, _times(slope, beta)) for beta in (tokens.beta, tokens.limit))
    return Growth(_times(gain, offset), b, limit, (kappa,))


def log_depth_exponent(log_kappas: Any) -> Any:
    """log g_1, where g_j = min(g_{j+1}, gamma*(kappa_j / sqrt(g_{j+1}))) and the last g is 1."""
    log_g = np.float64(0)
    with np.errstate(over="ignore", invalid="ignore"):
        for log_kappa in reversed(log_kappas):
            square = _times(2 * log_kappa, -log_g)
            weak = np.log1p(-np.exp(np.minimum(square, 1)) / 4)
            log_g = np.minimum(log_g, np.where(square <= np.log(2), weak, -square))
    return log_g
