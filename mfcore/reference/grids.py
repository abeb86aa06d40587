"""Grids of weighted nodes that stand for a law. Their lengths are in standard deviations."""

import numpy as np

from ..laws import Gaussian, GaussianMixture, principal_axes
from ..measures import Empirical, Measure, lattice
from ..validate import Array
from .scouts import scouts
from .survey import joined

#: Attention on a grid takes time in proportion to the square of its size.
MAX_NODES = 60_000


def grid(law: Measure, radius: float, spacing: float, limit: int = MAX_NODES) -> Empirical:
    """Nodes that follow each component and axis of a Gaussian, so that no scale is missed."""
    if isinstance(law, Empirical):
        return law
    if isinstance(law, GaussianMixture):
        nodes = law._pooled(lambda part: grid(part, radius, spacing, limit), limit)
    elif isinstance(law, Gaussian):
        nodes = _gaussian_grid(law, radius, spacing)
    else:
        deviations, _ = principal_axes(law.cov, live=True)
        nodes = law.discretize(radius=radius * deviations.max(), spacing=spacing * deviations.min())
    if len(nodes) > limit:
        raise ValueError(f"a grid of {len(nodes):,} nodes is above the limit of {limit:,}")
    return nodes


def _gaussian_grid(law: Gaussian, radius: float, spacing: float) -> Empirical:
    deviations, axes = principal_axes(law.cov, live=True)
    # Shift and reflect the lattice along an irregular direction. Otherwise whole rows of it lie on
    # the kinks of ReLU and LayerNorm.
    askew = np.sin(np.arange(1, len(deviations) + 1) ** 2)
    z = lattice(len(deviations), radius, spacing) + spacing * askew / 3
    z -= 2 * np.outer(z @ askew, askew) / (askew @ askew)
    points = law.mean + (z * deviations) @ axes.T
    log_density = -(z**2).sum(axis=1) / 2
    return Empirical.from_log_weights(points, log_density, normalize=True)


def with_scouts(
    law: Measure, radius: float, spacing: float, reach: tuple[float, float], share: float = 1.0
) -> Empirical:
    """A grid, and the scouts whose distance in deviations lies between the two ends of `reach`."""
    if isinstance(law, GaussianMixture):
        each = share / len(law.weights)
        return law._pooled(lambda part: with_scouts(part, radius, spacing, reach, each))
    deviations, axes = principal_axes(law.cov, live=True)
    units = deviations if isinstance(law, Gaussian) else deviations.max()
    nearest, farthest = reach

    def within_reach(points: Array, _: Array) -> Array:
        distances = np.linalg.norm((points - law.mean) @ axes / units, axis=-1)
        return (nearest < distances) & (distances < farthest)

    return joined(grid(law, radius, spacing), *scouts(law, within_reach, share))


def with_moments_of(law: Measure, nodes: Empirical) -> Empirical:
    """The nodes, moved to have the law's mean and covariance, which mass between them can shift."""
    old_deviations, old_axes = principal_axes(nodes.cov, live=True)
    new_deviations, new_axes = principal_axes(law.cov, live=True)
    standardised = (nodes.points - nodes.mean) @ (old_axes / old_deviations) @ old_axes.T
    return nodes.with_points(law.mean + standardised @ (new_axes * new_deviations) @ new_axes.T)
