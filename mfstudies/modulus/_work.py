"""Count the work in advance, since arbitrary precision is far slower than float64."""

import numpy as np

import mfcore as mf
from mfcore.layers.stacks import leaves

#: The most products that a call may need. Each takes a few microseconds.
MAX_PRODUCTS = 2.4e7

#: An exponential takes about as long as this many products.
PRODUCTS_PER_EXP = 10

#: And the normal distribution function in a GELU, as long as this many.
PRODUCTS_PER_GELU = 40


def products(model: mf.Transformer, atoms: int, pairs: int) -> int:
    """Roughly the products that it takes to push and compare so many pairs, of `atoms` each."""
    per_atom = atoms * model.output_dim  # its distances to the other measure's atoms
    for layer in leaves(model):
        weights = [value for value in vars(layer).values() if isinstance(value, np.ndarray)]
        per_atom += sum(array.size for array in weights)
        if isinstance(layer, mf.Attention):
            per_key = 2 * layer.input_dim + PRODUCTS_PER_EXP  # its score, and its part in the mean
            per_atom += len(layer.A) * atoms * per_key
        if isinstance(layer, mf.FeedForward) and layer.activation == "gelu":
            per_atom += len(layer.W1) * PRODUCTS_PER_GELU
    return 2 * pairs * atoms * per_atom


def require_affordable(count: int) -> None:
    """Refuse, before it starts, work that would take minutes."""
    if count > MAX_PRODUCTS:
        raise ValueError(
            f"too large: the pairs need {count:.1e} products in arbitrary precision to pass "
            f"through this model, and the limit is {MAX_PRODUCTS:.1e}. Use fewer layers, "
            "dimensions or ells"
        )
