"""Laws on the line that sit at the edge of the sub-Gaussian class, or beyond it."""

import numpy as np
from scipy.special import erfc, erfcx, gamma, gammaln

from .. import validate as check
from ..measures import Empirical, Measure, lattice
from ..validate import Array
from ._numerics import in_blocks, log_gamma_tail
from .radial import supremum

__all__ = ["ExpPower", "Extremal"]


class Extremal(Measure):
    r"""The symmetric law on the line with the heaviest tail in :math:`\mathrm{SG}_{\alpha,\beta}`.

    :math:`\mu(|y| > r) = \min(1, \alpha e^{-r^2/\beta})`. In other words
    :math:`y^2 = \beta(\log\alpha + X)`, with :math:`X` a standard exponential variable.
    """

    alpha: float
    beta: float

    def __init__(self, alpha: float, beta: float) -> None:
        self.alpha, self.beta = check.number("alpha", alpha, 1), check.positive("beta", beta)
        self.dim, self.cov = 1, check.matrix("cov", self.beta * (1 + np.log(self.alpha)))

    def __repr__(self) -> str:
        return f"Extremal(alpha={self.alpha}, beta={self.beta})"

    def _tilted_mean(self, t: Array) -> Array:
        # With beta = 1 the density is alpha |y| exp(-y^2) on |y| > a. Integration by parts gives
        # the moments J_k(m) of exp(2 m y - y^2) over y > a, here all divided by its maximum.
        a, half = np.sqrt(np.log(self.alpha)), np.sqrt(self.beta) * np.abs(t) / 2
        edge = np.exp(-(np.maximum(half - a, 0) ** 2))

        def moments(m: Array, at_edge: Array) -> tuple[Array, Array]:
            j0 = np.where(m > a, erfc(a - m), at_edge * erfcx(np.abs(a - m))) * np.sqrt(np.pi) / 2
            j1 = m * j0 + at_edge / 2
            return j1, m * j1 + (a * at_edge + j0) / 2

        right, left = moments(half, edge), moments(-half, edge * np.exp(-4 * a * half))
        return np.sign(t) * np.sqrt(self.beta) * (right[1] - left[1]) / (right[0] + left[0])

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        radii = np.sqrt(self.beta * (np.log(self.alpha) + rng.exponential(size=n)))
        return radii * rng.choice([-1.0, 1.0], size=n)

    def _nodes(self, radius: float, spacing: float) -> Empirical:
        inner = np.sqrt(self.beta * np.log(self.alpha))
        steps = lattice(1, radius, spacing)[:, 0]
        radii = inner + spacing / 2 + steps[steps >= 0]  # midpoints of cells from the inner edge
        radii = radii[radii <= radius]
        if not len(radii):
            raise ValueError(f"radius must exceed {inner + spacing / 2:g} to reach any mass")
        nodes = np.concatenate([-radii[::-1], radii])
        log_density = np.log(np.abs(nodes)) - nodes**2 / self.beta
        return Empirical.from_log_weights(nodes, log_density, normalize=True)

    def _beta(self, alpha: float) -> float:
        if alpha >= self.alpha:
            return self.beta
        return self.beta * np.log(self.alpha) / np.log(alpha) if alpha > 1 else np.inf


class ExpPower(Measure):
    r"""The law on the line with density proportional to :math:`\exp(-|y|^p)`.

    It is sub-Gaussian only for :math:`p \ge 2`. The power must exceed 1, since otherwise large
    tilts have no mean. The tilted mean comes from Gauss-Legendre quadrature around the tilted
    mode, and is accurate to about 1e-8.
    """

    p: float

    def __init__(self, p: float) -> None:
        self.p = check.number("p", p, 1, strict=True)
        self.dim, self.cov = 1, check.matrix("cov", gamma(3 / self.p) / gamma(1 / self.p))

    def __repr__(self) -> str:
        return f"ExpPower(p={self.p})"

    def _tilted_mean(self, t: Array) -> Array:
        return in_blocks(self._tilted_block, t, 96)

    def _tilted_block(self, t: Array) -> Array:
        means = (np.abs(t) / self.p) ** (1 / (self.p - 1))  # the mode
        # Further out the mode equals the mean to more digits than quadrature would keep.
        near = means[:, 0] ** self.p < 1e12
        means[near] = self._integrate(np.abs(t[near]), means[near])
        return np.sign(t) * means

    def _integrate(self, t: Array, mode: Array) -> Array:
        def log_density(y: Array) -> Array:
            return t * (y - mode) - np.abs(y) ** self.p + mode**self.p

        def edge(direction: int) -> Array:
            step = np.full_like(mode, direction / 64)
            while (short := log_density(mode + step) > -45).any():
                step[short] *= 1.5
            return mode + step

        low, high = edge(-1), edge(1)
        kink = np.maximum(low, 0)
        nodes, weights = np.polynomial.legendre.leggauss(96)
        # Crowd the nodes towards the ends of each piece, where the kink at 0 lies.
        nodes, weights = np.sin(np.pi / 2 * nodes), weights * np.cos(np.pi / 2 * nodes)
        mass, moment = np.zeros_like(mode), np.zeros_like(mode)
        for start, stop in ((low, kink), (kink, mode), (mode, high)):
            y = start + (stop - start) * (nodes + 1) / 2
            density = np.exp(log_density(y)) * weights * (stop - start)
            mass += density.sum(axis=1, keepdims=True)
            moment += (density * (y - mode)).sum(axis=1, keepdims=True)
        return mode + moment / mass

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.gamma(1 + 1 / self.p, size=n) ** (1 / self.p) * rng.uniform(-1, 1, size=n)

    def _log_density(self, y: Array) -> Array:
        return -(np.abs(y[:, 0]) ** self.p)

    def _beta(self, alpha: float) -> float:
        return np.inf if self.p < 2 else supremum(self._log_tail, [np.sqrt(self.cov[0, 0])], alpha)

    def _log_tail(self, r: Array) -> Array:
        x = r**self.p
        flat = np.log1p(-np.minimum(r / np.exp(gammaln(1 + 1 / self.p)), 1))
        return np.where(x < 1e-20, flat, log_gamma_tail(1 / self.p, x))
