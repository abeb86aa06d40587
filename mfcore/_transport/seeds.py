"""Guess the edges of an optimal plan. A bad guess costs time, never accuracy."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from .ground import Ground, union
from .line import monotone_plan
from .pot import Pair
from .pricing import GroupMinima

#: Atoms merged into one by `coarsen`.
MERGE = 4
#: A cloud of so few atoms is not coarsened further.
FEW = 32
#: Edges that each atom proposes.
PROPOSED = 12
#: How many of them are kept for each atom, on average.
KEPT = 4
#: A square in single precision resolves lengths down to about the radius divided by this.
SINGLE_RESOLUTION = 1000

#: Steps of Sinkhorn's scaling, which improves the potentials before the edges are chosen.
SINKHORN_STEPS = 30
#: Sinkhorn's temperature is the median reduced cost divided by this.
SINKHORN_SHARPNESS = 8
#: Exponents are cut off here, so that no row or column of the kernel vanishes.
SINKHORN_MAX_EXPONENT = 30


class Coarse(NamedTuple):
    """A cloud in which neighbours have been merged at their centres of mass."""

    points: np.ndarray  #: (k, d)
    masses: np.ndarray  #: (k,)
    parents: np.ndarray  #: (n,), the merged atom that holds each original one
    gap: float  #: a typical small distance between original atoms


def coarsen(points: np.ndarray, masses: np.ndarray) -> Coarse:
    """Merge neighbouring atoms, MERGE at a time, and leave the result in random order."""
    if len(points) <= FEW:
        return Coarse(points, masses, np.arange(len(points)), np.inf)
    order = KDTree(points, leafsize=MERGE).indices  # neighbours end up next to each other
    points = points[order]
    masses = masses[order]

    starts = np.arange(0, len(points), MERGE)
    merged_masses = np.add.reduceat(masses, starts)
    centres = np.add.reduceat(points * masses[:, None], starts) / merged_masses[:, None]

    firsts = starts[:-1]  # the last group may have a single atom
    gaps = np.sort(np.linalg.norm(points[firsts] - points[firsts + 1], axis=1))
    lower_quartile = gaps[len(gaps) // 4]

    shuffle = np.random.default_rng(0).permutation(len(starts))
    # The argsort of a permutation is its inverse: it says where each item has gone.
    groups = np.argsort(order) // MERGE
    parents = np.argsort(shuffle)[groups]
    return Coarse(centres[shuffle], merged_masses[shuffle], parents, lower_quartile)


def lift(
    a: np.ndarray, b: np.ndarray, x: Coarse, y: Coarse, used: Pair, flows: np.ndarray
) -> np.ndarray:
    """The edges of a plan between the original atoms that follows a plan between merged ones."""
    coarse_sources, coarse_targets = used
    sources, sent = _share(a, x.parents, coarse_sources, flows)
    targets, received = _share(b, y.parents, coarse_targets, flows)
    i, j, moved = monotone_plan(sent, received)
    edges = sources[i] * len(b) + targets[j]
    return edges[moved > 0]


def cheapest(ground: Ground, v: np.ndarray, picks: int, detail: float) -> Pair:
    """For each row, about `picks` columns with a low cost - v, and roughly the least such value.

    The shapes are (n, picks or fewer) and (n,). It runs in single precision if that resolves
    lengths of `detail`.
    """
    if detail > ground.radius / SINGLE_RESOLUTION:
        costs_of = ground.rough_rows
        unit = ground.radius**ground.power
        v = (v / unit).astype(np.float32)
    else:
        costs_of = ground.rows
        unit = 1.0

    minima = GroupMinima(ground, picks, v.dtype.type)
    rows = np.arange(ground.block_rows)[:, None]
    columns = []
    values = []
    for block in ground.blocks():
        count = block.stop - block.start
        np.subtract(costs_of(block), v, out=minima.values[:count])
        best = minima.columns(count)
        columns.append(best)
        values.append(minima.values[rows[:count], best])
    least = np.concatenate(values).min(axis=1)
    return np.concatenate(columns), unit * least.astype(float)


def propose(
    ground: Ground, a: np.ndarray, b: np.ndarray, v: np.ndarray, detail: float
) -> tuple[np.ndarray, Pair]:
    """Likely edges, and better potentials, from a guess `v` at the targets' potential."""
    transposed = Ground(ground.y, ground.x, ground.power)
    targets, u = cheapest(ground, v, PROPOSED, detail)
    sources, v = cheapest(transposed, u, PROPOSED, detail)
    from_sources = np.arange(ground.n)[:, None] * ground.m + targets
    from_targets = sources * ground.m + np.arange(ground.m)[:, None]
    edges = union(from_sources, from_targets)

    i, j = np.divmod(edges, ground.m)
    reduced = ground.pairs(i, j) - u[i] - v[j]
    du, dv = _sinkhorn(i, j, reduced, a / a.sum(), b / b.sum())
    kept = min(KEPT * (ground.n + ground.m), len(edges))
    best = np.argpartition(reduced - du[i] - dv[j], kept - 1)[:kept]
    return edges[best], (u + du, v + dv)


def _share(masses: np.ndarray, parents: np.ndarray, ends: np.ndarray, flows: np.ndarray) -> Pair:
    """Share each coarse flow among the atoms merged at its end: (atoms, masses), flow by flow."""
    atoms_by_parent = np.argsort(parents)
    flows_by_end = np.argsort(ends)
    atom, flow, pieces = monotone_plan(masses[atoms_by_parent], flows[flows_by_end])
    by_flow = np.argsort(flows_by_end[flow])
    return atoms_by_parent[atom[by_flow]], pieces[by_flow]


def _sinkhorn(
    i: np.ndarray, j: np.ndarray, costs: np.ndarray, a: np.ndarray, b: np.ndarray
) -> Pair:
    """Rough potentials for the edges (i, j), sorted by i, from Sinkhorn's scaling."""
    middle = len(costs) // 2
    temperature = np.partition(costs, middle)[middle] / SINKHORN_SHARPNESS
    row_starts = np.searchsorted(i, np.arange(len(a) + 1))
    with np.errstate(all="ignore"):
        exponents = np.clip(costs / temperature, -SINKHORN_MAX_EXPONENT, SINKHORN_MAX_EXPONENT)
        kernel = csr_array((np.exp(-exponents), j, row_starts))
        transpose = kernel.T
        row_scale = a / (kernel @ b)
        column_scale = b.copy()
        for _ in range(SINKHORN_STEPS):
            column_scale *= _overshoot(b / (column_scale * (transpose @ row_scale)))
            row_scale *= _overshoot(a / (row_scale * (kernel @ column_scale)))
        v = temperature * np.log(column_scale / b)
    if not (temperature > 0 and np.isfinite(v).all()):
        v = np.zeros(len(b))
    # The simplex builds its first tree from edges whose reduced cost is near 0: give each row one.
    u = np.minimum.reduceat(costs - v[j], row_starts[:-1])
    return u, v


def _overshoot(correction: np.ndarray) -> np.ndarray:
    """The power 1.5: a step and a half converges faster than a step."""
    return correction * np.sqrt(correction)
