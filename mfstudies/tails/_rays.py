"""Follow a law along rays from its centres. On each the mass is known exactly, however far out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special, stats

import mfcore as mf
from mfcore.laws import ExpPower, Extremal, principal_axes
from mfcore.validate import Array

#: Independent sets of directions, whose disagreement measures the error.
BATCHES = 8


class Part(NamedTuple):
    """The points ``centre + s * factor @ u``, for a uniform direction u and a length s."""

    weight: float
    centre: Array
    factor: Array
    tail: Callable[[Array], Array]  # the chance that the length exceeds s

    def reach(self, mass: float) -> float:
        """The length beyond which this share of the part lies."""
        return float(least(lambda s: self.tail(s) <= mass, np.array([1e3]))[0])

    def rays_needed(self, mass: float, slack: float) -> float:
        """Enough rays that about eight find a half-space of this mass, moved in by `slack`."""
        if (dim := len(self.centre)) == 1:
            return 2
        angles = (np.arange(2048) + 0.5) * np.pi / 4096
        share = np.sin(angles) ** (dim - 2) / (2 * (np.sin(angles) ** (dim - 2)).sum())
        edge = least(lambda t: self.tail(t / np.cos(angles)) @ share <= mass, np.array([1e3]))
        on_ray = self.tail((1 - slack) * edge / np.cos(angles))
        return float(8 * (on_ray / (on_ray @ share)) ** 2 @ share)


def parts_of(law: mf.Measure) -> list[Part]:
    origin, unit = np.zeros(law.dim), np.eye(law.dim)
    if type(law) is mf.GaussianMixture:
        pairs = zip(law.weights / law.weights.sum(), law.components, strict=True)
        return [parts_of(part)[0]._replace(weight=weight) for weight, part in pairs if weight]
    if type(law) is mf.Gaussian:
        deviations, axes = principal_axes(law.cov)
        root = axes * deviations @ axes.T
        return [Part(1, law.mean, root, lambda s: special.chdtrc(law.dim, s**2))]
    if type(law) is mf.UniformBall:
        return [Part(1, origin, law.radius * unit, lambda s: 1 - s.clip(max=1) ** law.dim)]
    if type(law) is Extremal:
        alpha = law.alpha
        return [Part(1, origin, law.beta**0.5 * unit, lambda s: (alpha / np.exp(s**2)).clip(max=1))]
    if type(law) is ExpPower:
        p = law.p
        return [Part(1, origin, unit, lambda s: special.gammaincc(1 / p, s**p))]
    raise TypeError(
        f"the far mass of a {type(law).__name__} is not known. Pass law.discretize(radius=, "
        "spacing=) for the tail of those nodes, and vary both lengths"
    )


def least(holds: Callable[[Array], np.ndarray], high: Array) -> Array:
    """The least number in [0, high] at which `holds`, by bisection on the bits of a float."""
    above, below = high.view(np.int64), np.full(high.shape, -1)
    for _ in range(54):
        middle = np.maximum(below + (above - below) // 2, 0)
        with np.errstate(over="ignore"):
            good = holds(middle.view(float))
        above, below = np.where(good, middle, above), np.where(good, below, middle)
    return np.where(below < 0, 0, above.view(float))


class Fan(NamedTuple):
    """Rays of one part: `directions` of shape (batches, rays, d), and the `lengths` on each."""

    part: Part
    directions: Array
    lengths: Array

    @property
    def points(self) -> Array:
        """Shape (batches, rays, lengths, d)."""
        steps = self.directions @ self.part.factor.T
        return self.part.centre + self.lengths[:, None] * steps[:, :, None]

    def mass_beyond(self, norms: Array, r: Array) -> Array:
        """For each r and batch, the mass on which `norms`, linear between points, exceeds r."""
        tails, outside = self.part.tail(self.lengths.clip(0)), norms > r[:, None, None, None]
        inner, outer = outside[..., :-1], outside[..., 1:]
        mass = (inner & outer).sum(axis=2) @ -np.diff(tails) + outside[..., -1].sum(2) * tails[-1]
        i, batch, ray, k = np.nonzero(inner != outer)
        first, second = norms[batch, ray, k], norms[batch, ray, k + 1]
        crossing = self.lengths[k] + np.diff(self.lengths)[k] * (r[i] - first) / (second - first)
        there = self.part.tail(crossing.clip(0))
        pieces = np.where(second > first, there - tails[k + 1], tails[k] - there)
        np.add.at(mass, (i, batch), pieces)
        return self.part.weight * mass / norms.shape[1]


def spread(part: Part, rays: int, lengths: Array, rng: np.random.Generator) -> Fan:
    """Both rays on the line, and elsewhere scrambled Sobol directions."""
    if (dim := len(part.centre)) == 1:
        return Fan(part, np.array([[[1.0], [-1.0]]]), lengths)
    engines = [stats.qmc.Sobol(dim, seed=rng) for _ in range(BATCHES)]
    normal = special.ndtri([each.random(rays // BATCHES) + 2.0**-31 for each in engines])
    return Fan(part, normal / np.linalg.norm(normal, axis=2, keepdims=True), lengths)


def on_lattice(part: Part, step: float, reach: float) -> list[Fan]:
    """The two rays of a part on the line, through the multiples of `step` from just behind it."""
    fans, scale = [], part.factor.item()
    for sign in (1.0, -1.0):
        ahead = step * np.arange(reach * scale / step + 2) - sign * part.centre[0] % step
        lengths = ahead / scale if scale else np.array([0, reach])
        fans.append(Fan(part._replace(weight=part.weight / 2), np.full((1, 1, 1), sign), lengths))
    return fans


def radii(fans: Sequence[Fan], norms: Sequence[Array], levels: Array, errors: float = 0) -> Array:
    """The radius with each mass beyond it, once `errors` standard errors are added to the mass."""

    def light(r: Array) -> np.ndarray:
        mass = sum(fan.mass_beyond(each, r) for fan, each in zip(fans, norms, strict=True))
        return np.mean(mass, axis=1) + (errors and errors * stats.sem(mass, axis=1)) <= levels

    return least(light, np.full(len(levels), max(each.max() for each in norms)))
