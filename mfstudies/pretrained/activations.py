"""The feed-forward networks' activations, by their names in config.json.

GELU and SiLU are both x times the logistic function of an odd polynomial in x, exactly or to
float32 accuracy. That form takes one exponential, and is faster than SciPy's error function.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import log_ndtr, ndtr

from .floats import Floats

# Rows that are computed at a time. So few stay in the processor's cache.
_ROWS = 32
# Beyond this the normal distribution function is 0 or 1 in float32.
_GELU_REACH = 6.0
# Beyond these the exponential would soon overflow float32.
_GELU_TANH_REACH = 9.0
_SILU_REACH = 80.0
# The constant in the usual approximation of GELU by tanh.
_GELU_TANH_CUBIC = 0.044715


def _gated(x: Floats, coefficients: tuple[float, ...], reach: float) -> Floats:
    """x / (1 + exp(-u p(u^2))), with u = x clipped to the reach, and p highest power first."""
    result = np.empty_like(x)
    for start in range(0, len(x), _ROWS):
        rows = slice(start, start + _ROWS)
        u = np.clip(x[rows], -reach, reach)
        square = u * u

        # Horner's rule for -u p(u^2), in place.
        exponent = np.full_like(u, -coefficients[0])
        for coefficient in coefficients[1:]:
            exponent *= square
            exponent -= coefficient
        exponent *= u

        denominator = np.exp(exponent, out=exponent)
        denominator += 1
        np.divide(x[rows], denominator, out=result[rows])
    return result


@cache
def _normal_log_odds() -> tuple[float, ...]:
    """The polynomial p for which x p(x^2) is closest to log(Phi(x) / (1 - Phi(x)))."""
    x = np.linspace(0.01, _GELU_REACH, 600)
    log_odds = log_ndtr(x) - log_ndtr(-x)
    # An error in p moves Phi by x Phi (1 - Phi) times as much. The floor keeps the far end in hand.
    weight = x * (ndtr(x) * ndtr(-x) + 1e-7)
    coefficients = np.polyfit(x * x, log_odds / x, deg=6, w=weight)
    return tuple(coefficients.tolist())


def _gelu(x: Floats) -> Floats:
    return _gated(x, _normal_log_odds(), _GELU_REACH)


def _gelu_tanh(x: Floats) -> Floats:
    scale = 2 * (2 / np.pi) ** 0.5  # (1 + tanh(z)) / 2 is the logistic function of 2 z
    return _gated(x, (_GELU_TANH_CUBIC * scale, scale), _GELU_TANH_REACH)


def _relu(x: Floats) -> Floats:
    return np.maximum(x, 0)


def _silu(x: Floats) -> Floats:
    return _gated(x, (1.0,), _SILU_REACH)


ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "gelu": _gelu,
    "gelu_new": _gelu_tanh,
    "gelu_pytorch_tanh": _gelu_tanh,
    "relu": _relu,
    "silu": _silu,
}
