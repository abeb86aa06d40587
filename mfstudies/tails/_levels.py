"""Where the rays cannot find every level, give those that draws or fewer rays can find."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ._context import Request
from ._draws import radii_of_draws, within_reach
from ._refinement import Radii, TooFewRays, has_rays_to_spare, radii_of_law


def radii_that_can_be_found(request: Request, rng: np.random.Generator) -> Radii:
    """The radii, with NaN for the levels that are too small. If all are, it raises ValueError."""
    try:
        return radii_of_law(request, rng)
    except TooFewRays:
        return _larger_levels(request, rng)


def _larger_levels(request: Request, rng: np.random.Generator) -> Radii:
    """Try draws on the levels that they reach, and then rays on those left that need only few."""
    levels = request.levels
    inputs = np.full(len(levels), np.nan)
    outputs = np.full(len(levels), np.nan)
    sentences = []

    by_draws = within_reach(request)
    if by_draws.any():
        found = radii_of_draws(replace(request, levels=levels[by_draws]), rng)
        inputs[by_draws] = found.inputs
        outputs[by_draws] = found.outputs
        if np.isfinite(found.outputs).any():
            sentences += found.note.split(".\n")

    by_rays = np.isnan(outputs) & [has_rays_to_spare(request, level) for level in levels]
    if by_rays.any():
        with suppress(TooFewRays):
            found = radii_of_law(replace(request, levels=levels[by_rays]), rng)
            inputs[by_rays] = found.inputs
            outputs[by_rays] = found.outputs
            sentences += found.note.split(".\n")

    missing = np.isnan(outputs)
    if missing.any():
        listed = ", ".join(f"{level:g}" for level in levels[missing])
        reason = (
            f"No radius is given for the masses {listed}: in dimension {request.law.dim} they "
            "need more rays or draws than the limit allows"
        )
        if missing.all():
            raise ValueError(f"{reason}. Use larger levels or a larger tolerance")
        sentences.append(reason)
    distinct = dict.fromkeys(sentences)  # the draws and the rays may describe the map alike
    return Radii(inputs, outputs, ".\n".join(distinct))
