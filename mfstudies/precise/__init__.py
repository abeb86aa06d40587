"""Few-atom measures in arbitrary precision, with their layers and distances.

A mass of 1e-30 can move an atom by less than the atom's own rounding error in float64, and then
``push`` followed by ``w1`` is wrong without warning. The same operations are done here in mpmath.
"""

from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import mpmath as mp
import numpy as np

from mfcore import validate as check
from mfcore.layers import Attention, FeedForward, Layer, LayerNorm, Residual, Transformer
from mfcore.measures import Empirical, Immutable
from mfcore.validate import Array

from ._flow import least_cost

__all__ = ["Atoms", "digits_for", "push", "w1", "wp"]

Vector = Sequence[Any]

#: The most atoms that a measure may have in `w1`, off the line.
MAX_ATOMS = 64


def digits_for(ell: float) -> int:
    r"""Enough decimal digits to keep 30 of a difference of relative size :math:`e^{-\ell}`."""
    return 30 + int(check.number("ell", ell, 0) / 2.3)


class Atoms(Immutable):
    """A measure with a few atoms, whose points and masses are held to `digits` decimal digits.

    Parameters
    ----------
    points : sequence of numbers, or of vectors of one length
        Numbers may be mpmath's. On the line `points` holds numbers, and otherwise tuples.
    masses : sequence of numbers
        Whatever mass they leave over goes to one more atom, at the origin.
    digits : int
    """

    points: tuple[Any, ...]
    masses: tuple[Any, ...]
    digits: int

    def __init__(self, points: Iterable[Any], masses: Iterable[Any], digits: int) -> None:
        with mp.workdps(check.count("digits", digits, 15)):
            rows = [[mp.mpf(v) for v in (x if np.ndim(x) else [x])] for x in points]
            w = [mp.mpf(v) for v in masses]
            if len(rows) != len(w):
                raise ValueError(f"masses must have length {len(rows)}, like points, got {len(w)}")
            if len(lengths := {len(x) for x in rows} or {1}) > 1 or 0 in lengths:
                raise ValueError(f"points must have one positive length, got {sorted(lengths)}")
            if not all(mp.isfinite(v) for row in [*rows, w] for v in row):
                raise ValueError("points and masses must be finite, without NaN")
            rest = 1 - mp.fsum(w)
            if min([*w, rest]) < 0:
                raise ValueError("masses must not be negative, and must sum to at most 1")
        rows.append([mp.mpf(0)] * lengths.pop())
        vars(self).update(points=_points(rows), masses=(*w, rest), digits=digits)

    @property
    def vectors(self) -> list[Vector]:
        """The points as tuples of coordinates, on the line too."""
        return [x if isinstance(x, tuple) else (x,) for x in self.points]

    @property
    def dim(self) -> int:
        """The number of axes."""
        return len(self.vectors[0])

    def __repr__(self) -> str:
        axes = f", dim={self.dim}" if self.dim > 1 else ""
        return f"Atoms({len(self.points)} points{axes}, digits={self.digits})"

    def marginal(self, axis: int) -> "Atoms":
        """The law of one coordinate, counted from 0. Projecting cannot increase a distance."""
        if check.count("axis", axis, 0) >= self.dim:
            raise ValueError(f"axis must be below the dimension, {self.dim}, got {axis}")
        return self._moved([x[axis]] for x in self.vectors)

    def with_digits(self, digits: int) -> "Atoms":
        """The same measure, to be worked on in `digits` digits, to which its masses sum to 1."""
        with mp.workdps(check.count("digits", digits, 15)):
            total = mp.fsum(self.masses)
            masses = tuple(mass / total for mass in self.masses)
        copy = self._moved(self.vectors)
        vars(copy).update(masses=masses, digits=digits)
        return copy

    def to_cloud(self) -> Empirical:
        """The same measure, rounded to float64."""
        log_masses = [float(mp.log(mass)) for mass in self.masses]
        return Empirical.from_log_weights(np.array(self.vectors, dtype=float), log_masses)

    def _moved(self, rows: Iterable[Vector]) -> "Atoms":
        moved = object.__new__(Atoms)
        vars(moved).update(vars(self), points=_points(rows))
        return moved


def _points(rows: Iterable[Vector]) -> tuple[Any, ...]:
    return tuple(tuple(x) if len(x) > 1 else x[0] for x in rows)


def push(model: Layer, mu: Atoms, eta: Atoms | None = None) -> Atoms:
    """``model.push(mu)``, or for one attention layer ``model.push(mu, eta)``. Atoms keep order.

    Only the library's own layers have formulas here. Any other layer raises TypeError, and so
    does a subclass of these, which may compute something else.
    """
    if eta is not None and not isinstance(model, Attention):
        raise TypeError("eta needs model to be a single Attention layer")
    result = mu if eta is None else eta
    if not (isinstance(mu, Atoms) and isinstance(result, Atoms)):
        raise TypeError("mu and eta must be precise.Atoms; use model.push for other measures")
    for layer in model.layers if type(model) is Transformer else [model]:
        with mp.workdps(max(mu.digits, result.digits)):
            mu = result = result._moved(_images(layer, mu, result))
    return result


def _images(layer: Layer, mu: Atoms, queries: Atoms) -> Iterable[Vector]:
    """Where one layer sends the queries. It is lazy, so that the dimensions are checked first."""
    images: Iterable[Vector]
    if type(layer) is Attention:
        images = (_attend(layer, mu, x) for x in queries.vectors)
    elif type(layer) is FeedForward:
        images = (_feed(layer, x) for x in queries.vectors)
    elif type(layer) is LayerNorm:
        images = (_normalise(layer, x) for x in queries.vectors)
    elif type(layer) is Residual:
        images = np.add(mu.vectors, push(layer.branch, mu).vectors).tolist()
    else:
        raise TypeError(
            f"precise.push has no formula for {type(layer).__name__}, only for Attention, "
            "FeedForward, LayerNorm and Residual. In float64, use model.push(mu.to_cloud())"
        )
    context_dim = layer.context_dim if isinstance(layer, Attention) else layer.input_dim
    if (mu.dim, queries.dim) != (context_dim, layer.input_dim):
        raise ValueError(
            f"{layer} needs a context in dimension {context_dim} and queries in dimension "
            f"{layer.input_dim}, got {mu.dim} and {queries.dim}"
        )
    return images


def _affine(matrix: Array, x: Vector, offset: Iterable[Any] | None = None) -> Vector:
    rows = [mp.fdot((m, v) for m, v in zip(row, x, strict=True) if m) for row in matrix.tolist()]
    return rows if offset is None else [v + b for v, b in zip(rows, offset, strict=True)]


def _attend(layer: Attention, mu: Atoms, x: Vector) -> Vector:
    output, keys = x if layer.skip else [0] * layer.output_dim, mu.vectors
    for A, V, W in zip(layer.A, layer.V, layer.W, strict=True):
        tilt = _affine(A.T, x)
        shares = [w * mp.exp(mp.fdot(tilt, y)) for w, y in zip(mu.masses, keys, strict=True)]
        total = mp.fsum(shares)
        mean = [mp.fdot(shares, column) / total for column in zip(*keys, strict=True)]
        output = _affine(W, _affine(V, mean), output)
    return output


def _feed(layer: FeedForward, x: Vector) -> Vector:
    hidden = [max(v, 0) for v in _affine(layer.W1, x, layer.b1.tolist())]
    return _affine(layer.W2, hidden, layer.b2.tolist())


def _normalise(layer: LayerNorm, x: Vector) -> Vector:
    mean = mp.fsum(x) / len(x)
    deviation = mp.sqrt(mp.fsum((v - mean) ** 2 for v in x) / len(x) + layer.eps)
    terms = zip(layer.gain.tolist(), x, layer.bias.tolist(), strict=True)
    return [gain * (v - mean) / deviation + bias for gain, v, bias in terms]


def w1(mu: Atoms, nu: Atoms) -> Any:
    r""":math:`\mathsf W_1`, as an mpmath number.

    On the line it is the area between the two CDFs. Elsewhere it is the cost of an optimal plan,
    and each measure may have 64 atoms.
    """
    if mu.dim != nu.dim:
        raise ValueError(f"mu and nu must have the same dimension, not {mu.dim} and {nu.dim}")
    with mp.workdps(max(mu.digits, nu.digits)):
        if mu.dim > 1:
            return _w1_in_space(mu, nu)
        jumps = sorted(
            zip(mu.points + nu.points, mu.masses + tuple(-w for w in nu.masses), strict=True)
        )
        area = gap = mp.mpf(0)
        for (x, jump), (following, _) in zip(jumps, jumps[1:], strict=False):
            gap += jump
            area += abs(gap) * (following - x)
        return area


def wp(mu: Atoms, nu: Atoms, p: float) -> Any:
    r""":math:`\mathsf W_p` on the line, for `p` at least 1, by matching quantiles."""
    if (mu.dim, nu.dim) != (1, 1):
        raise ValueError(f"mu and nu must be on the line, not in dimensions {mu.dim} and {nu.dim}")
    power = check.number("p", p, 1)
    with mp.workdps(max(mu.digits, nu.digits)):
        stairs = []
        for law in (mu, nu):
            points, masses = zip(*sorted(zip(law.points, law.masses, strict=True)), strict=True)
            stairs.append((points, list(accumulate(masses[:-1]))))
        cost = mp.mpf(0)
        for a, b in pairwise(sorted([0, *stairs[0][1], *stairs[1][1], 1])):
            x, y = (points[bisect(levels, (a + b) / 2)] for points, levels in stairs)
            cost += (b - a) * abs(x - y) ** power
        return cost ** (1 / mp.mpf(power))


def _w1_in_space(mu: Atoms, nu: Atoms) -> Any:
    if (size := max(len(mu.points), len(nu.points))) > MAX_ATOMS:
        raise ValueError(f"off the line mu and nu may have {MAX_ATOMS} atoms each, got {size}")
    costs = [[mp.norm(np.subtract(x, y).tolist()) for y in nu.vectors] for x in mu.vectors]
    unit, length = mp.ldexp(1, -2 * mp.mp.prec), max(map(max, costs)) or 1
    supply, demand = ([int(mass / unit) for mass in each.masses] for each in (mu, nu))
    whole = [[int(cost / length / unit) for cost in row] for row in costs]
    return least_cost(supply, demand, whole) * unit**2 * length
