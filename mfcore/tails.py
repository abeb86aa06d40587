r"""Sub-Gaussian parameters of point clouds and exact laws, in the paper's definition.

A measure lies in :math:`\mathrm{SG}_{\alpha,\beta}` when
:math:`\mu(|x| > r) \le \alpha e^{-r^2/\beta}` for every :math:`r > 0`. The tail of a cloud is a
step function, so the condition binds just below each atom's radius and is checked exactly.
"""

import numpy as np

from . import validate as check
from .laws.radial import law_beta
from .measures import Empirical, Measure, require_measure
from .validate import Array

__all__ = ["log_tail", "subgaussian_alpha", "subgaussian_beta"]


def log_tail(cloud: Empirical) -> tuple[Array, Array]:
    r"""The distinct radii :math:`r` of the atoms, increasing, and :math:`\log\mu(|x| \ge r)`."""
    if not isinstance(require_measure("cloud", cloud), Empirical):
        raise TypeError(
            f"cloud must be a point cloud, got a {type(cloud).__name__}. For the class of an exact "
            "law use subgaussian_beta(law, alpha): a sample or nodes would understate its tail"
        )
    live = np.isfinite(cloud.log_weights)
    radii = np.hypot.reduce(cloud.points[live], axis=1, initial=0.0)
    order = np.argsort(radii)
    log_w = cloud.log_weights[live][order]
    outer = np.logaddexp.accumulate(log_w[::-1])[::-1]
    inner = np.exp(np.r_[-np.inf, np.logaddexp.accumulate(log_w)[:-1]] - outer[0])
    # A tail close to 1 is known accurately only through its complement.
    tail = np.where(inner < 0.5, np.log1p(-np.minimum(inner, 0.5)), outer - outer[0])
    distinct, first = np.unique(radii[order], return_index=True)
    return distinct, tail[first]


def subgaussian_beta(cloud: Measure, alpha: float) -> float:
    r"""The smallest :math:`\beta` with a cloud or a law in :math:`\mathrm{SG}_{\alpha,\beta}`.

    A cloud's is infinite at :math:`\alpha = 1` unless it has an atom at the origin, and is 0
    for :math:`\delta_0`. A value of :math:`\beta` means nothing without its :math:`\alpha`.

    For a law the value is never below the true one, and in a few dimensions is within about 5% of
    it. The exception is :math:`\alpha = 1`, where a mixture or a Gaussian that is not centred
    can get infinity.

    >>> import mfcore as mf
    >>> mf.subgaussian_beta(mf.Gaussian(0, 1), alpha=1)
    2.0
    """
    log_alpha = np.log(alpha := check.number("alpha", alpha, 1))
    if not isinstance(cloud, Empirical):
        return float(law_beta(require_measure("cloud", cloud), alpha))
    radii, tail = log_tail(cloud)
    away = radii > 0
    with np.errstate(divide="ignore", over="ignore"):
        ratios = (radii[away] / np.sqrt(abs(log_alpha - tail[away]))) ** 2
    return float(np.max(np.maximum(ratios, np.finfo(float).tiny), initial=0))  # never rounded to 0


def subgaussian_alpha(cloud: Empirical, beta: float) -> float:
    r"""The smallest :math:`\alpha \ge 1` with the cloud in :math:`\mathrm{SG}_{\alpha,\beta}`."""
    scale = check.positive("beta", beta)
    radii, tail = log_tail(cloud)
    with np.errstate(over="ignore"):
        return float(np.exp(np.max(tail + radii**2 / scale)))


def class_of(law: Measure, alpha: float, beta: float | None) -> tuple[float, float]:
    """The class that the caller gave, or the narrowest that holds `law` at this alpha."""
    alpha = check.number("alpha", alpha, 1)
    if beta is not None:
        return alpha, check.positive("beta", beta)
    if not 0 < (least := subgaussian_beta(law, alpha)) < np.inf:
        advice = "Raise alpha, if it is sub-Gaussian at all" if least else "Pass a positive beta"
        raise ValueError(f"law has beta = {least:g} at alpha = {alpha:g}. {advice}")
    return alpha, least
