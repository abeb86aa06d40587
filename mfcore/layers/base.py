"""What every layer can do, given its in-context map."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import validate as check
from .._immutable import Immutable
from ..laws import Gaussian, GaussianMixture
from ..measures import Empirical, Measure, require_cloud, require_measure
from ..validate import Array

AffineMap = tuple[Array, Array]  # the matrix and the shift


def measure_on(name: str, value: object, dim: int, reason: str) -> Measure:
    """`value`, if it is a measure in dimension `dim`."""
    measure = require_measure(name, value)
    if measure.dim != dim:
        raise ValueError(f"{name} has dimension {measure.dim}, but {reason} needs dimension {dim}")
    return measure


class Layer(Immutable):
    r"""An in-context map :math:`G(\mu, x)`: where the token :math:`x` goes in context :math:`\mu`.

    A subclass sets `input_dim` and `output_dim`, and defines ``__call__(mu, x)``.

    Attributes
    ----------
    input_dim, output_dim : int
        The dimensions of a token before and after the layer.
    uses_context : bool
        Set it to False if the map ignores `mu`, which is then not computed for it.
    lipschitz_bound : float or None
        For such a map, an upper bound on its Lipschitz constant. `guarantees` needs one.
    """

    _dimensions = ("input_dim", "output_dim")
    input_dim: int
    output_dim: int
    uses_context: bool = True
    lipschitz_bound: float | None = None
    #: The class that defined this layer's map. The library's shortcuts and bounds for `Attention`
    #: hold for a subclass only while its `_rule` is still `Attention`.
    _rule: ClassVar[type] = object

    def __init_subclass__(cls) -> None:
        """Take from a subclass with a map of its own all that its parent knew about the old map."""
        has_own_map = any(
            getattr(cls, method, None) != getattr(cls._rule, method, None)
            for method in ("__call__", "heads")
        )
        if has_own_map:
            cls._rule = cls
            for name in ("_affine", "_causal", "_push_each", "lipschitz_bound"):
                if name not in vars(cls):
                    setattr(cls, name, vars(Layer)[name])
        if "__init__" in vars(cls) and not inspect.isabstract(cls):
            cls.__init__ = _keeping_its_bound(cls, cls.__init__)  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.input_dim} -> {self.output_dim})"

    @abstractmethod
    def __call__(self, mu: Measure, x: Any) -> Array:
        r""":math:`G(\mu, x)` for each row of `x`: shape (m, input_dim) to (m, output_dim)."""

    def push(self, mu: Measure) -> Measure:
        r"""The output measure :math:`G(\mu,\cdot)_\#\mu`.

        A cloud gives a cloud with the same masses. A law whose image has no closed form raises
        TypeError.
        """
        measure = measure_on("mu", mu, self.input_dim, repr(self))
        return self._push(measure, measure, "mu")

    def causal(self, tokens: ArrayLike) -> Array:
        """The outputs under a causal mask: in every layer, token i attends to tokens 1 to i.

        Shape (n, input_dim) to (n, output_dim). It is exact, in memory linear in n.
        """
        return self._causal(check.points("tokens", tokens, self.input_dim))

    def _push(self, context: Measure, queries: Measure, name: str) -> Measure:
        """The image of `queries`, which an error calls `name`, under the map in `context`."""
        if isinstance(queries, Gaussian | GaussianMixture):
            affine = self._affine(context)
            if affine is not None:
                return queries.affine(*affine)
        cloud = require_cloud(name, queries, f"the pushforward by {type(self).__name__}")
        return cloud.with_points(self._checked(context, cloud.points))

    def _push_each(self, clouds: Array, weights: Array) -> Array:
        """`push` for many small clouds whose n tokens have the same `weights`.

        Shape (clouds, n, input_dim) to (clouds, n, output_dim).
        """
        if self.uses_context:
            return np.array([self._checked(Empirical(x, weights), x) for x in clouds])
        tokens = clouds.reshape(-1, self.input_dim)
        outputs = self._checked(Empirical(clouds[0], weights), tokens)
        return outputs.reshape(*clouds.shape[:2], self.output_dim)

    def _checked(self, mu: Measure, x: Array) -> Array:
        """The map's value, if it is finite and has the shape that the layer declares."""
        name = f"the output of {type(self).__name__}"
        return check.shaped(name, self(mu, x), (len(x), self.output_dim)).copy()

    def _unguarded(self) -> "Layer":
        """The same map, for a layer that refuses contexts it was not made for. Studies use it."""
        return self

    def _affine(self, mu: Measure) -> AffineMap | None:
        """The map in the context `mu`, if it is known to be affine there."""
        return None

    def _causal(self, x: Array) -> Array:
        if not self.uses_context:
            return self._checked(Empirical(x), x)
        rows = [self._checked(Empirical(x[: i + 1]), x[i : i + 1]) for i in range(len(x))]
        return np.concatenate(rows)


def _keeping_its_bound(cls: type[Layer], init: Callable[..., None]) -> Callable[..., None]:
    """A constructor whose `lipschitz_bound` does not pass to a subclass with another map."""

    @wraps(init)
    def construct(self: Layer, *args: Any, **kwargs: Any) -> None:
        bound_before = vars(self).get("lipschitz_bound", type(self).lipschitz_bound)
        init(self, *args, **kwargs)
        if self._rule is not cls._rule:  # `init` belongs to a parent, whose map was replaced
            vars(self)["lipschitz_bound"] = bound_before

    return construct
