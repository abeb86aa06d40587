"""Exact W1, beside POT's dense network simplex and SciPy's assignment solver."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import mfcore as mf
from mfcore._transport import pot

from .measure import Case, Contender, Measurement, race, with_memory

Solver = Callable[[mf.Empirical, mf.Empirical], float]


@dataclass(frozen=True)
class Transport(Case):
    """The mean time over some pairs of Gaussian clouds, of `n` and `m` atoms."""

    n: int
    m: int
    dim: int
    pairs: int
    weighted: bool = False

    def measure(self, with_peers: bool) -> Measurement:
        rng = np.random.default_rng(0)
        clouds = []
        for _ in range(self.pairs):
            mu = _cloud(self.n, self.dim, rng, self.weighted)
            nu = _cloud(self.m, self.dim, rng, self.weighted)
            clouds.append((mu, nu))

        peers: dict[str, Contender] = {}
        if with_peers:
            peers["POT"] = partial(_solve_all, _dense, clouds)
        if with_peers and self.n == self.m and not self.weighted:
            peers["SciPy"] = partial(_solve_all, _assignment, clouds)

        import_solver()
        ours = partial(_solve_all, mf.w1, clouds)
        total = race(self._work(), ours, peers, rounds=1, tolerance=1e-9)
        peer_means = {name: seconds / self.pairs for name, seconds in total.peers.items()}
        return replace(total, seconds=total.seconds / self.pairs, peers=peer_means)

    def _work(self) -> str:
        sizes = f"N = {self.n}" if self.n == self.m else f"{self.n} atoms against {self.m}"
        weights = ", weighted" if self.weighted else ""
        return f"W1, {sizes}, d = {self.dim}{weights}"


@dataclass(frozen=True)
class TransportMemory(Case):
    """The peak memory of one solve."""

    n: int
    dim: int

    def measure(self, with_peers: bool) -> Measurement:
        rng = np.random.default_rng(0)
        mu = _cloud(self.n, self.dim, rng)
        nu = _cloud(self.n, self.dim, rng)
        import_solver()
        return with_memory(f"W1, N = {self.n:,}, d = {self.dim}", partial(mf.w1, mu, nu))


def import_solver() -> None:
    """Solve a small problem, so that importing POT is not part of any time."""
    rng = np.random.default_rng(0)
    mf.w1(_cloud(100, 2, rng), _cloud(100, 2, rng))


def _cloud(n: int, dim: int, rng: np.random.Generator, weighted: bool = False) -> mf.Empirical:
    points = rng.normal(size=(n, dim))
    weights = rng.dirichlet(np.ones(n)) if weighted else None
    return mf.Empirical(points, weights)


def _solve_all(solver: Solver, clouds: list[tuple[mf.Empirical, mf.Empirical]]) -> list[float]:
    return [solver(mu, nu) for mu, nu in clouds]


def _dense(mu: mf.Empirical, nu: mf.Empirical) -> float:
    costs = cdist(mu.points, nu.points)
    # By default POT stops after 100,000 pivots, short of the optimum.
    return pot.load().emd2(mu.weights.copy(), nu.weights.copy(), costs, numItermax=10**12)


def _assignment(mu: mf.Empirical, nu: mf.Empirical) -> float:
    costs = cdist(mu.points, nu.points)
    return costs[linear_sum_assignment(costs)].mean()
