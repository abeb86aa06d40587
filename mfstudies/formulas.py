r"""The paper's explicit exponents and lemmas, as printed and as repaired.

A function named ``printed_...`` gives a formula as it stands in the paper, whether or not it holds;
the book's ledger says where it does. One named ``corrected_...`` gives the ledger's repair of it.
The conventions are those of `mfcore.theory`, and :math:`\gamma^*` is its `sharp_holder_exponent`.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, erfcx

from mfcore import validate as check
from mfcore.validate import Array

__all__ = [
    "compact_lipschitz_bound",
    "corrected_conditioning_bound",
    "corrected_cross_exponent",
    "corrected_holder_exponent",
    "corrected_truncation_bound",
    "empirical_class",
    "expected_max_square",
    "first_moment_bound",
    "printed_conditioning_bound",
    "printed_context_exponent",
    "printed_cross_exponent",
    "printed_holder_exponent",
    "printed_truncation_bound",
    "projection_bound",
]


def printed_holder_exponent(alpha: ArrayLike, beta: ArrayLike, c_A: ArrayLike) -> Any:
    r"""The exponent of Theorem 3.4, :math:`k_2 / (k_1 + k_2)`. It is below :math:`\gamma^*`."""
    alpha, beta = check.tail_class(alpha, beta)
    c_A = check.bounded("c_A", c_A, 0)
    k1 = 5 * c_A
    k2 = np.minimum(1 / beta, 1 / (2 * (beta**3 * alpha**2 * c_A**2 + 1)))
    return check.plain(k2 / (k1 + k2))


def corrected_holder_exponent(kappa: ArrayLike) -> Any:
    r"""What the proof of Theorem 3.4 gives once repaired: :math:`1/(1 + 10\kappa(1+\kappa^2))`."""
    kappa = check.bounded("kappa", kappa, 0)
    return check.plain(1 / (1 + 10 * kappa * (1 + kappa**2)))


def printed_cross_exponent(alpha: ArrayLike, beta: ArrayLike, c_A: ArrayLike) -> Any:
    r"""The exponent of Theorem 3.9, :math:`k_2 / (k_1 + k_2)`. It can exceed :math:`\gamma^*`."""
    alpha, beta = check.tail_class(alpha, beta)
    c_A = check.bounded("c_A", c_A, 0)
    spread = beta**3 * alpha**2 * c_A**2 + 1
    k1 = 1 / (2 * beta * spread)
    k2 = 2 * np.sqrt(2 * c_A**2 / spread)
    return check.plain(k2 / (k1 + k2))


def corrected_cross_exponent(kappa: ArrayLike) -> Any:
    r"""Theorem 3.9's exponent once repaired: :math:`1/(1 + 4\sqrt2\,\kappa\sqrt{1+\kappa^2})`."""
    kappa = check.bounded("kappa", kappa, 0)
    return check.plain(1 / (1 + 4 * kappa * np.sqrt(2 * (1 + kappa**2))))


def printed_context_exponent(dim: ArrayLike, kappa: ArrayLike) -> Any:
    r"""The power of :math:`1/N` in Theorem 3.10's first case: :math:`1/(d(4\kappa + 1))`."""
    dim = check.bounded("dim", dim, 1)
    kappa = check.bounded("kappa", kappa, 0)
    return check.plain(1 / (dim * (4 * kappa + 1)))


def first_moment_bound(alpha: ArrayLike, beta: ArrayLike) -> Any:
    r""":math:`C_{\alpha,\beta}`, the largest mean of :math:`|y|` in the class. It is attained."""
    alpha, beta = check.tail_class(alpha, beta)
    inner = np.sqrt(np.log(alpha))  # at beta = 1, the extremal measure has no mass within this
    mean_excess = np.sqrt(np.pi) / 2 * erfcx(inner)
    return check.plain(np.sqrt(beta) * (inner + mean_excess))


def expected_max_square(n: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> Any:
    r"""The supremum in Lemma B.5: :math:`\beta(\log\alpha + 1 + 1/2 + \dots + 1/N)`."""
    alpha, beta = check.tail_class(alpha, beta)
    n = check.bounded("n", n, 1)
    harmonic_sum = digamma(n + 1) + np.euler_gamma
    return check.plain(beta * (np.log(alpha) + harmonic_sum))


def empirical_class(alpha: float, beta: float, k: float) -> tuple[float, float]:
    r"""The enlarged class of Proposition B.7, :math:`(3 + \alpha/(k-1),\ k\beta)`."""
    alphas, betas = check.tail_class(alpha, beta)
    k = check.number("k", k, 2, strict=True)
    return check.plain(3 + alphas / (k - 1)), check.plain(k * betas)


def projection_bound(radius: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> Any:
    r"""Lemma B.10: projection onto :math:`B_R` costs at most
    :math:`\alpha\beta e^{-R^2/\beta}/(2R)` in :math:`\mathsf W_1`."""
    alpha, beta = check.tail_class(alpha, beta)
    radius = check.bounded("radius", radius, 0, strict=True)
    return check.plain(alpha * beta / (2 * radius) * np.exp(-(radius**2) / beta))


def compact_lipschitz_bound(radius: ArrayLike, c_A: ArrayLike, gain: ArrayLike = 1.0) -> Any:
    r"""Lemma B.15, with a constant that works: :math:`(1 + 2g)\,e^{5c_AR^2}`.

    The gain is :math:`g = Hc_Vc_W`.
    """
    radius = check.bounded("radius", radius, 0, strict=True)
    c_A = check.bounded("c_A", c_A, 0)
    gain = check.bounded("gain", gain, 0)
    return check.plain((1 + 2 * gain) * np.exp(5 * c_A * radius**2))


def printed_truncation_bound(
    tilt: ArrayLike, radius: ArrayLike, alpha: ArrayLike, beta: ArrayLike
) -> Any:
    r"""The right side of Proposition A.2 at :math:`\|W\|\|V\| = 1`; `tilt` is :math:`\|A\|M`.

    Proposition A.3 multiplies it by :math:`Hc_Vc_W`. It can fail unless the tilt, the radius
    and :math:`\beta\alpha^2` are all at least 1.
    """
    alpha, beta = check.tail_class(alpha, beta)
    tilt = check.bounded("tilt", tilt, 0)
    radius = check.bounded("radius", radius, 0, strict=True)
    factor = (2 + radius) * tilt * (tilt * beta**2 / radius + 2 * beta)
    exponent = (beta * alpha * tilt) ** 2 / 2 + _truncation_exponent(tilt, radius, alpha, beta)
    return check.plain(alpha * factor * np.exp(exponent))


def corrected_truncation_bound(
    tilt: ArrayLike, radius: ArrayLike, alpha: ArrayLike, beta: ArrayLike
) -> Any:
    """What the proof of Proposition A.2 gives, for every tilt and radius."""
    alpha, beta = check.tail_class(alpha, beta)
    tilt = check.bounded("tilt", tilt, 0)
    radius = check.bounded("radius", radius, 0, strict=True)
    factor = (
        beta / radius
        + tilt * beta**2 / radius**2
        + 3 * tilt * beta
        + 2 * tilt**2 * beta**2 / radius
    )
    exponent = beta * tilt**2 / 2 + _truncation_exponent(tilt, radius, alpha, beta)
    return check.plain(alpha * factor * np.exp(exponent))


def _truncation_exponent(tilt: Array, radius: Array, alpha: Array, beta: Array) -> Array:
    """The part of the exponent that the printed and the repaired bound share."""
    return tilt * first_moment_bound(alpha, beta) - radius**2 / (2 * beta)


def printed_conditioning_bound(
    radius: ArrayLike, k: ArrayLike, alpha: ArrayLike, beta: ArrayLike
) -> Any:
    r"""The right side of Lemma B.6, whose factor :math:`1 + 2/(k\beta)^2` can be too small."""
    alpha, beta = check.tail_class(alpha, beta)
    radius = check.bounded("radius", radius, 0, strict=True)
    k = check.bounded("k", k, 2)
    return _conditioning_bound(1 + 2 / (k * beta) ** 2, radius, k, alpha, beta)


def corrected_conditioning_bound(
    radius: ArrayLike, k: ArrayLike, alpha: ArrayLike, beta: ArrayLike
) -> Any:
    """The right side of Lemma B.6 with the factor :math:`k/(k-1)`."""
    alpha, beta = check.tail_class(alpha, beta)
    radius = check.bounded("radius", radius, 0, strict=True)
    k = check.bounded("k", k, 2)
    return _conditioning_bound(k / (k - 1), radius, k, alpha, beta)


def _conditioning_bound(factor: Array, radius: Array, k: Array, alpha: Array, beta: Array) -> Any:
    """Lemma B.6, with this factor before its leading term."""
    decay = radius**2 / beta  # the mass outside the ball is at most alpha exp(-decay)
    if (decay <= np.log(alpha)).any():
        raise ValueError("radius must exceed sqrt(beta log alpha), or the ball may hold no mass")
    least_mass_inside = -np.expm1(np.log(alpha) - decay)
    leading_term = factor * np.exp(-decay / k)
    second_term = (1 + alpha / (k - 1)) * np.exp(-decay)
    return check.plain(alpha * (leading_term + second_term) / least_mass_inside)
