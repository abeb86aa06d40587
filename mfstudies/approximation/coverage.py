"""Which contexts a built model is made for.

A context is covered if some listed law is near it. Distance is that of the outlines below, which
is never more than W1. How near is near enough depends on two things: how densely the laws are
listed around that law, and how far a sample with so many tokens can stray from it.
"""

import numpy as np
from scipy.spatial import KDTree

from mfcore import validate as check
from mfcore._immutable import Immutable
from mfcore.measures import Empirical, Measure
from mfcore.validate import Array

from .clouds import DRAWS, directions

#: An outline cuts a cloud into so many slices of equal mass, along each direction.
SLICES = 16
#: A law's spacing is measured to its fourth nearest neighbour. Among laws that were drawn at
#: random, nearer ones are too often close by luck.
NEIGHBOUR = 4
#: A law covers the contexts within so many spacings. In a random list with one to three
#: parameters, under 0.3% of the family lies further out, and needs the allowance for noise.
SPACINGS = 1.5
#: A sample's likeliest way to stray far is to shift its mean. Bernstein's inequality bounds that
#: shift, but for a chance of one in a million, by sqrt(2 log 1e6) deviations / sqrt(N) ...
NOISE_DEVIATIONS = 5.3
#: ... plus the effect of (log 1e6) / 3 tokens at the farthest point, which matters for rare mass.
FAR_TOKENS = 4.6
#: The cloud that stands for a law is off by up to so many deviations / sqrt(its size).
STAND_IN_DEVIATIONS = 3


class Coverage(Immutable):
    """The outline of each of n laws, and how far from it a context may lie.

    Attributes
    ----------
    outlines : (n, SLICES * directions) array
    deviations, reaches : (n,) arrays
        Each law's standard deviation, and how far its farthest point lies from its mean. Both
        are averages over the directions.
    gaps : (n,) array
        The distance that the spacing of the laws explains, around each.
    """

    def __init__(self, laws: list[Measure], clouds: list[Empirical]) -> None:
        self.outlines = check.frozen(np.array([outline(cloud) for cloud in clouds]))
        self.deviations = check.frozen(np.array([_deviation(cloud) for cloud in clouds]))
        self.reaches = check.frozen(np.array([_reach(cloud) for cloud in clouds]))

        # However far away its neighbours are, a law covers no more than its own deviation.
        between = np.minimum(SPACINGS * _spacings(self.outlines), self.deviations)
        # A Gaussian's evenly spread points are taken to be as accurate as DRAWS draws.
        sizes = [_tokens(law) if isinstance(law, Empirical) else DRAWS for law in laws]
        stand_in_errors = STAND_IN_DEVIATIONS * self.deviations / np.sqrt(sizes)
        self.gaps = check.frozen(np.maximum(between, stand_in_errors))

    def require(self, name: str, context: Empirical) -> None:
        """Refuse a context that is too far from every law."""
        tokens = _tokens(context)
        distances = np.abs(self.outlines - outline(context)).sum(axis=1)
        noise = self._noise(tokens)
        if (distances <= self.gaps + noise).any():
            return
        nearest = int(distances.argmin())
        raise ValueError(
            f"{name} lies outside the family that this model was built for. It is at least "
            f"{distances[nearest]:.3g} in W1 from the nearest law, laws[{nearest}]. The noise of "
            f"{tokens:,.0f} tokens explains {noise[nearest]:.2g}, and the spacing of the laws "
            f"{self.gaps[nearest]:.2g}. Build the model from laws that include ones like it. To "
            "study the network outside its family, use mf.Transformer(model.layers)"
        )

    def _noise(self, tokens: float) -> Array:
        """For each law, a distance that a sample of so many tokens all but never exceeds."""
        usual = NOISE_DEVIATIONS * self.deviations / np.sqrt(tokens)
        rare = FAR_TOKENS * self.reaches / tokens
        across = 2 * self.reaches  # however few the tokens are, they lie within the law
        return np.minimum(usual + rare, across)


def outline(cloud: Empirical) -> Array:
    """The integral of the quantile function over each slice, along each direction in turn.

    On the line, W1 is the area between two quantile functions. So the l1 distance of two outlines,
    which are divided by the number of directions, is never more than the W1 of their clouds.
    """
    lines = directions(cloud.dim)
    borders = np.linspace(0, 1, SLICES + 1)
    parts = []
    for heights in lines @ cloud.points.T:
        order = np.argsort(heights)
        masses = cloud.weights[order] / cloud.weights.sum()
        mass_below = np.append(0, masses.cumsum())
        integral_below = np.append(0, (masses * heights[order]).cumsum())
        parts.append(np.diff(np.interp(borders, mass_below, integral_below)))
    return np.concatenate(parts) / len(lines)


def _tokens(cloud: Empirical) -> float:
    """The number of equally weighted tokens whose mean is as noisy as that of `cloud`."""
    return float(1 / (cloud.weights @ cloud.weights))


def _deviation(cloud: Empirical) -> float:
    offsets = (cloud.points - cloud.mean) @ directions(cloud.dim).T
    return float(np.sqrt(cloud.weights @ offsets**2).mean())


def _reach(cloud: Empirical) -> float:
    """How far the farthest point lies from the mean, on average over the directions.

    Points that are too light for any sample to hold, as on a wide grid, do not count.
    """
    points = cloud.points[cloud.weights > 1e-12]
    offsets = (points - cloud.mean) @ directions(cloud.dim).T
    return float(np.abs(offsets).max(axis=0).mean())


def _spacings(outlines: Array) -> Array:
    """Each law's distance to its NEIGHBOUR-th nearest other law. Repeated laws count once."""
    distinct = np.unique(outlines, axis=0)
    rank = min(1 + NEIGHBOUR, len(distinct))  # the nearest of all is the law itself
    distances, _ = KDTree(distinct).query(outlines, k=[rank], p=1)
    return distances[:, 0]
