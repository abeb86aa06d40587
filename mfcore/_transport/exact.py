"""Floats as Python integers over a common denominator, so that masses add up without rounding."""

import math
from fractions import Fraction

import numpy as np

#: A mass below 2**-2200 adds less than the smallest float to W1, however far it travels.
#: For W2 the same holds of its square.
LOG_NEGLIGIBLE = -2200 * math.log(2)

_MANTISSA_BITS = 53


def integers(values: np.ndarray, exponents: np.ndarray | int = 0) -> tuple[np.ndarray, int]:
    """Return integers `k` (an object array) and `unit` with `k / unit == values * 2**exponents`."""
    fractions, own_exponents = np.frexp(values)
    mantissas = np.ldexp(fractions, _MANTISSA_BITS).astype(np.int64)
    powers = own_exponents.astype(np.int64) + exponents - _MANTISSA_BITS
    powers[mantissas == 0] = 0
    lowest = min(int(powers.min()), 0)
    numerators = mantissas.astype(object) << (powers - lowest).astype(object)
    return numerators, 1 << -lowest


def dot(masses: np.ndarray, values: np.ndarray) -> Fraction:
    """The exact sum of integer `masses` times float `values`."""
    if not len(values):
        return Fraction(0)
    numerators, unit = integers(values)
    return Fraction(masses.dot(numerators), unit)


def probabilities(
    weights: np.ndarray, log_weights: np.ndarray, power: int
) -> tuple[np.ndarray, int]:
    """Return integer masses and their total: the weights, made to sum to exactly 1.

    What the weights lack of 1, or have too much, goes to the heaviest atom. Atoms that tie for
    heaviest share it, so the order of the atoms does not matter and equal weights are exactly 1/n.
    Weights below the float range are read from their logarithms.
    """
    if (weights == weights[0]).all():
        return np.ones(len(weights), dtype=object), len(weights)

    faint = (weights < np.finfo(float).tiny) & (log_weights > power * LOG_NEGLIGIBLE)
    exponents = np.zeros(len(weights), dtype=np.int64)
    exponents[faint] = np.floor(log_weights[faint] / math.log(2))
    values = weights.copy()
    values[faint] = np.exp(log_weights[faint] - exponents[faint] * math.log(2))
    masses, total = integers(values, exponents)

    heaviest = weights == weights.max()
    ties = int(np.count_nonzero(heaviest))
    remainder = total - masses.sum()
    if ties > 1:
        masses *= ties  # in this smaller unit, the share of each is `remainder` itself
    masses[heaviest] += remainder
    if masses[heaviest][0] < 0:
        raise ValueError("weights exceed a sum of 1 by more than the heaviest atom: normalise them")
    return masses, total * ties


def common_support(
    x: np.ndarray, y: np.ndarray, a: np.ndarray, b: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct points of both clouds, and the mass that each cloud has at each of them."""
    points = np.ascontiguousarray(np.concatenate([x, y]) + 0.0)  # adding 0.0 turns -0.0 into 0.0
    rows_as_bytes = points.view(np.dtype((np.void, points[0].nbytes))).ravel()
    _, first, place = np.unique(rows_as_bytes, return_index=True, return_inverse=True)
    merged_a = np.zeros(len(first), dtype=object)
    merged_b = np.zeros(len(first), dtype=object)
    np.add.at(merged_a, place[: len(x)], a)
    np.add.at(merged_b, place[len(x) :], b)
    return points[first], merged_a, merged_b
