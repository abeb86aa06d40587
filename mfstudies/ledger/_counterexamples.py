"""The instances on which printed statements fail.

Left sides are computed with many digits, except that of Theorem 3.7, where nothing cancels in
float64. Each builder takes a private mpmath context, so mpmath's global precision plays no part.
"""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import mpmath

from mfcore import theory
from mfcore.layers import Attention
from mfstudies import formulas, precise
from mfstudies.precise import Atoms
from mfstudies.witnesses import holder_witness

from ._attention import identical_heads
from ._detector import block_detector, detector_error

DIGITS = 60

#: An mpmath context, as `precise.arithmetic` makes it.
Arithmetic = Any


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

    def __reduce__(self) -> tuple[Any, ...]:
        # mpmath rounds a number to its global precision when it is unpickled or copied. So we
        # pickle `_mpf_`, the tuple of integers that holds its exact value.
        sides = [getattr(side, "_mpf_", side) for side in (self.left, self.printed, self.repaired)]
        return _restore, (self.case, sides)


def _restore(case: str, sides: list[Any]) -> Counterexample:
    """Undo `__reduce__`: each tuple becomes an ordinary mpmath number, with all its digits."""
    numbers = [mpmath.mp.make_mpf(side) if isinstance(side, tuple) else side for side in sides]
    return Counterexample(case, *numbers)


def _large_perturbation(mp: Arithmetic) -> list[Counterexample]:
    """3.4: the printed logarithm vanishes at epsilon = 1."""
    mu = Atoms([1], [1 / mp.e], DIGITS)
    origin = Atoms([], [], DIGITS)  # which the layer leaves in place
    left = precise.w1(precise.push(Attention(1, 1, 1), mu), origin)
    gamma = formulas.printed_holder_exponent(alpha=1, beta=1, c_A=1)
    found = []
    for text in ("0.9", "0.999999", "1"):
        epsilon = mp.mpf(text)
        printed = -mp.log(epsilon) * epsilon**gamma
        repaired = printed + epsilon**gamma
        found.append(Counterexample(f"epsilon={text}", left, printed, repaired))
    return found


def _sample_outside_the_class(mp: Arithmetic) -> list[Counterexample]:
    """3.7: a block with the exponent 0.99 on the class, which reacts to a sample that leaves it."""
    kappa = 4
    delta = 0.05
    model = block_detector(kappa, delta, c=200)
    true_rate = theory.sharp_holder_exponent(kappa) / 2
    found = []
    for power in (100, 150, 200):
        N = 10.0**power
        left = detector_error(N, kappa, delta, model)
        printed = theory.sampling_bound(N, dim=3, gamma=0.99)
        found.append(Counterexample(f"N=1e{power}", left, printed, N**-true_rate))
    return found


def _swapped_exponent(mp: Arithmetic) -> list[Counterexample]:
    """3.9: the witness allows at most the exponent 1/4."""
    kappa = 2
    printed_gamma = formulas.printed_cross_exponent(alpha=1, beta=1, c_A=kappa)
    repaired_gamma = formulas.corrected_cross_exponent(kappa)
    found = []
    for ell in (10, 20, 50, 100):
        before, after = map(mp.convert, holder_witness(kappa, ell, "cross").distances())
        logarithm = (-mp.log(before)) ** 1.5
        printed = logarithm * before**printed_gamma
        repaired = logarithm * before**repaired_gamma
        found.append(Counterexample(f"ell={ell}", after, printed, repaired))
    return found


def _query_dimension(mp: Arithmetic) -> list[Counterexample]:
    """3.10: queries in dimension 6 cannot converge at the rate of a context in dimension 3."""
    found = []
    for power in (6, 12, 24):
        M = mp.mpf(10) ** power
        # Balls of radius t about M points hold at most M t^6 of the unit ball's volume. So the
        # mean distance to the nearest of the points, and with it W1, is at least this.
        left = mp.quad(lambda t, M=M: 1 - M * t**6, [0, mp.root(M, -6)])
        printed = theory.sampling_bound(10.0**power, dim=3, compact=True)
        repaired = theory.sampling_bound(10.0**power, dim=6, compact=True)
        found.append(Counterexample(f"M=1e{power}", left, printed, repaired))
    return found


def _collapsing_family(mp: Arithmetic) -> list[Counterexample]:
    """3.11: no transformer sends 256 draws of N(0, s^2 I) near N(0, I) for every small s."""
    radial_moment = mp.quad(lambda r: r**3 * mp.exp(-r * r / 2), [0, mp.inf])
    target_mean_length = radial_moment * mp.sqrt(2 / mp.pi)
    # The constant of Lemma B.16, for whitening_transformer(8). Each block has a network of slope
    # 3/2 and two heads of gain 4/3, so it lengthens tokens by at most (3/2) (1 + 8/3) = 5.5.
    growth = mp.mpf(5.5) ** 8
    longest_input = mp.sqrt(formulas.expected_max_square(256, alpha=2**1.5, beta=4))  # at s = 1
    found = []
    for power in (8, 12, 24):
        left = target_mean_length - growth * longest_input / 10**power
        found.append(Counterexample(f"s=1e-{power}", left, printed=1, repaired=None))
    return found


def _truncation(heads: int, mp: Arithmetic) -> list[Counterexample]:
    """A.2 and A.3: one key outside the unit ball, under a small tilt and with a small beta."""
    layer = identical_heads(heads, 1.0)
    found = []
    for beta_text, tilt, key in (("1", 0.001, 1.5), ("0.01", 200.0, 2.0)):
        mass = mp.exp(-(key**2) / mp.mpf(beta_text))
        query = Atoms([tilt], [1], DIGITS)
        whole = precise.push(layer, Atoms([key], [mass], DIGITS), query)
        projected = precise.push(layer, Atoms([1], [mass], DIGITS), query)
        left = abs(mp.convert(whole.points[0]) - projected.points[0])

        setting = {"radius": 1, "alpha": 1, "beta": float(beta_text)}
        printed = heads * formulas.printed_truncation_bound(tilt, **setting)
        repaired = heads * formulas.corrected_truncation_bound(tilt, **setting)
        found.append(Counterexample(f"beta={beta_text}, tilt={tilt:g}", left, printed, repaired))
    return found


def _conditioning(mp: Arithmetic) -> list[Counterexample]:
    """B.6 at k = 2, on the extremal measure, for which u = |x|^2 / beta is exponential."""

    def integrand(u: Any) -> Any:
        return mp.exp(-u / 2)  # exp(u / k) times the density

    found = []
    for beta, R in ((1, 4), (10, 20)):
        edge = mp.mpf(R * R) / beta  # the value of u on the sphere of radius R
        mean = mp.quad(integrand, [0, mp.inf])
        mass_inside = -mp.expm1(-edge)
        conditioned_mean = mp.quad(integrand, [0, edge]) / mass_inside
        left = abs(mean - conditioned_mean)
        printed = formulas.printed_conditioning_bound(R, k=2, alpha=1, beta=beta)
        repaired = formulas.corrected_conditioning_bound(R, k=2, alpha=1, beta=beta)
        found.append(Counterexample(f"beta={beta}, R={R}", left, printed, repaired))
    return found


def _one_sample(mp: Arithmetic) -> list[Counterexample]:
    """B.18: the printed factor sqrt(log N) vanishes at N = 1."""
    N = 1
    mu = Atoms([1], [1 / mp.e], DIGITS)
    distances = [precise.w1(mu, Atoms([draw], [1], DIGITS)) for draw in mu.points]
    left = mp.fdot(mu.masses, distances)
    other_logarithm = 1 + mp.log(1 + N)  # the bound has N^(1/d) here, which is 1 too
    printed = mp.sqrt(mp.log(N) * other_logarithm)
    repaired = mp.sqrt(mp.log(N + 1) * other_logarithm)
    return [Counterexample("N=1", left, printed, repaired)]


_BUILDERS: dict[str, Callable[[Arithmetic], list[Counterexample]]] = {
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
    examples = _BUILDERS[number](precise.arithmetic(DIGITS))
    # A copy holds ordinary mpmath numbers, which are no longer tied to the private context.
    return [copy(example) for example in examples]
