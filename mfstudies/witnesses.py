"""The measures that show an exponent or a bound to be sharp."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from mfcore import validate as check
from mfcore.layers import Attention
from mfcore.measures import Empirical

from . import precise
from .precise import Atoms

__all__ = ["Witness", "holder_witness", "lacunary"]

Kind = Literal["opposed", "aligned", "cross"]

#: The square of a lacunary atom's height must fit in float64.
_LARGEST_HEIGHT = 1e154


class Witness(NamedTuple):
    """A layer, two nearby contexts and, for cross-attention, the queries.

    Attributes
    ----------
    layer : Attention
        The layer that drives the two contexts apart.
    mu, mu0 : Atoms
        The context with the rare key, and without it.
    eta : Atoms or None
        The queries. With None, each context is its own queries.
    """

    layer: Attention
    mu: Atoms
    mu0: Atoms
    eta: Atoms | None = None

    def distances(self) -> tuple[Any, Any]:
        r""":math:`\mathsf W_1` between the inputs and between the outputs, as mpmath numbers."""
        outputs = [precise.push(self.layer, context, self.eta) for context in (self.mu, self.mu0)]
        return precise.w1(self.mu, self.mu0), precise.w1(*outputs)


def holder_witness(
    kappa: float, ell: float, kind: Kind = "opposed", beta: float = 1.0, t: float | None = None
) -> Witness:
    r"""Two measures in :math:`\mathrm{SG}_{1,\beta}` that one layer drives far apart.

    With :math:`\varepsilon = e^{-\ell}`, `mu` is `mu0` after a mass :math:`\varepsilon/2` has
    moved from the origin to a key at :math:`y = \sqrt{\beta\ell}`. A query of mass
    :math:`\varepsilon^{t^2}/2` waits at distance :math:`ty`. The layer has one head, with
    :math:`V = W = 1` and :math:`|A| = \kappa/\beta`.

    Parameters
    ----------
    kappa, ell : positive numbers
    kind : {"opposed", "aligned", "cross"}
        "opposed" has :math:`A < 0` and the query opposite the key, and its slope tends to
        :math:`\gamma^*`. "aligned" has :math:`A > 0` and both on one side, and gives
        :math:`\gamma^+`. "cross" puts the query in `eta`, and gives :math:`\gamma^*`.
    beta : positive number
    t : number in (0, 1], by default the place where the query does most harm
    """
    kappa = check.positive("kappa", kappa)
    ell = check.positive("ell", ell)
    beta = check.positive("beta", beta)
    if kind not in get_args(Kind):
        raise ValueError(f"kind must be 'opposed', 'aligned' or 'cross', got {kind!r}")
    place = _worst_place(kappa, kind) if t is None else check.positive("t", t)
    if place > 1:
        raise ValueError(f"t must be at most 1, which is the key's distance, got {t}")
    sign = -1 if kind == "opposed" else 1
    layer = Attention(sign * kappa / beta, 1, 1)

    digits = precise.digits_for(ell)
    mp = precise.arithmetic(digits)
    key = mp.sqrt(mp.mpf(beta) * ell)
    key_mass = mp.exp(-ell) / 2
    query = sign * place * key
    query_mass = mp.exp(-(mp.mpf(place) ** 2) * ell) / 2

    only_query = Atoms([query], [query_mass], digits)
    if kind == "cross":
        only_key = Atoms([key], [key_mass], digits)
        only_bulk = Atoms([], [], digits)
        return Witness(layer, only_key, only_bulk, eta=only_query)
    query_and_key = Atoms([query, key], [query_mass, key_mass], digits)
    return Witness(layer, query_and_key, only_query)


def _worst_place(kappa: float, kind: Kind) -> float:
    """The share t of the key's distance at which the query does the most harm."""
    # The query's mass times the key's weight is largest at kappa / 2. But from 1 / kappa on, the
    # key wins the query's softmax, and its weight can grow no more.
    if kind == "aligned":
        # With kappa > 1 this query prefers itself to the bulk. The product is then largest at
        # 1 / 2, and the key wins from 1 / (kappa - 1) on.
        return min(kappa / 2, 1 / max(2, kappa - 1))
    return min(kappa / 2, 1 / kappa)


def lacunary(atoms: int, ratio: float = 4.0, beta: float = 1.0) -> Empirical:
    r"""A measure in :math:`\mathrm{SG}_{1,\beta}` whose tilted mean is a staircase.

    It has mass :math:`e^{-y_k^2/\beta}/2` at :math:`y_k = \sqrt\beta\,r^k` for
    :math:`k = 0, \dots, n - 1`, where :math:`r \ge 2` is the ratio and :math:`n` the number of
    atoms, and the rest at the origin, which is its last point.
    """
    ratio = check.number("ratio", ratio, 2)
    atoms = check.count("atoms", atoms)
    most_atoms = 1 + int(np.log(_LARGEST_HEIGHT) / np.log(ratio))
    if atoms > most_atoms:
        raise ValueError(
            f"atoms must be at most {most_atoms} at this ratio, got {atoms}: "
            "even the logarithm of a further atom's mass is beyond float64"
        )
    heights = ratio ** np.arange(atoms)  # the y_k at beta = 1
    points = np.sqrt(check.positive("beta", beta)) * heights
    log_masses = -(heights**2) - np.log(2)
    log_rest = np.log1p(-np.exp(log_masses).sum())
    return Empirical.from_log_weights(np.append(points, 0), np.append(log_masses, log_rest))
