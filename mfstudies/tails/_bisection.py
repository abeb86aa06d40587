"""Find where a condition starts to hold, to a relative accuracy that is the same at every scale."""

from collections.abc import Callable

import numpy as np

from mfcore.validate import Array

#: So many halvings find a number to about 1e-13 of itself. Ten of them go to its exponent.
HALVINGS = 54


def least(holds: Callable[[Array], np.ndarray], high: Array, halvings: int = HALVINGS) -> Array:
    """For each entry of `high`, the least number from 0 to it at which `holds`.

    Floats that are not negative have the same order as their bits, read as integers. Halving an
    interval of those finds the exponent first, and then the digits.
    """
    above = high.view(np.int64)
    below = np.full(high.shape, -1)  # just under the bits of 0.0
    for _ in range(halvings):
        middle = np.maximum(below + (above - below) // 2, 0)
        with np.errstate(over="ignore"):
            good = holds(middle.view(float))
        above = np.where(good, middle, above)
        below = np.where(good, below, middle)
    held_everywhere = below < 0
    return np.where(held_everywhere, 0, above.view(float))
