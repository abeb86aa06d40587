"""Layers made of layers."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from .. import validate as check
from ..measures import Empirical, Measure
from ..validate import Array
from .attention import Attention
from .base import AffineMap, Layer, measure_on


class Transformer(Layer):
    r"""Layers applied first to last, composed by the paper's diamond rule (eq. 2.5).

    .. math:: (G_2\diamond G_1)(\mu, x) = G_2\bigl(G_1(\mu,\cdot)_\#\mu,\ G_1(\mu, x)\bigr)

    Parameters
    ----------
    layers : iterable of Layer
        A nested transformer is replaced by its layers.
    """

    layers: tuple[Layer, ...]

    def __init__(self, layers: Iterable[Layer]) -> None:
        if not isinstance(layers, Iterable):
            raise TypeError(f"layers must be a list of layers, got {type(layers).__name__}")
        flat: list[Layer] = []
        for i, layer in enumerate(layers):
            if not isinstance(layer, Layer):
                raise TypeError(f"layers[{i}] must be a layer, got {type(layer).__name__}")
            if isinstance(layer, Attention) and layer.context_dim != layer.input_dim:
                raise ValueError(
                    f"layers[{i}] has A of shape {layer.A.shape[1:]}; self-attention needs a "
                    "square A. Use layer.push(mu, eta) for cross-attention"
                )
            if flat and flat[-1].output_dim != layer.input_dim:
                raise ValueError(
                    f"layers[{i}] takes dimension {layer.input_dim}, "
                    f"but layers[{i - 1}] gives dimension {flat[-1].output_dim}"
                )
            if isinstance(layer, Transformer) and layer._rule is Transformer:
                flat += layer.layers
            else:
                flat.append(layer)
        if not flat:
            raise ValueError("layers is empty: a transformer needs at least one layer")
        self.layers = tuple(flat)
        self.uses_context = any(layer.uses_context for layer in flat)

    @property
    def input_dim(self) -> int:  # type: ignore[override]
        """The dimension that the first layer takes."""
        return self.layers[0].input_dim

    @property
    def output_dim(self) -> int:  # type: ignore[override]
        """The dimension that the last layer gives."""
        return self.layers[-1].output_dim

    def __repr__(self) -> str:
        return f"Transformer({list(self.layers)})"

    def __call__(self, mu: Measure, x: ArrayLike) -> Array:
        r"""The in-context map :math:`\mathsf T(\mu, x)` for each row of `x`, shape (m, k).

        The context is pushed only as far as the last layer that uses it, so a model with one such
        layer at its start accepts every law.
        """
        context = measure_on("mu", mu, self.input_dim, "the first layer")
        queries = check.points("x", x, self.input_dim)
        for i, layer in enumerate(self.layers):
            inputs = queries
            queries = layer._checked(context, inputs)
            if not any(later.uses_context for later in self.layers[i + 1 :]):
                continue
            if isinstance(context, Empirical) and np.array_equal(context.points, inputs):
                context = context.with_points(queries)  # the queries are the context
            else:
                context = layer.push(context)
        return queries

    def trajectory(self, mu: Measure) -> list[Measure]:
        """`mu`, followed by its image after each layer."""
        measures = [mu]
        for layer in self.layers:
            measures.append(layer.push(measures[-1]))
        return measures

    def push(self, mu: Measure) -> Measure:
        r"""The output measure :math:`\mathsf T(\mu,\cdot)_\#\mu`."""
        if self._rule is not Transformer:
            return super().push(mu)
        for layer in self.layers:
            mu = layer.push(mu)
        return mu

    def _affine(self, mu: Measure) -> AffineMap | None:
        matrix = np.eye(self.input_dim)
        shift = np.zeros(self.input_dim)
        for layer in self.layers:
            step = layer._affine(mu)
            if step is None:
                return None
            step_matrix, step_shift = step
            matrix = step_matrix @ matrix
            shift = step_matrix @ shift + step_shift
            mu = layer.push(mu)
        return matrix, shift

    def _causal(self, x: Array) -> Array:
        for layer in self.layers:
            x = layer.causal(x)
        return x

    def _push_each(self, clouds: Array, weights: Array) -> Array:
        for layer in self.layers:
            clouds = layer._push_each(clouds, weights)
        return clouds


class Residual(Layer):
    r"""A skip connection around some layers: :math:`x + \mathsf T(\mu, x)`.

    ``Residual([LayerNorm(d), Attention(A, V, W, skip=False)])`` is a pre-norm block.

    Parameters
    ----------
    layers : iterable of Layer
        They are applied in turn, as the transformer `branch`.
    """

    branch: Transformer

    def __init__(self, layers: Iterable[Layer]) -> None:
        branch = Transformer(layers)
        if branch.input_dim != branch.output_dim:
            raise ValueError(
                f"layers take dimension {branch.input_dim} and give dimension "
                f"{branch.output_dim}; a Residual needs the two to agree"
            )
        self.branch = branch
        self.input_dim = self.output_dim = branch.input_dim
        self.uses_context = branch.uses_context

    def __repr__(self) -> str:
        return f"Residual({list(self.branch.layers)})"

    def __call__(self, mu: Measure, x: ArrayLike) -> Array:
        """Each row of `x`, plus its image under the branch."""
        return check.points("x", x, self.input_dim) + self.branch(mu, x)

    def _affine(self, mu: Measure) -> AffineMap | None:
        inner = self.branch._affine(mu)
        if inner is None:
            return None
        matrix, shift = inner
        return np.eye(self.input_dim) + matrix, shift

    def _causal(self, x: Array) -> Array:
        return x + self.branch.causal(x)

    def _push_each(self, clouds: Array, weights: Array) -> Array:
        return clouds + self.branch._push_each(clouds, weights)


def leaves(model: Layer) -> Iterator[Layer]:
    """The layers in `model` that are not made of other layers, in order."""
    if isinstance(model, Residual):
        yield from leaves(model.branch)
    elif isinstance(model, Transformer):
        for layer in model.layers:
            yield from leaves(layer)
    else:
        yield model


def as_transformer(model: object) -> Transformer:
    """The argument `model` as a transformer, which refuses cross-attention."""
    if not isinstance(model, Layer):
        raise TypeError(f"model must be a layer or a Transformer, got {type(model).__name__}")
    return Transformer([layer._unguarded() for layer in Transformer([model]).layers])
