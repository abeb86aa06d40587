"""Try to refute the `lipschitz_bound` that a reader's layer declares.

No finite test can prove such a bound. This one looks for two tokens that the layer drives further
apart than the bound allows: at many scales, along the steepest directions, and across jumps.
"""

import numpy as np

from .layers import Layer
from .measures import Empirical
from .validate import Array

#: Tokens are tried from this share of their usual length, up to this multiple of it.
SMALLEST_SHARE = 1e-3
LARGEST_MULTIPLE = 1e6

#: The number of random pairs of tokens.
PAIRS = 256

#: The number of places at which the direction of steepest change is found. In many dimensions a
#: random direction is much less steep than that one.
JACOBIANS = 4

#: The step of the Jacobians' differences, as a share of the usual length of a token.
STEP = 1e-2

#: How often each pair is halved, to close in on a jump or a narrow steep part.
HALVINGS = 12

#: The share of its inputs and outputs by which a layer may be off. It may compute in float32.
ROUND_OFF = 1e-5


def check_lipschitz_bound(layer: Layer, token_scale: float) -> None:
    """Raise ValueError unless the layer declares a bound, and behaves as it declares.

    `token_scale` is the length of a typical token at the model's input. The layer may see other
    lengths, so the test spans a wide range about it and about 1.
    """
    bound = layer.lipschitz_bound
    if layer.uses_context or bound is None or not 0 <= bound < np.inf:
        raise ValueError(
            f"model has a {type(layer).__name__} layer, for which no bound is known. A layer of "
            "your own needs uses_context = False and a finite lipschitz_bound"
        )
    rng = np.random.default_rng(0)  # fixed, so that a layer is always accepted or always refused
    unit = min(token_scale, 1)
    scales = np.geomspace(SMALLEST_SHARE * unit, LARGEST_MULTIPLE * max(token_scale, 1), PAIRS)
    _require_map_of_one_token(layer, bound, unit * rng.normal(size=(PAIRS, layer.input_dim)))

    random_starts, random_ends = scales[:, None] * rng.normal(size=(2, PAIRS, layer.input_dim))
    steep_starts = unit * rng.normal(size=(JACOBIANS, layer.input_dim))
    steep_steps = [_steepest_step(layer, start, STEP * unit) for start in steep_starts]
    starts = np.vstack([random_starts, steep_starts])
    ends = np.vstack([random_ends, steep_starts + steep_steps])
    for _ in range(HALVINGS):
        _require_slopes_within(layer, bound, starts, ends, unit)
        starts, ends = _steeper_halves(layer, starts, ends)


def _images(layer: Layer, tokens: Array, context: Array | None = None) -> Array:
    """The layer's outputs, (n, output_dim). One that overflows becomes NaN, and refutes nothing."""
    mu = Empirical(tokens if context is None else context)
    with np.errstate(all="ignore"):
        images = np.array(layer(mu, tokens.copy()), dtype=float)
    images = images.reshape(len(tokens), layer.output_dim)
    return np.where(np.isfinite(images), images, np.nan)


def _lengths(rows: Array) -> Array:
    return np.hypot.reduce(rows, axis=1, initial=0.0)


def _require_map_of_one_token(layer: Layer, bound: float, tokens: Array) -> None:
    """Refuse a layer whose output for a token changes with the context or with the other rows."""
    few = tokens[: len(tokens) // 8]
    among_all = _images(layer, tokens)[: len(few)]
    alone = _images(layer, few, context=3 * np.abs(few))
    noise = ROUND_OFF * (_lengths(among_all) + bound * _lengths(tokens).max())
    if (_lengths(alone - among_all) > noise).any():
        raise ValueError(
            f"{type(layer).__name__} sets uses_context = False, but its output for a token depends "
            "on mu or on the other rows of x, or is random. No bound is known for such a layer"
        )


def _steepest_step(layer: Layer, token: Array, length: float) -> Array:
    """The step of this length from `token` along which the layer changes fastest."""
    neighbours = token + length * np.eye(len(token))
    changes = _images(layer, neighbours) - _images(layer, token[None])  # (input_dim, output_dim)
    directions, _, _ = np.linalg.svd(np.nan_to_num(changes), full_matrices=False)
    return length * directions[:, 0]


def _require_slopes_within(
    layer: Layer, bound: float, starts: Array, ends: Array, unit: float
) -> None:
    """Refuse the bound if some pair of tokens exceeds it by more than round-off."""
    start_images = _images(layer, starts)
    end_images = _images(layer, ends)
    before = _lengths(ends - starts)
    after = _lengths(end_images - start_images)
    input_sizes = _lengths(starts) + _lengths(ends) + unit
    output_sizes = _lengths(start_images) + _lengths(end_images)
    noise = ROUND_OFF * (bound * input_sizes + output_sizes)
    too_far = after > bound * before + noise
    if too_far.any():
        slope = np.max(after[too_far] / before[too_far])
        raise ValueError(
            f"{type(layer).__name__} declares lipschitz_bound = {bound:g}, but it moves two tokens "
            f"{slope:.4g} times as far apart as they were. Declare a bound that holds for all "
            "tokens. A map that jumps, or grows faster than linearly, has none"
        )


def _steeper_halves(layer: Layer, starts: Array, ends: Array) -> tuple[Array, Array]:
    """Cut each pair's segment in two, and keep the half over which the output changes more."""
    middles = (starts + ends) / 2
    middle_images = _images(layer, middles)
    first_change = _lengths(middle_images - _images(layer, starts))
    second_change = _lengths(_images(layer, ends) - middle_images)
    keep_first = (first_change > second_change)[:, None]
    return np.where(keep_first, starts, middles), np.where(keep_first, middles, ends)
