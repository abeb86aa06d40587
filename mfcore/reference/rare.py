"""Points that are too rare for an experiment to meet, and that change its result when it does.

What makes a point matter is its effect, wherever it lies. A `Population` takes a rough picture of
a law, in which points with a large effect are well represented. `Population.rare` picks those whose
effect is far above any that the experiment will meet often. `Population.measure` then surveys them
precisely enough for the experiment to plant them on purpose.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..laws import Gaussian, GaussianMixture
from ..measures import Empirical, Measure
from ..validate import Array
from . import climbing
from .scouts import scouts
from .survey import live_factor, survey

#: From (m, d) points to m numbers that are not negative.
Effect = Callable[[Array], Array]

#: The size of the first survey. A patch of less mass than one over this, in the bulk of the law,
#: can be missed.
SURVEY = 2**14

#: The sizes of the surveys that measure rare points. Each is tried if the last was too coarse.
MEASURING_SURVEYS = (2**14, 2**17, 2**20)

#: No larger survey than the first is made if it would hold more numbers than this.
MAX_NUMBERS = 2**24

#: The rough picture keeps one in so many points of a survey for their effect, and as many whatever
#: their effect. It keeps at least `SHORTEST_LIST` of each kind.
THINNING = 32
SHORTEST_LIST = 64

#: A survey reaches a place if it is expected to have this many points there.
REACHED = 10

#: Mass below the exponential of this, about 1e-26, is not looked for beyond a survey.
LOG_NEGLIGIBLE = -60

#: An experiment meets points often if it is expected to hold this many of them.
OFTEN = 8

#: However small the experiment, the rare points are at most this share of the law. Sixteen draws
#: miss so large a share once in a hundred times.
MOST_RARE = 0.25

#: A point is rare if its effect is this many times the largest that is met often.
STANDS_OUT = 2


@dataclass(frozen=True)
class Rare:
    """The points whose `effect` exceeds `threshold`."""

    effect: Effect
    threshold: float
    mass: float  #: roughly, their share of the law
    mean_excess: float  #: roughly, the mean of `excess` over the whole law

    def excess(self, points: Array) -> Array:
        """By how much each point's effect exceeds the threshold. It is 0 for usual points."""
        return np.maximum(self.effect(points) - self.threshold, 0)


@dataclass(frozen=True)
class Stock:
    """Rare points from a survey, ready to be planted."""

    points: Array
    shares: Array  #: each point's weight times its excess. Their sum estimates the mean excess
    doubt: float  #: how far that sum may be off. It is 0 for a cloud, which is its own survey

    def take(self, count: int, rng: np.random.Generator) -> list[tuple[Array | None, float]]:
        """`count` points, each drawn in proportion to its share, with the mean excess.

        The survey is dealt at random into `count` parts. Each gives one point and its own estimate
        of the mean excess, so the survey's noise shows in the spread of the replicates. A part with
        no rare point gives None and 0. A stock without doubt has no noise, and stays whole.
        """
        parts = 1 if self.doubt == 0 else count
        labels = rng.integers(parts, size=len(self.points))
        taken: list[tuple[Array | None, float]] = []
        for number in range(count):
            shares = np.where(labels == number % parts, self.shares, 0)
            if shares.any():
                chosen = rng.choice(len(shares), p=shares / shares.sum())
                taken.append((self.points[chosen], parts * shares.sum()))
            else:
                taken.append((None, 0.0))
        return taken


class Population:
    """The image of `law` under `image`, pictured so that points with a large `effect` show.

    `effect` takes points of the image. The picture is thinned from a survey of `size` points.

    Attributes
    ----------
    points, weights : (m, k) and (m,) arrays
    unreached : (m,) array of bool
        Marks the points from beyond the survey, whose weights are only guesses.
    certainty : (m,) array
        The chance that another picture would hold the same point. It is 0 unless `law` is a cloud.
    """

    def __init__(
        self,
        law: Measure,
        effect: Effect,
        rng: np.random.Generator,
        image: Callable[[Array], Array] = np.asarray,
        size: int = SURVEY,
    ) -> None:
        self.law = law
        self.image = image
        self._corners = _corners(law, lambda tokens: effect(image(tokens)), size, rng)
        points, weights = self._survey(size, rng)
        chances = _chances(weights, effect(points), max(SHORTEST_LIST, size // THINNING))
        kept = rng.random(len(points)) < chances
        far_points, far_weights = self._beyond(size)

        self.points = np.vstack([points[kept], *far_points])
        self.weights = np.concatenate([weights[kept] / chances[kept], far_weights])
        self.unreached = np.arange(len(self.points)) >= kept.sum()  # the far points come last
        self.certainty = chances[kept] if isinstance(law, Empirical) else np.zeros(len(self.points))

    def rare(self, effect: Effect, draws: int) -> Rare:
        """The points whose `effect` stands out from those that so many draws meet often."""
        effects = effect(self.points)
        level = 1 - min(OFTEN / draws, MOST_RARE)
        met_often = np.quantile(effects, level, weights=self.weights, method="inverted_cdf")
        threshold = STANDS_OUT * float(met_often)
        excess = np.maximum(effects - threshold, 0)
        return Rare(effect, threshold, self.weights[excess > 0].sum(), self.weights @ excess)

    def measure(
        self, rare: Rare, allowed: Callable[[float], float], rng: np.random.Generator
    ) -> Stock | None:
        """A stock of the rare points, or None if no survey finds enough of them.

        ``allowed(mean_excess)`` is the doubt that the stock may have.
        """
        for size in MEASURING_SURVEYS:
            if size * self.law.dim > MAX_NUMBERS and size > SURVEY:
                break
            far_points, far_weights = self._beyond(size)
            unreached = far_weights @ rare.excess(far_points) if len(far_points) else 0.0
            if unreached > allowed(2 * rare.mean_excess):
                continue  # it could not pass, even if the picture had missed half the excess
            points, weights = self._survey(size, rng)
            shares = weights * rare.excess(points)
            # Few of the shares are positive, so their sum varies as a Poisson sum does.
            standard_error = 0.0 if isinstance(self.law, Empirical) else np.hypot.reduce(shares)
            doubt = float(2 * standard_error + unreached)
            found = shares > 0
            if found.any() and doubt <= allowed(shares.sum()):
                return Stock(points[found], shares[found], doubt)
        return None

    def _survey(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        cloud = survey(self.law, size, rng)
        kept = cloud.weights > 0
        return self.image(cloud.points[kept]), cloud.weights[kept]

    def _beyond(self, size: int) -> tuple[Array, Array]:
        """Points, with rough masses, for the places that a survey of this size does not reach."""
        if isinstance(self.law, Empirical | Gaussian | GaussianMixture):
            tokens, masses, chances = self._corners
            unreached = size * chances < REACHED
            tokens = tokens[unreached]
            masses = masses[unreached]
        else:
            log_reached = np.log(REACHED / size)
            tokens, log_masses = scouts(
                self.law, lambda _, log_tail: (log_tail > LOG_NEGLIGIBLE) & (log_tail < log_reached)
            )
            masses = np.exp(log_masses)
        return (self.image(tokens) if len(tokens) else tokens), masses


def _chances(weights: Array, effects: Array, count: int) -> Array:
    """Each point's chance to be kept. About twice `count` are, in four equal groups.

    They are chosen by weight, evenly, by their share of the mean effect, and by that of its square.
    """
    chances = count / 2 * (weights + 1 / len(weights))
    if effects.any():
        relative = effects / effects.max()
        for importance in (weights * relative, weights * relative**2):
            chances += count / 2 * importance / importance.sum()
    return np.minimum(chances, 1)


def _corners(
    law: Measure, effect: Effect, size: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """`climbing.corners` for each Gaussian component: tokens, their masses, and their chances."""
    components: list[tuple[float, Gaussian]] = []
    if isinstance(law, Gaussian):
        components = [(1.0, law)]
    elif isinstance(law, GaussianMixture):
        components = list(zip(law.weights, law.components, strict=True))
    tokens = [np.zeros((0, law.dim))]
    masses = [np.zeros(0)]
    chances = [np.zeros(0)]
    for weight, part in components:
        factor = live_factor(part)
        if len(factor) <= climbing.FEW_DIMENSIONS:
            continue
        standardised = _standardised(effect, part)
        z, log_masses, chance = climbing.corners(standardised, len(factor), size, rng)
        tokens.append(part.mean + z @ factor)
        masses.append(weight * np.exp(log_masses))
        chances.append(chance / len(components))
    return np.vstack(tokens), np.concatenate(masses), np.concatenate(chances)


def _standardised(effect: Effect, law: Gaussian) -> Effect:
    """`effect`, as a function of the standard Gaussian vector behind a token."""
    factor = live_factor(law)
    return lambda z: effect(law.mean + z @ factor)
