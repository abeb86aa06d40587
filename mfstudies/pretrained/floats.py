"""Arrays of floats in a model's own precision, and the memory that they may take."""

import numpy as np
from numpy.typing import NDArray

from mfcore import validate

Floats = NDArray[np.floating]


def check_memory(what: str, size: float) -> None:
    """Refuse to allocate ``size`` bytes if they, and one copy, cannot fit in memory."""
    validate.fits(what, 2 * size // validate.BYTES_A_NUMBER)
