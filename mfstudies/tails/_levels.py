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
    levels = request.levels
    inputs = np.full(len(levels), np.nan)
    outputs = np.full(len(levels), np.nan)
    notes = []

    def keep(chosen: np.ndarray, found: Radii) -> None:
        inputs[chosen] = found.inputs
        outputs[chosen] = found.outputs
        if np.isfinite(found.outputs).any():
            notes.extend(found.note.split(".\n"))

    by_draws = within_reach(request)
    if by_draws.any():
        keep(by_draws, radii_of_draws(replace(request, levels=levels[by_draws]), rng))
    by_rays = np.isnan(outputs) & [has_rays_to_spare(request, level) for level in levels]
    if by_rays.any():
        with suppress(TooFewRays):
            keep(by_rays, radii_of_law(replace(request, levels=levels[by_rays]), rng))

    missing = np.isnan(outputs)
    if missing.any():
        listed = ", ".join(f"{level:g}" for level in levels[missing])
        reason = (
            f"No radius is given for the masses {listed}: in dimension {request.law.dim} they "
            "need more rays or draws than the limit allows"
        )
        if missing.all():
            raise ValueError(f"{reason}. Use larger levels or a larger tolerance")
        notes.append(reason)
    return Radii(inputs, outputs, ".\n".join(dict.fromkeys(notes)))
