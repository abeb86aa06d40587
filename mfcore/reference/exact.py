"""The exact output of a model on a law: in closed form, on a grid, or from a large sample."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .. import validate as check
from ..laws import Gaussian, GaussianMixture
from ..layers import Layer, Transformer, audit
from ..measures import Empirical, Measure
from . import grids, sampled_keys
from .carry import carried, has_closed_form, require_model
from .effort import affordable
from .grid_search import GridSearch, NoGrid
from .image import Reference
from .own_law import require_one_law
from .probes import Probes
from .rare import LOG_NEGLIGIBLE
from .scouts import scouts
from .survey import joined, survey

#: The radius and the spacing of the first grid, in standard deviations.
FIRST_GRID = (5.0, 1.25)

#: Unless the caller has queries of its own, a map is tested on a survey of this size.
PROBES = 2048

#: In more than `FEW_DIMENSIONS`, a sound sample takes over from a grid larger than `SMALL_GRID`.
FEW_DIMENSIONS = 3
SMALL_GRID = 10_000


def exact_output(
    model: Layer,
    law: Measure,
    allowed: ArrayLike | Callable[[], float] | None,
    rng: np.random.Generator,
    grid: ArrayLike = FIRST_GRID,
    probes: ArrayLike | None = None,
) -> Reference:
    """The output of `model` on `law` itself, or an error that says why it cannot be found.

    Parameters
    ----------
    allowed : float, array, a function that returns a float, or None
        The mean distance by which the map may be off. A function is called only if there is no
        closed form. An array has one allowance for each of `probes`, which must all pass; the
        reference's `error`, divided by the least allowance, is then the worst share that is used.
        None tests nothing, and takes `grid` as it is. Where a sample stands for the law it may be
        off by up to 15 times as much, so read the reference's `error`.
    grid : (radius, spacing)
        The first grid to try, in standard deviations.
    probes : (m, d) array, optional
        The tokens on which the map is tested. By default they stand for `law`.
    """
    model = require_model(model, law)
    radius, spacing = check.vector("grid", check.bounded("grid", grid, 0, strict=True), 2)
    require_one_law(law)
    usual = survey(law, affordable(PROBES, model), rng.spawn(1)[0])
    closed = has_closed_form(model, law)
    has_unequal_weights = isinstance(law, Empirical) and bool(np.ptp(law.weights))
    audit.require_maps(model.layers, usual, weighted=has_unequal_weights or not closed)

    if closed:
        return _in_closed_form(model, law)
    if allowed is None:
        nodes = grids.grid(law, radius, spacing)
        return Reference(law, carried(model, law, nodes), "Quadrature, not tested")
    if probes is None:
        queries = _with_far_queries(law, usual)
    else:
        queries = Empirical(check.points("probes", probes, law.dim))
    test = Probes.of(queries, allowed() if callable(allowed) else allowed)
    return _tested(model, law, radius, spacing, test, rng)


def _in_closed_form(model: Transformer, law: Measure) -> Reference:
    note = "The exact output has a closed form"
    if isinstance(law, Empirical):
        note = (
            f"The answer is for this cloud of {len(law):,} points itself. If it is a sample, "
            "the error on the law behind it can be far larger: a sample lacks the far keys"
        )
    try:
        output = model.push(law)
    except TypeError:  # the map has a closed form, but its image has none
        output = None
    return Reference(law, partial(model, law), note, output=output)


def _with_far_queries(law: Measure, usual: Empirical) -> Empirical:
    """The survey `usual`, without what cannot count, and with the far mass that it lacks."""
    if isinstance(law, Gaussian | GaussianMixture):
        kept = usual.log_weights > LOG_NEGLIGIBLE
        return Empirical.from_log_weights(usual.points[kept], usual.log_weights[kept])
    log_reached = -np.log(len(usual))
    far = scouts(law, lambda _, log_tail: (log_tail > LOG_NEGLIGIBLE) & (log_tail < log_reached))
    return joined(usual, *far)


def _tested(
    model: Transformer,
    law: Measure,
    radius: float,
    spacing: float,
    probes: Probes,
    rng: np.random.Generator,
) -> Reference:
    """A grid if one passes, and otherwise a sample if that is sound."""
    sample_is_sound = sampled_keys.is_sound(model, law)
    prefers_sample = sample_is_sound and law.dim > FEW_DIMENSIONS
    limit = SMALL_GRID if prefers_sample else grids.MAX_NODES
    try:
        grid = GridSearch(model, law, radius, spacing, limit).passing(probes)
    except NoGrid:
        if not sample_is_sound:
            raise
    else:
        return Reference(law, grid.map, grid.report, grid.error, keys=grid.nodes)
    sample = sampled_keys.passing_sample(model, law, probes, rng)
    return Reference(
        law,
        sample.map,
        sample.report,
        sample.error,
        keys=sample.keys,
        rougher_maps=sample.rougher_maps,
    )
