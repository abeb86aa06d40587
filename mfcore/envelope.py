"""Follow a sub-Gaussian class through the layers, as in Theorem 3.3.

Each layer has a bound |G(mu, x)| <= offset + slope |x| on the class of its inputs. By Lemma B.2
that gives a class for its outputs, at the price of a factor 1 + delta in beta. Everything is kept
as a natural logarithm, because beta can be cubed at each layer.

Hölder exponents do not depend on alpha, so for them delta may tend to 0. The fields named `limit`
hold those values. They are arrays, so that one pass can follow several input classes.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import validate as check
from .layers import Affine, Attention, FeedForward, Layer, LayerNorm, Residual
from .lipschitz import check_lipschitz_bound
from .measures import Empirical
from .validate import Array

#: An upper bound on the maximum of 2 log(s) / (s + 1), from the proof of the growth bound.
GROWTH_OFFSET = 0.56

LOG_ZERO = -np.inf

#: The library's layers whose `lipschitz_bound` is proved, and needs no test.
_BOUNDED = (Affine, FeedForward)


class Tokens(NamedTuple):
    """What is known of the tokens between two layers."""

    log_alpha: float
    log_beta: float
    log_limit_beta: Array  # (input classes,)
    log_radius: float = np.inf  # no token is longer than the radius


class Growth(NamedTuple):
    """A layer's bound |G(mu, x)| <= offset + slope |x|, and the kappa of each attention in it."""

    log_offset: float
    log_slope: float
    log_limit_slope: Any  # a number, or (input classes,)
    log_kappas: tuple[Array, ...] = ()  # each (input classes,)


class Step(NamedTuple):
    """A layer's bound, and the tokens that leave the layer."""

    growth: Growth
    tokens: Tokens


def start(layers: Iterable[Layer], alpha: float, beta: float, delta: float) -> Tokens:
    """Check all that `follow` will be given, and return the tokens of the input's class."""
    alpha = check.number("alpha", alpha, 1)
    beta = check.positive("beta", beta)
    check.positive("delta", delta)
    _require_bounds(layers, beta)
    return Tokens(np.log(alpha), np.log(beta), log_limit_beta=np.log([beta]))


def _require_bounds(layers: Iterable[Layer], beta: float) -> None:
    """Refuse a layer for which no bound is known, or whose own bound is seen to be false."""
    for layer in layers:
        if isinstance(layer, Residual) and _is(layer, Residual):
            _require_bounds(layer.branch.layers, beta)
        elif not (_is(layer, Attention) or _is(layer, LayerNorm) or type(layer) in _BOUNDED):
            check_lipschitz_bound(layer, token_scale=np.sqrt(beta))


def follow(layers: Iterable[Layer], tokens: Tokens, delta: float) -> list[Step]:
    """One step for each layer. The layers must have passed `start`."""
    steps = []
    # Overflow gives infinity, which is still an upper bound, and a zero norm gives LOG_ZERO.
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        for layer in layers:
            growth = _growth(layer, tokens, delta)
            tokens = _image(tokens, growth, delta)
            steps.append(Step(growth, tokens))
    return steps


def log_depth_exponent(log_kappas: Sequence[Any] | Array) -> Any:
    """log g_1, where g_j = min(g_{j+1}, gamma*(kappa_j / sqrt(g_{j+1}))) and the last g is 1."""
    log_exponent: Any = np.float64(0)
    with np.errstate(over="ignore", invalid="ignore"):
        for log_kappa in reversed(log_kappas):
            log_square = _log_product(2 * log_kappa, -log_exponent)
            log_exponent = np.minimum(log_exponent, _log_sharp_exponent(log_square))
    return log_exponent


def _log_sharp_exponent(log_square: Any) -> Array:
    """log gamma*(kappa), from the logarithm of kappa^2."""
    is_weak = log_square <= np.log(2)
    weak = np.log1p(-np.exp(np.minimum(log_square, np.log(2))) / 4)
    strong = -log_square
    return np.where(is_weak, weak, strong)


def _log_product(first: Any, second: Any) -> Any:
    """The logarithm of a product. Infinity stands for a large number, so zero wins."""
    has_zero = np.isneginf(first) | np.isneginf(second)
    return np.where(has_zero, LOG_ZERO, first + second)[()]


def _is(layer: Layer, kind: type) -> bool:
    """Whether the layer computes the map of this class. A subclass may have a map of its own."""
    return layer._rule is kind


def _image(tokens: Tokens, growth: Growth, delta: float) -> Tokens:
    """The tokens after a map with this growth."""
    log_limit_beta = _log_product(tokens.log_limit_beta, 2 * growth.log_limit_slope)
    log_radius = np.logaddexp(growth.log_offset, _log_product(growth.log_slope, tokens.log_radius))
    if log_radius < np.inf:
        # By Lemma B.4, bounded tokens lie in the class with alpha = e and beta = radius^2.
        return Tokens(1.0, 2 * log_radius, log_limit_beta, log_radius)

    log_beta = tokens.log_beta + 2 * growth.log_slope
    if growth.log_offset == LOG_ZERO:  # without an offset, delta is not needed
        return Tokens(tokens.log_alpha, log_beta, log_limit_beta)
    if log_beta == np.inf:
        return Tokens(np.inf, np.inf, log_limit_beta)
    log_alpha = tokens.log_alpha + np.exp(2 * growth.log_offset - log_beta) / delta
    return Tokens(log_alpha, log_beta + np.log1p(delta), log_limit_beta)


def _growth(layer: Layer, tokens: Tokens, delta: float) -> Growth:
    if isinstance(layer, Attention) and _is(layer, Attention):
        return _attention_growth(layer, tokens)
    if isinstance(layer, Residual) and _is(layer, Residual):
        return _residual_growth(layer, tokens, delta)
    if isinstance(layer, LayerNorm) and _is(layer, LayerNorm):
        return Growth(np.log(layer.radius), LOG_ZERO, LOG_ZERO)
    return _lipschitz_growth(layer)


def _attention_growth(layer: Attention, tokens: Tokens) -> Growth:
    """The growth bound of each head, added up, and the skip."""
    value_norms = np.linalg.norm(layer.W @ layer.V, 2, axis=(1, 2))  # (heads,)
    score_norms = np.linalg.norm(layer.A, 2, axis=(1, 2))  # (heads,)
    log_skip = 0.0 if layer.skip else LOG_ZERO
    log_gain = np.log(value_norms.sum())

    # A head that writes nothing costs no exponent, however large its scores are.
    largest_score = score_norms[value_norms > 0].max(initial=0)
    log_kappa = _log_product(np.log(largest_score), tokens.log_limit_beta)

    if tokens.log_radius < np.inf:  # an average of bounded tokens is bounded
        log_offset = _log_product(log_gain, tokens.log_radius)
        return Growth(log_offset, log_skip, log_skip, (log_kappa,))

    log_mean_offset = np.log(np.sqrt(1 + tokens.log_alpha) + GROWTH_OFFSET) + tokens.log_beta / 2
    log_steepness = np.log(value_norms @ score_norms)  # the heads' slope, over beta
    return Growth(
        log_offset=_log_product(log_gain, log_mean_offset),
        log_slope=np.logaddexp(log_skip, _log_product(log_steepness, tokens.log_beta)),
        log_limit_slope=np.logaddexp(log_skip, _log_product(log_steepness, tokens.log_limit_beta)),
        log_kappas=(log_kappa,),
    )


def _residual_growth(layer: Residual, tokens: Tokens, delta: float) -> Growth:
    """The growth of the branch, with 1 added to its slope for the skip."""
    branch = Growth(LOG_ZERO, 0.0, 0.0)  # the identity
    for step in follow(layer.branch.layers, tokens, delta):
        branch = _compose(branch, step.growth)
    return branch._replace(
        log_slope=np.logaddexp(0, branch.log_slope),
        log_limit_slope=np.logaddexp(0, branch.log_limit_slope),
    )


def _compose(first: Growth, second: Growth) -> Growth:
    """The growth of one map followed by another."""
    log_carried_offset = _log_product(second.log_slope, first.log_offset)
    return Growth(
        log_offset=np.logaddexp(second.log_offset, log_carried_offset),
        log_slope=_log_product(second.log_slope, first.log_slope),
        log_limit_slope=_log_product(second.log_limit_slope, first.log_limit_slope),
        log_kappas=first.log_kappas + second.log_kappas,
    )


def _lipschitz_growth(layer: Layer) -> Growth:
    """A Lipschitz map of one token has |f(x)| <= |f(0)| + Lip(f) |x|."""
    assert layer.lipschitz_bound is not None
    origin = np.zeros((1, layer.input_dim))
    offset = np.linalg.norm(layer(Empirical(origin), origin))
    log_slope = np.log(layer.lipschitz_bound)
    return Growth(np.log(offset), log_slope, log_slope)
