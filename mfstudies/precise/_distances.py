"""Wasserstein distances between a few atoms, in arbitrary precision."""

from bisect import bisect
from itertools import accumulate, pairwise

from mfcore import validate as check

from ._arithmetic import Arithmetic, Number, Vector, private_arithmetic, to_ordinary
from ._atoms import Atoms, masses_in, vectors_in
from ._flow import least_cost

#: The most atoms that a measure may have in `w1`, off the line. The solver is plain Python.
MAX_ATOMS = 64


def w1(mu: Atoms, nu: Atoms) -> Number:
    r""":math:`\mathsf W_1`, as an mpmath number.

    On the line it is the area between the two CDFs. Elsewhere it is the cost of an optimal plan,
    and each measure may have at most 64 atoms, counting the one at the origin.
    """
    _require_atoms(mu, nu)
    if mu.dim != nu.dim:
        raise ValueError(f"mu and nu must have the same dimension, not {mu.dim} and {nu.dim}")
    mp = private_arithmetic(max(mu.digits, nu.digits))
    if mu.dim == 1:
        return to_ordinary(_w1_on_the_line(mp, mu, nu))
    return to_ordinary(_w1_in_space(mp, mu, nu))


def wp(mu: Atoms, nu: Atoms, p: float) -> Number:
    r""":math:`\mathsf W_p` on the line, for `p` at least 1, by matching quantiles."""
    _require_atoms(mu, nu)
    if mu.dim != 1 or nu.dim != 1:
        raise ValueError(f"mu and nu must be on the line, not in dimensions {mu.dim} and {nu.dim}")
    power = check.number("p", p, 1)
    mp = private_arithmetic(max(mu.digits, nu.digits))
    mu_points, mu_levels = _quantile_steps(mp, mu)
    nu_points, nu_levels = _quantile_steps(mp, nu)
    cost = mp.zero
    for low, high in pairwise(sorted([mp.zero, *mu_levels, *nu_levels, mp.one])):
        middle = (low + high) / 2  # both quantile functions are constant from low to high
        x = mu_points[bisect(mu_levels, middle)]
        y = nu_points[bisect(nu_levels, middle)]
        cost += (high - low) * abs(x - y) ** power
    return to_ordinary(cost ** (mp.one / power))


def _require_atoms(mu: Atoms, nu: Atoms) -> None:
    if not (isinstance(mu, Atoms) and isinstance(nu, Atoms)):
        raise TypeError("mu and nu must be precise.Atoms; use mfcore.w1 for other measures")


def _atoms_on_the_line(mp: Arithmetic, mu: Atoms) -> list[tuple[Number, Number]]:
    """Pairs of a point and its mass, from left to right."""
    points = [mp.convert(point) for point in mu.points]
    return sorted(zip(points, masses_in(mp, mu), strict=True))


def _quantile_steps(mp: Arithmetic, mu: Atoms) -> tuple[list[Number], list[Number]]:
    """The n points in order, and the n - 1 levels at which the quantile steps to the next one."""
    atoms = _atoms_on_the_line(mp, mu)
    points = [point for point, _ in atoms]
    levels = list(accumulate(mass for _, mass in atoms[:-1]))
    return points, levels


def _w1_on_the_line(mp: Arithmetic, mu: Atoms, nu: Atoms) -> Number:
    rises = _atoms_on_the_line(mp, mu)
    falls = [(point, -mass) for point, mass in _atoms_on_the_line(mp, nu)]
    area = mp.zero
    gap = mp.zero  # the CDF of mu less that of nu
    for (point, jump), (next_point, _) in pairwise(sorted(rises + falls)):
        gap += jump
        area += abs(gap) * (next_point - point)
    return area


def _w1_in_space(mp: Arithmetic, mu: Atoms, nu: Atoms) -> Number:
    size = max(len(mu.points), len(nu.points))
    if size > MAX_ATOMS:
        raise ValueError(f"off the line mu and nu may have {MAX_ATOMS} atoms each, got {size}")
    targets = vectors_in(mp, nu)
    costs = [[_distance(mp, x, y) for y in targets] for x in vectors_in(mp, mu)]
    longest = max(max(row) for row in costs)
    if longest == 0:
        return mp.zero

    # The solver works in integers. Their unit has twice our bits, so truncating loses nothing.
    unit = mp.ldexp(1, -2 * mp.prec)
    supply = [int(mass / unit) for mass in masses_in(mp, mu)]
    demand = [int(mass / unit) for mass in masses_in(mp, nu)]
    whole_costs = [[int(cost / longest / unit) for cost in row] for row in costs]
    return least_cost(supply, demand, whole_costs) * unit**2 * longest


def _distance(mp: Arithmetic, x: Vector, y: Vector) -> Number:
    return mp.norm([a - b for a, b in zip(x, y, strict=True)])
