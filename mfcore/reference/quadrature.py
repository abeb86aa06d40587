"""Carry a law through the layers on a grid of weighted nodes, and test that grid."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, reduce

import numpy as np

from .. import validate as check
from ..laws import Gaussian, GaussianMixture, principal_axes
from ..layers import Layer, Transformer
from ..measures import Empirical, Measure, lattice
from ..validate import Array
from .survey import joined, scouts

Map = Callable[[Array], Array]
MAX_NODES, MAX_STEPS, WIDEN, REFINE = 60_000, 60, 1.25, 0.8
#: From this many nodes on a grid is costly, so one that has no prospect of passing is not tried.
COSTLY = 4000


def has_closed_form(model: Layer, law: Measure) -> bool:
    """Whether ``model(law, x)`` can be computed. A layer that needs a cloud raises TypeError."""
    try:
        model(law, law.mean[None])
    except TypeError:
        return False
    return True


def carried(model: Transformer, law: Measure, cloud: Empirical) -> Map:
    """The function ``x -> model(law, x)``, with `cloud` for `law` wherever a cloud is needed."""
    first, *rest = model.layers
    steps = [partial(first._checked, law if has_closed_form(first, law) else cloud)]
    for i, layer in enumerate(rest):
        if not any(later.uses_context for later in rest[i:]):
            cloud = Empirical(cloud.points[:1])  # any context will do from here
        cloud = cloud.with_points(steps[-1](cloud.points))
        steps.append(partial(layer._checked, cloud))
    return lambda x: reduce(lambda y, step: step(y), steps, check.points("x", x, law.dim))


def grid(law: Measure, radius: float, spacing: float, limit: int = MAX_NODES) -> Empirical:
    """Nodes that follow each component and axis of a Gaussian, so that no scale is missed."""
    if isinstance(law, Empirical):
        return law
    if isinstance(law, GaussianMixture):
        nodes = law._pooled(lambda part: grid(part, radius, spacing, limit), limit)
    elif isinstance(law, Gaussian):
        scales, axes = principal_axes(law.cov, live=True)
        # Shift and reflect the lattice, or whole rows of it lie on the kinks of ReLU and LayerNorm.
        askew = np.sin(np.arange(1, len(scales) + 1) ** 2)
        z = lattice(len(scales), radius, spacing) + spacing * askew / 3
        z -= 2 * np.outer(z @ askew, askew) / (askew @ askew)
        points = law.mean + (z * scales) @ axes.T
        nodes = Empirical.from_log_weights(points, -(z**2).sum(axis=1) / 2, normalize=True)
    else:
        scales, _ = principal_axes(law.cov, live=True)
        nodes = law.discretize(radius=radius * scales.max(), spacing=spacing * scales.min())
    if len(nodes) > limit:
        raise ValueError(f"a grid of {len(nodes):,} nodes is above the limit of {limit:,}")
    return nodes


def _scouted(law: Measure, lengths: Array, low: float, high: float, share: float = 1) -> Empirical:
    """The grid with these lengths, and the scouts from `low` to `high` deviations out."""
    if isinstance(law, GaussianMixture):
        share /= len(law.weights)
        return law._pooled(lambda part: _scouted(part, lengths, low, high, share))
    scales, axes = principal_axes(law.cov, live=True)
    units = scales if isinstance(law, Gaussian) else scales.max()

    def between(points: Array, _: Array) -> Array:
        z = np.linalg.norm((points - law.mean) @ axes / units, axis=-1)
        return (low < z) & (z < high)

    return joined(grid(law, *lengths), *scouts(law, share, between))


def _matched(law: Measure, nodes: Empirical) -> Empirical:
    """The nodes, moved to have the law's mean and covariance, which mass between them can shift."""
    (old, old_axes), (new, new_axes) = (principal_axes(m.cov, live=True) for m in (nodes, law))
    white = (nodes.points - nodes.mean) @ (old_axes / old) @ old_axes.T
    return nodes.with_points(law.mean + white @ (new_axes * new) @ new_axes.T)


def converge(
    model: Transformer, law: Measure, start: Array, probes: Empirical, allowed: float, limit: int
) -> tuple[Empirical, float, str]:
    """A grid that no better one changes by over `allowed` on `probes`; the change; a report."""

    @cache
    def nodes(i: int, j: int) -> Empirical:
        return grid(law, start[0] * WIDEN**i, start[1] * REFINE**j, limit)

    @cache
    def outputs(cloud: Empirical) -> Array:
        with np.errstate(over="ignore"):
            return carried(model, law, cloud)(probes.points)

    def move(other: Empirical) -> float:
        return float(probes.weights @ np.linalg.norm(outputs(other) - outputs(nodes(i, j)), axis=1))

    def scouted(low: float) -> float:
        for high in (np.inf, 100):
            with suppress(ValueError):  # a reader's layer may overflow so far out
                return move(_scouted(law, lengths, low, high))
        return move(_scouted(law, lengths, low, 20))

    def steps_left(grown: Empirical) -> int:
        growth = max(len(grown) / len(nodes(i, j)), WIDEN)
        return int(np.log(limit / len(nodes(i, j + 2))) / np.log(growth))

    i, j, report, obstacle = 0, 0, "No grid could be tested", f"{MAX_STEPS} grids were tried"
    try:
        for _ in range(MAX_STEPS):
            radius, spacing = lengths = start * [WIDEN**i, REFINE**j]
            # Two finer grids, because on a law with an edge one can agree by chance.
            others = nodes(i + 1, j), nodes(i, j + 1), nodes(i, j + 2)
            if costly := len(others[2]) > COSTLY:
                reach = radius * WIDEN ** (steps_left(others[0]) + 1)
                if (far := scouted(reach)) > allowed:
                    raise ValueError(
                        f"keys over {reach:.3g} deviations out move the outputs by {far:.2g}, and "
                        f"no grid within the limit of {limit:,} nodes reaches them"
                    )
            report = f"Quadrature of radius {radius:.3g} and spacing {spacing:.3g} deviations"
            if (wider := move(others[0])) > allowed and costly:
                report += f" moves by {wider:.2g} if widened; {allowed:.2g} is allowed"
                i += 1
                continue
            finer, missed = max(map(move, others[1:])), 0.0
            if max(wider, finer) <= allowed:
                wider = max(wider, scouted(radius))
                if not isinstance(law, Gaussian | GaussianMixture):
                    missed = move(_matched(law, nodes(i, j)))
            report += (
                f" moves by {wider:.2g} if widened and {max(finer, missed):.2g} if refined; "
                f"{allowed:.2g} is allowed"
            )
            if (error := max(wider, finer, missed)) <= allowed:
                return nodes(i, j), error, report
            if costly and finer > allowed * 3 ** steps_left(others[1]):
                raise ValueError(f"a grid fine enough would be above the limit of {limit:,} nodes")
            i, j = (i + 1, j) if wider > max(finer, allowed) else (i, j + 1)
    except ValueError as failure:
        obstacle = str(failure)
    raise RuntimeError(
        f"the reference for the exact output did not converge. {report}. Then: {obstacle}. Try "
        "weaker attention, smaller sizes or a larger tolerance"
    )
