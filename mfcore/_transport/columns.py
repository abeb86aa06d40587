"""Column generation: solve on a few edges, add those that the potentials show to be missing."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from . import pot, pricing, seeds
from .duals import Duals
from .ground import Ground, union

#: Problems with no more edges than this are solved on all of them.
ALL_EDGES = 64**2
#: A few rounds are usual. This many means that the search is not converging.
MAX_ROUNDS = 500

#: When to stop. "seed": the potentials err by little beside a typical reduced cost, which is enough
#: to seed a finer problem. "value": they err by little beside the total cost. "all": never early.
Goal = Literal["seed", "value", "all"]
#: For "seed", the mean error allowed, as a share of the median reduced cost.
SEED_GAP = 0.02
#: For "value", the mean error allowed, as a share of the mean cost.
VALUE_GAP = 1e-10

#: The simplex overlooks a reduced cost below this share of the largest cost, for each atom.
_SIMPLEX_ROUNDING = 2.0**-48
#: An edge is missing only if it fails by this many times as much as any that the simplex has seen.
_CLEARLY_WORSE = 4


@dataclass(frozen=True)
class Solution:
    """A plan, and potentials that nearly prove it optimal."""

    edges: np.ndarray  #: every edge considered, sorted
    used: pot.Pair  #: sources and targets of the edges that carry mass
    flows: np.ndarray  #: the mass on each of those
    correction: pot.Pair  #: the potentials (u, v) that this solve added to its `base`
    duals: Duals  #: the base and the correction together
    excess: np.ndarray  #: (n,), such that (u - excess, v) is feasible


def multiscale(ground: Ground, a: np.ndarray, b: np.ndarray, goal: Goal) -> Solution:
    """Solve from nothing: the potentials of a coarser problem suggest the first edges."""
    if ground.n * ground.m <= ALL_EDGES:
        every_edge = np.arange(ground.n * ground.m)
        return generate(ground, a, b, every_edge, None, goal, Duals(), np.inf)

    sources = seeds.coarsen(ground.x, a)
    targets = seeds.coarsen(ground.y, b)
    coarse_ground = Ground(sources.points, targets.points, ground.power)
    coarse = multiscale(coarse_ground, sources.masses, targets.masses, "seed")

    # The potential of the merged sources implies one for the original targets.
    coarse_u, _ = coarse.correction
    feasible_u = coarse_u - coarse.excess
    detail = min(sources.gap, targets.gap)
    to_merged_sources = Ground(ground.y, sources.points, ground.power)
    _, v = seeds.cheapest(to_merged_sources, feasible_u, picks=1, detail=detail)

    likely, start = seeds.propose(ground, a, b, v, detail)
    feasible = seeds.lift(a, b, sources, targets, coarse.used, coarse.flows)
    return generate(ground, a, b, union(likely, feasible), start, goal, Duals(), np.inf)


def generate(
    ground: Ground,
    a: np.ndarray,
    b: np.ndarray,
    edges: np.ndarray,
    start: pot.Pair | None,
    goal: Goal,
    base: Duals,
    cap: float,
) -> Solution:
    """Solve for positive int64 masses, from sorted `edges` that admit a plan.

    The simplex sees costs reduced by the potentials `base` and cut off at `cap`, and `start` is a
    guess at their potentials. The search ends at the `goal`, or when what is missing is lost in
    the simplex's rounding.
    """
    for _ in range(MAX_ROUNDS):
        i, j = np.divmod(edges, ground.m)
        costs = np.minimum(base.reduce(ground.floors(i, j), i, j), cap)
        used, flows, (u, v) = pot.simplex(a, b, i, j, costs, start)
        duals = base.plus(u, v)

        reduced = costs - u[i] - v[j]
        overlooked = _SIMPLEX_ROUNDING * (ground.n + ground.m) * np.abs(costs).max()
        noise = max(overlooked, -_CLEARLY_WORSE * reduced.min())
        missing, excess = pricing.violations(ground, duals, noise)

        if goal == "seed":
            middle = len(reduced) // 2
            allowed = SEED_GAP * np.partition(reduced, middle)[middle]
        elif goal == "value":
            allowed = VALUE_GAP * (flows @ ground.pairs(*used)) / a.sum()
        else:
            allowed = 0.0
        grown = union(edges, missing)
        if len(grown) == len(edges) or a @ excess < allowed * a.sum():
            return Solution(edges, used, flows, (u, v), duals, excess)
        edges = grown
        start = (u, v)
    raise RuntimeError(f"the transport plan was still improving after {MAX_ROUNDS} rounds")
