"""What the theory guarantees for given weights."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from . import envelope
from .layers import Layer
from .layers.stacks import as_transformer
from .rounding import rounded_exp
from .validate import Array

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["Guarantees", "LayerGuarantee", "guarantees"]

#: With a smaller exponent, halving a bound takes more than thirty decades of N or of distance.
EMPTY_BELOW = 0.01

#: The sampling exponent is an infimum over k > 1, which is bounded on a grid of log(k - 1). With
#: this span and this many cells, the bound is within a quarter of a per cent in k - 1.
GRID_SPAN = 20
GRID_CELLS = 8192


class LayerGuarantee(NamedTuple):
    r"""One layer's row. The numbers are natural logarithms, since they soon leave float64.

    Attributes
    ----------
    name : str
        The layer's class.
    log_alpha, log_beta : float
        A class :math:`\mathrm{SG}_{\alpha,\beta}` that holds the layer's output.
    log_kappa : float
        :math:`c_A` times the :math:`\beta` of what the layer attends to, as `delta` tends to 0.
        It is the largest one inside a `Residual`, and :math:`\kappa = 0` without attention.
    log_exponent : float
        Every Hölder exponent below this one holds for the layer alone, on its inputs.
    """

    name: str
    log_alpha: float
    log_beta: float
    log_kappa: float
    log_exponent: float


@dataclass(frozen=True, repr=False)
class Guarantees:
    r"""Bounds for a model on :math:`\mathrm{SG}_{\alpha,\beta}`. Printing it gives a table,
    in which every number is rounded towards the weaker claim.

    Attributes
    ----------
    alpha, beta : float
        The class of the inputs.
    layers : tuple of LayerGuarantee
    log_holder_exponent, log_sampling_exponent : float
        Logarithms of the two exponents, which stay readable where those underflow to 0.
    """

    alpha: float
    beta: float
    layers: tuple[LayerGuarantee, ...]
    log_holder_exponent: float
    log_sampling_exponent: float

    @property
    def holder_exponent(self) -> float:
        r"""The model is Hölder continuous in :math:`\mathsf W_1` with every smaller exponent."""
        return float(np.exp(self.log_holder_exponent))

    @property
    def sampling_exponent(self) -> float:
        """The sampling error is at most :math:`N^{-R + o(1)}`, where :math:`R` is this number."""
        return float(np.exp(self.log_sampling_exponent))

    def table(self) -> "DataFrame":
        """`layers` as a pandas table, indexed from 1."""
        from pandas import DataFrame, RangeIndex

        return DataFrame(self.layers, index=RangeIndex(1, len(self.layers) + 1, name="layer"))

    def __repr__(self) -> str:
        lines = [
            *self._table_lines(),
            _claim("Hölder continuity", "every exponent below {}", self.log_holder_exponent),
            _claim("Sampling error", "at most N^(-{} + o(1))", self.log_sampling_exponent),
            "These are worst cases for the norms, with unknown constants.",
        ]
        return "\n".join(lines)

    def _table_lines(self) -> list[str]:
        rows = [
            ["layer", "alpha", "beta", "kappa", "exponent"],
            ["input", _down(np.log(self.alpha)), _down(np.log(self.beta)), "", ""],
        ]
        for number, layer in enumerate(self.layers, 1):
            sizes = [_up(layer.log_alpha), _up(layer.log_beta), _up(layer.log_kappa)]
            rows.append([f"{number} {layer.name}", *sizes, _down(layer.log_exponent)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _claim(subject: str, bound: str, log_exponent: float) -> str:
    """A bound with its exponent filled in, unless that is too small to matter."""
    if log_exponent < np.log(EMPTY_BELOW):
        return f"{subject}: no useful bound. The proved exponent is below {EMPTY_BELOW}."
    return f"{subject}: {bound.format(_down(log_exponent))}."


def _up(log: float) -> str:
    return rounded_exp(log, up=True)


def _down(log: float) -> str:
    return rounded_exp(log, up=False)


def guarantees(model: Layer, alpha: float, beta: float, delta: float = 0.1) -> Guarantees:
    r"""What is proved for `model` on inputs in :math:`\mathrm{SG}_{\alpha,\beta}`.

    The classes are those of `tail_envelope`. The Hölder exponent is
    `depth_holder_exponent` of the layers' :math:`\kappa`. With :math:`\gamma_k` that
    exponent for the input class :math:`k\beta`, the sampling exponent is
    :math:`\min(\gamma_1/\max(d, 2),\ \inf_{k>1}(k - 1 + \gamma_k/2))`, here rounded down.
    Chapter 13 proves that rate.

    Parameters
    ----------
    model : Layer
        A layer for which no bound is known raises ValueError. So does a layer of your own whose
        `lipschitz_bound` fails on any of a few thousand pairs of tokens.
    alpha, beta : float
        For a law, ``beta = subgaussian_beta(law, alpha)``.
    delta : float
        A smaller one gives each class a smaller beta and a larger alpha. No exponent depends on it.

    Examples
    --------
    >>> import mfcore as mf
    >>> round(mf.guarantees(mf.Attention(0.5, 1, 1), alpha=1, beta=2).holder_exponent, 6)
    0.75
    """
    layers = as_transformer(model).layers
    inputs = envelope.start(layers, alpha, beta, delta)
    steps = envelope.follow(layers, inputs, delta)
    rows = tuple(_row(layer, step) for layer, step in zip(layers, steps, strict=True))
    log_holder = _log_holder_exponents(steps).item()

    log_inside = log_holder - np.log(max(model.input_dim, 2))
    log_outside = _log_escape_exponent(layers, inputs, delta, log_inside)
    log_rate = float(min(log_inside, log_outside))
    return Guarantees(float(alpha), float(beta), rows, log_holder, log_rate)


def _row(layer: Layer, step: envelope.Step) -> LayerGuarantee:
    log_kappas = [log_kappa.item() for log_kappa in step.growth.log_kappas]
    return LayerGuarantee(
        name=type(layer).__name__,
        log_alpha=float(step.tokens.log_alpha),
        log_beta=float(step.tokens.log_beta),
        log_kappa=max(log_kappas, default=-np.inf),
        log_exponent=float(envelope.log_depth_exponent(log_kappas)),
    )


def _log_holder_exponents(steps: list[envelope.Step]) -> Array:
    """The whole model's exponent on each input class that was followed."""
    log_kappas = [log_kappa for step in steps for log_kappa in step.growth.log_kappas]
    one_for_each_class = steps[-1].tokens.log_limit_beta.shape
    return np.broadcast_to(envelope.log_depth_exponent(log_kappas), one_for_each_class)


def _log_escape_exponent(
    layers: tuple[Layer, ...], inputs: envelope.Tokens, delta: float, log_ceiling: float
) -> float:
    """The exponent that samples outside the class allow: at most inf (k - 1 + gamma_k / 2).

    It matters only where it is below the other term of the minimum, the ceiling. So the grid of
    k - 1 ends there.
    """
    log_excess = log_ceiling + np.linspace(-GRID_SPAN, 0, GRID_CELLS)  # the values of k - 1
    log_widths = np.logaddexp(0, log_excess)  # the values of k
    wider = inputs._replace(log_limit_beta=inputs.log_beta + log_widths)
    log_exponents = _log_holder_exponents(envelope.follow(layers, wider, delta))
    # As gamma_k falls with k, a cell of the grid is bounded below by taking k at its left end and
    # gamma_k at its right end. The first cell starts at k = 1.
    log_left_excess = np.r_[-np.inf, log_excess[:-1]]
    return np.logaddexp(log_left_excess, log_exponents - np.log(2)).min()
