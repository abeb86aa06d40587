"""The instances on which nine printed statements fail.

Left sides are computed in mpmath, except that of Theorem 3.7, where nothing cancels in float64.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import mpmath as mp
import numpy as np

from mfcore import theory
from mfcore.layers import Attention
from mfstudies import formulas, precise
from mfstudies.precise import Atoms
from mfstudies.witnesses import holder_witness

from ._detector import detector_error

DIGITS = 60


class Counterexample(NamedTuple):
    """A left side, with the printed and the repaired right side, each without a free constant.

    Where the statement has such a constant, it is refuted by a right side of 0, or by a list
    along which ``left / printed`` grows without bound.

    Attributes
    ----------
    case : str
        The instance, in a few symbols.
    left : float or mpmath number
        The left side. For 3.7, 3.10 and 3.11 it is a lower bound on it.
    printed : float or mpmath number
        The right side as the paper prints it.
    repaired : float, mpmath number or None
        The right side once repaired, or None if the repair is a hypothesis that the instance
        does not meet.
    """

    case: str
    left: Any
    printed: Any
    repaired: Any


def _large_perturbation() -> list[Counterexample]:
    layer, origin = Attention(1, 1, 1), Atoms([], [], DIGITS)
    left = precise.w1(precise.push(layer, Atoms([1], [1 / mp.e], DIGITS)), origin)
    gamma, found = formulas.printed_holder_exponent(1, 1, 1), []
    for text in ("0.9", "0.999999", "1"):
        epsilon = mp.mpf(text)
        printed = -mp.log(epsilon) * epsilon**gamma
        found.append(Counterexample(f"epsilon={text}", left, printed, printed + epsilon**gamma))
    return found


def _sample_outside_the_class() -> list[Counterexample]:
    kappa, delta, found = 4, 0.05, []
    # The repaired rate: `detector` has every exponent on a class up to 1 + delta times wider.
    rate = delta + theory.sharp_holder_exponent((1 + delta) * kappa) / 2
    for power in (100, 150, 200):
        N = 10.0**power
        printed = theory.sampling_bound(N, 3, 0.99)
        left = detector_error(N, kappa, delta)
        found.append(Counterexample(f"N=1e{power}", left, printed, N**-rate))
    return found


def _swapped_exponent() -> list[Counterexample]:
    exponents = formulas.printed_cross_exponent(1, 1, 2), formulas.corrected_cross_exponent(2)
    found = []
    for ell in (10, 20, 50, 100):
        before, after = holder_witness(2, ell, "cross").distances()
        printed, repaired = ((-mp.log(before)) ** 1.5 * before**gamma for gamma in exponents)
        found.append(Counterexample(f"ell={ell}", after, printed, repaired))
    return found


def _query_dimension() -> list[Counterexample]:
    found = []
    for power in (6, 12, 24):
        M = mp.mpf(10) ** power
        # Balls of radius t about M points hold at most M t^6 of the unit ball's volume.
        left = mp.quad(partial(lambda M, t: 1 - M * t**6, M), [0, mp.root(M, -6)])
        printed, repaired = (theory.sampling_bound(10.0**power, d, compact=True) for d in (3, 6))
        found.append(Counterexample(f"M=1e{power}", left, printed, repaired))
    return found


def _collapsing_family() -> list[Counterexample]:
    target = mp.quad(lambda r: r**3 * mp.exp(-r * r / 2), [0, mp.inf]) * mp.sqrt(2 / mp.pi)
    constant = mp.mpf(5.5) ** 8  # of Lemma B.16, for whitening_transformer(8)
    reach = constant * mp.sqrt(formulas.expected_max_square(256, 2**1.5, 4))
    return [
        Counterexample(f"s=1e-{power}", target - reach / 10**power, 1, None)
        for power in (8, 12, 24)
    ]


def _truncation(heads: int) -> list[Counterexample]:
    found, ones = [], np.ones((heads, 1, 1))
    for beta, tilt, y in (("1", 0.001, 1.5), ("0.01", 200.0, 2.0)):
        mass, query = mp.exp(-(y**2) / mp.mpf(beta)), Atoms([tilt], [1], DIGITS)
        outputs = [
            precise.push(Attention(ones, ones, ones), Atoms([key], [mass], DIGITS), query).points[0]
            for key in (y, 1)
        ]
        printed = heads * formulas.printed_truncation_bound(tilt, 1, 1, float(beta))
        repaired = heads * formulas.corrected_truncation_bound(tilt, 1, 1, float(beta))
        case = f"beta={beta}, tilt={tilt:g}"
        found.append(Counterexample(case, abs(outputs[0] - outputs[1]), printed, repaired))
    return found


def _conditioning() -> list[Counterexample]:
    found = []
    for beta, R in ((1, 4), (10, 20)):
        depth = mp.mpf(R * R) / beta  # |x|^2 / beta is exponential, and k = 2
        whole, inside = (mp.quad(lambda u: mp.exp(-u / 2), [0, end]) for end in (mp.inf, depth))
        left = abs(whole + inside / mp.expm1(-depth))
        printed = formulas.printed_conditioning_bound(R, 2, 1, beta)
        repaired = formulas.corrected_conditioning_bound(R, 2, 1, beta)
        found.append(Counterexample(f"beta={beta}, R={R}", left, printed, repaired))
    return found


def _one_sample() -> list[Counterexample]:
    mu, N = Atoms([1], [1 / mp.e], DIGITS), 1
    distances = [precise.w1(mu, Atoms([x], [1], DIGITS)) for x in mu.points]
    printed, repaired = (mp.sqrt(mp.log(n) * (1 + mp.log(2))) for n in (N, N + 1))
    return [Counterexample("N=1", mp.fdot(mu.masses, distances), printed, repaired)]


_BUILDERS: dict[str, Callable[[], list[Counterexample]]] = {
    "3.4": _large_perturbation,
    "3.7": _sample_outside_the_class,
    "3.9": _swapped_exponent,
    "3.10": _query_dimension,
    "3.11": _collapsing_family,
    "A.2": partial(_truncation, 1),
    "A.3": partial(_truncation, 2),
    "B.6": _conditioning,
    "B.18": _one_sample,
}


def counterexamples(number: str) -> list[Counterexample]:
    """The instances on which a statement, such as ``"B.6"``, fails as printed."""
    if not isinstance(number, str) or number not in _BUILDERS:
        known = ", ".join(map(repr, _BUILDERS))
        raise ValueError(f"number {number!r} has no known counterexample; those that do: {known}")
    with mp.workdps(DIGITS):
        return _BUILDERS[number]()
