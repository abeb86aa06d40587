r"""The sharp exponents, the tail envelope and the sampling rates, in closed form.

Statement numbers refer to Cole, Nelsen and Furuya, arXiv:2610.07717. Throughout,
:math:`c_A = \max_h\|A_h\|` and :math:`\kappa = c_A\beta`. Arguments may be arrays and
broadcast against each other; numbers give a float.
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import validate as check
from .envelope import GROWTH_OFFSET, Tokens, log_depth_exponent, step
from .layers import Layer, Transformer
from .validate import Array

__all__ = [
    "aligned_holder_exponent",
    "causal_joint_exponent",
    "depth_holder_exponent",
    "gaussian_context_exponent",
    "gaussian_self_exponent",
    "growth_bound",
    "sampling_bound",
    "sharp_holder_exponent",
    "tail_envelope",
    "wp_holder_exponent",
]


def sharp_holder_exponent(kappa: ArrayLike) -> Any:
    r""":math:`\gamma^*`, the supremum of the Hölder exponents that hold for every layer.

    It is :math:`1 - \kappa^2/4` up to :math:`\kappa = \sqrt2`, and :math:`1/\kappa^2` beyond.
    """
    k = check.bounded("kappa", kappa, 0)
    return check.plain(np.where(k**2 <= 2, 1 - k**2 / 4, 1 / np.maximum(k**2, 2)))


def aligned_holder_exponent(kappa: ArrayLike) -> Any:
    r""":math:`\gamma^+`, the sharp exponent of self-attention with :math:`A = +c_A I`.

    It is :math:`1 - \kappa^2/4` up to :math:`\kappa = 1`, then :math:`1 - \kappa/4` up to
    :math:`\kappa = 3`, and :math:`1/(\kappa - 1)^2` beyond.
    """
    k = check.bounded("kappa", kappa, 0)
    return check.plain(
        np.where(k <= 3, 1 - k * np.minimum(k, 1) / 4, 1 / np.maximum(k - 1, 2) ** 2)
    )


def depth_holder_exponent(kappas: ArrayLike) -> float:
    r"""The supremum of the Hölder exponents that hold for every model with these :math:`\kappa_j`.

    It is :math:`g_1`, where :math:`g_{n+1} = 1` and
    :math:`g_j = \min(g_{j+1}, \gamma^*(\kappa_j/\sqrt{g_{j+1}}))`. The first layer comes first,
    and each :math:`\kappa_j` includes the growth of the tails before it, as in `guarantees`.

    >>> round(depth_holder_exponent([1, 1]), 4)
    0.6667
    """
    k = np.atleast_1d(check.bounded("kappas", kappas, 0))
    if k.ndim != 1 or not k.size:
        raise ValueError(f"kappas must hold one number for each layer, got shape {k.shape}")
    with np.errstate(divide="ignore"):
        return float(np.exp(log_depth_exponent(np.log(k))))


def wp_holder_exponent(kappa: ArrayLike) -> Any:
    r"""The counterpart of :math:`\gamma^*` in :math:`\mathsf W_p`, :math:`p \ge 2`:
    :math:`\min(1, 1/\kappa^2)`."""
    return check.plain(1 / np.maximum(check.bounded("kappa", kappa, 0), 1) ** 2)


def causal_joint_exponent(kappa: ArrayLike) -> Any:
    r"""The counterpart of :math:`\gamma^*` under a causal mask, when only the average over
    positions is in the class: :math:`1/(1+\kappa)^2`."""
    return check.plain(1 / (1 + check.bounded("kappa", kappa, 0)) ** 2)


def gaussian_context_exponent(strength: ArrayLike) -> Any:
    r"""The power of :math:`1/N` in the context error, when context and queries are both Gaussian.

    It is :math:`\min(1/2, 1/(1 + \lambda^2))`, where the strength :math:`\lambda` is the product
    of :math:`\|A\|` and the deviations of keys and queries.
    """
    return check.plain(np.minimum(0.5, 1 / (1 + check.bounded("strength", strength, 0) ** 2)))


def gaussian_self_exponent(strength: ArrayLike, dim: ArrayLike) -> Any:
    r"""The power of :math:`1/N` in the sampling error of self-attention on a standard Gaussian.

    With :math:`A = \lambda I` and :math:`V = W = I`, it is
    :math:`\min(1/\max(d, 2), 1/(1 + \lambda^2))`.
    """
    return check.plain(
        np.minimum(1 / check.bounded("dim", dim, 1), gaussian_context_exponent(strength))
    )


def growth_bound(t: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> Any:
    r"""Proposition 3.2 with explicit constants, at a tilt of length :math:`|t|`.

    :math:`|\nabla Z_\mu(t)| \le \beta|t| + \sqrt\beta\,(\sqrt{1 + \log\alpha} + 0.56)` on
    :math:`\mathrm{SG}_{\alpha,\beta}`. The slope :math:`\beta` cannot be lowered.
    """
    a, b = check.tail_class(alpha, beta)
    offset = np.sqrt(b) * (np.sqrt(1 + np.log(a)) + GROWTH_OFFSET)
    return check.plain(b * np.abs(check.array("t", t)) + offset)


def tail_envelope(
    model: Layer, alpha: float, beta: float, delta: float = 1.0
) -> tuple[Array, Array]:
    r"""Theorem 3.3 with explicit constants: a sub-Gaussian class for each layer's output.

    If :math:`|G(x)| \le a + b|x|`, then :math:`G` sends :math:`\mathrm{SG}_{\alpha,\beta}` into the
    class with :math:`\beta' = (1+\delta)b^2\beta` and
    :math:`\log\alpha' = \log\alpha + a^2/(\delta b^2\beta)`, for any :math:`\delta > 0`.
    (Lemma B.2 is :math:`\delta = 1`; at :math:`a = 0` the factor :math:`1+\delta` is not needed.)
    For attention, :math:`a` and :math:`b` come from `growth_bound`.

    Returns
    -------
    log_alpha, log_beta : arrays of length ``len(model.layers) + 1``
        The input's class first. They are logarithms because beta can be cubed at each layer.
    """
    slack = check.positive("delta", delta)
    log_beta = np.log(check.positive("beta", beta))
    classes = [Tokens(np.log(check.number("alpha", alpha, 1)), log_beta, log_beta)]
    for layer in Transformer([model]).layers:
        classes.append(step(layer, classes[-1], slack)[0])
    return np.array([c.alpha for c in classes]), np.array([c.beta for c in classes])


def sampling_bound(n: ArrayLike, dim: int, gamma: float = 1.0, *, compact: bool = False) -> Any:
    r"""The right side of Theorem 3.7, or with `compact` of Proposition 3.8, without its constant.

    Theorem 3.7 needs :math:`\gamma \le 1` to be a Hölder exponent on the enlarged class of
    Proposition B.7 with :math:`k = 7`. With an exponent on
    :math:`\mathrm{SG}_{\alpha,\beta}` alone it is false, already for one block; `guarantees` gives
    a rate that is true.
    """
    size = check.bounded("n", n, 1 if compact else 2)
    root = size ** (1 / check.count("dim", dim, 3))
    if (power := check.positive("gamma", gamma)) > 1:
        raise ValueError(f"gamma is a Hölder exponent, so must be at most 1, got {power:g}")
    if compact:
        if power != 1:
            warnings.warn("gamma is ignored: the bound with compact=True has none", stacklevel=2)
        return check.plain((1 + np.sqrt(np.log1p(root))) / root)
    return check.plain((np.sqrt(np.log(size) * (1 + np.log1p(root))) / root) ** power)
