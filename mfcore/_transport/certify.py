"""Transport in two or more dimensions, refined until a plan and a dual bound agree.

The simplex works in floats: it sees masses to 1 part in 2**50 and costs to about 1 part in 1e11.
One solve is usually enough. When it is not, the part that was lost is solved for again, magnified:
either the mass left unmatched, or the costs left over after subtracting the potentials.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from . import columns, exact, pot
from .duals import Duals
from .ground import Ground, union
from .line import monotone_plan

#: The relative width to which the bracket is closed. It leaves room to round within 1e-9.
GAP = Fraction(9, 10**10)
#: Unmatched mass is solved for again while it could add more than this share to the cost.
UNMATCHED_GAP = GAP / 10
#: Each solve gains dozens of bits, of the few thousand that masses and costs can span.
MAX_SOLVES = 2000
#: How often magnifying the costs may fail to halve the error before we give up.
MAX_STALLS = 3

#: Points are scaled by a power of two to this many bits, which keeps every square in range.
_POINT_BITS = 440
#: The square of a step below 2**-_UNDERFLOW_BITS may underflow.
_UNDERFLOW_BITS = 510
#: Costs are never cut off below this, so that the simplex can rescale them.
_LEAST_CAP = 2.0**-900


class Bracket(NamedTuple):
    """Proved bounds on the least cost, with the cost of the best plan between them."""

    lower: Fraction
    value: Fraction
    upper: Fraction

    def times(self, factor: Fraction) -> "Bracket":
        """The same in another unit."""
        return Bracket(self.lower * factor, self.value * factor, self.upper * factor)


def cost(x: np.ndarray, y: np.ndarray, a: np.ndarray, b: np.ndarray, power: int) -> Bracket:
    """The least cost of moving positive integer masses `a` at `x` to `b` at `y`."""
    if len(x) < len(y):  # the search is fastest with the larger cloud in the rows
        return cost(y, x, b, a, power)
    _, bits = np.frexp(max(np.abs(x).max(), np.abs(y).max()))
    exponent = _POINT_BITS - int(bits)
    rng = np.random.default_rng(0)  # pricing wants the atoms in no particular order
    x_order = rng.permutation(len(x))
    y_order = rng.permutation(len(y))
    ground = Ground(np.ldexp(x[x_order], exponent), np.ldexp(y[y_order], exponent), power)
    bracket = _refine(ground, a[x_order], b[y_order])
    return bracket.times(Fraction(2) ** (-exponent * power))


@dataclass(frozen=True)
class _Plan:
    """Flows, as Python integers, along the edges (sources, targets). It may leave mass unsent."""

    sources: np.ndarray
    targets: np.ndarray
    flows: np.ndarray

    @classmethod
    def empty(cls) -> "_Plan":
        no_atoms = np.empty(0, dtype=np.int64)
        return cls(no_atoms, no_atoms, np.empty(0, dtype=object))

    def plus(self, solution: columns.Solution, shift: int) -> "_Plan":
        """With the flows of `solution` added, which are in units of 2**shift."""
        sources, targets = solution.used
        return _Plan(
            np.concatenate([self.sources, sources]),
            np.concatenate([self.targets, targets]),
            np.concatenate([self.flows, solution.flows.astype(object) << shift]),
        )

    def less(self, amount: int) -> "_Plan":
        """With `amount` taken off every flow, and without the edges that this empties."""
        kept = self.flows > amount
        return _Plan(self.sources[kept], self.targets[kept], self.flows[kept] - amount)

    def remainders(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each source has yet to send, and each target to receive. Either may be negative."""
        unsent = a.copy()
        unreceived = b.copy()
        np.subtract.at(unsent, self.sources, self.flows)
        np.subtract.at(unreceived, self.targets, self.flows)
        return unsent, unreceived


def _refine(ground: Ground, a: np.ndarray, b: np.ndarray) -> Bracket:
    """Solve, and solve again for what was lost, until the bracket has closed."""
    longest_edge = Fraction(3 * ground.radius)  # a diameter, with room to spare for rounding
    highest_cost = longest_edge**ground.power
    rounding = Fraction(ground.rounding)
    # A square that underflows escapes the relative bound on rounding.
    underflow = a.sum() * ground.dim * Fraction(1, 2 ** (_UNDERFLOW_BITS * ground.power))

    plan = _Plan.empty()
    # The simplex sees the costs less the potentials `base`, and cut off at `cap`.
    base = Duals()
    cap = np.inf
    stalls = 0
    rounded_a, rounded_b, shift = _quantise(a, b)
    solution = columns.multiscale(ground, rounded_a, rounded_b, "value")
    for _ in range(MAX_SOLVES):
        plan = plan.plus(solution, shift)
        value = exact.dot(plan.flows, ground.pairs(plan.sources, plan.targets))
        unsent, unreceived = plan.remainders(a, b)
        unmatched = np.abs(unsent).sum() + np.abs(unreceived).sum()
        upper = value * (1 + rounding) + unmatched * highest_cost + underflow
        lower = solution.duals.objective(a, b) - exact.dot(a, solution.excess) - underflow
        if upper - lower <= GAP * lower:
            return Bracket(lower, min(max(lower, value), upper), upper)
        if upper <= underflow / GAP:  # the allowance for underflow alone keeps the bracket open
            break

        if unmatched * highest_cost > UNMATCHED_GAP * value:
            # Magnify the masses. Matching the rest changes no flow by more than `unmatched`,
            # so the bulk of the plan is held in place.
            plan = plan.less(2 * unmatched)
            start = solution.correction
        else:
            # Magnify the costs, and find the whole plan again.
            base = solution.duals
            previous_cap = cap
            cap = _cap(ground, plan, solution)
            if cap > previous_cap / 2:
                stalls += 1
            if stalls > MAX_STALLS:
                break
            plan = _Plan.empty()
            start = (np.zeros(ground.n), np.zeros(ground.m))

        rounded_a, rounded_b, shift = _quantise(*plan.remainders(a, b))
        sources, targets, _ = monotone_plan(rounded_a, rounded_b)  # so that some plan exists
        edges = union(solution.edges, sources * ground.m + targets)
        solution = columns.generate(ground, rounded_a, rounded_b, edges, start, "all", base, cap)
    raise RuntimeError(
        "could not certify the distance to 1e-9: the masses or the distances between the points "
        "span too many orders of magnitude"
    )


def _cap(ground: Ground, plan: _Plan, solution: columns.Solution) -> float:
    """A reduced cost above which no edge can be part of a cycle that saves anything."""
    costs = ground.floors(plan.sources, plan.targets)
    reduced = solution.duals.reduce(costs, plan.sources, plan.targets)
    error = max(np.abs(reduced).max(), solution.excess.max())
    longest_cycle = ground.n + ground.m
    return max(error * longest_cycle, _LEAST_CAP)


def _quantise(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Round to positive int64 masses of equal totals, in units of 2**shift. Also returns shift."""
    shift = max(0, a.sum().bit_length() - pot.MASS_BITS)
    rounded_a = np.maximum((a >> shift).astype(np.int64), 1)
    rounded_b = np.maximum((b >> shift).astype(np.int64), 1)
    surplus = rounded_a.sum() - rounded_b.sum()
    lighter = rounded_b if surplus > 0 else rounded_a
    lighter[lighter.argmax()] += abs(surplus)
    return rounded_a, rounded_b, shift
