"""One layer's attention heads: as a trained model stores them, and as the paper writes them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mfcore.layers import Attention

from .attention import attend
from .floats import Floats, check_memory


def lift(points: ArrayLike) -> NDArray[np.float64]:
    """Append a coordinate equal to 1, (..., d) -> (..., d + 1), so that biases become linear."""
    array = np.asarray(points, dtype=np.float64)
    ones = np.ones((*array.shape[:-1], 1))
    return np.concatenate([array, ones], axis=-1)


def length_keeping_map(W: Floats) -> Floats:
    """For each matrix W_h in (H, d, k), a small R_h with |R_h v| = |W_h v| for every v."""
    return np.asarray(np.linalg.qr(W, mode="r"))


def _affine(x: Floats, weight: Floats, bias: Floats | None = None) -> Floats:
    """Apply each head's matrix and bias: (n, d), (H, r, d) and (H, r) -> (H, n, r)."""
    heads, rows, dim = weight.shape
    result_bytes = heads * len(x) * rows * x.itemsize
    # A caller holds three such arrays: queries, keys and values.
    check_memory(f"{heads:,} heads on {len(x):,} tokens", 3 * result_bytes)
    side_by_side = x @ weight.reshape(heads * rows, dim).T
    by_head = side_by_side.reshape(len(x), heads, rows).swapaxes(0, 1)
    shift = 0.0 if bias is None else bias[:, None]
    return np.add(by_head, shift, order="C")  # each head's rows then lie together in memory


@dataclass(frozen=True, eq=False, repr=False)
class Heads:
    """Multi-head attention with biases, from :meth:`Encoder.layers` or :func:`read_heads`.

    Head h scores the key y for the query x by <Q_h x + b_Q, K_h y + b_K>; any factor 1/sqrt(r) is
    already in ``Q`` and ``b_Q``. ``Q`` and ``K`` are (H, r, d), ``V`` is (H, k, d), ``W`` is
    (H, d, k), ``b_Q`` and ``b_K`` are (H, r), ``b_V`` is (H, k) and ``b_W`` is (d,).
    """

    Q: Floats
    K: Floats
    V: Floats
    W: Floats
    b_Q: Floats
    b_K: Floats
    b_V: Floats
    b_W: Floats

    def __len__(self) -> int:
        return len(self.Q)

    def __repr__(self) -> str:
        return f"Heads({len(self)} heads in dimension {self.Q.shape[-1]})"

    def __call__(self, x: Floats) -> Floats:
        """Self-attention and the skip connection on one sequence (n, d), as the model does it."""
        q, k, v = self.inputs(x)
        return self.mix(x, q, k, v)

    def inputs(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The model's own queries and keys, (H, n, r), and values, (H, n, k), of tokens (n, d)."""
        queries = _affine(x, self.Q, self.b_Q)
        keys = _affine(x, self.K, self.b_K)
        values = _affine(x, self.V, self.b_V)
        return queries, keys, values

    def mix(self, x: Floats, q: Floats, k: Floats, v: Floats) -> Floats:
        """The layer's output, (n, d), on one sequence, from its :meth:`inputs`."""
        outputs = [attend(q[head], k[head], v[head]) for head in range(len(self))]
        side_by_side = np.hstack(outputs)  # (n, H k)
        output_map = self.W.swapaxes(0, 1).reshape(x.shape[1], -1)  # (d, H k)
        return x + side_by_side @ output_map.T + self.b_W

    def paper_form(self) -> Attention:
        """The same layer as eq. 2.3, with no biases, on tokens lifted to (x, 1) by :func:`lift`.

        A_h = [Q_h b_Q]^T [K_h 0]: the key bias shifts all of a query's scores alike and cancels.
        V_h takes the value bias as a last column, and a last row that reads the constant 1, through
        which W_h adds its share of the output bias. The output's last coordinate is again 1.
        """
        count, rows, dim = self.V.shape
        stack_bytes = count * (dim + 1) ** 2 * np.dtype(np.float64).itemsize
        check_memory(f"{count:,} heads in dimension {dim}", 3 * stack_bytes)  # A, V and W

        A = np.zeros((count, dim + 1, dim + 1))
        A[:, :, :dim] = self._lifted_Q().mT @ self.K.astype(np.float64)

        V = np.zeros((count, rows + 1, dim + 1))
        V[:, :rows, :dim] = self.V
        V[:, :rows, dim] = self.b_V
        V[:, rows, dim] = 1.0

        W = np.zeros((count, dim + 1, rows + 1))
        W[:, :dim, :rows] = self.W
        W[:, :dim, rows] = self.b_W.astype(np.float64) / count
        return Attention(A, V, W)

    def norms(self) -> Floats:
        """The operator norm of each A_h of :meth:`paper_form`, (H,), from its low-rank factors."""
        small = length_keeping_map(self._lifted_Q().mT) @ self.K.astype(np.float64)
        singular_values = np.linalg.svd(small, compute_uv=False)
        return singular_values[:, 0]

    def project(self, tokens: Floats) -> tuple[Floats, Floats, Floats]:
        """Queries and keys, (H, n, r), and values, (H, n, k), of ``tokens`` (n, d).

        They are for comparing contexts with :func:`attend`. Keys and values are centred, which
        changes no difference between two outputs, and the values are in coordinates in which such
        a difference has the length that it has after W_h.
        """
        numbers_per_token = self.b_Q.size + self.b_K.size + self.b_V.size
        size = len(tokens) * numbers_per_token * tokens.itemsize
        check_memory(f"{len(self):,} heads on {len(tokens):,} tokens", size)

        mean = tokens.mean(axis=0, dtype=np.float64).astype(tokens.dtype)
        centred = tokens - mean
        queries = _affine(tokens, self.Q, self.b_Q)
        keys = _affine(centred, self.K)
        values = _affine(centred, length_keeping_map(self.W) @ self.V)
        return queries, keys, values

    def _lifted_Q(self) -> NDArray[np.float64]:
        """[Q_h b_Q], which acts on (x, 1): (H, r, d + 1)."""
        return np.concatenate([self.Q, self.b_Q[..., None]], axis=-1).astype(np.float64)
