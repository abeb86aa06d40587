"""Look where a sample does not: weighted points far out in a law, and what they would change."""

from collections.abc import Callable

import numpy as np

from ..laws import Gaussian, GaussianMixture, log_gamma_tail, principal_axes
from ..layers import Layer
from ..measures import Empirical, Measure
from ..validate import Array

#: Scouts lie on about RAYS rays, out to REACH standard deviations. DRAWS stand for the rest.
RAYS, REACH, MAX_SCOUTS, DRAWS = 64, 1e6, 2048, 1024


def survey(law: Measure, rng: np.random.Generator, share: float = 1.0) -> Empirical:
    """A rough picture of the whole law: draws for its bulk, and scouts for what draws miss."""
    if isinstance(law, Empirical):
        return law
    if isinstance(law, GaussianMixture):
        return law._pooled(lambda part: survey(part, rng, share / len(law.weights)))
    bulk = law.sample(max(8, int(share * DRAWS)), rng)
    low, high = -60, -np.log(len(bulk))
    return joined(bulk, *scouts(law, share, lambda _, tail: (low < tail) & (tail < high)))


def require_one_law(law: Measure) -> None:
    """Refuse a reader's law if its draws lack the mean and variances that its tilts give."""
    z = law.sample(50_000, np.random.default_rng(0)).points - law.mean
    variances = abs(law.cov.diagonal())
    for name, gaps, unit in ("mean", z, variances**0.5), ("variance", z**2 - variances, variances):
        noise = 8 * gaps.std(axis=0) / len(z) ** 0.5 + 1e-6 * unit.max()
        if (abs(gaps.mean(axis=0)) > noise + 0.02 * unit).any():
            raise RuntimeError(
                f"{type(law).__name__}._draw and _tilted_mean give different values of the {name}: "
                "one of them is wrong, or it is decided by mass that is too rare to sample"
            )


def joined(cloud: Empirical, points: Array, log_weights: Array) -> Empirical:
    """`cloud` with more atoms."""
    log_w = np.concatenate([cloud.log_weights, log_weights])
    return Empirical.from_log_weights(np.vstack([cloud.points, points]), log_w, normalize=True)


def scouts(law: Measure, share: float, keep: Callable[[Array, Array], Array]) -> tuple[Array, ...]:
    """Points along rays from the mean, and roughly the log mass that each stands for.

    ``keep(points, log_tail)`` selects them, given the log of the mass that lies further out.
    `share` is this law's part in the number of scouts.
    """
    scales, axes = principal_axes(law.cov, live=True)
    if not (dim := len(scales)):
        return np.zeros((0, law.dim)), np.zeros(0)
    rays = np.random.default_rng(0).normal(size=(int(share * RAYS / 2) * (dim > 1), dim))
    rays = np.vstack([np.eye(dim), rays / np.linalg.norm(rays, axis=1, keepdims=True)])
    rays = np.vstack([rays, -rays])[:, None]
    steps = int(np.clip(share * MAX_SCOUTS / len(rays), 64, 512))
    if isinstance(law, Gaussian):
        bulk = np.sqrt(dim) + 10
        z = np.r_[np.linspace(0, bulk, steps // 2, False), np.geomspace(bulk, REACH, steps // 2)]
        z = z * np.linspace(1, 1.4, len(rays), False)[:, None]  # one ray fills another's gaps
        points = law.mean + (z[..., None] * rays * scales) @ axes.T
        with np.errstate(divide="ignore", invalid="ignore"):
            log_tail = log_gamma_tail(dim / 2, z**2 / 2)
    else:
        lengths = np.geomspace(1 / REACH, REACH, 4 * steps)[:, None]
        points, log_tail = _tilted(law, (lengths * rays / scales) @ axes.T)
    with np.errstate(divide="ignore", invalid="ignore"):
        cells = np.log(-np.expm1(np.diff(log_tail, append=-np.inf)))
        log_w = log_tail + cells - np.log(len(rays))
        kept = np.isfinite(log_w + points.sum(axis=2)) & keep(points, log_tail)
    stride = 1 + kept.sum() // max(16, int(share * MAX_SCOUTS))
    return points[kept][::stride], log_w[kept][::stride] + np.log(stride)


def _tilted(law: Measure, tilts: Array) -> tuple[Array, Array]:
    """Growing tilts move the mean m onto any far mass, whose log is about -(integral of t dm)."""
    with np.errstate(all="ignore"):
        means = np.reshape(law._tilted_mean(tilts.reshape(-1, law.dim)), tilts.shape)
        costs = (np.diff(means, axis=1) * (tilts[:, 1:] + tilts[:, :-1]) / 2).sum(axis=2)
        # A true tilted mean never moves back. A ray ends where the law's formula gives out.
        log_tail = -np.where(costs > -1e-3, np.maximum(costs, 0), np.inf).cumsum(axis=1)
        # While the mean outruns the tilt it is crossing a gap, if it ever settles again.
        far, strong = (np.log(np.linalg.norm(v, axis=2)) for v in (means - law.mean, tilts))
        settled = (np.diff(far) < 1.2 * np.diff(strong)) & (log_tail > -np.inf)
    crossing = ~settled & (settled[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)
    return np.where(crossing[..., None], np.nan, means[:, 1:]), log_tail


def rare(cloud: Empirical, draws: int) -> tuple[Array, Array]:
    """Each atom's distance from the centre, and its mass if so many draws are likely to miss it.

    Such an atom is twice as far out as the fourth farthest draw. The others get no mass.
    """

    def quantile(values: Array, level: float) -> Array:
        return np.quantile(values, level, axis=0, weights=cloud.weights, method="inverted_cdf")

    distances = np.hypot.reduce(cloud.points - quantile(cloud.points, 0.5), axis=1, initial=0.0)
    edge = 2 * quantile(distances, 1 - min(4 / draws, 0.1))
    noise = 1e-12 * np.abs(quantile(cloud.points, 0.5)).max()
    return distances, np.where(distances > edge + noise, cloud.weights, 0)


def planted(model: Layer, tokens: Array, law: Empirical, draws: int) -> tuple[float, float]:
    """The mass of the `rare` atoms of `law`, and the mean effect of their turning up as tokens."""
    distances, masses = rare(law, draws)
    if not (moments := np.cumsum(masses * distances))[-1]:
        return 0.0, 0.0
    usual, effects = Empirical(tokens), []
    before = model(usual, tokens)
    for i in np.searchsorted(moments, moments[-1] * (np.arange(8) + 0.5) / 8):
        changed = np.vstack([law.points[i], tokens[1:]])
        moves = np.linalg.norm(model(Empirical(changed), changed) - before, axis=1)
        effects.append(moves.sum() / distances[i])
    return float(masses.sum()), float(moments[-1] * np.mean(effects))
