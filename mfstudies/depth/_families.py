"""Real measures on the line: a pair for each scale, in as many digits as the scale needs."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mfcore.validate import Array
from mfstudies import precise
from mfstudies.precise import Atoms

from ._calculus import checked_pair

#: Two measures for each :math:`\ell = \log(1/\varepsilon)`.
Family = Callable[[float], tuple[Atoms, Atoms]]

#: The atoms of a random pair, besides the one at the origin.
RANDOM_ATOMS = 4


def found_family(x: ArrayLike, m: ArrayLike) -> Family:
    r"""The real measures that places `x` and mass exponents `m`, as from `search`, stand for.

    The result is a function of :math:`\ell`. It gives the measure with the key, and that without.
    """
    places, mass_exponents = checked_pair(x, m)
    if places.ndim != 1:
        raise ValueError(f"x must describe one pair, with shape (atoms,), got {places.shape}")
    return partial(_found_pair, places, mass_exponents)


def _found_pair(x: Array, m: Array, ell: float) -> tuple[Atoms, Atoms]:
    digits = precise.digits_for(ell)
    mp = precise.arithmetic(digits)
    # The bulk, atom 0, is left out: Atoms puts the remaining mass at the origin.
    # Dividing by the number of atoms keeps the sum of their tails within the class.
    points = [mp.sqrt(ell) * place for place in x[1:]]
    masses = [mp.exp(-ell * mp.mpf(exponent)) / len(m) for exponent in m[1:]]
    with_key = Atoms(points, masses, digits)
    without_key = Atoms(points[:-1], masses[:-1], digits)
    return with_key, without_key


def random_family(rng: np.random.Generator) -> Family:
    r"""Four atoms, each pulled in and lightened by a random fraction of order :math:`e^{-\ell}`.

    The result is a function of :math:`\ell`. It gives the changed measure, and the original.
    """
    points = rng.normal(size=RANDOM_ATOMS)
    pulls = rng.random(RANDOM_ATOMS)
    losses = rng.random(RANDOM_ATOMS)
    masses = rng.dirichlet(np.ones(RANDOM_ATOMS)) * np.exp(-(points**2))
    return partial(_nudged_pair, points, masses, pulls, losses)


def _nudged_pair(
    points: Array, masses: Array, pulls: Array, losses: Array, ell: float
) -> tuple[Atoms, Atoms]:
    digits = precise.digits_for(ell)
    epsilon = precise.arithmetic(digits).exp(-ell)
    nudged = Atoms(points * (1 - pulls * epsilon), masses * (1 - losses * epsilon), digits)
    return nudged, Atoms(points, masses, digits)
