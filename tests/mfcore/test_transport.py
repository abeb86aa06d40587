"""The transport solvers on masses and lengths of many scales, and their dealings with POT."""

import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import mfcore as mf
from mfcore._transport import pot, potentials, pricing
from mfcore._transport.duals import Duals
from mfcore._transport.ground import Ground


def fractions(weights):
    masses = np.array([Fraction(w) for w in weights])
    heaviest = weights == weights.max()
    masses[heaviest] += (1 - masses.sum()) / int(heaviest.sum())
    return masses


def rational_cost(mu, nu, power):
    """The least cost by successive shortest paths, in fractions, with roots to 2**-1200."""

    def cost(x, y):
        square = sum((Fraction(s) - Fraction(t)) ** 2 for s, t in zip(x, y, strict=True))
        scaled = int(square * 4**1200)
        return scaled if power == 2 else math.isqrt(scaled)

    n, m = len(mu), len(nu)
    costs = {(i, n + j): cost(mu.points[i], nu.points[j]) for i in range(n) for j in range(m)}
    flows = dict.fromkeys(costs, Fraction(0))
    left = np.concatenate([fractions(mu.weights), fractions(nu.weights)])
    while left.any():
        arcs = [*costs.items(), *(((j, i), -c) for (i, j), c in costs.items() if flows[i, j])]
        distance, parent, improved = {i: 0 for i in range(n) if left[i]}, {}, True
        while improved:
            improved = False
            for (s, t), c in arcs:
                if s in distance and (t not in distance or distance[s] + c < distance[t]):
                    distance[t], parent[t], improved = distance[s] + c, s, True
        start = end = min((j for j in range(n, n + m) if left[j]), key=distance.get)
        path = []
        while start in parent:
            path.append((parent[start], start))
            start = parent[start]
        amount = min(left[start], left[end], *(flows[t, s] for s, t in path if s >= n))
        left[[start, end]] -= amount
        for s, t in path:
            flows[min(s, t), max(s, t)] += amount if s < n else -amount
    return sum(flows[edge] * c for edge, c in costs.items()) / 2 ** (1200 * power)


def awkward_pair(rng, size, dim):
    """Two clouds that mix clusters, coincidences, and lengths and masses of many scales."""

    def spread(n, depths):
        return 10 ** (-rng.choice(depths) * rng.random(n if rng.random() < 0.5 else 1))

    def weights(n):
        w = np.broadcast_to(spread(n, [0, 1, 20, 300]), n)
        return w / w.sum()

    def points(n):
        offsets = spread(n, [1, 8, 17])[:, None] * rng.normal(size=(n, dim))
        return centres[np.arange(n) % len(centres)] + offsets

    n, m = rng.integers(1, size + 1, 2)
    centres = rng.normal(size=(rng.integers(1, 6), dim)) * 10.0 ** rng.integers(-3, 8)
    x, a = points(n), weights(n)
    if rng.random() < 0.3:
        return mf.Empirical(x, a), mf.Empirical(points(m), weights(m))
    moved = rng.random((n, 1)) < rng.choice([0, 0.3, 1])
    nudged = x + moved * spread(n, [6, 18])[:, None] * rng.normal(size=(n, dim))
    y = points(n) if rng.random() < 0.3 else nudged
    b = a * (1 + rng.integers(2) * spread(n, [6, 18]) * rng.random(n))
    return mf.Empirical(x, a), mf.Empirical(y, b / b.sum())


def assert_rational(mu, nu):
    lower, upper = mf.w1_bracket(mu, nu)
    assert Fraction(lower) <= rational_cost(mu, nu, 1) <= Fraction(upper)
    assert upper - lower <= 1e-9 * lower
    square = rational_cost(mu, nu, 2)
    assert abs(Fraction(mf.w2(mu, nu)) ** 2 - square) <= square / 10**9


def assert_same_in_the_plane(mu, nu):
    lifted = [cloud.with_points(np.pad(cloud.points, ((0, 0), (0, 1)))) for cloud in (mu, nu)]
    for distance in (mf.w1, mf.w2):
        assert distance(*lifted) == pytest.approx(distance(mu, nu), rel=1e-9, abs=0)


@pytest.fixture(params=["private", "public"])
def route(request, monkeypatch):
    """Run once on POT's private routine, and once as if it had been removed."""
    if request.param == "public":
        monkeypatch.delattr(pot.load().lp.emd_wrap, "emd_c_sparse")
    pot._private.cache_clear()
    assert (pot._private() is None) == (request.param == "public")
    yield
    pot._private.cache_clear()


@pytest.mark.parametrize("dim", [1, 2, 4])
def test_awkward_clouds_against_rational_arithmetic(rng, route, dim):
    for _ in range(25):
        assert_rational(*awkward_pair(rng, 7, dim))


def test_large_awkward_clouds_against_the_line(rng, route):
    for _ in range(12):
        assert_same_in_the_plane(*awkward_pair(rng, 200, 1))


@pytest.mark.parametrize("decades", [0, 12])
def test_unequal_weighted_clouds_against_the_dense_solver(rng, route, decades):
    x, y = rng.normal(size=(150, 3)), rng.normal(size=(900, 3))
    a, b = (w / w.sum() for w in (10 ** (-decades * rng.random(n)) for n in (150, 900)))
    dense = pot.load().emd2(a, b, cdist(x, y), numItermax=10**9)
    assert mf.w1(mf.Empirical(x, a), mf.Empirical(y, b)) == pytest.approx(dense, rel=1e-9)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("slack", [-1e-12, 0.5])
def test_pricing_misses_no_violation(rng, power, slack):
    x, y = rng.normal(size=(300, 3)), rng.normal(size=(250, 3))
    costs, v = cdist(x, y) ** power, rng.random(250)
    u = (costs - v).min(axis=1) + abs(slack)
    _, excess = pricing.violations(Ground(x, y, power), Duals().plus(u, v), 0.0)
    np.testing.assert_allclose(excess, abs(slack), rtol=0.1)


def test_reduced_costs_survive_cancellation():
    one, index = np.ones(1), np.zeros(1, dtype=int)
    duals = Duals().plus(3 * one, -2 * one).plus(2.0**-200 * one, 0 * one)
    assert duals.reduce(one, index, index) == -(2.0**-200)


def test_a_wrong_plan_is_never_returned(rng, monkeypatch):
    solve = pot.simplex
    monkeypatch.setattr(
        pot, "simplex", lambda a, b, i, j, c, start: solve(a, b, i, j, c[::-1], None)
    )
    with pytest.raises(RuntimeError, match="could not certify"):
        mf.w1(*(mf.Empirical(points) for points in rng.normal(size=(2, 30, 2))))


def test_a_simplex_that_stops_early_is_an_error(rng, monkeypatch):
    stop_early = pot._public
    monkeypatch.setattr(pot, "_private", lambda: None)
    monkeypatch.setattr(pot, "_public", lambda *problem: stop_early(*problem[:-1], 5))
    with pytest.warns(UserWarning), pytest.raises(RuntimeError, match="short of the optimum"):
        mf.w1(*(mf.Empirical(points) for points in rng.normal(size=(2, 30, 2))))


def test_pot_is_the_callers_own():
    import ot

    assert pot.load() is ot


def test_importing_mfcore_imports_neither_pot_nor_jax():
    script = "import sys, mfcore; assert not {'ot', 'jax', 'matplotlib'} & set(sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def two_places(rng, n, dim):
    return 1e7 * rng.integers(2, size=(n, 1)) + rng.normal(size=(n, dim))


CLOUDS = {
    "Gaussian": lambda rng, n: rng.normal(size=(n, 3)),
    "in 40 dimensions": lambda rng, n: rng.normal(size=(n, 40)),
    "far from the origin": lambda rng, n: 1e9 + rng.normal(size=(n, 3)),
    "in very different units": lambda rng, n: rng.normal(size=(n, 3)) * [1e6, 1, 1e-6],
    "two distant clusters": lambda rng, n: two_places(rng, n, 2),
    "repeated points": lambda rng, n: rng.integers(5, size=(n, 3)).astype(float),
    "heavy tails": lambda rng, n: rng.standard_cauchy(size=(n, 2)) ** 3,
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_row_minima_are_those_of_the_whole_matrix(rng, cloud):
    y = CLOUDS[cloud](rng, 700)
    x = np.vstack([CLOUDS[cloud](rng, 200), y[:50], y[-50:] + 1e-7])
    v = rng.random(700) * np.median(cdist(y[:50], y[50:]).min(axis=1))
    least = pricing.row_minima(Ground(x, y, 1), v)
    np.testing.assert_allclose(least, (cdist(x, y) - v).min(axis=1), 1e-14, 1e-14 * v.max())


@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_plan_and_its_test_function_trap_the_distance(rng, cloud):
    x = CLOUDS[cloud](rng, 150)
    y = CLOUDS[cloud](rng, 300)
    cost, f = potentials.solve(x, y)
    distance = mf.w1(mf.Empirical(x), mf.Empirical(y))
    assert f(y).mean() - f(x).mean() <= distance * (1 + 1e-8)
    assert distance * (1 - 1e-8) <= cost <= 1.02 * distance

    points = np.vstack([x, y, x + 1e-4 * distance * rng.normal(size=x.shape)])
    values = f(points)
    rounding = 1e-14 * np.abs(values).max()
    assert (pdist(values[:, None]) <= pdist(points) + rounding).all()


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_a_plan_and_its_test_function_scale_with_the_unit(rng, unit):
    x, y, z = rng.normal(size=(3, 100, 2))
    cost, f = potentials.solve(x, y)
    scaled_cost, scaled_f = potentials.solve(unit * x, unit * y)
    assert scaled_cost == unit * cost
    np.testing.assert_array_equal(scaled_f(unit * z), unit * f(z))
