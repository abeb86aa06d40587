"""Write a ReLU network as formulas in a token's coordinates.

An affine form in a token of dimension d is a row of d + 1 numbers: its coefficients, and then its
constant. Forms are stacked in arrays of shape (count, d + 1), and are added and scaled like the
values that they stand for. With ``x, one = coordinates(2)``, the form ``x[:1] - 3 * one`` stands
for x_1 - 3.
"""

import numpy as np

from mfcore.layers import FeedForward
from mfcore.validate import Array


def coordinates(dim: int) -> tuple[Array, Array]:
    """The `dim` forms of a token's coordinates, and the one form of the constant 1."""
    forms = np.eye(dim + 1)
    return forms[:-1], forms[-1:]


def network(kept: Array, units: Array, mix: Array, shift: Array | float = 0.0) -> FeedForward:
    """The network ``mix @ (kept, ReLU(units)) + shift``, of two stacks of forms.

    `mix` has a row for each output coordinate. Its columns are for the forms of `kept`, and then
    for those of `units`. A value that is kept passes through the ReLU as x = ReLU(x) - ReLU(-x).
    """
    inner = np.vstack([-kept, kept, units])
    outer = np.hstack([-mix[:, : len(kept)], mix])
    return FeedForward(
        W1=inner[:, :-1], W2=outer, b1=inner[:, -1], b2=np.broadcast_to(shift, len(mix))
    )
