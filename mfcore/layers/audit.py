"""What must be known of a model before a cloud can stand for a law in it."""

from collections.abc import Iterable

import numpy as np

from ..measures import Empirical
from ..validate import Array
from .attention import Attention
from .base import Layer
from .stacks import Residual
from .tokenwise import Affine, FeedForward, LayerNorm

#: A reader's layer is tried on this many tokens.
TRIAL_TOKENS = 64

#: The first so many of them count `HEAVY` times each, so that their weights matter.
HEAVY_TOKENS = 16
HEAVY = 4


def bounded(layers: Iterable[Layer], tokens: bool) -> tuple[bool, bool]:
    """Whether all keys are known to be bounded, and whether the outputs are.

    `tokens` says whether the inputs are. Attention with A = 0 scores nothing, so it has no keys.
    """
    keys = True
    for layer in layers:
        if isinstance(layer, Residual) and layer._rule is Residual:
            branch_keys, branch_outputs = bounded(layer.branch.layers, tokens)
            keys = keys and branch_keys
            tokens = tokens and branch_outputs
        elif isinstance(layer, Attention) and layer._rule is Attention:
            keys = keys and (tokens or not layer.A.any())
        elif layer.uses_context:
            keys = False
        elif layer._rule is LayerNorm:
            tokens = True
        else:
            tokens = tokens and layer.lipschitz_bound is not None
    return keys, tokens


def require_maps(layers: Iterable[Layer], cloud: Empirical, weighted: bool) -> None:
    """Refuse a reader's layer unless it acts, near `cloud`, as a map of a measure and a token.

    `weighted` says that the layers will be given contexts with unequal weights.
    """
    possible = np.flatnonzero(cloud.weights > 1e-30)
    rows = np.random.default_rng(0).choice(possible, TRIAL_TOKENS)
    rows = rows[np.argsort(cloud.points[rows, 0])]  # so that the heavy tokens lie to one side
    _try_in_turn(layers, cloud.points[rows], weighted)


def _try_in_turn(layers: Iterable[Layer], x: Array, weighted: bool) -> None:
    counts = np.where(np.arange(len(x)) < HEAVY_TOKENS, HEAVY, 1)
    for layer in layers:
        if isinstance(layer, Residual) and layer._rule is Residual:
            _try_in_turn(layer.branch.layers, x, weighted)
        elif layer._rule not in (Affine, Attention, FeedForward, LayerNorm):
            _try_own_layer(layer, x, counts, weighted)
        x = layer._checked(Empirical(np.repeat(x, counts, axis=0)), x)


def _try_own_layer(layer: Layer, x: Array, counts: np.ndarray, weighted: bool) -> None:
    """Ask the same question in ways that must give the same answer."""
    context = Empirical(np.repeat(x, counts, axis=0))
    expected = layer._checked(context, x)
    single_precision = 1e-5 * np.ptp(expected, axis=0).max()
    round_off = 1e-12 * max(np.abs(x).max(), np.abs(expected).max())

    def require_same(mu: Empirical, queries: Array, fault: str) -> None:
        gap = np.abs(layer._checked(mu, queries) - expected[: len(queries)]).max()
        if gap > single_precision + round_off:
            raise ValueError(
                f"{type(layer).__name__} is not a fixed map of a measure and a token, so its "
                f"output on a law is not defined: unless it is random, {fault}"
            )

    few = x[:HEAVY_TOKENS]
    require_same(context, few, "it mixes the rows of x. Read the other tokens from mu")
    if not layer.uses_context:
        require_same(Empirical(few), x, "it reads mu, although uses_context is False")
    elif weighted:
        fault = "it ignores the weights of mu. Use mu.weights with mu.points, or mu.mean"
        require_same(Empirical(x, counts / counts.sum()), x, fault)
