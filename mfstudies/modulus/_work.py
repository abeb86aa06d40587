"""Count the work in advance, since arbitrary precision is far slower than float64."""

from collections.abc import Iterator

import numpy as np

import mfcore as mf

#: The most products that a call may need. Each takes a few microseconds.
MAX_PRODUCTS = 2.4e7

#: An exponential takes about as long as this many products.
PRODUCTS_PER_EXP = 10


def leaves(model: mf.Transformer) -> Iterator[mf.Layer]:
    """The layers of `model`, with each Residual replaced by the layers of its branch."""
    for layer in model.layers:
        if isinstance(layer, mf.Residual):
            yield from leaves(layer.branch)
        else:
            yield layer


def products(model: mf.Transformer, atoms: int, pairs: int) -> int:
    """Roughly the products that it takes to push and compare so many pairs, of `atoms` each."""
    per_atom = atoms * model.output_dim  # its distances to the other measure's atoms
    for layer in leaves(model):
        weights = [value for value in vars(layer).values() if isinstance(value, np.ndarray)]
        per_atom += sum(array.size for array in weights)
        if isinstance(layer, mf.Attention):
            per_key = 2 * layer.input_dim + PRODUCTS_PER_EXP  # its score, and its part in the mean
            per_atom += len(layer.A) * atoms * per_key
    return 2 * pairs * atoms * per_atom


def require_affordable(count: int) -> None:
    """Refuse, before it starts, work that would take minutes."""
    if count > MAX_PRODUCTS:
        raise ValueError(
            f"too large: the pairs need {count:.1e} products in arbitrary precision to pass "
            f"through this model, and the limit is {MAX_PRODUCTS:.1e}. Use fewer layers, "
            "dimensions or ells"
        )
