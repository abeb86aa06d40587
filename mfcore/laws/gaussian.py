"""Gaussian laws and their mixtures."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from .. import validate as check
from ..measures import Empirical, Measure, lattice
from ..validate import Array
from ._numerics import in_blocks
from .axes import principal_axes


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
