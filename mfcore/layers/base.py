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

Affine = tuple[Array, Array]  # the matrix and the shift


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
    _rule: ClassVar[type] = object  # the class whose map this is

    def __init_subclass__(cls) -> None:
        parts = ("__call__", "heads")
        if any(getattr(cls, part, None) != getattr(cls._rule, part, None) for part in parts):
            cls._rule = cls  # and what a parent knows about its own map does not hold for this one
            for name in {"_affine", "_causal", "lipschitz_bound"} - vars(cls).keys():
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
        if isinstance(queries, Gaussian | GaussianMixture) and (affine := self._affine(context)):
            return queries.affine(*affine)
        cloud = require_cloud(name, queries, f"the pushforward by {type(self).__name__}")
        return cloud.with_points(self._checked(context, cloud.points))

    def _checked(self, mu: Measure, x: Array) -> Array:
        name = f"the output of {type(self).__name__}"
        return check.shaped(name, self(mu, x), (len(x), self.output_dim)).copy()

    def _unguarded(self) -> "Layer":
        """The same map, for a layer that refuses contexts it was not made for. Studies use it."""
        return self

    def _affine(self, mu: Measure) -> Affine | None:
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
        own = vars(self).get("lipschitz_bound", type(self).lipschitz_bound)
        init(self, *args, **kwargs)
        if self._rule is not cls._rule:
            vars(self)["lipschitz_bound"] = own

    return construct
