"""Dual potentials of unlimited precision."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from . import exact

#: The bits in a level. A float has 53, so a cost and two potentials add up without rounding.
LEVEL_BITS = 50
#: A smaller correction counts as this large, so that the step of its level is a normal float.
_LEAST_SIZE = 2.0**-970


class Level(NamedTuple):
    """Some of the digits of the potentials."""

    step: float  #: a power of two
    u: np.ndarray  #: (n,) multiples of `step`
    v: np.ndarray  #: (m,) multiples of `step`


@dataclass(frozen=True)
class Duals:
    """Potentials (u, v), each a sum of levels. No levels means zero.

    Steps fall from each level to the next. Within a level u[i] + v[j] is exact, so a reduced cost
    keeps its relative accuracy however much of it cancels.
    """

    levels: tuple[Level, ...] = ()

    def plus(self, u: np.ndarray, v: np.ndarray) -> "Duals":
        """Add a correction, rounded to make a level."""
        largest = max(np.abs(u).max(), np.abs(v).max(), _LEAST_SIZE)
        _, exponent = np.frexp(largest)
        step = 2.0 ** (int(exponent) - LEVEL_BITS)
        while any(step == level.step for level in self.levels):
            step *= 2
        added = Level(step, np.rint(u / step) * step, np.rint(v / step) * step)
        levels = sorted([*self.levels, added], key=lambda level: level.step, reverse=True)
        return Duals(tuple(levels))

    def reduce(self, costs: np.ndarray, i: np.ndarray, j: np.ndarray | slice) -> np.ndarray:
        """The reduced costs `costs - u[i] - v[j]`."""
        if not self.levels:
            return costs
        if len(self.levels) == 1:
            _, u, v = self.levels[0]
            return costs - (u[i] + v[j])
        # As in long subtraction, each level meets the digits of the costs that match its own.
        total = np.zeros_like(costs)
        rest = costs
        for step, u, v in self.levels:
            with np.errstate(over="ignore"):  # a cost that overflows is a multiple already
                multiples = np.floor(rest * (1 / step)) * step
            leading = np.minimum(multiples, rest)
            rest = rest - leading
            total += leading
            total -= u[i] + v[j]
        return total + rest

    def ceiling(self) -> tuple[np.ndarray, np.ndarray]:
        """Floats no smaller than u and v."""
        u = _sum_rounded_up([level.u for level in self.levels])
        v = _sum_rounded_up([level.v for level in self.levels])
        return u, v

    def objective(self, a: np.ndarray, b: np.ndarray) -> Fraction:
        """The exact value of a.u + b.v, for integer masses."""
        total = Fraction(0)
        for level in self.levels:
            total += exact.dot(a, level.u) + exact.dot(b, level.v)
        return total


def _sum_rounded_up(terms: list[np.ndarray]) -> np.ndarray:
    rounding = len(terms) * np.finfo(float).eps
    return np.sum(terms, axis=0) + rounding * np.abs(terms).sum(axis=0)
