"""`modulus` itself: check the request, get a pair for each scale, and measure it."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

import mfcore as mf
from mfcore import validate as check
from mfcore.reference import require_model
from mfcore.tails import class_of
from mfcore.validate import Array
from mfstudies import precise
from mfstudies.precise import Atoms

from . import _bulk_shift, _rare_key, _work
from ._pairs import Pair, cost, settled_distances
from ._result import Modulus

#: The default scales, at which epsilon is 1e-4, 1e-8, ..., 1e-40.
ELLS = tuple(np.log(10) * np.arange(4, 41, 4))

#: Beyond this scale a distance leaves the range of float64.
MAX_ELL = 650

#: The most scales in one call.
MAX_SCALES = 200

#: A caller's pair may need a beta this share above that of the class, which allows for round-off.
BETA_SLACK = 1e-6

#: The distance of a caller's pair must have at least this many digits that are not round-off.
SIGNIFICANT_DIGITS = 12


def modulus(
    model: mf.Layer,
    law: mf.Measure,
    ells: ArrayLike = ELLS,
    *,
    alpha: float = 2.0,
    beta: float | None = None,
    pair: Callable[[float], Pair] | None = None,
) -> Modulus:
    r"""A lower bound on how far `model` can drive apart two inputs of the class of `law`.

    Like the guarantee, the modulus of continuity belongs to the class
    :math:`\mathrm{SG}_{\alpha,\beta}`, and `law` only sets that class.

    A local search, which is not random, tries two kinds of pair, and keeps the one that does more
    harm at each scale. In the first, both measures have a bulk at the origin and a rare query, and
    in one of them a mass :math:`e^{-\ell}/2` has moved out to a key. In the second, the bulk itself
    takes a small step, where the model is steepest. Both have the same input distance.

    Such changes move an atom by less than float64 can hold. So the distances come from
    `precise`, with the digits doubled until they settle, and the layers must be the library's
    own. A model with too many weights for that, about 10,000, is refused at once.

    Parameters
    ----------
    ells : numbers from 1 to 650
        The scales :math:`\ell = \log(1/\varepsilon)`. By default :math:`\varepsilon` runs from
        :math:`10^{-4}` to :math:`10^{-40}`.
    alpha, beta : float
        The class. By default ``beta = subgaussian_beta(law, alpha)``.
    pair : function, optional
        Pairs of your own, in place of the search: ``pair(ell)`` gives two `precise.Atoms` of the
        class, built with ``precise.digits_for(ell)`` digits.

    Examples
    --------
    >>> import mfcore as mf
    >>> found = modulus(mf.Attention(-1, 1, 1), mf.Gaussian(0, 1 / 2))
    >>> round(found.slope, 2), round(found.guarantee.holder_exponent, 2)
    (0.75, 0.75)
    """
    stack = require_model(model, law)
    scales = _checked_scales(ells)
    alpha, beta = class_of(law, alpha, beta)
    if pair is None:
        pairs = _search(stack, alpha, beta, scales)
    else:
        pairs = []
        for ell in scales:
            given = _checked_pair(pair, ell, alpha, beta)
            atoms = max(len(mu.points) for mu in given)
            # Settling a distance takes about three tries.
            _work.require_affordable(_work.products(stack, atoms, pairs=3 * len(scales)))
            pairs.append(given)
    inputs, lower = np.transpose([settled_distances(stack, each) for each in pairs])
    return Modulus(scales, inputs, lower, pairs, mf.guarantees(stack, alpha, beta))


def _checked_scales(ells: ArrayLike) -> Array:
    scales = np.atleast_1d(check.bounded("ells", ells, 1))
    if scales.ndim > 1 or not 1 <= len(scales) <= MAX_SCALES or len(set(scales)) < len(scales):
        raise ValueError(f"ells must be a list of 1 to {MAX_SCALES} distinct numbers")
    if scales.max() > MAX_ELL:
        raise ValueError(f"ells must be at most {MAX_ELL}, got {scales.max():g}")
    return scales.copy()


def _search(model: mf.Transformer, alpha: float, beta: float, ells: Array) -> list[Pair]:
    """At each scale, of the pairs that the two searches find, that whose outputs differ most."""
    products = _rare_key.products(model, len(ells)) + _bulk_shift.products(model, len(ells))
    _work.require_affordable(products)
    distances = [_rare_key.input_distance(beta, ell) for ell in ells]
    if min(distances) == 0:
        raise ValueError("a distance is outside the range of float64: rescale law or weights")
    with_keys = _rare_key.search(model, beta, ells)
    with_shifts = _bulk_shift.search(model, alpha, beta, ells, distances)
    return [
        min([with_key, *shifted], key=partial(cost, model))
        for with_key, shifted in zip(with_keys, with_shifts, strict=True)
    ]


def _checked_pair(pair: Callable[[float], Pair], ell: float, alpha: float, beta: float) -> Pair:
    """The caller's pair, if it bounds the modulus on this class."""
    name = f"pair({ell:.4g})"
    given = pair(float(ell))
    if not isinstance(given, tuple | list) or [type(mu) for mu in given] != [Atoms, Atoms]:
        raise TypeError(f"{name} must give two precise.Atoms, got {given!r}")
    first, second = given

    needed_beta = max(mf.subgaussian_beta(mu.to_cloud(), alpha) for mu in given)
    if needed_beta > beta * (1 + BETA_SLACK):
        raise ValueError(
            f"{name} is outside the class: it needs beta = {needed_beta:.4g} at alpha = {alpha:g}, "
            f"and the class has {beta:.4g}. Pass a larger alpha or beta"
        )

    digits = min(first.digits, second.digits)
    mp = precise.arithmetic(digits)
    least_distance = mp.sqrt(beta) * mp.power(10, SIGNIFICANT_DIGITS - digits)
    if precise.w1(first, second) < least_distance:
        raise ValueError(
            f"the measures of {name} are equal, or differ only in their last digits. Compute them "
            "with the functions of `mp = precise.arithmetic(precise.digits_for(ell))`"
        )
    return first, second
