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
    has_mass = np.isfinite(cloud.log_weights)
    radii = np.hypot.reduce(cloud.points[has_mass], axis=1, initial=0.0)  # squares could overflow
    order = np.argsort(radii)
    log_masses = cloud.log_weights[has_mass][order]

    # For each atom: the mass of it and all later ones, and the mass of all earlier ones.
    log_outside = np.logaddexp.accumulate(log_masses[::-1])[::-1]
    log_inside = np.r_[-np.inf, np.logaddexp.accumulate(log_masses)[:-1]]
    log_total = log_outside[0]

    # A tail close to 1 is known accurately only through its complement.
    inside = np.exp(log_inside - log_total)
    by_complement = np.log1p(-np.minimum(inside, 0.5))
    log_tails = np.where(inside < 0.5, by_complement, log_outside - log_total)

    distinct_radii, first_atoms = np.unique(radii[order], return_index=True)
    return distinct_radii, log_tails[first_atoms]


def subgaussian_beta(cloud: Measure, alpha: float) -> float:
    r"""The smallest :math:`\beta` with a cloud or a law in :math:`\mathrm{SG}_{\alpha,\beta}`.

    A cloud's is infinite at :math:`\alpha = 1` unless it has an atom at the origin, and is 0
    for :math:`\delta_0`. A value of :math:`\beta` means nothing without its :math:`\alpha`.

    For a law the value is never below the true one, and in a few dimensions is within about 5% of
    it. At :math:`\alpha = 1` it can be infinite for a mixture, or for a Gaussian that is not
    centred, even if the true one is finite. Any larger :math:`\alpha` avoids that.

    >>> import mfcore as mf
    >>> mf.subgaussian_beta(mf.Gaussian(0, 1), alpha=1)
    2.0
    """
    alpha = check.number("alpha", alpha, 1)
    if not isinstance(cloud, Empirical):
        return float(law_beta(require_measure("cloud", cloud), alpha))
    radii, log_tails = log_tail(cloud)
    off_origin = radii > 0
    room = np.abs(np.log(alpha) - log_tails[off_origin])  # abs turns -0.0 into 0.0
    with np.errstate(divide="ignore", over="ignore"):
        betas = (radii[off_origin] / np.sqrt(room)) ** 2
    betas = np.maximum(betas, np.finfo(float).tiny)  # underflow must not understate them
    return float(np.max(betas, initial=0))


def subgaussian_alpha(cloud: Empirical, beta: float) -> float:
    r"""The smallest :math:`\alpha \ge 1` with the cloud in :math:`\mathrm{SG}_{\alpha,\beta}`."""
    beta = check.positive("beta", beta)
    radii, log_tails = log_tail(cloud)
    with np.errstate(over="ignore"):
        return float(np.exp(np.max(log_tails + radii**2 / beta)))


def class_of(law: Measure, alpha: float, beta: float | None) -> tuple[float, float]:
    """The class that the caller gave, or the narrowest that holds `law` at this alpha."""
    alpha = check.number("alpha", alpha, 1)
    if beta is not None:
        return alpha, check.positive("beta", beta)
    least = subgaussian_beta(law, alpha)
    if least == 0:
        raise ValueError(f"law has beta = 0 at alpha = {alpha:g}. Pass a positive beta")
    if not least < np.inf:
        raise ValueError(
            f"law has beta = {least:g} at alpha = {alpha:g}. "
            "Raise alpha, if it is sub-Gaussian at all"
        )
    return alpha, least
