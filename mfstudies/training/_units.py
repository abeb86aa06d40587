"""From the reader's units to numbers of about unit size, and back."""

from typing import NamedTuple

import numpy as np

from mfcore.layers import Affine, Transformer
from mfcore.measures import Empirical
from mfcore.validate import Array

from ._data import Pair

#: A coordinate's spread is read at this quantile of its distance from the centre, so that
#: outliers do not set it.
SPREAD_LEVEL = 0.9
#: That quantile for the standard Gaussian, whose spread is to be 1.
GAUSSIAN_QUANTILE = 1.645
#: Further out than this, single precision cannot add a point to others of unit size.
FARTHEST = 1e7


class Frame(NamedTuple):
    """The centre and the spread of each coordinate, over all clouds. A constant has spread 0."""

    centre: Array
    spread: Array

    @classmethod
    def of(cls, clouds: list[Empirical], centred: bool) -> "Frame":
        """Each cloud counts equally. Unless it is `centred`, the frame keeps the origin."""
        masses = np.concatenate([cloud.weights for cloud in clouds])
        points = np.concatenate([cloud.points for cloud in clouds])
        centre = _quantile(points, masses, 0.5) if centred else np.zeros(points.shape[1])
        distances = np.abs(points - centre)
        spread = _quantile(distances, masses, SPREAD_LEVEL) / GAUSSIAN_QUANTILE
        # A coordinate that seldom leaves its centre is measured by how far it goes when it does.
        for axis in np.flatnonzero(spread == 0):
            is_away = (distances[:, axis] > 0) & (masses > 0)
            if is_away.any():
                spread[axis] = _quantile(distances[is_away, axis], masses[is_away], 0.5)
        return cls(centre, spread)


def _quantile(values: Array, masses: Array, level: float) -> Array:
    # An irrational nudge keeps the level off the border between two equal masses, where
    # round-off would decide between them.
    nudged = level + 1e-9 * np.pi
    return np.quantile(values, nudged, axis=0, weights=masses, method="inverted_cdf")


def _single(cloud: Empirical) -> Empirical:
    """Rounding to the network's precision also drops the round-off of a change of units."""
    return cloud.with_points(cloud.points.astype(np.float32))


class Units:
    """The reader's own units, in which training changes nothing.

    Attributes
    ----------
    gains : (k,) array
        The network's outputs, times these, are compared with the converted targets.
    """

    def __init__(self, output_dim: int) -> None:
        self.gains = np.ones(output_dim)

    def convert(self, pairs: list[Pair]) -> list[Pair]:
        """The pairs as training sees them."""
        converted = [self._convert(pair) for pair in pairs]
        for i, pair in enumerate(converted):
            for name, cloud in zip(("clouds", "targets"), pair, strict=True):
                if np.abs(cloud.points).max() > FARTHEST:
                    raise ValueError(f"{name}[{i}] {self._too_large()}")
        return [Pair(_single(cloud), _single(target)) for cloud, target in converted]

    def restore(self, network: Transformer) -> Transformer:
        """The model that takes and gives the reader's units."""
        return network

    def _convert(self, pair: Pair) -> Pair:
        return pair

    def _too_large(self) -> str:
        return "is too large to train on as it is: leave rescale=False out"


class Rescaled(Units):
    """Units in which the network takes and gives a spread of 1 in every coordinate.

    The targets are divided by one number, and not by one for each coordinate. So the loss stays
    a multiple of the distance that the reader measures.
    """

    def __init__(self, pairs: list[Pair], centred: bool) -> None:
        inputs = Frame.of([pair.cloud for pair in pairs], centred)
        self._outputs = Frame.of([pair.target for pair in pairs], centred)
        # A coordinate that never varies teaches nothing, so the model ignores it.
        factors = 1 / np.where(inputs.spread > 0, inputs.spread, np.inf)
        self._entrance = Affine(np.diag(factors), -factors * inputs.centre)
        self._target_unit = self._outputs.spread.max() or 1.0
        self.gains = self._outputs.spread / self._target_unit

    def restore(self, network: Transformer) -> Transformer:
        way_out = Affine(np.diag(self._outputs.spread), self._outputs.centre)
        return Transformer([self._entrance, network, way_out])

    def _convert(self, pair: Pair) -> Pair:
        cloud = self._entrance(None, pair.cloud.points)
        target = (pair.target.points - self._outputs.centre) / self._target_unit
        return Pair(pair.cloud.with_points(cloud), pair.target.with_points(target))

    def _too_large(self) -> str:
        return (
            f"has a point over {FARTHEST:g} times further out than most. If it stands for a "
            "missing value, remove it"
        )
