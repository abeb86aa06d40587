"""Layers that act on each token alone."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .. import validate as check
from ..measures import Measure
from ..validate import Array
from .base import AffineMap, Layer

#: A network works on blocks of tokens whose hidden units stay in the processor's cache. A block
#: has at least `FEWEST_ROWS` tokens, or reading the weights would take most of the time.
CACHED_NUMBERS = 2**16
FEWEST_ROWS = 64

#: The slope of each activation stays within this distance of 1/2. GELU's is farthest at sqrt(2).
SLOPE_RANGE = {"relu": 0.5, "gelu": 0.62891}


class Affine(Layer):
    r"""The map :math:`x \mapsto Mx + b`, which ignores the context.

    Parameters
    ----------
    matrix : (k, d) array
    shift : (k,) array, optional
    """

    matrix: Array
    shift: Array
    uses_context = False

    def __init__(self, matrix: ArrayLike, shift: ArrayLike | None = None) -> None:
        self.matrix = check.matrix("matrix", matrix)
        self.output_dim, self.input_dim = self.matrix.shape
        if shift is None:
            shift = np.zeros(self.output_dim)
        self.shift = check.vector("shift", shift, self.output_dim)

    @property
    def lipschitz_bound(self) -> float:  # type: ignore[override]
        """The operator norm of the matrix."""
        return float(np.linalg.norm(self.matrix, 2))

    def __call__(self, mu: Measure | None, x: ArrayLike) -> Array:
        """The image of each row of `x`. The context may be None."""
        return check.points("x", x, self.input_dim) @ self.matrix.T + self.shift

    def _affine(self, mu: Measure) -> AffineMap:
        return self.matrix, self.shift


class FeedForward(Layer):
    r"""The network :math:`\phi(x) = W_2\,\mathrm{ReLU}(W_1 x + b_1) + b_2` (eq. 2.4).

    It has no skip connection and ignores the context. The paper's form has no biases.

    Parameters
    ----------
    W1 : (hidden, d) array
    W2 : (k, hidden) array
    b1, b2 : (hidden,) and (k,) arrays, optional
    activation : "relu" or "gelu"
        GELU is the exact one: :math:`z` times the standard normal distribution function at it.
    """

    W1: Array
    W2: Array
    b1: Array
    b2: Array
    activation: str = "relu"
    uses_context = False

    def __init__(
        self,
        W1: ArrayLike,
        W2: ArrayLike,
        b1: ArrayLike | None = None,
        b2: ArrayLike | None = None,
        activation: str = "relu",
    ) -> None:
        if activation not in ("relu", "gelu"):
            raise ValueError(f'activation must be "relu" or "gelu", got {activation!r}')
        self.activation = activation
        self.W1 = check.matrix("W1", W1)
        self.W2 = check.matrix("W2", W2)
        hidden = len(self.W1)
        if self.W2.shape[1] != hidden:
            raise ValueError(
                f"W2 must have shape (k, {hidden}) to match the rows of W1, "
                f"got shape {self.W2.shape}"
            )
        self.b1 = check.vector("b1", np.zeros(hidden) if b1 is None else b1, hidden)
        self.b2 = check.vector("b2", np.zeros(len(self.W2)) if b2 is None else b2, len(self.W2))

    @property
    def input_dim(self) -> int:  # type: ignore[override]
        """d, the dimension of a token before the network."""
        return self.W1.shape[1]

    @property
    def output_dim(self) -> int:  # type: ignore[override]
        """k, the dimension of a token after it."""
        return len(self.W2)

    @property
    def lipschitz_bound(self) -> float:  # type: ignore[override]
        r"""An upper bound on :math:`\mathrm{Lip}(\phi)`.

        The Jacobian is :math:`W_2 (\tfrac12 I + S) W_1`, where the diagonal matrix :math:`S` has
        entries of size at most :math:`s`: 0.5 for ReLU, and 0.629 for GELU. That gives
        :math:`\tfrac12\|W_2 W_1\| + s\|W_2\|\,\|W_1\|`. For a ReLU network on the line without
        biases, the constant itself is returned.
        """
        if self.activation == "relu" and self.input_dim == 1 and not self.b1.any():
            slopes = self.W2 @ np.maximum(self.W1 * [1, -1], 0)  # to the right, and to the left
            return float(np.linalg.norm(slopes, axis=0).max())
        norm_of_product = np.linalg.norm(self.W2 @ self.W1, 2)
        product_of_norms = np.linalg.norm(self.W2, 2) * np.linalg.norm(self.W1, 2)
        return float(norm_of_product / 2 + SLOPE_RANGE[self.activation] * product_of_norms)

    def __repr__(self) -> str:
        gelu = ", gelu" if self.activation == "gelu" else ""
        return f"FeedForward({self.input_dim} -> {len(self.W1)} -> {self.output_dim}{gelu})"

    def __call__(self, mu: Measure | None, x: ArrayLike) -> Array:
        r""":math:`\phi(x)` for each row of `x`, shape (m, k). The context may be None."""
        tokens = check.points("x", x, self.input_dim)
        check.fits(f"x, with {len(tokens):,} rows,", len(tokens) * max(self.W2.shape))
        output = np.empty((len(tokens), self.output_dim))
        block = max(FEWEST_ROWS, CACHED_NUMBERS // len(self.W1))
        for start in range(0, len(tokens), block):
            rows = slice(start, start + block)
            hidden = tokens[rows] @ self.W1.T
            hidden += self.b1
            if self.activation == "relu":
                np.maximum(hidden, 0, out=hidden)
            else:
                hidden *= special.ndtr(hidden)
            np.matmul(hidden, self.W2.T, out=output[rows])
        return output + self.b2


class LayerNorm(Layer):
    r"""Layer normalisation, :math:`g\odot(x - \bar x)/\sqrt{s^2 + \epsilon} + b`.

    Here :math:`\bar x` and :math:`s^2` are the mean and the variance of a token's coordinates.

    Parameters
    ----------
    dim : int
    gain, bias : (dim,) arrays, optional
        Ones and zeros by default.
    eps : float
        It must be positive, or the map would not be continuous.
    """

    uses_context = False

    def __init__(
        self,
        dim: int,
        gain: ArrayLike | None = None,
        bias: ArrayLike | None = None,
        eps: float = 1e-5,
    ) -> None:
        self.dim = self.input_dim = self.output_dim = check.count("dim", dim)
        self.gain = check.vector("gain", np.ones(dim) if gain is None else gain, dim)
        self.bias = check.vector("bias", np.zeros(dim) if bias is None else bias, dim)
        self.eps = check.positive("eps", eps)
        self.lipschitz_bound = float(np.abs(self.gain).max() / np.sqrt(self.eps))

    @property
    def radius(self) -> float:
        """No output is longer than this."""
        return float(np.abs(self.gain).max() * np.sqrt(self.input_dim) + np.linalg.norm(self.bias))

    def __call__(self, mu: Measure | None, x: ArrayLike) -> Array:
        """Each row of `x`, normalised. The context may be None."""
        tokens = check.points("x", x, self.input_dim)
        centred = tokens - tokens.mean(axis=1, keepdims=True)
        deviation = np.hypot.reduce(centred, axis=1, keepdims=True) / np.sqrt(self.input_dim)
        return self.gain * (centred / np.hypot(deviation, np.sqrt(self.eps))) + self.bias
