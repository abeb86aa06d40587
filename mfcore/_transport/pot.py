"""POT's network simplex: the only module that touches POT."""

import functools
import warnings
from collections.abc import Callable
from types import ModuleType

import numpy as np
from scipy.sparse import coo_array

#: Integer masses up to a total of 2**MASS_BITS pass through the simplex without rounding.
MASS_BITS = 50

#: POT's tolerances are absolute, so the total mass and the largest cost are scaled to these bits.
_SCALED_BITS = 10
#: POT's code for a solve that reached the optimum.
_OPTIMAL = 1

#: Something of the sources, and the same of the targets.
Pair = tuple[np.ndarray, np.ndarray]


@functools.cache
def load() -> ModuleType:
    """POT, imported on first use because that takes a second or more."""
    with warnings.catch_warnings():
        # A docstring of POT 0.9.7 warns when it is first compiled, which a reader cannot mend.
        warnings.filterwarnings("ignore", "invalid escape sequence")
        import ot
    return ot


def simplex(
    a: np.ndarray,
    b: np.ndarray,
    i: np.ndarray,
    j: np.ndarray,
    costs: np.ndarray,
    start: Pair | None,
) -> tuple[Pair, np.ndarray, Pair]:
    """Move positive integer masses `a` to `b` at least cost, along the edges (i, j) alone.

    `start` is a guess at the potentials. Returns the edges used, their integer flows, and the
    potentials (u, v), for which u[i] + v[j] <= costs up to rounding.
    """
    mass_bits = int(a.sum()).bit_length()
    _, cost_bits = np.frexp(np.abs(costs).max())
    mass_unit = 2.0 ** (mass_bits - _SCALED_BITS)
    cost_unit = 2.0 ** (int(cost_bits) - _SCALED_BITS)
    max_pivots = 10**6 + 2000 * (len(a) + len(b))  # far more than it needs, unless it cycles
    problem = (
        a / mass_unit,
        b / mass_unit,
        i.astype(np.uint64),
        j.astype(np.uint64),
        costs / cost_unit,
        max_pivots,
    )

    status = None
    routine = _private()
    if routine is not None:
        guess = (None, None) if start is None else (start[0] / cost_unit, start[1] / cost_unit)
        sources, targets, flows, _, u, v, status = routine(*problem, *guess)
    if status != _OPTIMAL:
        sources, targets, flows, _, u, v, status = _public(*problem)
    if status != _OPTIMAL:
        raise RuntimeError(f"POT's network simplex stopped short of the optimum (status {status})")

    used = (sources.astype(np.int64), targets.astype(np.int64))
    integer_flows = np.rint(flows * mass_unit).astype(np.int64)
    shift = np.median(u)  # a constant can move from u to v, and small potentials round least
    potentials = ((u - shift) * cost_unit, (v + shift) * cost_unit)
    return used, integer_flows, potentials


@functools.cache
def _private() -> Callable[..., tuple] | None:
    """POT's `emd_c_sparse`, if this version has it and it solves a problem of one edge.

    Nothing public serves, since `ot.emd` cannot start a sparse problem from given potentials. A
    private routine may change in any release, and then `_public` takes its place.
    """
    one = np.ones(1)
    first = np.zeros(1, dtype=np.uint64)
    try:
        routine = load().lp.emd_wrap.emd_c_sparse
        _, _, flows, cost, u, v, status = routine(one, one, first, first, 3 * one, 10, one, one)
        behaves = status == _OPTIMAL and flows[0] == 1 and cost == 3 and u[0] + v[0] == 3
    except (AttributeError, IndexError, TypeError, ValueError):
        return None
    return routine if behaves else None


def _public(
    a: np.ndarray, b: np.ndarray, i: np.ndarray, j: np.ndarray, costs: np.ndarray, max_pivots: int
) -> tuple:
    """What `emd_c_sparse` returns, found through `ot.emd` and from no start."""
    matrix = coo_array((costs, (i, j)), shape=(len(a), len(b)))
    plan, log = load().emd(a, b, matrix, numItermax=max_pivots, log=True, center_dual=False)
    return plan.row, plan.col, plan.data, log["cost"], log["u"], log["v"], log["result_code"]
