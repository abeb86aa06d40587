"""Follow a map along rays from a law's centres. On each ray the mass is known, however far out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

from mfcore.validate import Array

from ._bisection import HALVINGS, least
from ._parts import Part

#: From (n, d) tokens to their (n, k) images.
Map = Callable[[Array], Array]

#: Independent sets of directions, whose disagreement measures the error.
BATCHES = 8

#: Sobol points are multiples of 2^-30. Half of that keeps them from 0, whose quantile is infinite.
SOBOL_OFFSET = 2.0**-31

#: A mass within this share of a level is taken to equal it, so that round-off does not break a tie.
TIE = 1e-12


@dataclass(frozen=True)
class Fan:
    """Points along the rays of one part of a law."""

    part: Part
    directions: Array  #: (batches, rays, d), of length 1
    lengths: Array  #: (steps,), increasing. Those below 0 lie behind the centre, and have no mass

    @property
    def points(self) -> Array:
        """Shape (batches, rays, steps, d)."""
        strides = self.directions @ self.part.factor.T
        return self.part.centre + self.lengths[:, None] * strides[:, :, None, :]


@dataclass(frozen=True)
class Profile:
    """The norm of a map along the rays of one part. Between two points it is taken to be linear."""

    part: Part
    lengths: Array  #: (steps,)
    norms: Array  #: (batches, rays, steps)

    def every_other_point(self, first: int) -> "Profile":
        return Profile(self.part, self.lengths[first::2], self.norms[..., first::2])

    def mass_beyond(self, radii: Array) -> Array:
        """Shape (radii, batches): the mass of the law on which the norm exceeds each radius."""
        tails = self._tails
        outside = self.norms > radii[:, None, None, None]  # (radii, batches, rays, steps)
        starts_outside = outside[..., :-1]
        ends_outside = outside[..., 1:]

        # A segment counts in full if both ends are outside. The rest of a ray goes with its end.
        segment_masses = tails[:-1] - tails[1:]
        mass = (starts_outside & ends_outside).sum(axis=2) @ segment_masses
        mass += outside[..., -1].sum(axis=2) * tails[-1]

        # A segment that crosses the radius counts on one side of the crossing.
        radius, batch, ray, step = np.nonzero(starts_outside != ends_outside)
        start_norms = self.norms[batch, ray, step]
        end_norms = self.norms[batch, ray, step + 1]
        fractions = (radii[radius] - start_norms) / (end_norms - start_norms)
        crossings = self.lengths[step] + fractions * (self.lengths[step + 1] - self.lengths[step])
        tails_there = self._tail(crossings)
        after_crossing = tails_there - tails[step + 1]
        before_crossing = tails[step] - tails_there
        pieces = np.where(end_norms > start_norms, after_crossing, before_crossing)
        np.add.at(mass, (radius, batch), pieces)

        rays = self.norms.shape[1]
        return self.part.weight * mass / rays

    @cached_property
    def _tails(self) -> Array:
        return self._tail(self.lengths)

    def _tail(self, lengths: Array) -> Array:
        return self.part.tail(np.maximum(lengths, 0))


def spread(part: Part, rays: int, lengths: Array, rng: np.random.Generator) -> Fan:
    """Both rays on the line, and elsewhere so many scrambled Sobol directions."""
    if part.dim == 1:
        return Fan(part, np.array([[[1.0], [-1.0]]]), lengths)
    engines = [stats.qmc.Sobol(part.dim, seed=rng) for _ in range(BATCHES)]
    uniform = np.array([engine.random(rays // BATCHES) for engine in engines])
    normal = special.ndtri(uniform + SOBOL_OFFSET)
    return Fan(part, normal / np.linalg.norm(normal, axis=2, keepdims=True), lengths)


def points_of(fans: Sequence[Fan]) -> Array:
    """All the points of the fans, as an (n, d) array."""
    return np.concatenate([fan.points.reshape(-1, fan.part.dim) for fan in fans])


def follow(function: Map, fans: Sequence[Fan]) -> list[Profile]:
    """The profile of `function` along each of the fans, which must all have one shape."""
    images = function(points_of(fans))
    norms = np.hypot.reduce(images, axis=1, initial=0.0)  # a sum of squares could overflow
    batches, rays, _ = fans[0].directions.shape
    by_fan = norms.reshape(len(fans), batches, rays, -1)
    return [Profile(fan.part, fan.lengths, each) for fan, each in zip(fans, by_fan, strict=True)]


def radii(
    profiles: Sequence[Profile],
    levels: Array,
    standard_errors: float = 0,
    halvings: int = HALVINGS,
) -> Array:
    """The least radius with each level beyond it, once `standard_errors` are added to the mass."""

    def leaves_little(trial_radii: Array) -> np.ndarray:
        by_batch = np.sum([profile.mass_beyond(trial_radii) for profile in profiles], axis=0)
        relative = by_batch / levels[:, None]
        estimate = relative.mean(axis=1)
        if standard_errors != 0:
            estimate += standard_errors * relative.std(axis=1, ddof=1) / np.sqrt(BATCHES)
        return estimate <= 1 + TIE

    largest = max(profile.norms.max() for profile in profiles)
    return least(leaves_little, np.full(len(levels), largest), halvings)
