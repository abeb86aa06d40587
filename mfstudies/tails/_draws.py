"""Radii from plain draws. They reach only large masses, but do so in any dimension."""

import numpy as np
from scipy import stats

from mfcore.reference.effort import affordable
from mfcore.reference.survey import lengths
from mfcore.validate import Array

from ._context import Request, find_map
from ._doubt import as_percent
from ._refinement import NEGLECTED_SHARE, Radii

#: The draws come in batches of this size, until every radius has settled.
BATCH = 2**12

#: The most draws, for a small model in closed form.
MAX_DRAWS = 2**19

#: A level is tried if so many of the most draws are expected to lie on each side of its radius.
FEWEST_BEYOND = 10


def most_draws(request: Request) -> int:
    """The most draws that this model may cost."""
    return max(BATCH, affordable(MAX_DRAWS // request.cost_of_map, request.model))


def within_reach(request: Request) -> np.ndarray:
    """Which of the levels are large enough for draws."""
    smaller_side = np.minimum(request.levels, 1 - request.levels)
    return smaller_side * most_draws(request) >= FEWEST_BEYOND


def radii_of_draws(request: Request, rng: np.random.Generator) -> Radii:
    """The radii of the levels that draws settle to within the tolerance. The others are NaN."""
    levels = request.levels
    reach = request.parts[0].reach(NEGLECTED_SHARE * levels.min())
    found = find_map(request, reach, rng)
    input_norms = np.zeros(0)
    output_norms = np.zeros(0)
    while True:
        for _ in range(max(1, len(input_norms) // BATCH)):  # double the draws
            tokens = request.law.sample(BATCH, rng).points
            input_norms = np.concatenate([input_norms, lengths(tokens)])
            output_norms = np.concatenate([output_norms, lengths(found.map(tokens))])
        inputs, input_doubts = _quantiles(input_norms, levels)
        outputs, output_doubts = _quantiles(output_norms, levels)
        doubts = found.doubt + np.maximum(input_doubts, output_doubts)
        settled = doubts <= request.tolerance
        if settled.all() or 2 * len(input_norms) > most_draws(request):
            break
    doubt = as_percent(doubts[settled].max(initial=0))
    note = f"{found.note}.\nOn {len(input_norms):,} draws, a radius is in doubt by {doubt}"
    return Radii(np.where(settled, inputs, np.nan), np.where(settled, outputs, np.nan), note)


def _quantiles(norms: Array, levels: Array) -> tuple[Array, Array]:
    """The radius for each level, and the share by which a 95% interval reaches from it.

    The number of draws beyond a true radius is binomial, whatever the law.
    """
    # Entry k is the k-th largest norm. The two ends serve an interval that runs off the sample.
    descending = np.concatenate([[np.inf], np.sort(norms)[::-1], [0.0]])
    fewest, most = stats.binom.interval(0.95, len(norms), levels)
    radii = descending[(levels * len(norms)).astype(int) + 1]
    above = descending[fewest.astype(int)] - radii
    below = radii - descending[most.astype(int) + 1]
    return radii, np.maximum(above, below) / np.maximum(radii, np.finfo(float).tiny)
