"""Hölder bounds with unspecified constants: Theorems 3.4, 3.5 and 3.9, on the witnesses.

Each constant is fitted on the three largest perturbations, and must then serve the rest.
"""

import mpmath as mp
import numpy as np

from mfcore import theory
from mfcore.layers import Attention, FeedForward, Transformer
from mfstudies import formulas, precise
from mfstudies.witnesses import holder_witness

from ._comparison import Comparison, fit_constant

ELLS, COARSE = (2, 4, 8, 16, 32, 64, 128, 256), 3
LAYERS = ((0.1, 1.0), (1.0, 0.01), (1.0, 100.0), (2.0, 1.0))  # kappa and beta, at alpha = 1
TOO_MUCH = 0.05  # a control's exponent exceeds the sharp one by this


def one_layer() -> list[Comparison]:
    """3.4 with its printed exponent and the repaired logarithm."""
    found = []
    for kappa, beta in LAYERS:
        gamma = formulas.printed_holder_exponent(1, beta, kappa / beta)
        false = theory.sharp_holder_exponent(kappa) + TOO_MUCH
        scales = []
        for ell in ELLS:
            before, after = holder_witness(kappa, ell, "opposed", beta).distances()
            factor = 1 + max(0, -mp.log(before))
            case = f"kappa={kappa:g}, beta={beta:g}, ell={ell}"
            scales.append(Comparison(case, after, factor * before**gamma, factor * before**false))
        found += fit_constant(scales, COARSE)
    return found


def depth() -> list[Comparison]:
    """3.5 for three blocks, with the product of the layers' exponents. The control is Lipschitz."""
    found = []
    for kappa in (0.5, 1.0):
        network = FeedForward([[1.0], [-1.0]], [[0.5, -1.0]])
        model = Transformer([Transformer([Attention(-kappa, 1, 0.1), network])] * 3)
        betas = np.exp(theory.tail_envelope(model, 1, 1, delta=0.1)[1][:-1:2])
        gamma = float(np.prod(0.99 * theory.sharp_holder_exponent(kappa * betas)))
        scales = []
        for ell in ELLS:
            _, mu, mu0, _ = holder_witness(kappa, ell)
            before = precise.w1(mu, mu0)
            after = precise.w1(precise.push(model, mu), precise.push(model, mu0))
            scales.append(Comparison(f"kappa={kappa:g}, ell={ell}", after, before**gamma, before))
        found += fit_constant(scales, COARSE)
    return found


def cross() -> list[Comparison]:
    """3.9 with the repaired exponent, with equal queries and with queries that differ too."""
    found = []
    for kappa, beta in LAYERS:
        gamma = formulas.corrected_cross_exponent(kappa)
        false = theory.sharp_holder_exponent(kappa) + TOO_MUCH
        for shrink in (1.0, 0.5):
            scales = []
            for ell in ELLS:
                layer, mu, mu0, eta = holder_witness(kappa, ell, "cross", beta)
                assert eta is not None
                with mp.workdps(eta.digits):
                    eta0 = precise.Atoms([shrink * eta.points[0]], eta.masses[:1], eta.digits)
                after = precise.w1(precise.push(layer, mu, eta), precise.push(layer, mu0, eta0))
                context, queries = precise.w1(mu, mu0), precise.w1(eta, eta0)
                factor = max(1, -mp.log(context)) ** 1.5
                right, control = (factor * (context**g + queries) for g in (gamma, false))
                case = f"kappa={kappa:g}, beta={beta:g}, ell={ell}, queries scaled by {shrink:g}"
                scales.append(Comparison(case, after, right, control))
            found += fit_constant(scales, COARSE)
    return found
