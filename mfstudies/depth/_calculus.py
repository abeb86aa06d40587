r"""The exponent that many layers on the line give a pair of measures, from exponents alone.

As :math:`\varepsilon = e^{-\ell}` tends to zero only exponents matter. Atom i sits at
:math:`x_i\sqrt\ell` with a mass of order :math:`\varepsilon^{m_i}`. Atom 0 is the bulk, and the
last atom is the key, which only the first measure of the pair has. The key's mass is of order
:math:`\varepsilon`, and so is the distance between the two measures, up to a logarithm.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import mfcore as mf
from mfcore import validate as check
from mfcore.validate import Array

#: Scores closer than this count as a tie, at which the calculus of exponents fails.
TIE = 0.01

#: The indices of the bulk and of the key among the atoms.
BULK = 0
KEY = -1


@dataclass(frozen=True)
class LineModel:
    """Equal blocks on the line, each one attention head and one leaky ReLU network.

    Attributes
    ----------
    A, gain : float
        The head's score matrix, and its product WV.
    leak : float
        The network's slope on the negative half-line.
    depth : int
        The number of blocks.
    """

    A: float
    gain: float
    leak: float
    depth: int

    def transformer(self) -> mf.Transformer:
        """The real layers."""
        network = mf.FeedForward([[1], [-1]], [[1, -self.leak]])
        block = [mf.Attention(self.A, 1, self.gain), network]
        return mf.Transformer(block * check.count("depth", self.depth))


def checked_pair(x: ArrayLike, m: ArrayLike) -> tuple[Array, Array]:
    """The places and the mass exponents as arrays, if they describe a bulk and a key."""
    places = check.array("x", x)
    mass_exponents = check.bounded("m", m, 0)
    if places.shape != mass_exponents.shape:
        raise ValueError(f"m must have the shape of x, {places.shape}, got {mass_exponents.shape}")
    if places.ndim == 0 or len(places) < 2:
        raise ValueError(f"x must have at least the bulk and the key, got shape {places.shape}")
    if np.any(places[BULK] != 0) or np.any(mass_exponents[BULK] != 0):
        raise ValueError("x[0] and m[0] must be 0, since the first atom is the bulk at the origin")
    if np.any(mass_exponents[KEY] != 1):
        raise ValueError(
            "m[-1] must be 1, since epsilon is the key's mass. "
            "For the same measures, divide m by m[-1] and x by its square root"
        )
    return places, mass_exponents


def predicted_exponent(model: LineModel, x: ArrayLike, m: ArrayLike) -> Array:
    r"""The exponent of the output distance, for each column of places `x` and mass exponents `m`.

    The two measures place atom i a distance :math:`\varepsilon^{e_i}` apart. Atom i gives j the
    weight :math:`\varepsilon^{d_{ij}}`, where the gap :math:`d_{ij}` is the best score less that of
    j, and so inherits :math:`\min_j(d_{ij} + e_j)`. The result is infinite where this calculus
    fails: at a near tie, or when the key wins another atom's softmax.

    Parameters
    ----------
    model : LineModel
        Neither its gain nor its leak may be 0.
    x, m : arrays of one shape, (atoms,) or (atoms, ...)
        Atom i sits at :math:`x_i\sqrt\ell`, with a mass of order :math:`\varepsilon^{m_i}`. The
        first atom is the bulk, with x = m = 0. The last is the key, with m = 1, which only one
        measure of the pair has.
    """
    if model.gain == 0 or model.leak == 0:
        raise ValueError(
            "the model's gain and leak must not be 0: such a layer erases a displacement, "
            "which exponents cannot follow. Take a small value instead"
        )
    places, mass_exponents = checked_pair(x, m)
    discrepancies = np.full(places.shape, np.inf)  # the exponents e_i
    discrepancies[KEY] = 0
    valid = np.ones(places.shape[1:], dtype=bool)
    for _ in range(check.count("depth", model.depth)):
        # These three have the shape (atom that attends, atom attended to, ...).
        scores = model.A * places[:, None] * places - mass_exponents
        gaps = scores.max(axis=1, keepdims=True) - scores
        wins = gaps < TIE

        no_ties = (wins.sum(axis=1) == 1).all(axis=0)
        key_wins_another = wins[:KEY, KEY].any(axis=0)  # the rows of all atoms but the key
        valid &= no_ties & ~key_wins_another

        inherited = (gaps + discrepancies).min(axis=1)
        discrepancies = np.minimum(discrepancies, inherited)
        winning_places = np.where(wins, places, 0).sum(axis=1)
        places = places + model.gain * winning_places
        places = np.where(places > 0, places, model.leak * places)

    # An atom adds its mass times its displacement to the distance, and the largest term decides.
    distance_exponent = (mass_exponents + discrepancies).min(axis=0)
    return np.where(valid, distance_exponent, np.inf)
