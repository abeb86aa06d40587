"""A search for pairs of measures on the line that many layers drive far apart.

A candidate is a point of the cube [-1, 1]^(2 x RARE_ATOMS). Its first row holds the places of the
rare atoms. Its second says how far each mass exponent exceeds the least that the class SG(1, 1)
allows, which is the square of the place. A negative entry there counts as 0.
"""

import numpy as np

from mfcore import validate as check
from mfcore.validate import Array

from ._calculus import KEY, LineModel, predicted_exponent

#: The atoms besides the bulk. The last of them is the key.
RARE_ATOMS = 4

#: A step moves a coordinate by at most the side of the cube, halved up to this many times.
MAX_HALVINGS = 8

#: The chance that a step changes any one coordinate.
CHANGE_CHANCE = 0.4


def search(model: LineModel, steps: int, rng: np.random.Generator, climbers: int = 128) -> Array:
    """The five-atom pair of least predicted exponent that a crowd of hill-climbers finds.

    Each climber makes `steps` random changes, and keeps each unless it raises the exponent. The
    result has the shape (2, 5). Its rows are the places and the mass exponents.
    """
    climbers = check.count("climbers", climbers)
    shape = (climbers, 2, RARE_ATOMS)
    candidates = rng.uniform(-1, 1, shape)
    exponents = predicted_exponent(model, *_decode(candidates))
    for _ in range(check.count("steps", steps)):
        halvings = rng.integers(0, MAX_HALVINGS + 1, (climbers, 1, 1))
        changes = 2.0**-halvings * rng.uniform(-2, 2, shape)
        changed = rng.random(shape) < CHANGE_CHANCE
        trials = np.clip(candidates + np.where(changed, changes, 0), -1, 1)
        trial_exponents = predicted_exponent(model, *_decode(trials))
        kept = trial_exponents <= exponents
        candidates[kept] = trials[kept]
        exponents[kept] = trial_exponents[kept]
    places, mass_exponents = _decode(candidates)
    winner = exponents.argmin()
    return np.array([places[:, winner], mass_exponents[:, winner]])


def _decode(candidates: Array) -> tuple[Array, Array]:
    """Places and mass exponents inside the class, each of shape (atoms, candidates)."""
    bulk = np.zeros(len(candidates))
    places = np.vstack([bulk, candidates[:, 0].T])
    excesses = np.vstack([bulk, np.maximum(candidates[:, 1].T, 0)])
    mass_exponents = places**2 + excesses
    mass_exponents[KEY] = 1  # the key's mass is what epsilon means
    return places, mass_exponents
