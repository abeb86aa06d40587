"""The queries on which two versions of a map are compared, and how far apart they may be."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import validate as check
from ..measures import Empirical
from ..validate import Array
from .survey import lengths


@dataclass(frozen=True)
class Probes:
    """Two maps agree if their `distance` on `points` is at most `allowed`."""

    points: Array
    weights: Array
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
        return float(moves.max() if self.each else moves.sum())
