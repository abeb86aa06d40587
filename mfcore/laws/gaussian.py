"""Gaussian laws and their mixtures."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from .. import validate as check
from ..measures import Empirical, Measure, lattice
from ..validate import Array
from ._numerics import in_blocks
from .axes import principal_axes, square_root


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
        self.mean = np.atleast_1d(check.array("mean", mean))
        if self.mean.ndim != 1 or self.mean.size == 0:
            raise ValueError(f"mean must be a non-empty vector, got shape {self.mean.shape}")
        self.dim = len(self.mean)
        self.cov = check.covariance("cov", cov, self.dim)

    def __repr__(self) -> str:
        return f"Gaussian(mean={self.mean.tolist()}, cov={self.cov.tolist()})"

    def affine(self, matrix: ArrayLike, shift: ArrayLike) -> "Gaussian":
        """The law of ``matrix @ y + shift``."""
        linear = check.points("matrix", check.matrix("matrix", matrix), self.dim)
        deviations, axes = principal_axes(self.cov)
        factor = linear @ (axes * deviations)
        mean = linear @ self.mean + check.vector("shift", shift, len(linear))
        cov = factor @ factor.T
        underflowed = factor.any(axis=1) & (cov.diagonal() < np.finfo(float).tiny)
        if underflowed.any():
            raise ValueError("the image's variance is below the range of float64; use larger units")
        return Gaussian(mean, cov)

    def _tilted_mean(self, t: Array) -> Array:
        return self.mean + t @ self.cov

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.mean + rng.standard_normal((n, self.dim)) @ square_root(self.cov)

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
        self.means = check.points("means", means)
        size, self.dim = self.means.shape
        shape = check.array("covs", covs).shape
        if shape[:1] != (size,):
            raise ValueError(
                f"covs must have shape ({size}, {self.dim}, {self.dim}), got shape {shape}"
            )
        given = np.asarray(covs)  # in its own precision, which sets the round-off that is allowed
        for k, cov in enumerate(given):
            check.covariance(f"covs[{k}]", cov, self.dim)
        self.weights = check.weights("weights", weights, size)
        self.components = tuple(map(Gaussian, self.means, given))
        self.covs = check.frozen(np.array([part.cov for part in self.components]))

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
        drift = t @ self.covs  # (K, m, d): how far each tilt moves each component
        quadratic = (drift * t).sum(axis=2) / 2  # (K, m)
        # Remove the common part first, or it would swamp the means when the covariances agree.
        scores = quadratic - quadratic.max(axis=0) + self.means @ t.T
        shares = softmax(scores + self._log_weights()[:, None], axis=0)
        tilted_means = self.means[:, None] + drift
        return (shares[:, :, None] * tilted_means).sum(axis=0)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        labels = rng.choice(len(self.weights), size=n, p=self.weights / self.weights.sum())
        points = np.empty((n, self.dim))
        for k, part in enumerate(self.components):
            chosen = labels == k
            points[chosen] = part._draw(int(chosen.sum()), rng)
        return points

    def _nodes(self, radius: float, spacing: float) -> Empirical:
        return self._pooled(lambda part: part._nodes(radius, spacing))

    def _pooled(self, nodes: Callable[[Gaussian], Empirical], limit: float = np.inf) -> Empirical:
        """The components' `nodes` as one cloud, unless it has more than `limit` points."""
        count = len(self.components)
        parts = []
        for part in self.components:
            parts.append(nodes(part))
            name = f"{count} components with {len(parts[-1]):,} nodes each, at this spacing,"
            if sum(map(len, parts)) > limit:
                raise ValueError(f"{name} are above the limit of {limit:,} nodes")
            check.fits(name, count * len(parts[-1]) * (self.dim + 3))
        log_w = [w + part.log_weights for w, part in zip(self._log_weights(), parts, strict=True)]
        points = np.concatenate([part.points for part in parts])
        return Empirical.from_log_weights(points, np.concatenate(log_w), normalize=True)
