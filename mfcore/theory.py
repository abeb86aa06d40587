r"""The sharp exponents, the tail envelope and the sampling rates, in closed form.

Statement numbers refer to Cole, Nelsen and Furuya, arXiv:2610.07717. Throughout,
:math:`c_A = \max_h\|A_h\|` and :math:`\kappa = c_A\beta`. Arguments may be arrays and
broadcast against each other; numbers give a float.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import envelope
from . import validate as check
from .layers import Layer
from .layers.stacks import as_transformer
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
    square = check.bounded("kappa", kappa, 0) ** 2
    weak = 1 - square / 4
    strong = 1 / np.maximum(square, 2)  # the maximum avoids dividing by 0 where it is not used
    return check.plain(np.where(square <= 2, weak, strong))


def aligned_holder_exponent(kappa: ArrayLike) -> Any:
    r""":math:`\gamma^+`, the sharp exponent of self-attention with :math:`A = +c_A I`.

    It is :math:`1 - \kappa^2/4` up to :math:`\kappa = 1`, then :math:`1 - \kappa/4` up to
    :math:`\kappa = 3`, and :math:`1/(\kappa - 1)^2` beyond.
    """
    kappa = check.bounded("kappa", kappa, 0)
    weak = 1 - kappa**2 / 4
    moderate = 1 - kappa / 4
    strong = 1 / np.maximum(kappa - 1, 2) ** 2  # the maximum avoids dividing by 0
    return check.plain(np.select([kappa <= 1, kappa <= 3], [weak, moderate], strong))


def depth_holder_exponent(kappas: ArrayLike) -> float:
    r"""The supremum of the Hölder exponents that hold for every model with these :math:`\kappa_j`.

    It is :math:`g_1`, where :math:`g_{n+1} = 1` and
    :math:`g_j = \min(g_{j+1}, \gamma^*(\kappa_j/\sqrt{g_{j+1}}))`. The first layer comes first,
    and each :math:`\kappa_j` includes the growth of the tails before it, as in `guarantees`.

    >>> round(depth_holder_exponent([1, 1]), 4)
    0.6667
    """
    kappas = np.atleast_1d(check.bounded("kappas", kappas, 0))
    if kappas.ndim != 1 or kappas.size == 0:
        raise ValueError(f"kappas must hold one number for each layer, got shape {kappas.shape}")
    with np.errstate(divide="ignore"):
        log_kappas = np.log(kappas)
    return float(np.exp(envelope.log_depth_exponent(log_kappas)))


def wp_holder_exponent(kappa: ArrayLike) -> Any:
    r"""The counterpart of :math:`\gamma^*` in :math:`\mathsf W_p`, :math:`p \ge 2`:
    :math:`\min(1, 1/\kappa^2)`."""
    kappa = check.bounded("kappa", kappa, 0)
    return check.plain(1 / np.maximum(kappa, 1) ** 2)


def causal_joint_exponent(kappa: ArrayLike) -> Any:
    r"""The counterpart of :math:`\gamma^*` under a causal mask, when only the average over
    positions is in the class: :math:`1/(1+\kappa)^2`."""
    kappa = check.bounded("kappa", kappa, 0)
    return check.plain(1 / (1 + kappa) ** 2)


def gaussian_context_exponent(strength: ArrayLike) -> Any:
    r"""The power of :math:`1/N` in the context error, when context and queries are both Gaussian.

    It is :math:`\min(1/2, 1/(1 + \lambda^2))`, where the strength :math:`\lambda` is the product
    of :math:`\|A\|` and the deviations of keys and queries.
    """
    strength = check.bounded("strength", strength, 0)
    return check.plain(np.minimum(0.5, 1 / (1 + strength**2)))


def gaussian_self_exponent(strength: ArrayLike, dim: ArrayLike) -> Any:
    r"""The power of :math:`1/N` in the sampling error of self-attention on a standard Gaussian.

    With :math:`A = \lambda I` and :math:`V = W = I`, it is
    :math:`\min(1/\max(d, 2), 1/(1 + \lambda^2))`.
    """
    dim = check.bounded("dim", dim, 1)
    return check.plain(np.minimum(1 / dim, gaussian_context_exponent(strength)))


def growth_bound(t: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> Any:
    r"""Proposition 3.2 with explicit constants, at a tilt of length :math:`|t|`.

    :math:`|\nabla Z_\mu(t)| \le \beta|t| + \sqrt\beta\,(\sqrt{1 + \log\alpha} + 0.56)` on
    :math:`\mathrm{SG}_{\alpha,\beta}`. The slope :math:`\beta` cannot be lowered.
    """
    alpha, beta = check.tail_class(alpha, beta)
    length = np.abs(check.array("t", t))
    offset = np.sqrt(beta) * (np.sqrt(1 + np.log(alpha)) + envelope.GROWTH_OFFSET)
    return check.plain(beta * length + offset)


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
    layers = as_transformer(model).layers
    inputs = envelope.start(layers, alpha, beta, delta)
    classes = [inputs] + [step.tokens for step in envelope.follow(layers, inputs, delta)]
    log_alphas = np.array([tokens.log_alpha for tokens in classes])
    log_betas = np.array([tokens.log_beta for tokens in classes])
    return log_alphas, log_betas


def sampling_bound(
    n: ArrayLike, dim: int, gamma: float | None = None, *, compact: bool = False
) -> Any:
    r"""The right side of Theorem 3.7, or with `compact` of Proposition 3.8, without its constant.

    Theorem 3.7 is false for an arbitrary Hölder exponent, and true for the paper's own. It also
    holds for any exponent on the class of Proposition B.7 with :math:`k = 7`. To get a rate that
    is proved for a given model, use `guarantees`.

    Parameters
    ----------
    n : number or array
        The number of tokens.
    dim : int, at least 3
    gamma : float in (0, 1]
        The Hölder exponent, which sub-Gaussian tokens need. With 1, this is Proposition B.18's
        bound on the sample itself, before any model acts on it.
    compact : bool
        Whether the tokens lie in a ball. The exponent is then 1, so leave `gamma` out.
    """
    sizes = check.bounded("n", n, 1 if compact else 2)
    root = sizes ** (1 / check.count("dim", dim, 3))
    if gamma is not None:
        gamma = check.positive("gamma", gamma)
        if gamma > 1:
            raise ValueError(f"gamma is a Hölder exponent, so must be at most 1, got {gamma:g}")
    if compact:
        if gamma not in (None, 1):
            raise ValueError(f"with compact=True the exponent is 1, not {gamma:g}; leave gamma out")
        return check.plain((1 + np.sqrt(np.log1p(root))) / root)
    if gamma is None:
        raise ValueError(
            "gamma is needed, since no one exponent holds for every model. Pass it, or pass "
            "compact=True for bounded tokens, or use mf.guarantees for the rate of a given model"
        )
    logarithms = np.sqrt(np.log(sizes) * (1 + np.log1p(root)))
    return check.plain((logarithms / root) ** gamma)
