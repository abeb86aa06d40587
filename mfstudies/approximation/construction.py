"""From a family of laws and an operator to a transformer."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from mfcore.layers import Layer, Transformer
from mfcore.measures import Empirical, Measure
from mfcore.validate import Array

from .bias_free import without_biases
from .blueprint import Blueprint, design
from .coverage import Coverage
from .family import Operator
from .layers import layers_of


class BuiltTransformer(Transformer):
    """The transformer that `construct` makes, which refuses a context outside its family.

    It raises ValueError if the context lies further from every one of its laws than sampling
    noise and the spacing of those laws explain. It does so inside a larger transformer too.

    ``mf.Transformer(model.layers)`` is the same network without this test. That network is what
    `approximation_error` and the other studies measure, so they work outside the family.
    """

    def __init__(self, layers: Iterable[Layer], coverage: Coverage) -> None:
        super().__init__(layers)
        self._coverage = coverage

    def __repr__(self) -> str:
        return f"BuiltTransformer({list(self.layers)})"

    def __call__(self, mu: Measure, x: ArrayLike) -> Array:
        self._require_covered("mu", mu)
        return super().__call__(mu, x)

    def trajectory(self, mu: Measure) -> list[Measure]:
        """`mu`, followed by its image after each layer."""
        self._require_covered("mu", mu)
        return super().trajectory(mu)

    def _causal(self, x: Array) -> Array:
        # Every prefix is a context. To keep the time linear, test one for each halving.
        length = len(x)
        while length > 0:
            self._require_covered(f"tokens[:{length}]", Empirical(x[:length]))
            length //= 2
        return super()._causal(x)

    def _unguarded(self) -> Transformer:
        return Transformer(self.layers)

    def _require_covered(self, name: str, mu: Measure) -> None:
        # The layers refuse anything else, and say why.
        if isinstance(mu, Empirical) and mu.dim == self.input_dim:
            self._coverage.require(name, mu)


def construct(
    laws: Iterable[Measure],
    operator: Operator,
    *,
    biases: bool = True,
    entries: int | None = None,
    knots: int | None = None,
    stairs: int | None = None,
) -> BuiltTransformer:
    """Build a transformer that turns each law into nearly ``operator(law)``, as in chapter 16.

    It recognises a law by a few means, its features. It looks up the nearest entry of a table,
    and sends each token to that entry's answer by its rank. Its time is linear in the number of
    tokens.

    The layers are those of the proof, but the numbers in them are practical stand-ins, and the
    features are fitted to `laws` by a regression. So the proof's bound on the error does not
    apply to this model: measure it on other laws with `approximation_error`.

    Nothing is random. A Gaussian, alone or in a mixture, is read from 1,024 evenly spread points,
    a point cloud as it is, and any other measure from 8,192 draws with a fixed seed.

    Parameters
    ----------
    laws : up to 8,192 measures of one dimension
        None may give a single point a mass above 0.01. Their dimension may be up to 4, but the
        defaults are chosen for the line and the plane.
    operator : callable
        ``operator(law)`` is a measure, which may have atoms and another dimension.
    biases : bool
        False gives the paper's own form (2.5), which has no biases. It takes three more heads.
    entries : int, optional
        The table's size, up to 2,048. The entries are then chosen one by one, each time taking the
        law that the table so far answers worst. By default every law is an entry.
    knots, stairs : int, optional
        Knots are the thresholds by which a token finds its rank, and stairs are the points to which
        tokens are sent. There may be up to 2,048 of each. By default there are 48 knots across
        each law and 128 stairs, or 128 and 512 if the answers are not on the line.

    Raises
    ------
    ValueError
        Among other causes, if no features tell two laws apart whose answers differ.
    """
    _require_flag(biases)  # before the work starts
    plan = design(laws, operator, entries=entries, knots=knots, stairs=stairs)
    return assemble(plan, biases)


def assemble(plan: Blueprint, biases: bool = True) -> BuiltTransformer:
    """The second half of `construct`: turn the numbers of `plan` into layers."""
    _require_flag(biases)
    layers = layers_of(plan)
    if not biases:
        layers = without_biases(layers, plan)
    return BuiltTransformer(layers, plan.coverage)


def _require_flag(biases: object) -> None:
    if not isinstance(biases, bool | np.bool_):
        raise TypeError(f"biases must be True or False, got {biases!r}")
