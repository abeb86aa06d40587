"""What the theory guarantees for given weights."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from . import validate as check
from .envelope import Tokens, log_depth_exponent, step
from .layers import Layer
from .layers.stacks import as_transformer
from .validate import Array

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["Guarantees", "LayerGuarantee", "guarantees"]

#: With a smaller exponent, halving a bound takes more than thirty decades of N or of distance.
EMPTY_BELOW = 0.01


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
        rows = [["layer", "alpha", "beta", "kappa", "exponent"]]
        rows += [["input", *map(_down, np.log([self.alpha, self.beta])), "", ""]]
        for number, (name, *sizes, exponent) in enumerate(self.layers, 1):
            rows.append([f"{number} {name}", *map(_up, sizes), _down(exponent)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        for claim, log in (
            ("Hölder continuous with every exponent below {}.", self.log_holder_exponent),
            ("Sampling error at most N^(-{} + o(1)).", self.log_sampling_exponent),
        ):
            lines.append(claim.format(_down(log)) if log > -np.inf else claim.format("R"))
            if log == -np.inf:
                lines.append("  This bound is empty: R is too small even for its logarithm.")
            elif log < np.log(EMPTY_BELOW):
                decades = _up(np.log(np.log10(2)) - log)
                lines.append(f"  This bound is empty in practice: it halves in {decades} decades.")
        return "\n".join([*lines, "These are worst cases for the norms, with unknown constants."])


def guarantees(model: Layer, alpha: float, beta: float, delta: float = 0.1) -> Guarantees:
    r"""What is proved for `model` on inputs in :math:`\mathrm{SG}_{\alpha,\beta}`.

    The classes are those of `tail_envelope`. The Hölder exponent is
    `depth_holder_exponent` of the layers' :math:`\kappa`. With :math:`\gamma_k` that
    exponent for the input class :math:`k\beta`, the corrected Theorem 3.7 gives the sampling
    exponent :math:`\min(\gamma_1/\max(d, 2),\ \inf_{k>1}(k - 1 + \gamma_k/2))`, here rounded down.

    Parameters
    ----------
    model : Layer
        A layer for which no bound is known raises ValueError.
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
    alpha, beta = check.number("alpha", alpha, 1), check.positive("beta", beta)
    slack = check.positive("delta", delta)

    def follow(log_k: Array) -> tuple[list[LayerGuarantee], Array]:
        tokens, rows = Tokens(np.log(alpha), np.log(beta), np.log(beta) + log_k), []
        kappas: list[Array] = []
        for layer in layers:
            tokens, growth = step(layer, tokens, slack)
            kappas += growth.kappas
            own = [kappa[0] for kappa in growth.kappas]
            logs = tokens.alpha, tokens.beta, max(own, default=-np.inf), log_depth_exponent(own)
            rows.append(LayerGuarantee(type(layer).__name__, *map(float, logs)))
        return rows, log_depth_exponent(kappas) + np.zeros_like(log_k)

    rows, (holder,) = follow(np.zeros(1))
    first = holder - np.log(max(model.input_dim, 2))
    # Only k - 1 below the first term can matter. As gamma_k falls with k, a cell of the grid is
    # bounded below by its left end for k and its right end for gamma_k.
    log_excess = np.r_[-np.inf, first + np.linspace(-20, 0, 8192)]
    _, enlarged = follow(np.logaddexp(0, log_excess[1:]))
    second = np.logaddexp(log_excess[:-1], enlarged - np.log(2)).min()
    return Guarantees(alpha, beta, tuple(rows), float(holder), float(min(first, second)))


def _rounded(log: float, up: bool) -> str:
    """The number with this natural logarithm, however large or small, rounded up or down."""
    if np.isinf(log):
        return f"{np.exp(log):g}"
    rounding = ROUND_CEILING if up else ROUND_FLOOR
    if abs(log) >= 700:
        return f"10^({float(Context(4, rounding).create_decimal(log / np.log(10))):.4g})"
    # The logarithm's own round-off must not turn 0.75 into 0.749, nor an exponent below 1 into 1.
    nudge = -1e-15 * (2 + abs(log)) if up else 2e-15 * abs(log)
    number = Decimal(log + nudge).exp(Context(400))
    return f"{float(Context(3, rounding).create_decimal(number)):.3g}"


_up, _down = partial(_rounded, up=True), partial(_rounded, up=False)
