"""Statements about sub-Gaussian measures: Lemmas B.1 to B.7 and B.10 to B.12.

Most left sides integrate an increasing function of the radius. The extremal measure maximises
every such integral over its class, so these are the suprema themselves, found by quadrature.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from math import exp, expm1, gamma, log, log1p, sqrt

import numpy as np
from scipy.integrate import quad

from mfcore.measures import Empirical
from mfcore.tails import subgaussian_alpha
from mfstudies import formulas

from ._comparison import Comparison
from ._escape import escape_probability

#: The alpha and the beta of each class that is tried.
CLASSES = list(product((1.0, 3.0, 100.0), (0.01, 1.0, 100.0)))

#: The integrals over the extremal measure stop where its density has fallen by exp(-REACH^2).
REACH = 18

#: Where quadrature should split them, so that it cannot miss their bulk.
BREAKS = [1, 4]


def extremal_integral(
    f: Callable[[float], float], alpha: float, beta: float, beyond: float = 0.0
) -> float:
    """The integral of f(|x|) over |x| > beyond, where |x|^2 = beta (log alpha + Exp(1))."""
    start = max(log(alpha), beyond**2 / beta)  # the least |x|^2 / beta that counts

    def integrand(v: float) -> float:  # v^2 is |x|^2 / beta, less its start
        radius = sqrt(beta * (start + v * v))
        return 2 * v * f(radius) * exp(-v * v)

    integral, _ = quad(integrand, 0, REACH, epsabs=0, epsrel=1e-11, points=BREAKS)
    return alpha * exp(-start) * integral


def _case(alpha: float, beta: float, **others: float) -> str:
    values = {"alpha": alpha, "beta": beta, **others}
    return ", ".join(f"{name}={value:g}" for name, value in values.items())


def _exponential(rate: float, r: float) -> float:
    return exp(rate * r)


def _square_exponential(scale: float, r: float) -> float:
    return exp(r * r / scale)


def _excess(R: float, r: float) -> float:
    return r - R


def _tilted_excess(tilt: float, R: float, power: int, r: float) -> float:
    return tilt * exp(tilt * r) * r**power * (r - R)


def moments() -> list[Comparison]:
    """B.1: power and exponential moments, against the integrals that its proof gives."""
    found = []
    for (alpha, beta), p in product(CLASSES, (0.5, 1.0, 2.0, 6.0)):
        power_moment = extremal_integral(partial(pow, exp=p), alpha, beta)
        power_bound = alpha * beta ** (p / 2) * gamma(1 + p / 2)
        found.append(Comparison(_case(alpha, beta, p=p), power_moment, power_bound))

        rate = p / sqrt(beta)
        exponential_moment = extremal_integral(partial(_exponential, rate), alpha, beta)
        exponential_bound = 1 + alpha * p * sqrt(np.pi) * exp(p * p / 4)
        case = _case(alpha, beta, rate=rate)
        found.append(Comparison(case, exponential_moment, exponential_bound))
    return found


def _staircase(alpha: float, beta: float) -> Empirical:
    """Atoms at radii from 0 to 8 sqrt(beta), whose tail touches the extremal one at each step."""
    radii = sqrt(beta) * np.arange(1, 161) / 20
    tails = np.minimum(1, alpha * np.exp(-(radii**2) / beta))
    masses = -np.diff(np.r_[1, tails, 0])
    return Empirical(np.r_[0, radii], masses)


def pushforward() -> list[Comparison]:
    """B.2: the map a + b|x| on a staircase that touches the extremal tail at each step."""
    found = []
    for (alpha, beta), scaled_a, b in product(CLASSES, (0.1, 1.0, 3.0), (0.5, 2.0)):
        a = scaled_a * b * sqrt(beta)
        mu = _staircase(alpha, beta)
        image = mu.with_points(a + b * mu.points)
        least_alpha = subgaussian_alpha(image, 2 * b * b * beta)
        bound = alpha * exp(a**2 / (b * b * beta))
        found.append(Comparison(_case(alpha, beta, a=a, b=b), least_alpha, bound))
    return found


def square_exponential_moment() -> list[Comparison]:
    """B.3, in both directions."""
    found = []
    for (alpha, beta), k in product(CLASSES, (1.5, 2.0, 7.0)):
        moment = extremal_integral(partial(_square_exponential, k * beta), alpha, beta)
        found.append(Comparison(_case(alpha, beta, M=k * beta), moment, 1 + alpha / (k - 1)))
    for y, mass in product((0.5, 2.0, 6.0), (1e-6, 0.5)):
        least_alpha = subgaussian_alpha(Empirical([0, y], [1 - mass, mass]), 1.0)
        moment = 1 + mass * expm1(y * y)
        found.append(Comparison(f"mass {mass:g} at {y:g}", least_alpha, moment))
    return found


def bounded_support() -> list[Comparison]:
    """B.4, with all the mass on the sphere."""
    found = []
    for R, beta in product((0.1, 1.0, 3.0), (0.1, 1.0, 100.0)):
        least_alpha = subgaussian_alpha(Empirical(R * np.eye(3)), beta)
        found.append(Comparison(f"R={R:g}, beta={beta:g}", least_alpha, exp(R * R / beta)))
    return found


def _tail_of_maximum(u: float, N: int) -> float:
    """The chance that the largest of N standard exponential variables exceeds u."""
    return -expm1(N * log1p(-exp(-u)))


def expected_maximum() -> list[Comparison]:
    """B.5: the layer-cake integral for the maximum, against the bound in its proof."""
    end = 60  # even for a million variables, the tail is 1e-20 there
    found = []
    for (alpha, beta), N in product(CLASSES, (1, 10, 1000, 10**6)):
        mean_maximum, _ = quad(_tail_of_maximum, 0, end, args=(N,))
        mean_square = beta * (log(alpha) + mean_maximum)
        bound = 2 * beta * (log(N) + log1p(alpha))
        found.append(Comparison(_case(alpha, beta, N=N), mean_square, bound))
    return found


def conditioning() -> list[Comparison]:
    """B.6, with the repaired factor."""
    found = []
    for (alpha, beta), k, decay in product(CLASSES, (2.0, 3.0, 7.0), (0.5, 4.0, 16.0)):
        R = sqrt(beta * (log(alpha) + decay))
        mass_outside = exp(-decay)
        f = partial(_square_exponential, k * beta)
        mean = extremal_integral(f, alpha, beta)
        part_outside = extremal_integral(f, alpha, beta, beyond=R)
        # The mean less the conditioned mean, in a form where nothing large cancels.
        change = abs(part_outside - mass_outside * mean) / (1 - mass_outside)
        bound = formulas.corrected_conditioning_bound(R, k, alpha, beta)
        found.append(Comparison(_case(alpha, beta, k=k, R=R), change, bound))
    return found


def empirical_class() -> list[Comparison]:
    """B.7: the exact worst failure probability, with rho at its limit k / 2."""
    found = []
    for alpha, k, N in product((1.0, 3.0, 100.0), (2.01, 7.0), (1, 4, 16, 128)):
        alpha_hat, _ = formulas.empirical_class(alpha, 1, k)
        chance = escape_probability(N, alpha, alpha_hat, k)
        bound = 2 * alpha * N ** (1 - k / 2)
        found.append(Comparison(f"alpha={alpha:g}, k={k:g}, N={N}", chance, bound))
    return found


def _classes_and_radii() -> list[tuple[float, float, float]]:
    """Each class's alpha and beta, with radii R from inside its bulk to far out in its tail."""
    grid = product(CLASSES, (0.3, 1.0, 3.0, 10.0))
    return [(alpha, beta, scaled_radius * sqrt(beta)) for (alpha, beta), scaled_radius in grid]


def projection() -> list[Comparison]:
    """B.10. The test function |x| shows that the cost of projecting is W1 itself."""
    found = []
    for alpha, beta, R in _classes_and_radii():
        cost = extremal_integral(partial(_excess, R), alpha, beta, beyond=R)
        bound = formulas.projection_bound(R, alpha, beta)
        found.append(Comparison(_case(alpha, beta, R=R), cost, bound))
    return found


def tail_moment() -> list[Comparison]:
    """B.11: the integral of 1 + |x| outside a ball."""
    found = []
    for alpha, beta, R in _classes_and_radii():
        moment = extremal_integral(lambda r: 1 + r, alpha, beta, beyond=R)
        bound = alpha * (beta / (2 * R) + 1 + R) * exp(-R * R / beta)
        found.append(Comparison(_case(alpha, beta, R=R), moment, bound))
    return found


def tilted_tail_moments() -> list[Comparison]:
    """B.12, both lines."""
    found = []
    for (alpha, beta, R), scaled_tilt in product(_classes_and_radii(), (0.1, 1.0, 3.0, 10.0)):
        tilt = scaled_tilt / sqrt(beta)
        common = alpha * tilt * exp(beta * tilt**2 / 2 - R * R / (2 * beta))
        factors = [beta / R + tilt * beta**2 / R**2, tilt * beta**2 / R + 2 * beta]
        for power, factor in enumerate(factors):
            f = partial(_tilted_excess, tilt, R, power)
            moment = extremal_integral(f, alpha, beta, beyond=R)
            case = f"line {power + 1}, {_case(alpha, beta, tilt=tilt, R=R)}"
            found.append(Comparison(case, moment, common * factor))
    return found
