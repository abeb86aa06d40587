"""How far the radii that the rays give may be off, and why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfcore.validate import Array

from . import _rays
from ._rays import Profile

#: Student's t for a 95% interval from eight batches.
STANDARD_ERRORS = 2.4

#: A radius that serves only for comparison is found with so many halvings, to about 1e-8 of itself.
HALVINGS = 37

#: A radius of 0 has no relative error. Its unit is this share of the largest norm.
UNIT_OF_ZERO = 1e-6


@dataclass(frozen=True)
class Doubt:
    """The share by which a radius may be off, for each of three causes."""

    steps: float  #: the map is known only at some points of each ray
    directions: float  #: there are only so many rays
    reach: float  #: the rays stop somewhere

    @property
    def total(self) -> float:
        return self.steps + self.directions + self.reach

    def or_worse(self, other: "Doubt") -> "Doubt":
        return Doubt(
            max(self.steps, other.steps),
            max(self.directions, other.directions),
            max(self.reach, other.reach),
        )


def as_percent(doubt: float) -> str:
    """A share as a percentage with two decimals, rounded up so that it is still a bound."""
    return f"{np.ceil(1e4 * doubt) / 100:.2f}%"


def radii_with_doubt(
    profiles: Sequence[Profile], levels: Array, neglected: float
) -> tuple[Array, Doubt]:
    """The radii and their doubt, if the mass `neglected` lies beyond the ends of the rays."""
    radii = _rays.radii(profiles, levels)
    largest_norm = max(profile.norms.max() for profile in profiles)
    if largest_norm == 0:
        return radii, Doubt(0, 0, 0)
    units = np.where(radii > 0, radii, UNIT_OF_ZERO * largest_norm)

    def change(profiles: Sequence[Profile], levels: Array, standard_errors: float = 0) -> Array:
        """The share by which each radius differs, when it is found with these arguments."""
        return abs(_rays.radii(profiles, levels, standard_errors, HALVINGS) - radii) / units

    # Leave out the odd points, and then the even ones. Either alone can miss a kink that lies
    # next to a point, but the two changes add up to more than the error that the kink causes.
    even = change([profile.every_other_point(0) for profile in profiles], levels)
    odd = change([profile.every_other_point(1) for profile in profiles], levels)
    # A radius of 0 is safe here, since joining the points can only add to the mass that is not 0.
    steps = np.max(np.where(radii > 0, even + odd, 0))

    directions = 0.0  # the line has only two
    if profiles[0].part.dim > 1:
        directions = np.max([change(profiles, levels, sign * STANDARD_ERRORS) for sign in (1, -1)])

    reach = np.max([change(profiles, levels + sign * neglected) for sign in (1, -1)])
    return radii, Doubt(float(steps), float(directions), float(reach))
