"""The model and the pair of measures that attain the sharp Hölder exponent in depth."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import mfcore as mf
from mfcore import theory
from mfcore import validate as check
from mfcore.validate import Array
from mfstudies import precise
from mfstudies.precise import Atoms


class Relay(NamedTuple):
    """Layers that hand a small displacement from one rare atom to the next.

    Attributes
    ----------
    layers : tuple of Attention
        The attention layers, first to last. The networks between them are the identity.
    mu, mu0 : Atoms
        One atom on each axis, and the bulk. In `mu0` the first atom has moved to the origin.
    """

    layers: tuple[mf.Attention, ...]
    mu: Atoms
    mu0: Atoms

    def log_distances(self) -> tuple[float, float, float]:
        r"""log10 of the inputs' :math:`\mathsf W_1`, and of two bounds on that of the outputs.

        The lower bound is the largest distance along one axis. The upper bound carries each
        atom to its twin, which for the inputs is optimal, because only one atom moves.
        """
        model = mf.Transformer(self.layers)
        nu = precise.push(model, self.mu)
        nu0 = precise.push(model, self.mu0)
        mp = precise.arithmetic(self.mu.digits)
        before = _twin_cost(mp, self.mu, self.mu0)
        lower = max(precise.w1(nu.marginal(axis), nu0.marginal(axis)) for axis in range(nu.dim))
        upper = _twin_cost(mp, nu, nu0)
        return float(mp.log10(before)), float(mp.log10(lower)), float(mp.log10(upper))


def _twin_cost(mp: Any, mu: Atoms, nu: Atoms) -> Any:
    """The cost of carrying each atom of `mu` to the atom of `nu` with the same index."""
    distances = []
    for x, twin in zip(mu.vectors, nu.vectors, strict=True):
        distances.append(mp.norm([mp.fsub(a, b) for a, b in zip(x, twin, strict=True)]))
    return mp.fdot(mu.masses, distances)


def relay(kappas: ArrayLike, ell: float) -> Relay:
    r"""A pair in :math:`\mathrm{SG}_{1,1}`, about :math:`e^{-\ell}` apart, and its worst model.

    Layer j has a score matrix of norm ``kappas[j]``, and lengthens tokens by at most a constant.
    As :math:`\ell` grows, the slope of log output against log input distance tends to
    ``theory.depth_holder_exponent(kappas)``. A layer that cannot lower it has :math:`W = 0`.
    """
    norms = np.atleast_1d(check.bounded("kappas", kappas, 0, strict=True))
    if norms.ndim != 1 or not norms.size:
        raise ValueError(f"kappas must hold one number for each layer, got shape {norms.shape}")
    ell = check.number("ell", ell, 1)

    # exponents[j] is that of layer j and those after it. After the last layer it is 1.
    exponents = [theory.depth_holder_exponent(norms[j:]) for j in range(len(norms))]
    exponents.append(1.0)
    # The first key needs an axis, and so does the query of each layer that lowers the exponent.
    axes = np.eye(len(set(exponents)))
    places = [1.0]  # atom i lies on axis i, at places[i] * sqrt(ell)
    layers = []
    for kappa, (exponent, later_exponent) in zip(norms, pairwise(exponents), strict=True):
        key_axis = axes[len(places) - 1]
        if exponent == later_exponent:
            layers.append(_idle_layer(kappa, key_axis))
        else:
            layers.append(_handing_layer(kappa, key_axis, query_axis=axes[len(places)]))
            places.append(_query_place(kappa, later_exponent, places[-1], ell))

    digits = precise.digits_for(ell)
    mp = precise.arithmetic(digits)
    radii = [mp.sqrt(ell) * place for place in places]
    masses = [mp.exp(-(radius**2)) / len(radii) for radius in radii]
    points = [axis * radius for axis, radius in zip(axes, radii, strict=True)]
    first_at_origin = [np.zeros(len(axes)), *points[1:]]
    mu = Atoms(points, masses, digits)
    mu0 = Atoms(first_at_origin, masses, digits)
    return Relay(tuple(layers), mu, mu0)


def _idle_layer(kappa: float, key_axis: Array) -> mf.Attention:
    """A layer with a score matrix of norm `kappa` that moves nothing."""
    A = kappa * np.outer(key_axis, key_axis)
    return mf.Attention(A, V=key_axis[None, :], W=np.zeros((len(key_axis), 1)))


def _handing_layer(kappa: float, key_axis: Array, query_axis: Array) -> mf.Attention:
    """A layer in which a query on one axis reads a key on the other, and is pulled inwards."""
    A = kappa * np.outer(query_axis, key_axis)
    return mf.Attention(A, V=key_axis[None, :], W=-query_axis[:, None] / kappa)


def _query_place(kappa: float, later_exponent: float, key_place: float, ell: float) -> float:
    """Where the query of one layer, which is the key of the next, does the most harm."""
    # A share is the query's place as a fraction of the key's.
    best_share = kappa / (2 * later_exponent)
    # At the share 1 / kappa the key ties with the bulk. Stop where the key's weight is 1 / ell^2,
    # since a query that really moved would no longer be where the next layer looks for it.
    # For a small ell that would be too far back, so go at least half the way to the tie.
    short_of_tie = max(1 - 2 * np.log(ell) / (key_place**2 * ell), 1 / 2)
    return key_place * min(best_share, short_of_tie / kappa)
