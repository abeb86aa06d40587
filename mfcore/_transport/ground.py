"""The cost matrix |x - y|**power, which is only ever seen a few rows at a time."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

#: Entries in a block of the cost matrix: small enough to stay in cache.
BLOCK = 2**16
#: A matrix product with fewer rows than this is slow, whatever fits in cache.
MIN_ROWS = 8

#: Stands in for a square of zero, so that a radius can always be divided by.
_LEAST_SQUARE = 2.0**-900
#: Up to this size, terms can be added in single precision without overflow.
_MAX_SINGLE = 1e30

#: Where `Ground._features` holds |x|^2 among the left features, and |y|^2 among the right ones.
_X_SQUARE = -2
_Y_SQUARE = -1


class Screen(NamedTuple):
    """Matrices whose product is <= 0 on every edge that costs less than u[i] + v[j]."""

    left: np.ndarray  #: (n, features)
    right: np.ndarray  #: (features, m)

    def suspects(self, block: slice) -> np.ndarray:
        """The edges that get through, as positions in this block of rows when it is flattened."""
        return np.flatnonzero(self.left[block] @ self.right <= 0)


class Ground:
    """The costs between sources `x` (n, d) and targets `y` (m, d), for power 1 or 2.

    An edge (i, j) is named by the integer i * m + j.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, power: int) -> None:
        self.x = x
        self.y = y
        self.power = power
        self.n, self.dim = x.shape
        self.m = len(y)
        #: Bounds the relative rounding error of a computed cost.
        self.rounding = (self.dim + 4) * 2.0**-53

    @cached_property
    def radius(self) -> float:
        """The greatest distance from the centre, or a little more, so that it is never 0."""
        x_squares, y_squares = self._squares
        return float(np.sqrt(max(x_squares.max(), y_squares.max(), _LEAST_SQUARE)))

    def pairs(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """The costs of the edges (i, j)."""
        squares = np.empty(len(i))
        size = max(1, BLOCK // self.dim)
        for start in range(0, len(i), size):
            part = slice(start, start + size)
            steps = self.x.take(i[part], axis=0)
            steps -= self.y.take(j[part], axis=0)
            np.einsum("ij,ij->i", steps, steps, out=squares[part])
        return np.sqrt(squares) if self.power == 1 else squares

    def floors(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """The costs of the edges (i, j), lowered by more than their rounding error.

        Potentials that are feasible for these are therefore feasible for the true costs.
        """
        return self.pairs(i, j) * (1 - 4 * self.rounding)

    @property
    def block_rows(self) -> int:
        """The rows in every block but the last."""
        return min(self.n, max(MIN_ROWS, BLOCK // self.m))

    def blocks(self) -> Iterator[slice]:
        """Split the rows into blocks."""
        size = self.block_rows
        for start in range(0, self.n, size):
            yield slice(start, min(start + size, self.n))

    def rows(self, block: slice) -> np.ndarray:
        """A block of the cost matrix."""
        metric = "euclidean" if self.power == 1 else "sqeuclidean"
        return cdist(self.x[block], self.y, metric)

    def rough_rows(self, block: slice) -> np.ndarray:
        """The same in single precision, and with `radius` as the unit of length."""
        left, right = self._rough_features
        squares = left[block] @ right
        if self.power == 2:
            return squares
        np.abs(squares, out=squares)  # rounding can take a small square below zero
        return np.sqrt(squares, out=squares)

    def screens(self, u: np.ndarray, v: np.ndarray) -> list[Screen]:
        """Tests of every edge against the potentials, each at the price of a matrix product.

        Both |x - y|^2 - (u + v)^2 and |x - y|^2 - (u + v) are bilinear in features of (x, u) and
        (y, v). A margin covers the product's rounding. The first screen is in single precision,
        which is faster; the second lets through fewer edges that do not fail.
        """
        u = u / self.radius**self.power
        v = v / self.radius**self.power
        left, right = self._features
        x_squares = left[:, _X_SQUARE]
        y_squares = right[_Y_SQUARE]
        if self.power == 1:
            # Of (u + v)^2, the cross term is one more feature, and the squares replace u and v.
            left = np.column_stack([u, left])
            right = np.vstack([-2 * v, right])
            u = u * u
            v = v * v

        largest = max(np.abs(u).max(), np.abs(v).max())
        dtypes = (np.float32, np.float64) if largest < _MAX_SINGLE else (np.float64,)
        screens = []
        for dtype in dtypes:
            precision = np.finfo(dtype)
            margin = 4 * (self.dim + 8) * float(precision.eps)
            underflow = float(precision.tiny) / margin
            x_margins = margin * (x_squares + np.abs(u))
            y_margins = margin * (y_squares + np.abs(v))
            screen = Screen(left.astype(dtype), right.astype(dtype))
            screen.left[:, _X_SQUARE] = x_squares - u - x_margins - underflow
            screen.right[_Y_SQUARE] = y_squares - v - y_margins
            screens.append(screen)
        return screens

    @cached_property
    def _centred(self) -> tuple[np.ndarray, np.ndarray]:
        """Both clouds about the targets' median. This rounds, so no cost is computed from them."""
        middle = self.m // 2
        centre = np.partition(self.y, middle, axis=0)[middle]
        return self.x - centre, self.y - centre

    @cached_property
    def _squares(self) -> tuple[np.ndarray, np.ndarray]:
        """The squared distances from the centre, (n,) and (m,)."""
        x, y = self._centred
        return np.einsum("ij,ij->i", x, x), np.einsum("ij,ij->i", y, y)

    @cached_property
    def _features(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows (x, |x|^2, 1) and columns (-2 y, 1, |y|^2), whose product is |x - y|^2.

        Their shapes are (n, d + 2) and (d + 2, m), and `radius` is the unit of length.
        """
        x, y = self._centred
        x_squares, y_squares = self._squares
        unit = self.radius
        left = np.column_stack([x / unit, x_squares / unit**2, np.ones(self.n)])
        right = np.vstack([-2 * (y / unit).T, np.ones(self.m), y_squares / unit**2])
        return left, np.ascontiguousarray(right)

    @cached_property
    def _rough_features(self) -> tuple[np.ndarray, np.ndarray]:
        left, right = self._features
        return left.astype(np.float32), right.astype(np.float32)


def union(*edges: np.ndarray) -> np.ndarray:
    """Sorted distinct edges; several times faster than `np.unique`."""
    merged = np.sort(np.concatenate(edges, axis=None))
    is_new = np.concatenate([[True], merged[1:] != merged[:-1]])
    return merged[is_new]
