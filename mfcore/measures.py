"""What a measure must be able to do, and the weighted point cloud."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from . import softmax
from . import validate as check
from ._immutable import Immutable
from .validate import Array

__all__ = ["Empirical", "Measure"]

#: The most points that the cube around a lattice's ball may have.
MAX_LATTICE = 2e7

#: A covariance is found from tilts of this length, in units of one over a deviation. Shorter ones
#: would lose digits to round-off, and longer ones to the law's higher moments.
SMALL_TILT = 1e-4


def lattice(dim: int, radius: float, spacing: float) -> Array:
    """The points of the cubic lattice that lie in the closed ball."""
    nudge = 1 + 1e-12  # keeps a point that round-off puts just outside
    reach = np.floor(radius / spacing * nudge)
    if dim * np.log(2 * reach + 1) > np.log(MAX_LATTICE):
        raise ValueError(
            f"radius={radius:g} and spacing={spacing:g} need {2 * reach + 1:g}^{dim} lattice "
            f"points, above the limit of {MAX_LATTICE:g}; use a larger spacing or a smaller radius"
        )
    check.fits(f"radius={radius:g} and spacing={spacing:g}", dim * (2 * reach + 1) ** dim / 2)
    steps = np.arange(-reach, reach + 1) * spacing
    nodes = np.zeros((1, 0))
    for _ in range(dim):  # add one coordinate at a time, and drop what has left the ball
        nodes = np.column_stack([np.repeat(nodes, len(steps), axis=0), np.tile(steps, len(nodes))])
        nodes = nodes[np.linalg.norm(nodes, axis=1) <= radius * nudge]
    return nodes


class NoAtoms(TypeError, AttributeError):
    """A law was asked for what only a point cloud has.

    It is a TypeError, as is every lack of a closed form, and an AttributeError, for `hasattr`.
    """


class Measure(Immutable):
    r"""A probability measure on :math:`\mathbb R^d` that knows its own tilted mean.

    A subclass sets `dim`, and defines ``_tilted_mean(t)``, from shape (m, d) to (m, d), and
    ``_draw(n, rng)``, of shape (n, d). For `discretize` it also defines ``_log_density(y)``, from
    shape (m, d) to (m,) and up to a constant, or else ``_nodes(radius, spacing)``.
    """

    _dimensions = ("dim",)
    dim: int

    if not TYPE_CHECKING:  # a type checker that saw this would accept any misspelt attribute

        def __getattr__(self, name: str) -> Any:
            if name in ("points", "weights", "log_weights"):
                raise NoAtoms(f"a {type(self).__name__} has no {name}: only a point cloud has")
            return object.__getattribute__(self, name)

    @cached_property
    def mean(self) -> Array:
        """The mean, shape (d,)."""
        return check.frozen(self.tilted_mean(np.zeros((1, self.dim)))[0])

    @cached_property
    def cov(self) -> Array:
        """The covariance, shape (d, d).

        A subclass that does not give it gets the tilted mean's derivative, to about six digits.
        """
        # Draws give the first guess of each coordinate's scale, and the derivative a better one.
        spread = np.ptp(self.sample(64, np.random.default_rng(0)).points, axis=0)
        deviations = np.where(spread > 0, spread, 1)
        for _ in range(12):
            steps = SMALL_TILT / deviations
            tilts = np.diag(steps)
            slopes = (self.tilted_mean(tilts) - self.tilted_mean(-tilts)) / (2 * steps[:, None])
            variances = slopes.diagonal()
            deviations = np.where(variances > 0, np.sqrt(abs(variances)), deviations)
        return check.frozen((slopes + slopes.T) / 2)

    def tilted_mean(self, t: ArrayLike) -> Array:
        r"""The mean under the tilt :math:`e^{\langle t, y\rangle}`, for each row of `t`.

        This is :math:`\nabla Z_\mu(t)`, where
        :math:`Z_\mu(t) = \log\int e^{\langle t, y\rangle}\mu(dy)`. Shape (m, d) to (m, d).
        """
        tilts = check.points("t", t, self.dim)
        with np.errstate(over="ignore", invalid="ignore"):
            means = np.asarray(self._tilted_mean(tilts))
        if not np.isfinite(means).all():
            raise ValueError("t is too large: the tilted mean overflows float64")
        return check.shaped(f"{type(self).__name__}._tilted_mean(t)", means, tilts.shape).copy()

    def sample(self, n: int, rng: np.random.Generator) -> "Empirical":
        r"""The empirical measure :math:`\mu_n` of `n` independent draws."""
        size = check.count("n", n)
        check.fits(f"n = {size:,} points", size * (self.dim + 1))
        points = self._draw(size, check.generator(rng))
        return Empirical(check.shaped(f"{type(self).__name__}._draw", points, (size, self.dim)))

    def discretize(self, *, radius: float, spacing: float) -> "Empirical":
        """Weighted quadrature nodes, `spacing` apart, out to `radius` from the centre.

        Both are lengths, not multiples of a deviation. The mass beyond `radius` is dropped and
        the rest is rescaled. Attention reads far into the tail, so vary `radius` and `spacing`
        separately to see whether a result has converged. A point cloud is returned as it is.
        """
        return self._nodes(check.positive("radius", radius), check.positive("spacing", spacing))

    @abstractmethod
    def _tilted_mean(self, t: Array) -> Array: ...

    @abstractmethod
    def _draw(self, n: int, rng: np.random.Generator) -> Array: ...

    def _log_density(self, y: Array) -> Array:
        raise TypeError(
            f"{type(self).__name__} has no quadrature nodes: define _log_density(y) in its class"
        )

    def _nodes(self, radius: float, spacing: float) -> "Empirical":
        nodes = self.mean + lattice(self.dim, radius, spacing)
        return Empirical.from_log_weights(nodes, self._log_density(nodes), normalize=True)


class Empirical(Measure):
    r"""The point cloud :math:`\sum_i w_i\,\delta_{x_i}`.

    Parameters
    ----------
    points : (n, d) array
        A 1-D array is n points on the line.
    weights : (n,) array, optional
        Non-negative, with sum 1 within 1e-6, and kept as given. Equal by default.

    Attributes
    ----------
    points, weights, log_weights : read-only arrays
    """

    points: Array
    weights: Array
    log_weights: Array

    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        self.points = check.points("points", points)
        size, self.dim = self.points.shape
        if weights is None:
            weights = np.full(size, 1 / size)
        self.weights = check.weights("weights", weights, size)
        with np.errstate(divide="ignore"):
            self.log_weights = check.frozen(np.log(self.weights))

    @classmethod
    def from_log_weights(
        cls, points: ArrayLike, log_weights: ArrayLike, *, normalize: bool = False
    ) -> "Empirical":
        """A cloud whose masses may lie below the range of float64, such as ``exp(-5000)``.

        The masses must sum to 1, unless `normalize` asks for them to be rescaled. Attention and
        the tail functions work from `log_weights`; `weights` shows such a mass as 0.
        """
        x = check.points("points", points)
        log_w = check.vector("log_weights", log_weights, len(x), minus_infinity=True)
        if np.isneginf(log_w).all():
            raise ValueError("log_weights are all -inf: at least one point needs a positive mass")
        if normalize:
            log_w = log_w - log_w.max()
            log_w = check.frozen(log_w - logsumexp(log_w))
        elif abs(logsumexp(log_w)) > check.WEIGHT_TOLERANCE:
            raise ValueError(
                f"exp(log_weights) must sum to 1, got a sum of exp({logsumexp(log_w):.6g}); "
                "pass normalize=True to rescale them"
            )
        cloud = cls(x, np.exp(log_w))
        vars(cloud).update(log_weights=log_w)  # the constructor's have underflowed
        return cloud

    def with_points(self, points: ArrayLike) -> "Empirical":
        """The same masses at new places: the pushforward by any map of the points."""
        x = check.points("points", points)
        if len(x) != len(self):
            raise ValueError(f"points must have {len(self)} rows, one an atom, got shape {x.shape}")
        cloud = object.__new__(Empirical)  # the masses are shared, and need no second check
        vars(cloud).update(vars(self), points=x, dim=x.shape[1])
        return cloud

    @property
    def mean(self) -> Array:
        """The mean, shape (d,)."""
        return self.weights @ self.points / self.weights.sum()

    @property
    def cov(self) -> Array:
        """The covariance of the measure itself (no n - 1), shape (d, d)."""
        scaled = (self.points - self.mean) * np.sqrt(self.weights / self.weights.sum())[:, None]
        return scaled.T @ scaled

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"Empirical({len(self)} points, dim={self.dim})"

    def _tilted_mean(self, t: Array) -> Array:
        return softmax.average(t, self.points, self.points, self.log_weights)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.points[rng.choice(len(self), size=n, p=self.weights / self.weights.sum())]

    def _nodes(self, radius: float, spacing: float) -> "Empirical":
        return self


def require_measure(name: str, value: object) -> Measure:
    """`value`, if it is a measure."""
    if not isinstance(value, Measure):
        raise TypeError(
            f"{name} must be a measure, got {type(value).__name__}; "
            "wrap an array of points as mf.Empirical(points)"
        )
    return value


def require_cloud(name: str, value: object, purpose: str) -> Empirical:
    """`value`, if it is a point cloud. The library never samples on the caller's behalf."""
    measure = require_measure(name, value)
    if not isinstance(measure, Empirical):
        raise TypeError(
            f"{purpose} has no closed form when {name} is a {type(measure).__name__}; use "
            f"{name}.discretize(radius=, spacing=) for quadrature nodes, or {name}.sample(n, rng)"
        )
    return measure
