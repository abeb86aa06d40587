"""Statements with no measure in them: Lemmas A.1, B.8, B.9 and B.19 to B.21.

Where a lemma displays several inequalities, we call them its lines, and count them from the top.
"""

from itertools import product
from math import ceil, exp, inf, log, log1p, sqrt

import numpy as np
from scipy.integrate import quad
from scipy.special import expit

from mfcore.validate import Array

from ._comparison import Comparison

#: The bend in Lemma A.1's function is smoothed over this width.
BEND_WIDTH = 1e-4

#: Its gradient is taken this many widths beyond the bend, where the bend is all but complete.
WIDTHS_BEYOND = 12


def convex_gradient() -> list[Comparison]:
    """A.1, on ``-y`` bent smoothly at ``x`` into the steepest line that stays under ``y**2``."""
    right_half = np.linspace(1, 200, 19901)
    y = np.concatenate([-right_half, right_half])
    b = 1  # the hypothesis is |f(y)| <= a + b y^2 wherever |y| >= 1
    found = []
    for x in (1.0, 1.5, 2.0, 4.0, 16.0):
        added_slope = 1 + 2 * x + 2 * sqrt(x * x + x)
        f = -y + added_slope * BEND_WIDTH * np.logaddexp(0, (y - x) / BEND_WIDTH)
        a = max(float(np.max(np.abs(f) - b * y**2)), 1e-6)  # the lemma wants a > 0
        place = x + WIDTHS_BEYOND * BEND_WIDTH
        gradient = -1 + added_slope * expit(WIDTHS_BEYOND)
        found.append(Comparison(f"x={x:g}", gradient, 2 * a + b + 5 * b * place))
    return found


def _tail_integral(power: int, a: float, b: float, R: float) -> float:
    """The integral of x^power exp(a x - b x^2) over x > R, divided by exp(a R - b R^2)."""
    decay_length = 1 / (2 * b * R - a + sqrt(b))

    def integrand(lengths: float) -> float:
        beyond = decay_length * lengths
        return (R + beyond) ** power * exp((a - 2 * b * R) * beyond - b * beyond * beyond)

    integral, _ = quad(integrand, 0, inf, epsabs=0, epsrel=1e-12)
    return decay_length * integral


def gaussian_tails() -> list[Comparison]:
    """B.8, all three lines."""
    found = []
    for R in (0.1, 1.0, 3.0, 10.0):
        bounds = [1 / (2 * R), 1 / 2, R / 2 + 1 / (4 * R)]
        for power, bound in enumerate(bounds):
            case = f"line {power + 1}, R={R:g}"
            found.append(Comparison(case, _tail_integral(power, 0, 1, R), bound))
    return found


def shifted_gaussian_tails() -> list[Comparison]:
    """B.9, all three lines, and at ``a = 0`` too, where later proofs use it."""
    found = []
    for a, b, widths in product((0.0, 0.1, 1.0, 10.0), (0.01, 1.0, 100.0), (0.1, 1.0, 10.0)):
        peak = a / (2 * b)
        R = peak + widths / sqrt(b)
        s = 2 * b * R - a
        bounds = [
            1 / s,
            a / (b * s) + 1 / b,
            a**2 / (2 * b**2 * s) + a / (2 * b**2) + s / (4 * b**2) + 1 / (2 * b * s),
        ]
        for power, bound in enumerate(bounds):
            case = f"line {power + 1}, a={a:g}, b={b:g}, R={R:g}"
            found.append(Comparison(case, _tail_integral(power, a, b, R), bound))
    return found


def _cubes_that_meet_ball(dim: int, radius: float) -> int:
    """How many cubes of a lattice meet the ball. Each cube lies within 1 of its centre."""
    side = 2 / sqrt(dim)
    reach = ceil(radius / side) + 1
    indices = np.arange(-reach, reach + 1)
    gaps = side * np.maximum(np.abs(indices) - 0.5, 0)  # from 0 to each cube, along one axis
    square_distances = sum(np.meshgrid(*[gaps**2] * dim, sparse=True))
    return int(np.count_nonzero(square_distances <= radius**2))


def ball_covering() -> list[Comparison]:
    """B.19: the least cover of an interval, and covers by lattice cubes for d = 2 and 3.

    The sides are logarithms of the number of balls, whose radius epsilon is 1.
    """
    found = []
    for R in (2, 10, 100, 10**6):
        intervals = R  # each covers a length of 2, and [-R, R] has the length 2R
        found.append(Comparison(f"d=1, R/eps={R}", log(intervals), log1p(2 * R)))
    for dim, R in product((2, 3), (2, 10, 30)):
        cubes = _cubes_that_meet_ball(dim, R)
        found.append(Comparison(f"d={dim}, R/eps={R}", log(cubes), dim * log1p(2 * R)))
    return found


def _last_within(functions: Array, row: int, distance: float) -> int:
    """The last row that is within `distance` of this one, in the supremum norm."""
    distances = np.abs(functions[row:] - functions[row]).max(axis=1)
    return row + int(np.sum(distances <= distance)) - 1


def _greedy_cover(functions: Array, epsilon: float) -> int:
    """The size of a cover in the supremum norm of rows that are monotone in each column."""
    largest_gap = np.abs(np.diff(functions, axis=0)).max()
    reach = epsilon - largest_gap  # so that the functions between the rows are covered too
    size = 0
    first_uncovered = 0
    while first_uncovered < len(functions):
        centre = _last_within(functions, first_uncovered, reach)
        first_uncovered = _last_within(functions, centre, reach) + 1
        size += 1
    return size


def softmax_covering() -> list[Comparison]:
    """B.20, both lines, by building the covers in ``d = 1`` with ``c_V = 1``."""
    found = []
    for c, R in ((0.01, 1.0), (0.1, 2.0), (1.0, 1.0)):
        queries = np.linspace(-R, R, 2001)
        keys = np.linspace(-R, R, 9)
        weights = np.exp(c * queries[:, None] * keys)  # one function of the key for each query
        # Line 1 covers the softmax's numerator, which has a factor of the key, and line 2 its
        # denominator.
        for line, power in ((1, 1), (2, 0)):
            scale = c * R ** (2 + power) * exp(c * R * R)
            for epsilon in (scale / 5, scale / 50):
                size = _greedy_cover(weights * keys**power, epsilon)
                case = f"line {line}, c={c:g}, R={R:g}, eps={epsilon:.2g}"
                found.append(Comparison(case, log(size), log1p(2 * scale / epsilon)))
    return found


def entropy_integral() -> list[Comparison]:
    """B.21, after the substitution ``x = u**2``, which removes the singularity."""
    found = []
    for C in (0.01, 1.0, 100.0, 1e4):
        integral, _ = quad(lambda u: 2 * u * sqrt(log1p(u**-2)), 0, sqrt(C))
        found.append(Comparison(f"C={C:g}", integral, 2 * sqrt(C)))
    return found
