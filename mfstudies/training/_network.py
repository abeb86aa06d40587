"""The transformer as JAX arrays: its first weights, its forward pass, and its export.

Block i takes tokens of dimension ``dims[i]`` to dimension ``dims[i + 1]``.
"""

from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfcore.layers import Attention, FeedForward, Transformer
from mfcore.validate import Array

# Arrays with a leading axis over the blocks. Every block is padded with zeros to the full width,
# so that one compiled block serves them all. A mask keeps the padding at zero.
Weights = dict[str, Any]

BIASES = ("b1", "b2")
#: At the start, a block's new coordinates are random linear functions of this size.
NEW_COORDINATE_SCALE = 0.3
#: The first biases have this size, which puts the ReLUs' kinks among tokens of unit size.
KINK_SCALE = 0.5
#: Attention starts weak, so that the whole model starts near the identity.
ATTENTION_SCALE = 0.1


def initial_weights(
    dims: list[int], width: int, hidden: int, heads: int, biases: bool, rng: np.random.Generator
) -> tuple[Weights, Weights]:
    """Weights near the identity map, and a mask that is 1 on the entries to be trained."""
    shapes: dict[str, tuple[int, ...]] = {
        "W1": (hidden, width),
        "b1": (hidden,),
        "W2": (width, hidden),
        "b2": (width,),
    }
    if heads:
        shapes["A"] = (heads, width, width)
        shapes["V"] = (heads, width, width)
    blocks = len(dims) - 1
    weights = {name: np.zeros((blocks, *shape), np.float32) for name, shape in shapes.items()}
    mask = {name: np.zeros_like(stack) for name, stack in weights.items()}

    for block, (dim_in, dim_out) in enumerate(pairwise(dims)):
        values = _linear_network(dim_in, dim_out, hidden, biases, rng)
        if heads:
            for name in ("A", "V"):
                normal = rng.standard_normal((heads, dim_in, dim_in))
                values[name] = ATTENTION_SCALE * normal / dim_in**0.5
        for name, value in values.items():
            corner = tuple(slice(length) for length in value.shape)
            weights[name][block][corner] = value
            mask[name][block][corner] = 1
    return weights, mask


def _linear_network(
    dim_in: int, dim_out: int, hidden: int, biases: bool, rng: np.random.Generator
) -> dict[str, Array]:
    """A ReLU network that keeps a token's coordinates, as far as `dim_out` has room for them.

    It has no skip connection, so its units come in pairs, and pass on u = ReLU(u) - ReLU(-u).
    If `hidden` is odd, the spare unit starts unused.
    """
    pairs, spare = divmod(hidden, 2)
    orthonormal, _ = np.linalg.qr(rng.standard_normal((pairs, dim_in)))
    up = orthonormal * (pairs / dim_in) ** 0.25
    linear = np.eye(dim_out, dim_in)
    linear[dim_in:] = NEW_COORDINATE_SCALE * rng.standard_normal(linear[dim_in:].shape)
    down = linear @ np.linalg.pinv(up)
    values = {
        "W1": np.vstack([up, -up, up[:spare]]),
        "W2": np.hstack([down, -down, np.zeros((dim_out, spare))]),
    }
    # Drawn with or without biases, so that the later weights are the same either way.
    kinks = KINK_SCALE * rng.standard_normal(pairs)
    if biases:
        values["b1"] = np.concatenate([kinks, -kinks, -kinks[:spare]])
        values["b2"] = -down @ kinks
    return values


def forward(weights: Weights, clouds: jax.Array, masses: jax.Array) -> jax.Array:
    """Eq. 2.5 on padded clouds of shape (count, N, width), each being its own context.

    `masses` has shape (count, N). It is 0 for a token that only fills a cloud up.
    """
    log_masses = jnp.log(masses / masses.max(-1, keepdims=True))
    outputs, _ = jax.lax.scan(partial(_block, log_masses), clouds, weights)
    return outputs


def _block(log_masses: jax.Array, clouds: jax.Array, block: Weights) -> tuple[jax.Array, None]:
    """One block, as a step of `jax.lax.scan`, which has nothing to collect."""
    if "A" in block:
        clouds = clouds + _attention(clouds, log_masses, block["A"], block["V"])
    units = jax.nn.relu(clouds @ block["W1"].T + block["b1"])
    return units @ block["W2"].T + block["b2"], None


def _attention(clouds: jax.Array, log_masses: jax.Array, A: jax.Array, V: jax.Array) -> jax.Array:
    """The sum of the heads, shaped like `clouds`. A and V have shape (heads, width, width)."""
    count, tokens, width = clouds.shape
    # One row for each (token, head) pair turns all heads into a single matrix product.
    side_by_side = A.transpose(1, 0, 2).reshape(width, -1)  # (width, heads * width)
    queries = (clouds @ side_by_side).reshape(count, -1, width)
    scores = queries @ clouds.mT + log_masses[:, None]  # (count, tokens * heads, tokens)
    tilts = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
    means = (tilts @ clouds) / tilts.sum(-1, keepdims=True)
    return means.reshape(count, tokens, -1) @ V.mT.reshape(-1, width)


def export(weights: Weights, dims: list[int], biases: bool) -> Transformer:
    """Strip the padding. Only the product W V matters, so V holds it and W is the identity."""
    layers: list[Attention | FeedForward] = []
    for place, (dim_in, dim_out) in enumerate(pairwise(dims)):
        block = {name: stack[place] for name, stack in weights.items()}
        if "A" in block:
            A = block["A"][:, :dim_in, :dim_in]
            V = block["V"][:, :dim_in, :dim_in]
            layers.append(Attention(A, V, np.broadcast_to(np.eye(dim_in), V.shape)))
        W1 = block["W1"][:, :dim_in]
        W2 = block["W2"][:dim_out]
        if biases:
            layers.append(FeedForward(W1, W2, block["b1"], block["b2"][:dim_out]))
        else:
            layers.append(FeedForward(W1, W2))
    return Transformer(layers)
