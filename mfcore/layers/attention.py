"""Multi-head attention."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .. import softmax
from .. import validate as check
from ..laws import Gaussian
from ..measures import Empirical, Measure
from ..validate import Array
from .base import AffineMap, Layer, measure_on


class Attention(Layer):
    r"""Multi-head attention with a skip connection (eq. 2.3).

    .. math:: \Gamma(\mu, x) = x + \sum_h W_h V_h \nabla Z_\mu(A_h^\top x)

    The score of query :math:`x` and key :math:`y` is :math:`\langle x, Ay\rangle`, with no
    factor :math:`1/\sqrt d`. The context lives in dimension d and the queries in d'.
    If A = 0 the heads are means, and take time linear in the number of tokens.

    Parameters
    ----------
    A : (d', d) or (H, d', d) array
    V : (k, d) or (H, k, d) array
    W : (d', k) or (H, d', k) array
        Numbers stand for 1 x 1 matrices. The attributes always have the head axis.
    skip : bool
        False leaves out the term :math:`x`. The rows of `W` then set the output's dimension.
    """

    A: Array
    V: Array
    W: Array
    skip: bool = True

    def __init__(self, A: ArrayLike, V: ArrayLike, W: ArrayLike, skip: bool = True) -> None:
        if not isinstance(skip, bool | np.bool_):
            raise TypeError(f"skip must be True or False, got {skip!r}")
        self.A = check.matrix("A", A, stack=True)
        self.V = check.matrix("V", V, stack=True)
        self.W = check.matrix("W", W, stack=True)
        self.skip = bool(skip)
        _require_matching_shapes(self.A, self.V, self.W, self.skip)

    @property
    def context_dim(self) -> int:
        """d, the dimension of the keys."""
        return self.A.shape[2]

    @property
    def input_dim(self) -> int:  # type: ignore[override]
        """d', the dimension of the queries."""
        return self.A.shape[1]

    @property
    def output_dim(self) -> int:  # type: ignore[override]
        """The number of rows of `W`, which is d' if there is a skip connection."""
        return self.W.shape[1]

    @property
    def c_A(self) -> float:
        r""":math:`c_A = \max_h \|A_h\|`, in the operator norm."""
        return float(np.linalg.norm(self.A, 2, axis=(1, 2)).max())

    def __repr__(self) -> str:
        skip = "" if self.skip else ", skip=False"
        return f"Attention({len(self.A)} heads, d={self.context_dim}, d'={self.input_dim}{skip})"

    def heads(self, mu: Measure, x: ArrayLike) -> Array:
        r""":math:`\mathrm{Att}(\mu, x)` of eq. 2.2 for each head, shape (H, m, k)."""
        context = measure_on("mu", mu, self.context_dim, "A")
        queries = check.points("x", x, self.input_dim)
        if self._same_scores(queries):
            self._admit(len(queries), keys=1)
            return self._values(context, queries[:1]).repeat(len(queries), axis=1)
        self._admit(len(queries), keys=len(context) if isinstance(context, Empirical) else 1)
        return self._values(context, queries)

    def _same_scores(self, queries: Array) -> bool:
        """Whether the queries agree in every coordinate that A reads, as they do when A = 0."""
        read = queries[:, self.A.any(axis=(0, 2))]
        return bool((read == read[0]).all())

    def _values(self, context: Measure, queries: Array) -> Array:
        tilts = (queries @ self.A).reshape(-1, self.context_dim)  # one row for each head and query
        if self.A.any():
            means = context.tilted_mean(tilts)
        else:
            means = np.tile(context.mean, (len(tilts), 1))
        return means.reshape(len(self.A), len(queries), -1) @ self.V.mT

    def __call__(self, mu: Measure, x: ArrayLike) -> Array:
        r""":math:`\Gamma(\mu, x)` for each row of `x`, shape (m, d')."""
        queries = check.points("x", x, self.input_dim)
        output = (self.heads(mu, queries) @ self.W.mT).sum(axis=0)
        return queries + output if self.skip else output

    def push(self, mu: Measure, eta: Measure | None = None) -> Measure:
        r""":math:`\Gamma(\mu,\cdot)_\#\mu`, or cross-attention :math:`\Gamma(\mu,\cdot)_\#\eta`.

        A cloud of queries gives a cloud with the same masses. A Gaussian context makes the map
        affine, so Gaussian queries stay Gaussian and a mixture stays a mixture. Anything else
        has no closed form and raises TypeError.
        """
        context = measure_on("mu", mu, self.context_dim, "A")
        if eta is None:
            role = "self-attention (a rectangular A needs eta)"
            return self._push(context, measure_on("mu", mu, self.input_dim, role), "mu")
        return self._push(context, measure_on("eta", eta, self.input_dim, "A"), "eta")

    def _affine(self, mu: Measure) -> AffineMap | None:
        if not isinstance(mu, Gaussian):
            return None
        values = self.W @ self.V
        matrix = (values @ mu.cov @ self.A.mT).sum(axis=0)
        if self.skip:
            matrix = matrix + np.eye(self.input_dim)
        return matrix, values.sum(axis=0) @ mu.mean

    def _causal(self, x: Array) -> Array:
        if self.context_dim != self.input_dim:
            raise ValueError(f"causal attention needs a square A, got shape {self.A.shape[1:]}")
        self._admit(len(x), keys=len(x) if self.A.any() else 1)
        running_means = x.cumsum(axis=0) / np.arange(1, len(x) + 1)[:, None]
        output = np.zeros((len(x), self.output_dim))
        for A, V, W in zip(self.A, self.V, self.W, strict=True):
            head = softmax.causal(x @ A, x, x @ V.T) if A.any() else running_means @ V.T
            output += head @ W.T
        return x + output if self.skip else output

    def _push_each(self, clouds: Array, weights: Array) -> Array:
        output = np.zeros((*clouds.shape[:2], self.output_dim))
        for A, V, W in zip(self.A, self.V, self.W, strict=True):
            if A.any():
                scores = clouds @ A @ clouds.mT + np.log(weights)  # (clouds, queries, keys)
                means = special.softmax(scores, axis=2) @ clouds
            else:
                means = (weights @ clouds)[:, None]
            output += means @ V.T @ W.T
        return clouds + output if self.skip else output

    def _admit(self, queries: int, keys: int) -> None:
        """Refuse a request that is too large, before any of it is allocated."""
        name = f"{len(self.A):,} heads on {queries:,} queries"
        softmax.require_pairs(len(self.A) * queries, keys, f"{name} and their keys")
        check.fits(name, len(self.A) * queries * max(*self.V.shape[1:], self.output_dim))


def _require_matching_shapes(A: Array, V: Array, W: Array, skip: bool) -> None:
    if not len(A) == len(V) == len(W):
        raise ValueError(
            f"A, V and W must have the same number of heads, got {len(A)}, {len(V)}, {len(W)}"
        )
    _, query_dim, key_dim = A.shape
    if V.shape[2] != key_dim:
        raise ValueError(
            f"V must have shape (k, {key_dim}) to match the columns of A, got shape {V.shape[1:]}"
        )
    output_dim = query_dim if skip else W.shape[1]
    wanted = (output_dim, V.shape[1])
    if W.shape[1:] != wanted:
        raise ValueError(
            f"W must have shape {wanted} to match the rows of A and V, got shape {W.shape[1:]}"
        )
