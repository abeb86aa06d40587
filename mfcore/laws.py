"""Probability laws whose tilted mean is known, so that attention on them needs no sample."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincc, gammaln, softmax

from . import _moved
from . import validate as check
from .measures import Empirical, Measure, lattice
from .validate import Array

__all__ = ["Gaussian", "GaussianMixture", "UniformBall", *_moved.NAMES[__name__]]
__getattr__ = _moved.hook(__name__)


def in_blocks(function: Callable[[Array], Array], t: Array, width: int) -> Array:
    """`function` of the rows of `t`, a few at a time, since it needs `width` numbers for each."""
    rows = max(1, 2**20 // width)
    return np.concatenate([function(t[start : start + rows]) for start in range(0, len(t), rows)])


def principal_axes(cov: Array, live: bool = False) -> tuple[Array, Array]:
    """The standard deviations and, in columns, their axes. `live` leaves out those that are 0."""
    variances, axes = np.linalg.eigh(cov)
    # An eigenvalue within the round-off of the entries that it comes from is zero.
    noise = 4e-16 * len(cov) * np.einsum("ji,jk,ki->i", abs(axes), abs(cov), abs(axes))
    deviations = np.sqrt(np.where(variances > noise, variances, 0))
    return (deviations[deviations > 0], axes[:, deviations > 0]) if live else (deviations, axes)


def log_gamma_tail(shape: float, x: Array) -> Array:
    """The log tail of a gamma variable. Where it underflows, its tangent bounds the integrand."""
    x = np.minimum(x, 1e300)
    tail, rate = gammaincc(shape, x), np.clip(1 - (shape - 1) / x, 0, 1)
    far = (shape - 1) * np.log(np.maximum(x, 1)) - x - gammaln(shape) - np.log(rate)
    return np.where(tail > 1e-280, np.log(tail), far)


class Gaussian(Measure):
    r""":math:`\mathcal N(m, \Sigma)`, with tilted mean :math:`m + \Sigma t`.

    Parameters
    ----------
    mean : (d,) array, or a number when d = 1
    cov : (d, d) array, or the variance when d = 1
        Positive semidefinite; it may be singular.
    """

    mean: Array
    cov: Array

    def __init__(self, mean: ArrayLike, cov: ArrayLike) -> None:
        m = np.atleast_1d(check.array("mean", mean))
        if m.ndim != 1 or m.size == 0:
            raise ValueError(f"mean must be a non-empty vector, got shape {m.shape}")
        self.mean, self.cov, self.dim = m, check.covariance("cov", cov, len(m)), len(m)

    def __repr__(self) -> str:
        return f"Gaussian(mean={self.mean.tolist()}, cov={self.cov.tolist()})"

    def affine(self, matrix: ArrayLike, shift: ArrayLike) -> "Gaussian":
        """The law of ``matrix @ y + shift``."""
        linear = check.points("matrix", check.matrix("matrix", matrix), self.dim)
        deviations, axes = principal_axes(self.cov)
        factor = linear @ (axes * deviations)
        mean = linear @ self.mean + check.vector("shift", shift, len(linear))
        return Gaussian(mean, factor @ factor.T)

    def _tilted_mean(self, t: Array) -> Array:
        return self.mean + t @ self.cov

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        # The symmetric root does not depend on the eigenvectors that LAPACK happens to choose.
        deviations, axes = principal_axes(self.cov)
        return self.mean + rng.standard_normal((n, self.dim)) @ ((axes * deviations) @ axes.T)

    def _nodes(self, radius: float, spacing: float) -> Empirical:
        deviations, axes = principal_axes(self.cov, live=True)
        nodes = lattice(len(deviations), radius, spacing)
        log_density = -0.5 * ((nodes / deviations) ** 2).sum(axis=1)
        return Empirical.from_log_weights(self.mean + nodes @ axes.T, log_density, normalize=True)


class GaussianMixture(Measure):
    r""":math:`\sum_k w_k\,\mathcal N(m_k, \Sigma_k)`.

    A tilt moves each mean to :math:`m_k + \Sigma_k t` and multiplies its weight by
    :math:`\exp(\langle t, m_k\rangle + \langle t, \Sigma_k t\rangle / 2)`.
    `discretize` gives each component its own nodes, around its own mean.

    Parameters
    ----------
    weights : (K,) array
    means : (K, d) array, or (K,) when d = 1
    covs : (K, d, d) array, or K variances when d = 1
    """

    weights: Array
    means: Array
    covs: Array
    components: tuple[Gaussian, ...]

    def __init__(self, weights: ArrayLike, means: ArrayLike, covs: ArrayLike) -> None:
        m = check.points("means", means)
        size, dim = m.shape
        if (shape := check.array("covs", covs).shape)[:1] != (size,):
            raise ValueError(f"covs must have shape ({size}, {dim}, {dim}), got shape {shape}")
        c = [check.covariance(f"covs[{k}]", cov, dim) for k, cov in enumerate(np.asarray(covs))]
        given = np.asarray(covs).reshape(size, dim, dim)  # in its own precision
        self.weights, self.means, self.dim = check.weights("weights", weights, size), m, dim
        self.covs, self.components = check.frozen(np.array(c)), tuple(map(Gaussian, m, given))

    @property
    def cov(self) -> Array:
        """The covariance within the components, plus that between them."""
        within = np.average(self.covs, axis=0, weights=self.weights)
        return within + Empirical(self.means, self.weights).cov

    def __repr__(self) -> str:
        return f"GaussianMixture({len(self.weights)} components, dim={self.dim})"

    def affine(self, matrix: ArrayLike, shift: ArrayLike) -> "GaussianMixture":
        """The law of ``matrix @ y + shift``."""
        parts = [part.affine(matrix, shift) for part in self.components]
        return GaussianMixture(self.weights, [p.mean for p in parts], [p.cov for p in parts])

    def _log_weights(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.weights)

    def _tilted_mean(self, t: Array) -> Array:
        return in_blocks(self._tilted_block, t, self.means.size)

    def _tilted_block(self, t: Array) -> Array:
        drift = t @ self.covs  # (K, m, d)
        quadratic = (drift * t).sum(axis=2) / 2
        # Remove the common part first, or it would swamp the means when the covariances agree.
        scores = quadratic - quadratic.max(axis=0) + self.means @ t.T
        shares = softmax(scores + self._log_weights()[:, None], axis=0)
        return (shares[:, :, None] * (self.means[:, None] + drift)).sum(axis=0)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        labels = rng.choice(len(self.weights), size=n, p=self.weights / self.weights.sum())
        points = np.empty((n, self.dim))
        for k, part in enumerate(self.components):
            points[labels == k] = part._draw(int((labels == k).sum()), rng)
        return points

    def _nodes(self, radius: float, spacing: float) -> Empirical:
        return self._pooled(lambda part: part._nodes(radius, spacing))

    def _pooled(self, nodes: Callable[[Gaussian], Empirical], limit: float = np.inf) -> Empirical:
        """The components' `nodes` as one cloud, unless it has more than `limit` points."""
        parts, count = [], len(self.components)
        for part in self.components:
            parts.append(nodes(part))
            name = f"{count} components with {len(parts[-1]):,} nodes each, at this spacing,"
            if sum(map(len, parts)) > limit:
                raise ValueError(f"{name} are above the limit of {limit:,} nodes")
            check.fits(name, count * len(parts[-1]) * (self.dim + 3))
        log_w = [w + part.log_weights for w, part in zip(self._log_weights(), parts, strict=True)]
        points = np.concatenate([part.points for part in parts])
        return Empirical.from_log_weights(points, np.concatenate(log_w), normalize=True)


class UniformBall(Measure):
    r"""The uniform law on the centred ball of radius :math:`R` in :math:`\mathbb R^d`.

    The tilted mean points along :math:`t` and has length
    :math:`R\,I_{d/2+1}(R|t|) / I_{d/2}(R|t|)`, a ratio of modified Bessel functions.
    The edge of the ball makes `discretize` accurate to first order in the spacing only.
    """

    radius: float

    def __init__(self, dim: int, radius: float = 1.0) -> None:
        self.dim, self.radius = check.count("dim", dim), check.positive("radius", radius)

    @property
    def cov(self) -> Array:
        """The covariance, :math:`R^2 I / (d + 2)`."""
        return self.radius**2 / (self.dim + 2) * np.eye(self.dim)

    def __repr__(self) -> str:
        return f"UniformBall(dim={self.dim}, radius={self.radius})"

    def _tilted_mean(self, t: Array) -> Array:
        # Perron's continued fraction for I_v(z) / (z I_{v-1}(z)), with 2v = d + 2. It converges
        # at every z, whereas the Bessel functions themselves under- and overflow.
        z = self.radius * np.hypot.reduce(t, axis=1, keepdims=True, initial=0.0)
        order, tail = self.dim + 2, np.zeros_like(z)
        for k in range(64, 0, -1):
            tail = (order + 2 * k - 1) * z / (order + k + 2 * z - tail)
        return self.radius**2 * t / (order + z - tail)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        directions = rng.standard_normal((n, self.dim))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return self.radius * rng.random((n, 1)) ** (1 / self.dim) * directions

    def _nodes(self, radius: float, spacing: float) -> Empirical:
        return Empirical(lattice(self.dim, min(radius, self.radius), spacing))
