"""Read a reader's own attention weights from an .npy or .npz file."""

import os
from pathlib import Path

import numpy as np

from .floats import Floats
from .heads import Heads
from .numpy_files import checked_reals, read_named


def read_heads(path: str | os.PathLike[str], dim: int) -> Heads:
    """Read one layer's weights, in the convention of :class:`mfcore.Attention`.

    An .npz file holds ``A``, (H, d, d), for the scores <x, A y> with no factor 1/sqrt(d); a further
    row, (H, d + 1, d), acts on the query's constant 1 and so carries its bias. It may also hold
    ``V``, (H, k, d), and ``W``, (H, d, k), which default to identities. An .npy file is just ``A``.
    One head needs no leading axis. ``dim`` is d, the dimension of the tokens.
    """
    label = f"weights file {Path(path).name!r}"
    arrays = read_named(path, label, default="A")
    A, V, W = _checked_matrices(arrays, dim, label)
    count, value_rows, _ = V.shape

    Q, K = _factor(A)
    rank = K.shape[1]
    has_query_bias = A.shape[1] == dim + 1
    b_Q = Q[..., dim] if has_query_bias else np.zeros((count, rank))
    return Heads(
        Q=Q[..., :dim].astype(np.float32),
        K=K.astype(np.float32),
        V=V.astype(np.float32),
        W=W.astype(np.float32),
        b_Q=b_Q.astype(np.float32),
        b_K=np.zeros((count, rank), np.float32),
        b_V=np.zeros((count, value_rows), np.float32),
        b_W=np.zeros(dim, np.float32),
    )


def _checked_matrices(
    arrays: dict[str, np.ndarray], dim: int, label: str
) -> tuple[Floats, Floats, Floats]:
    """A, V and W, each with a leading axis for the heads, and with identities for those absent."""
    if "A" not in arrays or not arrays.keys() <= {"A", "V", "W"}:
        raise ValueError(f"{label} must hold A, and may hold V and W; it holds {sorted(arrays)}")
    stacks = {name: _as_stack(array, f"{label}: {name}") for name, array in arrays.items()}

    def wrong_shape(name: str, expected: str) -> ValueError:
        return ValueError(
            f"{label}: for tokens of dimension {dim}, {name} must have shape {expected}; "
            f"got {arrays[name].shape}"
        )

    A = stacks["A"]
    count = len(A)
    if A.shape[1:] not in ((dim, dim), (dim + 1, dim)):
        raise wrong_shape("A", f"(H, {dim}, {dim}) or (H, {dim + 1}, {dim})")

    V = stacks.get("V", _identities(count, dim, dim))
    rows = V.shape[1]
    if V.shape != (count, rows, dim):
        raise wrong_shape("V", f"({count}, k, {dim})")
    if "W" not in stacks and rows > dim:
        raise wrong_shape("V", f"({count}, k, {dim}) with k at most {dim}, unless W is given")

    W = stacks.get("W", _identities(count, dim, rows))
    if W.shape != (count, dim, rows):
        raise wrong_shape("W", f"({count}, {dim}, {rows})")
    return A, V, W


def _as_stack(array: np.ndarray, label: str) -> Floats:
    if array.ndim not in (2, 3):
        raise ValueError(f"{label} must be a matrix or a stack, got shape {array.shape}")
    return checked_reals(array, label).reshape(-1, *array.shape[-2:])


def _identities(count: int, rows: int, columns: int) -> Floats:
    return np.broadcast_to(np.eye(rows, columns), (count, rows, columns))


def _factor(A: Floats) -> tuple[Floats, Floats]:
    """Q and K with A = Q^T K to float32 accuracy, and as few rows as that allows."""
    left, singular, right = np.linalg.svd(A, full_matrices=False)
    is_significant = singular > np.finfo(np.float32).eps * singular[:, :1]
    rank = max(1, is_significant.sum(axis=1).max())
    Q = (left[..., :rank] * singular[:, None, :rank]).mT
    K = right[:, :rank]
    return Q, K
