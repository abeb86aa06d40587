"""The layers that act on each token alone. Tokens lie along the last axis."""

from dataclasses import dataclass

import numpy as np

from .floats import Floats


@dataclass(frozen=True, eq=False)
class Dense:
    """x @ weight + bias, with a weight of shape (inputs, outputs)."""

    weight: Floats
    bias: Floats | None = None

    def __call__(self, x: Floats) -> Floats:
        result = x @ self.weight
        if self.bias is not None:
            result += self.bias
        return result


@dataclass(frozen=True, eq=False)
class LayerNorm:
    """Centre each token, scale it to unit variance, then apply a gain and a bias."""

    gain: Floats
    bias: Floats
    epsilon: float

    def __call__(self, x: Floats) -> Floats:
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = np.mean(centred * centred, axis=-1, keepdims=True)
        return centred / np.sqrt(variance + self.epsilon) * self.gain + self.bias


@dataclass(frozen=True, eq=False)
class RMSNorm:
    """Scale each token to a mean square of one, then apply a gain."""

    gain: Floats
    epsilon: float

    def __call__(self, x: Floats) -> Floats:
        mean_square = np.mean(x * x, axis=-1, keepdims=True)
        return x / np.sqrt(mean_square + self.epsilon) * self.gain
