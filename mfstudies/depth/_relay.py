"""The model and the pair of measures that attain the sharp Hölder exponent in depth."""

from typing import Any, NamedTuple

import mpmath as mp
import numpy as np
from numpy.typing import ArrayLike

import mfcore as mf
from mfcore import theory
from mfcore import validate as check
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
        nu, nu0 = precise.push(model, self.mu), precise.push(model, self.mu0)
        lower = max(precise.w1(nu.marginal(i), nu0.marginal(i)) for i in range(nu.dim))
        before, upper = _twin_cost(self.mu, self.mu0), _twin_cost(nu, nu0)
        return float(mp.log10(before)), float(mp.log10(lower)), float(mp.log10(upper))


def _twin_cost(mu: Atoms, nu: Atoms) -> Any:
    # mpmath rounds a difference only after taking it exactly, so this needs no extra digits.
    twins = zip(mu.vectors, nu.vectors, strict=True)
    return mp.fdot(mu.masses, [mp.norm(np.subtract(x, y).tolist()) for x, y in twins])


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
    g = [theory.depth_holder_exponent(norms[j:]) for j in range(len(norms))] + [1.0]
    axes = np.eye(len(set(g)))
    places, layers = [1.0], []
    for kappa, before, after in zip(norms, g, g[1:], strict=False):
        key = axes[len(places) - 1]
        if before == after:
            layers.append(mf.Attention(kappa * np.outer(key, key), key[None], 0 * key[:, None]))
            continue
        query = axes[len(places)]
        layers.append(
            mf.Attention(kappa * np.outer(query, key), key[None], -query[:, None] / kappa)
        )
        # Stop where the key's weight is 1 / ell^2: a query that really moved would miss its cue.
        short_of_tie = max(1 - 2 * np.log(ell) / (places[-1] ** 2 * ell), 1 / 2)
        places.append(places[-1] * min(kappa / (2 * after), short_of_tie / kappa))
    with mp.workdps(digits := precise.digits_for(ell)):
        radii = [mp.sqrt(ell) * s for s in places]
        masses = [mp.exp(-(r**2)) / len(radii) for r in radii]
        points = [axis * r for axis, r in zip(axes, radii, strict=True)]
    moved = [0 * axes[0], *points[1:]]
    return Relay(tuple(layers), Atoms(points, masses, digits), Atoms(moved, masses, digits))
