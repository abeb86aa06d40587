"""Scouts: points along rays, out to where no survey reaches, each with a rough mass."""

from collections.abc import Callable

import numpy as np

from ..laws import Gaussian, log_gamma_tail, principal_axes
from ..measures import Measure
from ..validate import Array

#: Besides the law's own axes, scouts lie on this many rays in fixed random directions.
RAYS = 64

#: The rays end this many standard deviations out.
REACH = 1e6

#: Scouts are thinned to about this many, since each is a key that every query must read.
MAX_SCOUTS = 2048

#: ``keep(points, log_tail)`` says which scouts are wanted, given the log of the mass beyond each.
Keep = Callable[[Array, Array], Array]


def scouts(law: Measure, keep: Keep, share: float = 1.0) -> tuple[Array, Array]:
    """Points along rays from the mean, and roughly the log of the mass that each stands for.

    `share` is this law's part of the rays and of the scouts, if it is one component of a mixture.
    """
    deviations, axes = principal_axes(law.cov, live=True)
    if not len(deviations):
        return np.zeros((0, law.dim)), np.zeros(0)
    rays = _rays(len(deviations), share)[:, None]  # (rays, 1, rank), along the law's axes
    steps = int(np.clip(share * MAX_SCOUTS / len(rays), 64, 512))
    if isinstance(law, Gaussian):
        radii = _gaussian_radii(len(deviations), len(rays), steps)
        points = law.mean + (radii[..., None] * rays * deviations) @ axes.T
        with np.errstate(divide="ignore", invalid="ignore"):
            log_tail = log_gamma_tail(len(deviations) / 2, radii**2 / 2)
    else:
        strengths = np.geomspace(1 / REACH, REACH, 4 * steps)[:, None]
        points, log_tail = _tilted_means(law, (strengths * rays / deviations) @ axes.T)

    # A scout stands for the mass from itself to the next one on its ray.
    with np.errstate(divide="ignore", invalid="ignore"):
        log_part_of_tail = np.log(-np.expm1(np.diff(log_tail, append=-np.inf)))
        log_weights = log_tail + log_part_of_tail - np.log(len(rays))
        usable = np.isfinite(log_weights) & np.isfinite(points).all(axis=2)
        kept = usable & keep(points, log_tail)
    stride = 1 + kept.sum() // max(16, int(share * MAX_SCOUTS))
    return points[kept][::stride], log_weights[kept][::stride] + np.log(stride)


def _rays(dim: int, share: float) -> Array:
    """Unit vectors: the axes, some random directions, and the opposites of all these."""
    count = int(share * RAYS / 2) if dim > 1 else 0
    random = np.random.default_rng(0).normal(size=(count, dim))
    random /= np.linalg.norm(random, axis=1, keepdims=True)
    half = np.vstack([np.eye(dim), random])
    return np.vstack([half, -half])


def _gaussian_radii(dim: int, rays: int, steps: int) -> Array:
    """Radii in deviations, shape (rays, steps): even steps at first, and then growing ones."""
    near_end = np.sqrt(dim) + 10
    near = np.linspace(0, near_end, steps // 2, endpoint=False)
    far = np.geomspace(near_end, REACH, steps // 2)
    stretches = np.linspace(1, 1.4, rays, endpoint=False)  # so one ray fills another's gaps
    return stretches[:, None] * np.concatenate([near, far])


def _tilted_means(law: Measure, tilts: Array) -> tuple[Array, Array]:
    """Find a law's far mass from its tilts alone. `tilts` has shape (rays, steps, d).

    A growing tilt t moves the mean m onto any far mass, and the log of the mass beyond m is about
    minus the integral of t dm. Returns the means, with NaN for those in a gap, and that log.
    """
    with np.errstate(all="ignore"):
        means = np.reshape(law._tilted_mean(tilts.reshape(-1, law.dim)), tilts.shape)
        middles = (tilts[:, 1:] + tilts[:, :-1]) / 2
        costs = (np.diff(means, axis=1) * middles).sum(axis=2)
        # A true tilted mean never moves back. If this one does, its formula has given out.
        costs = np.where(costs > -1e-3, np.maximum(costs, 0), np.inf)
        log_tail = -costs.cumsum(axis=1)
        mean_growth = np.diff(np.log(np.linalg.norm(means - law.mean, axis=2)))
        tilt_growth = np.diff(np.log(np.linalg.norm(tilts, axis=2)))
        settled = (mean_growth < 1.2 * tilt_growth) & (log_tail > -np.inf)
    # A mean that outruns its tilt, and settles again later, is crossing a gap that has no mass.
    settles_later = settled[:, ::-1].cumsum(axis=1)[:, ::-1] > 0
    in_gap = ~settled & settles_later
    return np.where(in_gap[..., None], np.nan, means[:, 1:]), log_tail
