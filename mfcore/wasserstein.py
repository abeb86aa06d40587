"""Exact Wasserstein distances between point clouds: right to 1e-9 relative, or an error."""

import math
import sys
from fractions import Fraction

import numpy as np

from ._transport import certify, exact, line
from ._transport.certify import Bracket
from .measures import Empirical, Measure, require_cloud

__all__ = ["w1", "w1_bracket", "w2"]

#: In two or more dimensions, the most atoms in both clouds together. This bounds the memory.
MAX_ATOMS = 2**20
#: And the most pairs of atoms. Every pair is tested, so this bounds the time.
MAX_PAIRS = 2**32

#: Bits kept after the point when a root is taken in integers: more than a float has.
_ROOT_BITS = 64


def w1(mu: Measure, nu: Measure) -> float:
    r"""The 1-Wasserstein distance between two point clouds, with Euclidean cost.

    This is the least :math:`\mathbb{E}|X - Y|` over all couplings of :math:`X \sim \mu` and
    :math:`Y \sim \nu`. In one dimension it is exact up to one final rounding. In more, it is the
    cost of a transport plan that a dual bound proves optimal to 1e-9 relative.

    Whatever a cloud's weights lack of a sum of 1 goes, exactly, to its heaviest atom (atoms that
    tie share it), so weights ``[1 - 1e-30, 1e-30]`` mean what they say.

    Raises
    ------
    TypeError
        A measure is not a point cloud. ``mu.discretize(radius=, spacing=)`` makes one.
    ValueError
        The dimensions differ; the distance is outside the float range; or, in two or more
        dimensions, there are over ``2**20`` atoms or ``2**32`` pairs of atoms.
    RuntimeError
        The value could not be certified.
    """
    return _to_float(_cost(mu, nu, power=1).value)


def w1_bracket(mu: Measure, nu: Measure) -> tuple[float, float]:
    """Proved bounds ``(lower, upper)`` on ``w1(mu, nu)``, at most 1e-9 apart relative to it.

    The upper bound comes from a transport plan and the lower from feasible dual potentials. Both
    allow for rounding. Raises what `w1` raises.
    """
    bracket = _cost(mu, nu, power=1)
    lower = _to_float(bracket.lower)
    upper = _to_float(bracket.upper)
    if lower > bracket.lower:
        lower = math.nextafter(lower, 0.0)
    if upper < bracket.upper:
        upper = math.nextafter(upper, math.inf)
    return lower, upper


def w2(mu: Measure, nu: Measure) -> float:
    r"""The 2-Wasserstein distance: the least :math:`(\mathbb{E}|X - Y|^2)^{1/2}` over couplings.

    Its accuracy, its reading of the weights, its limits and its errors are those of `w1`.
    """
    square = _cost(mu, nu, power=2).value
    # The square may be outside the float range, so use sqrt(p / q) = sqrt(p q) / q in integers.
    product = square.numerator * square.denominator
    root = math.isqrt(product << (2 * _ROOT_BITS))
    return _to_float(Fraction(root, square.denominator << _ROOT_BITS))


def _cost(mu: Measure, nu: Measure, power: int) -> Bracket:
    """The least mean of |X - Y|**power."""
    mu = require_cloud("mu", mu, f"W{power}")
    nu = require_cloud("nu", nu, f"W{power}")
    _require_solvable(mu, nu)

    a, total_a = exact.probabilities(mu.weights, mu.log_weights, power)
    b, total_b = exact.probabilities(nu.weights, nu.log_weights, power)
    total = math.lcm(total_a, total_b)
    a = a * (total // total_a)
    b = b * (total // total_b)

    if mu.dim == 1:
        value = line.cost(mu.points[:, 0], nu.points[:, 0], a, b, power)
        bracket = Bracket(value, value, value)
    else:
        bracket = _cost_in_space(mu.points, nu.points, a, b, power)
    if bracket.upper == 0 and not np.array_equal(_negligible(mu, power), _negligible(nu, power)):
        raise ValueError("mu and nu differ only by masses far below the float range")
    return bracket.times(Fraction(1, total))


def _require_solvable(mu: Empirical, nu: Empirical) -> None:
    """Refuse clouds of different dimensions, or beyond the size limits."""
    if mu.dim != nu.dim:
        raise ValueError(f"mu and nu must have the same dimension, not {mu.dim} and {nu.dim}")
    too_large = len(mu) + len(nu) > MAX_ATOMS or len(mu) * len(nu) > MAX_PAIRS
    if mu.dim > 1 and too_large:
        raise ValueError(
            f"mu and nu are too large for exact transport in dimension {mu.dim}: {len(mu):,} "
            f"against {len(nu):,} atoms, where the limits are {MAX_ATOMS:,} atoms in all and "
            f"{MAX_PAIRS:,} pairs (65,536 against 65,536). Use fewer points or a coarser grid"
        )


def _cost_in_space(
    x: np.ndarray, y: np.ndarray, a: np.ndarray, b: np.ndarray, power: int
) -> Bracket:
    """Merge atoms that coincide, then solve."""
    points, a, b = exact.common_support(x, y, a, b)
    if (a == b).all():
        zero = Fraction(0)
        return Bracket(zero, zero, zero)
    if power == 1:  # W1 depends on mu - nu alone
        shared = np.minimum(a, b)
        a = a - shared
        b = b - shared
    is_source = a > 0
    is_target = b > 0
    return certify.cost(points[is_source], points[is_target], a[is_source], b[is_target], power)


def _negligible(cloud: Empirical, power: int) -> np.ndarray:
    """The atoms too light to be given a mass, as sorted rows (point, log weight)."""
    logs = cloud.log_weights
    light = np.isfinite(logs) & (logs <= power * exact.LOG_NEGLIGIBLE)
    rows = np.column_stack([cloud.points[light], logs[light]])
    return rows[np.lexsort(rows.T)]


def _to_float(distance: Fraction) -> float:
    """The nearest float, unless that would overflow or lose digits to underflow."""
    if distance != 0 and not sys.float_info.min <= distance <= sys.float_info.max:
        exponent = math.log10(distance.numerator) - math.log10(distance.denominator)
        raise ValueError(
            f"the distance between mu and nu, of order 1e{exponent:.0f}, is outside the float range"
        )
    return float(distance)
