"""A law as a sum of parts, each of which spreads evenly in all directions from a centre."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

import mfcore as mf
from mfcore.laws.axes import square_root
from mfcore.validate import Array

from ._bisection import least

#: A length beyond which no part has any mass that float64 can hold.
LONGEST = 1e3

#: The number of angles with which `rays_needed` integrates over directions.
ANGLES = 2048

#: `rays_needed` asks for enough rays that about this many carry the half-space's mass.
HITS = 8


@dataclass(frozen=True)
class Part:
    """The law of ``centre + s * factor @ u``, for a uniform direction u and a random length s."""

    weight: float  #: its share of the whole law
    centre: Array  #: (d,)
    factor: Array  #: (d, d)
    tail: Callable[[Array], Array]  #: the chance that the length exceeds s

    @property
    def dim(self) -> int:
        return len(self.centre)

    def reach(self, mass: float) -> float:
        """The length beyond which this share of the part lies."""
        return float(least(lambda s: self.tail(s) <= mass, np.array([LONGEST]))[0])

    def rays_needed(self, mass: float, slack: float) -> float:
        """Enough rays to find a half-space of this mass, moved inwards by the share `slack`."""
        # The angle between a ray and the half-space's normal, and the share of all rays at each.
        # The other half of the rays point away from it.
        angles = (np.arange(ANGLES) + 0.5) / ANGLES * np.pi / 2
        density = np.sin(angles) ** (self.dim - 2)
        shares = density / density.sum() / 2

        def on_each_ray(edge: Array) -> Array:
            return self.tail(edge / np.cos(angles))

        edge = least(lambda t: on_each_ray(t) @ shares <= mass, np.array([LONGEST]))
        found = on_each_ray((1 - slack) * edge)
        relative = found / (found @ shares)
        # If one ray in k carried all of that mass, equally, then this mean square would be k.
        rays_per_hit = relative**2 @ shares
        return float(HITS * rays_per_hit)


def parts_of(law: mf.Measure) -> list[Part]:
    """The parts of one of the library's laws. All of them have the same law of the length."""
    origin = np.zeros(law.dim)
    identity = np.eye(law.dim)
    if type(law) is mf.GaussianMixture:
        weights = law.weights / law.weights.sum()
        components = zip(weights, law.components, strict=True)
        return [
            replace(_gaussian(each), weight=weight) for weight, each in components if weight > 0
        ]
    if type(law) is mf.Gaussian:
        return [_gaussian(law)]
    if type(law) is mf.UniformBall:
        return [Part(1, origin, law.radius * identity, partial(_ball_tail, law.dim))]
    if type(law) is mf.Extremal:
        return [Part(1, origin, np.sqrt(law.beta) * identity, partial(_extremal_tail, law.alpha))]
    if type(law) is mf.ExpPower:
        return [Part(1, origin, identity, partial(_exp_power_tail, law.p))]
    raise TypeError(
        f"the far mass of a {type(law).__name__} is not known. Pass law.discretize(radius=, "
        "spacing=) for the tail of those nodes, and vary both lengths"
    )


def _gaussian(law: mf.Gaussian) -> Part:
    return Part(1, law.mean, square_root(law.cov), partial(_gaussian_tail, law.dim))


def _gaussian_tail(dim: int, s: Array) -> Array:
    return special.chdtrc(dim, s**2)


def _ball_tail(dim: int, s: Array) -> Array:
    return 1 - np.minimum(s, 1) ** dim


def _extremal_tail(alpha: float, s: Array) -> Array:
    return np.minimum(alpha * np.exp(-(s**2)), 1)


def _exp_power_tail(p: float, s: Array) -> Array:
    return special.gammaincc(1 / p, s**p)
