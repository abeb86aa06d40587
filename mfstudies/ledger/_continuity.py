"""Hölder bounds with unspecified constants: Theorems 3.4, 3.5 and 3.9, on the witnesses.

Each constant is fitted on the three largest perturbations, and must then serve the rest. A
distance needs many digits to compute, but float64 can hold the result.
"""

from itertools import product
from math import log

import numpy as np

from mfcore import theory
from mfcore.layers import Attention, FeedForward, Transformer
from mfstudies import formulas, precise
from mfstudies.precise import Atoms
from mfstudies.witnesses import holder_witness

from ._attention import RELU_PAIR
from ._comparison import Comparison, fit_constant

#: The witness moves a mass of about exp(-ell).
ELLS = (2, 4, 8, 16, 32, 64, 128, 256)

#: The number of those on which a constant is fitted.
COARSE = 3

#: The kappa and the beta of each layer that is tried, at alpha = 1.
LAYERS = ((0.1, 1.0), (1.0, 0.01), (1.0, 100.0), (2.0, 1.0))

#: A control's exponent exceeds the sharp one by this.
TOO_MUCH = 0.05

#: A bound holds for every exponent below the sharp one, so take this share of it.
JUST_BELOW = 0.99


def _distance(mu: Atoms, nu: Atoms) -> float:
    return float(precise.w1(mu, nu))


def one_layer() -> list[Comparison]:
    """3.4 with its printed exponent and the repaired logarithm."""
    found = []
    for kappa, beta in LAYERS:
        gamma = formulas.printed_holder_exponent(1, beta, kappa / beta)
        false_gamma = theory.sharp_holder_exponent(kappa) + TOO_MUCH
        scales = []
        for ell in ELLS:
            witness = holder_witness(kappa, ell, "opposed", beta)
            before, after = map(float, witness.distances())
            logarithm = 1 + max(0, -log(before))
            bound = logarithm * before**gamma
            control = logarithm * before**false_gamma
            case = f"kappa={kappa:g}, beta={beta:g}, ell={ell}"
            scales.append(Comparison(case, after, bound, control))
        found += fit_constant(scales, COARSE)
    return found


def depth() -> list[Comparison]:
    """3.5 for three blocks, with the product of the layers' exponents. The control is Lipschitz."""
    network = FeedForward(RELU_PAIR, [[0.5, -1.0]])
    found = []
    for kappa in (0.5, 1.0):
        model = Transformer([Attention(-kappa, 1, 0.1), network] * 3)
        _, log_betas = theory.tail_envelope(model, alpha=1, beta=1, delta=0.1)
        attended_betas = np.exp(log_betas[:-1:2])  # of the inputs of each attention layer
        gamma = float(np.prod(JUST_BELOW * theory.sharp_holder_exponent(kappa * attended_betas)))
        scales = []
        for ell in ELLS:
            witness = holder_witness(kappa, ell)
            before = _distance(witness.mu, witness.mu0)
            after = _distance(precise.push(model, witness.mu), precise.push(model, witness.mu0))
            case = f"kappa={kappa:g}, ell={ell}"
            scales.append(Comparison(case, after, before**gamma, control=before))
        found += fit_constant(scales, COARSE)
    return found


def cross() -> list[Comparison]:
    """3.9 with the repaired exponent, with equal queries and with queries that differ too."""
    found = []
    for (kappa, beta), shrink in product(LAYERS, (1.0, 0.5)):
        scales = [_cross_comparison(kappa, beta, shrink, ell) for ell in ELLS]
        found += fit_constant(scales, COARSE)
    return found


def _cross_comparison(kappa: float, beta: float, shrink: float, ell: int) -> Comparison:
    """The witness, with the second measure's queries scaled by `shrink`."""
    layer, mu, mu0, eta = holder_witness(kappa, ell, "cross", beta)
    assert eta is not None
    mp = precise.arithmetic(eta.digits)
    eta0 = Atoms([mp.convert(eta.points[0]) * shrink], eta.masses[:1], eta.digits)

    after = _distance(precise.push(layer, mu, eta), precise.push(layer, mu0, eta0))
    between_contexts = _distance(mu, mu0)
    between_queries = _distance(eta, eta0)

    gamma = formulas.corrected_cross_exponent(kappa)
    false_gamma = theory.sharp_holder_exponent(kappa) + TOO_MUCH
    logarithm = max(1, -log(between_contexts)) ** 1.5
    bound = logarithm * (between_contexts**gamma + between_queries)
    control = logarithm * (between_contexts**false_gamma + between_queries)
    case = f"kappa={kappa:g}, beta={beta:g}, ell={ell}, queries scaled by {shrink:g}"
    return Comparison(case, after, bound, control)
