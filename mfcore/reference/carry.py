"""Evaluate a model on a law, with a cloud standing for the law wherever a cloud is needed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import validate as check
from ..layers import Layer, Transformer
from ..layers.stacks import as_transformer
from ..measures import Empirical, Measure, require_measure
from ..validate import Array

#: From (m, d) tokens to their (m, k) outputs.
Map = Callable[[Array], Array]


def require_model(model: Layer, law: Measure) -> Transformer:
    """`model` as a Transformer, if it is a self-attention model that can act on `law`."""
    model = as_transformer(model)
    if require_measure("law", law).dim != model.input_dim:
        raise ValueError(f"law has dimension {law.dim}, but model takes {model.input_dim}")
    return model


def has_closed_form(model: Layer, law: Measure) -> bool:
    """Whether ``model(law, x)`` can be computed. A layer that needs a cloud raises TypeError."""
    try:
        model(law, law.mean[None])
    except TypeError:
        return False
    return True


@dataclass(frozen=True)
class _Carried:
    """Layers, each with the context that it reads."""

    layers: tuple[Layer, ...]
    contexts: tuple[Measure, ...]

    def __call__(self, x: Array) -> Array:
        tokens = check.points("x", x, self.layers[0].input_dim)
        for layer, context in zip(self.layers, self.contexts, strict=True):
            tokens = layer._checked(context, tokens)
        return tokens


def carried(model: Transformer, law: Measure, cloud: Empirical, groups: int = 1) -> Map:
    """The function ``x -> model(law, x)``. `cloud` is carried through the layers once, here.

    With several `groups`, a point of the cloud reads only its own group on the way, which divides
    the work by their number. The function's queries read the whole cloud.
    """
    layers = model.layers
    first_is_exact = has_closed_form(layers[0], law)
    contexts = [law if first_is_exact else cloud]
    for i, previous in enumerate(layers[:-1]):
        if not any(later.uses_context for later in layers[i + 1 :]):
            cloud = Empirical(cloud.points[:1])  # any context will do from here
        if groups == 1 or len(cloud) == 1 or (i == 0 and first_is_exact):
            cloud = cloud.with_points(previous._checked(contexts[-1], cloud.points))
        else:
            cloud = _pushed_in_groups(previous, cloud, groups)
        contexts.append(cloud)
    return _Carried(layers, tuple(contexts))


def _pushed_in_groups(layer: Layer, cloud: Empirical, groups: int) -> Empirical:
    outputs = np.empty((len(cloud), layer.output_dim))
    for first in range(groups):
        rows = slice(first, None, groups)
        points = cloud.points[rows]
        group = Empirical.from_log_weights(points, cloud.log_weights[rows], normalize=True)
        outputs[rows] = layer._checked(group, points)
    return cloud.with_points(outputs)
