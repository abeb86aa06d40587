"""The uniform law on a ball."""

import numpy as np

from .. import validate as check
from ..measures import Empirical, Measure, lattice
from ..validate import Array

#: So many terms of the continued fraction give a tilted mean to the precision of float64.
FRACTION_TERMS = 64


class UniformBall(Measure):
    r"""The uniform law on the centred ball of radius :math:`R` in :math:`\mathbb R^d`.

    The tilted mean points along :math:`t` and has length
    :math:`R\,I_{d/2+1}(R|t|) / I_{d/2}(R|t|)`, a ratio of modified Bessel functions.
    The edge of the ball makes `discretize` accurate to first order in the spacing only.
    """

    radius: float

    def __init__(self, dim: int, radius: float = 1.0) -> None:
        self.dim = check.count("dim", dim)
        self.radius = check.positive("radius", radius)

    @property
    def cov(self) -> Array:
        """The covariance, :math:`R^2 I / (d + 2)`."""
        return self.radius**2 / (self.dim + 2) * np.eye(self.dim)

    def __repr__(self) -> str:
        return f"UniformBall(dim={self.dim}, radius={self.radius})"

    def _tilted_mean(self, t: Array) -> Array:
        # Perron's continued fraction for I_v(z) / (z I_{v-1}(z)), with 2v = d + 2. It converges
        # at every z, whereas the Bessel functions themselves under- and overflow.
        z = self.radius * np.hypot.reduce(t, axis=1, keepdims=True, initial=0.0)
        order = self.dim + 2
        tail = np.zeros_like(z)
        for k in range(FRACTION_TERMS, 0, -1):
            tail = (order + 2 * k - 1) * z / (order + k + 2 * z - tail)
        return self.radius**2 * t / (order + z - tail)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        directions = rng.standard_normal((n, self.dim))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return self.radius * rng.random((n, 1)) ** (1 / self.dim) * directions

    def _nodes(self, radius: float, spacing: float) -> Empirical:
        return Empirical(lattice(self.dim, min(radius, self.radius), spacing))
