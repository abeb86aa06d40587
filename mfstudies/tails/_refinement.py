"""Add points, rays or length to the rays until the radii of a law and its image have settled."""

from dataclasses import dataclass, replace

import numpy as np

from mfcore.validate import Array

from . import _rays
from ._context import Request, find_map
from ._doubt import Doubt, as_percent, radii_with_doubt
from ._parts import Part

#: The first try has so many rays in space, and so many steps along each ray.
FIRST_RAYS = 256
FIRST_STEPS_IN_SPACE = 24
FIRST_STEPS_ON_THE_LINE = 256

#: The rays stop where this share of the smallest level lies beyond them.
NEGLECTED_SHARE = 1e-3

#: If that is too much, it shrinks by the same factor, but no further than round-off in the masses.
LEAST_NEGLECTED_SHARE = 1e-10

#: The most points on all the rays together, for a map in closed form and a few levels.
MAX_POINTS = 2**19

#: Finding so many radii costs as much as a map in closed form.
LEVELS_PER_COST = 16


class TooFewRays(Exception):
    """The smallest level needs more rays than the limit allows."""


@dataclass(frozen=True)
class Radii:
    """The radii beyond which a law and its image have each level of mass."""

    inputs: Array
    outputs: Array
    note: str  #: how they were found


@dataclass(frozen=True)
class _Resolution:
    rays: int  #: for each part of the law
    steps: int  #: along each ray
    neglected_share: float = NEGLECTED_SHARE

    @property
    def points(self) -> int:
        return self.rays * self.steps


def radii_of_law(request: Request, rng: np.random.Generator) -> Radii:
    """The radii to within the tolerance, or an error that says why they cannot be found."""
    parts = request.parts
    levels = request.levels
    tolerance = request.tolerance
    most_points = _most_points(request)
    resolution = _first_resolution(parts[0], levels, tolerance)
    if resolution.points > most_points:
        raise TooFewRays

    least_mass = min(levels.min(), 1 - levels.max())  # on either side of any radius
    tested_reach = 0.0
    while True:
        neglected = resolution.neglected_share * least_mass
        reach = parts[0].reach(neglected)  # every part has the same reach
        if reach > tested_reach:
            found = find_map(request, reach, rng)
            tested_reach = reach

        # One more point at each end lets the test of the steps see a kink there too.
        lengths = reach * np.arange(-1, resolution.steps + 2) / resolution.steps
        fans = [_rays.spread(part, resolution.rays, lengths, rng) for part in parts]
        of_law = _rays.follow(lambda tokens: tokens, fans)
        of_image = _rays.follow(found.map, fans)
        inputs, input_doubt = radii_with_doubt(of_law, levels, neglected)
        outputs, output_doubt = radii_with_doubt(of_image, levels, neglected)
        doubt = input_doubt.or_worse(output_doubt)

        total = found.doubt + doubt.total
        all_rays = resolution.rays * len(parts)
        summary = f"{all_rays:,} rays, a radius is in doubt by {as_percent(total)}"
        if total <= tolerance:
            return Radii(inputs, outputs, f"{found.note}.\nOn {summary}")
        rays_before = resolution.rays
        resolution, advice = _improved(resolution, doubt)
        too_many_points = resolution.points > most_points
        if too_many_points and rays_before > FIRST_RAYS:
            raise TooFewRays  # fewer rays, for a larger level, leave room for more steps too
        if too_many_points or resolution.neglected_share < LEAST_NEGLECTED_SHARE:
            raise RuntimeError(f"on {summary}, and the tolerance is {tolerance:.2%}. {advice}")


def has_rays_to_spare(request: Request, level: float) -> bool:
    """Whether the first try for this level leaves room to double the rays twice."""
    first = _first_resolution(request.parts[0], np.array([level]), request.tolerance)
    return 4 * first.points <= _most_points(request)


def _most_points(request: Request) -> int:
    """The most points on the rays of one part."""
    cost = max(request.cost_of_map, len(request.levels) / LEVELS_PER_COST)
    return int(MAX_POINTS / cost / len(request.parts))


def _first_resolution(part: Part, levels: Array, tolerance: float) -> _Resolution:
    if part.dim == 1:
        return _Resolution(rays=2, steps=FIRST_STEPS_ON_THE_LINE)
    needed = min(part.rays_needed(levels.min(), tolerance / 2), 2.0**60)  # it may be infinite
    rays = FIRST_RAYS
    while rays < needed:  # Sobol points are balanced in powers of two
        rays *= 2
    return _Resolution(rays, FIRST_STEPS_IN_SPACE)


def _improved(resolution: _Resolution, doubt: Doubt) -> tuple[_Resolution, str]:
    """A resolution that lessens the largest cause of doubt, and advice in case it is too costly."""
    if doubt.reach > max(doubt.steps, doubt.directions):
        longer = replace(resolution, neglected_share=NEGLECTED_SHARE * resolution.neglected_share)
        return longer, (
            "A level falls in a gap of the law or of its image, as the weight of a far component "
            "does, so that many radii have that mass beyond them. Change that level a little"
        )
    if doubt.steps > doubt.directions:
        finer = replace(resolution, steps=2 * resolution.steps)
        return finer, (
            "No more points fit on the rays. Use a larger tolerance, or leave out a level whose "
            "radius is close to 0 or to a jump of the map"
        )
    denser = replace(resolution, rays=2 * resolution.rays)
    return denser, "No more rays fit. Use larger levels or a larger tolerance"
