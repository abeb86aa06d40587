"""A large model is tried on fewer points than a small one, or the tests would take hours."""

import numpy as np

from ..layers import Layer
from ..layers.stacks import leaves

#: Up to this many weights, a model is tried on all the points.
SMALL_MODEL = 50_000

#: No model is tried on a smaller share of them than this.
LEAST_SHARE = 1 / 16


def affordable(count: int, model: Layer) -> int:
    """`count`, reduced in proportion to the number of the model's weights."""
    arrays = [value for layer in leaves(model) for value in vars(layer).values()]
    weights = sum(array.size for array in arrays if isinstance(array, np.ndarray))
    share = np.clip(SMALL_MODEL / max(weights, 1), LEAST_SHARE, 1)
    return max(1, int(count * share))
