"""Judge a pair of inputs by the distance between its outputs, with as many digits as it takes."""

import math
import sys
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

import mfcore as mf
from mfcore.validate import Array
from mfstudies import precise
from mfstudies.precise import Atoms

Pair = tuple[Atoms, Atoms]

#: The digits are doubled until the output distance changes by less than this share.
SETTLED = 1e-10

#: They are not doubled beyond this, unless the pair came with more.
MAX_DIGITS = 5000

#: float64 spans about 630 decades. With more digits than that, rounding cannot hide a distance.
DIGITS_BEYOND_FLOAT64 = 700

#: The `cost` of a pair that is of no use. It is finite, since the optimisers subtract costs.
WORST_COST = 1e9


def output_distance(model: mf.Transformer, pair: Pair, digits: int) -> float:
    """W1 between the two outputs, worked to `digits` digits and then rounded."""
    first, second = (precise.push(model, mu.with_digits(digits)) for mu in pair)
    return float(precise.w1(first, second))


def cost(model: mf.Transformer, pair: Pair) -> float:
    """What the searches minimise: minus the log of the output distance, in the pair's digits."""
    distance = output_distance(model, pair, pair[0].digits)
    if distance == 0:
        return WORST_COST
    return -math.log(min(distance, sys.float_info.max))


def settled_distances(model: mf.Transformer, pair: Pair) -> tuple[float, float]:
    """The input and output distances, once more digits no longer change them."""
    before = float(precise.w1(*pair))
    after = _settled_output_distance(model, pair)
    if before < sys.float_info.min or after == math.inf:
        raise ValueError("a distance is outside the range of float64: rescale law or weights")
    return before, after


def _settled_output_distance(model: mf.Transformer, pair: Pair) -> float:
    digits = min(mu.digits for mu in pair)
    most_digits = max(MAX_DIGITS, 2 * digits)
    rough = output_distance(model, pair, digits)
    while 2 * digits <= most_digits:
        digits *= 2
        fine = output_distance(model, pair, digits)
        if fine == 0:
            if digits > DIGITS_BEYOND_FLOAT64:  # with fewer, even two zeros may both be rounding
                return fine
        elif math.isclose(fine, rough, rel_tol=SETTLED):
            return fine
        rough = fine
    raise RuntimeError(f"the output distance did not settle in {MAX_DIGITS} digits")


def nelder_mead(
    objective: Callable[[Array], float], start: Array, step: float, turns: int
) -> Array:
    """The best of `turns` points near `start`. The first ones lie a `step` along each axis."""
    simplex = np.vstack([start, start + step * np.eye(len(start))])
    options = {"maxfev": turns, "initial_simplex": simplex}
    return minimize(objective, start, method="Nelder-Mead", options=options).x
