"""The queries on which two versions of a map are compared, and how far apart they may be."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import validate as check
from ..measures import Empirical
from ..validate import Array
from .survey import lengths

#: Two maps differ only by round-off if their mean distance is this share of their outputs' length.
#: It allows for a sum over thousands of keys.
SAME_OUTPUTS = 1e-13


@dataclass(frozen=True)
class Probes:
    """Two maps agree if their `distance` on `points` is at most `allowed`."""

    points: Array
    weights: Array  #: the probes' masses, or with `each` the least allowance over their own
    allowed: float
    each: bool  #: whether every probe must pass, and not only their mean

    @classmethod
    def of(cls, cloud: Empirical, allowed: ArrayLike) -> "Probes":
        """One number allows that mean distance. An array has an allowance for each point."""
        if np.ndim(allowed) == 0:
            return cls(cloud.points, cloud.weights, check.number("allowed", allowed, 0), each=False)
        positive = check.bounded("allowed", allowed, 0, strict=True)
        allowances = check.vector("allowed", positive, len(cloud))
        least = float(allowances.min())
        return cls(cloud.points, least / allowances, least, each=True)

    def distance(self, first: Array, second: Array) -> float:
        """The distance between two maps' outputs on the probes, to be compared with `allowed`."""
        moves = self.weights * lengths(first - second)
        if self.each:
            return float(moves.max())
        mean_move = float(moves.sum())
        round_off = SAME_OUTPUTS * (self.weights @ lengths(first))
        return 0.0 if mean_move <= round_off else mean_move
