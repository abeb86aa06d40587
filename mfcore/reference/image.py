"""The image of a law under a map, as something to measure a W1 distance to."""

from dataclasses import dataclass, replace

import numpy as np

from .._transport import potentials
from ..measures import Empirical, Measure, require_measure
from ..validate import Array
from ..wasserstein import MAX_ATOMS, MAX_PAIRS, w1
from .carry import Map
from .influence import ROUND_OFF
from .rare import SURVEY, Population, Rare
from .survey import lengths

#: The survey of an image is this small when each point must read a grid or a sample of keys.
COSTLY_SURVEY = 2**12

#: The number of draws that `Reference.with_pool` makes.
POOL = 2**14


@dataclass(frozen=True)
class Reference:
    """The image of `law` under `map`."""

    law: Measure
    map: Map  #: from (m, d) tokens to their (m, k) outputs
    note: str  #: how the map was found
    error: float = 0.0  #: the mean distance by which the map is estimated to be off
    output: Measure | None = None  #: the image itself, where it has a closed form
    pool: Array | None = None  #: draws from the image that were made in advance
    keys: int = 0  #: the size of the grid or the sample that a tested map attends to
    #: Where it attends to a sample: the maps of its quarters, and last of one with rare keys added.
    rougher_maps: tuple[Map, ...] = ()

    @classmethod
    def of(cls, measure: Measure) -> "Reference":
        """A measure that is known exactly."""
        exact = require_measure("measure", measure)
        return cls(exact, np.asarray, "The target is exact", output=exact)

    @property
    def is_sample(self) -> bool:
        """Whether a large sample stands for the law."""
        return bool(self.rougher_maps)

    def with_pool(self, rng: np.random.Generator) -> "Reference":
        """Where the map reads a large sample each draw is costly, so make many once."""
        if not self.is_sample:
            return self
        return replace(self, pool=self.map(self.law.sample(POOL, rng).points))

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        """`n` independent draws from the image, one in each row."""
        if self.output is not None:
            return self.output.sample(n, rng).points
        if self.pool is None:
            return self.map(self.law.sample(n, rng).points)
        kept = rng.permutation(self.pool)[:n]
        if n == len(kept):
            return kept
        return np.vstack([kept, self.map(self.law.sample(n - len(kept), rng).points)])

    def needs_draws(self, tokens: int, draws: int) -> bool:
        """False if the image is a cloud whose exact distance costs no more than the draws would."""
        if not isinstance(self.output, Empirical):
            return True
        atoms = len(self.output)
        solvable = atoms * tokens <= MAX_PAIRS and atoms + tokens <= MAX_ATOMS
        return atoms > 2 * draws or not (solvable or self.output.dim == 1)

    def bracket(self, cloud: Empirical, fresh: Array | None) -> tuple[float, float]:
        """A lower and an upper estimate of the distance from a cloud of equal weights to the image.

        `fresh` holds draws from the image, or is None where it needs none. The cloud is moved
        onto each half of them, and the mean cost is the upper estimate. Each transport also gives
        a 1-Lipschitz test function. Judged on the other half, that gives the lower estimate.
        """
        if fresh is None:
            assert self.output is not None
            distance = w1(self.output, cloud)
            return distance, distance
        halves = [fresh[::2], fresh[1::2]]
        costs = []
        gains = []
        for half, other_half in zip(halves, halves[::-1], strict=True):
            cost, test_function = potentials.solve(cloud.points, half)
            costs.append(cost)
            gains.append(test_function(other_half).mean() - test_function(cloud.points).mean())
        upper = float(np.mean(costs))
        return min(float(np.mean(gains)), upper), upper  # only round-off can reverse them


class FarOutputs:
    """The points of a reference's image, seen by their distance from its centre."""

    def __init__(self, reference: Reference, rng: np.random.Generator) -> None:
        usual = reference.draw(64, rng)
        self._centre = np.median(usual, axis=0)
        self._round_off = ROUND_OFF * np.abs(self._centre).max()
        if reference.output is not None:
            self.population = Population(reference.output, self.distances, rng)
        else:
            size = COSTLY_SURVEY if reference.keys else SURVEY
            self.population = Population(reference.law, self.distances, rng, reference.map, size)

    def distances(self, outputs: Array) -> Array:
        """Each output's distance from the centre."""
        return np.maximum(lengths(outputs - self._centre) - self._round_off, 0)

    def rare(self, draws: int) -> Rare:
        """The outputs far beyond those that so many draws meet often.

        Their `mean_excess` is what they add to a W1 distance from a cloud that lacks them.
        """
        return self.population.rare(self.distances, draws)
