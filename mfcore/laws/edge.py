"""Laws on the line that sit at the edge of the sub-Gaussian class, or beyond it."""

import numpy as np
from scipy.special import erfc, erfcx, gamma, gammaln

from .. import validate as check
from ..measures import Empirical, Measure, lattice
from ..validate import Array
from ._numerics import in_blocks, log_gamma_tail
from .radial import beta_from_tail

__all__ = ["ExpPower", "Extremal"]

#: The Gauss-Legendre nodes on each piece of an `ExpPower`'s tilted density.
_NODES = 96

#: That density is cut off where its logarithm is this far below its peak: at 3e-20 of it.
_CUT_OFF = 45

#: The search for the cut-off starts with this step, and lengthens it by this factor.
_FIRST_STEP = 1 / 64
_STEP_GROWTH = 1.5

#: Beyond this |mode|^p, the mode equals the mean to more digits than quadrature would keep.
_FAR_MODE = 1e12

#: Below this |y|^p, the density is flat to float64's precision.
_FLAT = 1e-20


class Extremal(Measure):
    r"""The symmetric law on the line with the heaviest tail in :math:`\mathrm{SG}_{\alpha,\beta}`.

    :math:`\mu(|y| > r) = \min(1, \alpha e^{-r^2/\beta})`. In other words
    :math:`y^2 = \beta(\log\alpha + X)`, with :math:`X` a standard exponential variable.
    """

    alpha: float
    beta: float

    def __init__(self, alpha: float, beta: float) -> None:
        self.alpha = check.number("alpha", alpha, 1)
        self.beta = check.positive("beta", beta)
        self.dim = 1
        self.cov = check.matrix("cov", self.beta * (1 + np.log(self.alpha)))

    def __repr__(self) -> str:
        return f"Extremal(alpha={self.alpha}, beta={self.beta})"

    def _tilted_mean(self, t: Array) -> Array:
        # In units where beta = 1, the density is alpha |y| exp(-y^2) on |y| > inner. Tilted by t
        # it is |y| exp(2 centre y - y^2), up to a constant. By symmetry, take centre >= 0.
        inner = np.sqrt(np.log(self.alpha))
        centre = np.sqrt(self.beta) * np.abs(t) / 2
        # The exponential at the two inner edges, as a share of its largest value on the support.
        at_right_edge = np.exp(-(np.maximum(centre - inner, 0) ** 2))
        at_left_edge = at_right_edge * np.exp(-4 * inner * centre)

        right_mass, right_moment = _half_line_moments(centre, inner, at_right_edge)
        left_mass, left_moment = _half_line_moments(-centre, inner, at_left_edge)
        moment = np.sign(t) * np.sqrt(self.beta) * (right_moment - left_moment)
        return moment / (right_mass + left_mass)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        radii = np.sqrt(self.beta * (np.log(self.alpha) + rng.exponential(size=n)))
        return radii * rng.choice([-1.0, 1.0], size=n)

    def _nodes(self, radius: float, spacing: float) -> Empirical:
        inner = np.sqrt(self.beta * np.log(self.alpha))
        steps = lattice(1, radius, spacing)[:, 0]
        radii = inner + spacing / 2 + steps[steps >= 0]  # midpoints of cells from the inner edge
        radii = radii[radii <= radius]
        if len(radii) == 0:
            raise ValueError(f"radius must exceed {inner + spacing / 2:g} to reach any mass")
        nodes = np.concatenate([-radii[::-1], radii])
        log_density = np.log(np.abs(nodes)) - nodes**2 / self.beta
        return Empirical.from_log_weights(nodes, log_density, normalize=True)

    def _beta(self, alpha: float) -> float:
        if alpha >= self.alpha:
            return self.beta
        if alpha == 1:  # the law has no mass near the origin
            return np.inf
        return self.beta * np.log(self.alpha) / np.log(alpha)  # its inner edge binds


def _half_line_moments(centre: Array, edge: float, at_edge: Array) -> tuple[Array, Array]:
    """The integrals of y f(y) and y^2 f(y) over y > edge, by parts.

    Here f(y) is proportional to exp(2 centre y - y^2). It equals `at_edge` at the edge, and is 1 at
    its peak if that lies beyond the edge.
    """
    with_peak = erfc(edge - centre)
    without_peak = at_edge * erfcx(np.abs(edge - centre))
    zeroth = np.where(centre > edge, with_peak, without_peak) * np.sqrt(np.pi) / 2
    first = centre * zeroth + at_edge / 2
    second = centre * first + (edge * at_edge + zeroth) / 2
    return first, second


class ExpPower(Measure):
    r"""The law on the line with density proportional to :math:`\exp(-|y|^p)`.

    It is sub-Gaussian only for :math:`p \ge 2`. The power must exceed 1, since otherwise large
    tilts have no mean. The tilted mean comes from Gauss-Legendre quadrature around the tilted
    mode, and is accurate to about 1e-8.
    """

    p: float

    def __init__(self, p: float) -> None:
        self.p = check.number("p", p, 1, strict=True)
        self.dim = 1
        self.cov = check.matrix("cov", gamma(3 / self.p) / gamma(1 / self.p))

    def __repr__(self) -> str:
        return f"ExpPower(p={self.p})"

    def _tilted_mean(self, t: Array) -> Array:
        return in_blocks(self._tilted_block, t, _NODES)

    def _tilted_block(self, t: Array) -> Array:
        """The tilted means, for tilts of shape (m, 1)."""
        strengths = np.abs(t)
        modes = (strengths / self.p) ** (1 / (self.p - 1))
        near = modes[:, 0] ** self.p < _FAR_MODE
        means = modes.copy()
        means[near] = self._integrate(strengths[near], modes[near])
        return np.sign(t) * means

    def _log_tilted_density(self, y: Array, t: Array, mode: Array) -> Array:
        """It is 0 at the mode."""
        return t * (y - mode) - np.abs(y) ** self.p + mode**self.p

    def _cut_off(self, t: Array, mode: Array, direction: int) -> Array:
        """A place on this side of the mode beyond which the tilted density is negligible."""
        step = np.full_like(mode, direction * _FIRST_STEP)
        while True:
            too_short = self._log_tilted_density(mode + step, t, mode) > -_CUT_OFF
            if not too_short.any():
                return mode + step
            step[too_short] *= _STEP_GROWTH

    def _integrate(self, t: Array, mode: Array) -> Array:
        """The means under tilts t >= 0, by quadrature on three pieces that avoid the kink at 0."""
        low = self._cut_off(t, mode, -1)
        high = self._cut_off(t, mode, 1)
        kink = np.maximum(low, 0)

        # Crowd the nodes towards the ends of each piece, where the kink lies.
        plain_nodes, plain_weights = np.polynomial.legendre.leggauss(_NODES)
        nodes = np.sin(np.pi / 2 * plain_nodes)
        weights = plain_weights * np.cos(np.pi / 2 * plain_nodes)

        mass = np.zeros_like(mode)
        moment = np.zeros_like(mode)  # about the mode
        for start, stop in ((low, kink), (kink, mode), (mode, high)):
            y = start + (stop - start) * (nodes + 1) / 2  # (m, _NODES)
            masses = np.exp(self._log_tilted_density(y, t, mode)) * weights * (stop - start)
            mass += masses.sum(axis=1, keepdims=True)
            moment += (masses * (y - mode)).sum(axis=1, keepdims=True)
        return mode + moment / mass

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        # The law is a mixture of uniform laws on intervals about 0.
        half_widths = rng.gamma(1 + 1 / self.p, size=n) ** (1 / self.p)
        return half_widths * rng.uniform(-1, 1, size=n)

    def _log_density(self, y: Array) -> Array:
        return -(np.abs(y[:, 0]) ** self.p)

    def _beta(self, alpha: float) -> float:
        if self.p < 2:
            return np.inf
        deviation = np.sqrt(self.cov[0, 0])
        return beta_from_tail(self._log_tail, [deviation], alpha)

    def _log_tail(self, radii: Array) -> Array:
        """At least log P(|y| > r). The variable |y|^p has a gamma law."""
        powers = radii**self.p
        # For a large p the power underflows well away from 0, but there the density is flat.
        flat_mass = radii / np.exp(gammaln(1 + 1 / self.p))
        log_flat_tail = np.log1p(-np.minimum(flat_mass, 1))
        return np.where(powers < _FLAT, log_flat_tail, log_gamma_tail(1 / self.p, powers))
