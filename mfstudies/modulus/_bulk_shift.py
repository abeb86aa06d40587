"""Search for pairs in which the bulk, a point mass, takes a small step.

These find a place where the model is steep, as LayerNorm is at the origin. Their magnification
stays bounded as the step shrinks, but it can exceed that of a rare key at every scale asked for.
"""

from dataclasses import dataclass
from functools import partial

import mpmath
import numpy as np

import mfcore as mf
from mfcore.validate import Array
from mfstudies import precise
from mfstudies.precise import Atoms

from . import _work
from ._pairs import WORST_COST, Pair, cost, nelder_mead

#: The search for the steepest place tries this many, in float64.
PLACE_TURNS = 200

#: It takes differences over this share of the room that the class leaves for the bulk.
DIFFERENCE = 1e-7

#: The search for the steepest direction tries this many, in arbitrary precision.
DIRECTION_TURNS = 30

#: The first step of both searches, as a share of the room or of a unit vector.
FIRST_STEP = 0.25


def products(model: mf.Transformer, scales: int) -> int:
    """The work of `search`, which tries two places."""
    jacobians = model.input_dim  # two of them, at one measure and so half a pair for each axis
    starts = 4  # the strongest direction of each Jacobian, with either sign
    per_place = jacobians + starts + DIRECTION_TURNS
    return _work.products(model, atoms=2, pairs=2 * (per_place + scales))


def search(
    model: mf.Transformer, alpha: float, beta: float, ells: Array, distances: list[float]
) -> list[list[Pair]]:
    """For each scale, pairs of the class that lie its distance apart: one for each place tried."""
    origin = np.zeros(model.input_dim)
    furthest = np.sqrt(beta * np.log(alpha))  # the class holds point masses out to this radius
    room = furthest - max(distances)  # so a bulk within this one can still take its step
    if room > 0:
        bulks = [_Bulk(origin, mass=1.0), _Bulk(_steepest_place(model, room), mass=1.0)]
    else:
        bulks = [_Bulk(origin, mass=0.5)]  # the other half stays at the origin

    digits = [precise.digits_for(ell) for ell in ells]
    directions = [_steepest_direction(model, bulk, min(distances), max(digits)) for bulk in bulks]
    pairs = []
    for distance, scale_digits in zip(distances, digits, strict=True):
        moves = zip(bulks, directions, strict=True)
        pairs.append([bulk.pair(direction, distance, scale_digits) for bulk, direction in moves])
    return pairs


@dataclass(frozen=True)
class _Bulk:
    """An atom of this `mass` at `place`, a (d,) array."""

    place: Array
    mass: float

    def moved(self, direction: Array, distance: float, digits: int) -> Atoms:
        """The measure after the step along `direction` that moves it by `distance` in W1."""
        step = direction / np.linalg.norm(direction) * (distance / self.mass)
        # In float64 the step would be lost beside the place.
        point = [mpmath.fadd(x, h, exact=True) for x, h in zip(self.place, step, strict=True)]
        return Atoms([point], [self.mass], digits)

    def still(self, digits: int) -> Atoms:
        return Atoms([self.place], [self.mass], digits)

    def pair(self, direction: Array, distance: float, digits: int) -> Pair:
        return self.moved(direction, distance, digits), self.still(digits)


def _steepest_place(model: mf.Transformer, room: float) -> Array:
    """A point within `room` of the origin near which the image of a point mass moves fastest."""
    origin = np.zeros(model.input_dim)
    return room * nelder_mead(partial(_flatness, model, room), origin, FIRST_STEP, PLACE_TURNS)


def _flatness(model: mf.Transformer, room: float, unit_place: Array) -> float:
    """Minus the log of the Jacobian's norm at ``room * unit_place``, up to a constant."""
    if unit_place @ unit_place > 1:
        return WORST_COST
    steps = np.vstack([np.zeros(len(unit_place)), DIFFERENCE * np.eye(len(unit_place))])
    try:
        images = np.array([_image_of_point_mass(model, x) for x in room * (unit_place + steps)])
    except ValueError:  # the layers overflow in float64, which they need not in mpmath
        return WORST_COST
    steepness = np.linalg.norm(images[1:] - images[0], 2)
    return -float(np.log(steepness)) if steepness > 0 else WORST_COST


def _image_of_point_mass(model: mf.Transformer, x: Array) -> Array:
    return model(mf.Empirical([x]), [x])[0]


def _steepest_direction(model: mf.Transformer, bulk: _Bulk, distance: float, digits: int) -> Array:
    """The direction in which a step of `bulk` moves the output furthest."""

    def cost_along(direction: Array) -> float:
        if not direction.any():
            return WORST_COST
        return cost(model, bulk.pair(direction, distance, digits))

    # On the kink of a ReLU, the Jacobian depends on the side from which it is taken.
    starts = []
    for side in (1, -1):
        jacobian = _scaled_jacobian(model, bulk, side * distance, digits)
        strongest = np.linalg.svd(jacobian).Vh[0]
        starts += [strongest, -strongest]
    return nelder_mead(cost_along, min(starts, key=cost_along), FIRST_STEP, DIRECTION_TURNS)


def _scaled_jacobian(model: mf.Transformer, bulk: _Bulk, distance: float, digits: int) -> Array:
    """A (k, d) array: how the bulk's image moves for a step along each axis, up to a factor."""
    mp = precise.arithmetic(digits)
    before = precise.push(model, bulk.still(digits)).vectors[0]
    moves = []
    for axis in np.eye(model.input_dim):
        after = precise.push(model, bulk.moved(axis, distance, digits)).vectors[0]
        moves.append([mp.fsub(new, old) for new, old in zip(after, before, strict=True)])
    longest = max(mp.norm(move) for move in moves)
    if longest == 0:
        return np.zeros((model.output_dim, model.input_dim))
    return np.array([[float(entry / longest) for entry in move] for move in moves]).T
