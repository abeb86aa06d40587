"""A measure with a few atoms, held to many digits."""

from collections.abc import Iterable
from typing import Any

import mpmath
import numpy as np

from mfcore import validate as check
from mfcore.measures import Empirical, Immutable

from ._arithmetic import Arithmetic, Number, Vector, private_arithmetic, to_ordinary


class Atoms(Immutable):
    """A measure with a few atoms, whose points and masses are held to `digits` decimal digits.

    Parameters
    ----------
    points : sequence of numbers, or of vectors of one length
        Numbers may be mpmath's. On the line `points` holds numbers, and otherwise tuples.
    masses : sequence of numbers
        Whatever mass they leave over goes to one more atom, at the origin. A float counts at its
        exact binary value, so 0.1 and 0.9 exceed a sum of 1. The strings "0.1" and "0.9" do not.
    digits : int
        Results are accurate to about this many decimal places of the largest point. `digits_for`
        says how many a small difference needs.
    """

    points: tuple[Any, ...]
    masses: tuple[Number, ...]
    digits: int

    def __init__(self, points: Iterable[Any], masses: Iterable[Any], digits: int) -> None:
        mp = private_arithmetic(digits)
        vectors = [_read_vector(point, mp) for point in points]
        weights = [_read_number(mass, mp) for mass in masses]
        if len(vectors) != len(weights):
            raise ValueError(
                f"masses must have length {len(vectors)}, like points, got {len(weights)}"
            )
        dim = _common_length(vectors)
        if not all(mp.isfinite(number) for row in [*vectors, weights] for number in row):
            raise ValueError("points and masses must be finite, without NaN")
        if any(weight < 0 for weight in weights):
            raise ValueError("masses must not be negative")
        left_over = 1 - mp.fsum(weights)
        if left_over < 0:
            raise ValueError(
                f"masses must sum to at most 1, and these exceed it by {mp.nstr(-left_over, 2)}. "
                "If that is the rounding of floats, give the masses as strings, such as '0.1'"
            )
        vectors.append([mp.zero] * dim)
        weights.append(left_over)
        vars(self).update(_attributes(vectors, weights, digits))

    @property
    def vectors(self) -> list[Vector]:
        """The points as tuples of coordinates, on the line too."""
        return [point if isinstance(point, tuple) else (point,) for point in self.points]

    @property
    def dim(self) -> int:
        """The number of axes."""
        return len(self.vectors[0])

    def marginal(self, axis: int) -> "Atoms":
        """The law of one coordinate, counted from 0. Projecting cannot increase a distance."""
        if check.count("axis", axis, 0) >= self.dim:
            raise ValueError(f"axis must be below the dimension, {self.dim}, got {axis}")
        coordinates = [[vector[axis]] for vector in self.vectors]
        return assemble(coordinates, self.masses, self.digits)

    def with_digits(self, digits: int) -> "Atoms":
        """The same measure in `digits` digits. Its masses are rescaled to sum to 1 in those."""
        mp = private_arithmetic(digits)
        masses = masses_in(mp, self)
        total = mp.fsum(masses)
        return assemble(self.vectors, [mass / total for mass in masses], digits)

    def to_cloud(self) -> Empirical:
        """The same measure, rounded to float64."""
        mp = private_arithmetic(self.digits)
        log_masses = [float(mp.log(mass)) for mass in masses_in(mp, self)]
        return Empirical.from_log_weights(np.array(self.vectors, dtype=float), log_masses)

    def __repr__(self) -> str:
        axes = f", dim={self.dim}" if self.dim > 1 else ""
        return f"Atoms({len(self.points)} points{axes}, digits={self.digits})"

    def __reduce__(self) -> tuple[Any, ...]:
        # mpmath rounds a number to its global precision when it is unpickled or copied. So we
        # pickle each number's `_mpf_`, the tuple of integers that holds its exact value.
        vectors = [[number._mpf_ for number in vector] for vector in self.vectors]
        masses = [mass._mpf_ for mass in self.masses]
        return _unpickle, (vectors, masses, self.digits)


def assemble(vectors: Iterable[Vector], masses: Iterable[Number], digits: int) -> Atoms:
    """Exactly these atoms: nothing is checked or rounded, and no atom is added at the origin."""
    atoms = object.__new__(Atoms)
    vars(atoms).update(_attributes(vectors, masses, digits))
    return atoms


def vectors_in(mp: Arithmetic, mu: Atoms) -> list[Vector]:
    """The points of `mu` as vectors of numbers that compute with the precision of `mp`."""
    return [[mp.convert(number) for number in vector] for vector in mu.vectors]


def masses_in(mp: Arithmetic, mu: Atoms) -> list[Number]:
    """The masses of `mu` as numbers that compute with the precision of `mp`."""
    return [mp.convert(mass) for mass in mu.masses]


def _attributes(vectors: Iterable[Vector], masses: Iterable[Number], digits: int) -> dict[str, Any]:
    rows = [tuple(map(to_ordinary, vector)) for vector in vectors]
    points = tuple(row if len(row) > 1 else row[0] for row in rows)
    return {"points": points, "masses": tuple(map(to_ordinary, masses)), "digits": digits}


def _unpickle(vectors: list[list[Any]], masses: list[Any], digits: int) -> Atoms:
    restore = mpmath.mp.make_mpf
    rows = [[restore(number) for number in vector] for vector in vectors]
    return assemble(rows, map(restore, masses), digits)


def _read_number(value: Any, mp: Arithmetic) -> Number:
    if isinstance(value, np.float16 | np.float32):  # mpmath refuses these, and float() is exact
        value = float(value)
    if isinstance(value, mpmath.mp.constant):  # such as mpmath.pi, which has no digits of its own
        value = value(prec=mp.prec)
    return mp.mpf(value)


def _read_vector(point: Any, mp: Arithmetic) -> Vector:
    coordinates = point if np.ndim(point) > 0 else [point]
    return [_read_number(value, mp) for value in coordinates]


def _common_length(vectors: list[Vector]) -> int:
    """The dimension. A measure that is given no points is the point mass at 0 on the line."""
    if not vectors:
        return 1
    lengths = {len(vector) for vector in vectors}
    if len(lengths) > 1 or 0 in lengths:
        raise ValueError(f"points must have one positive length, got {sorted(lengths)}")
    return lengths.pop()
