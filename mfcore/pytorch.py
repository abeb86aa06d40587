"""PyTorch's attention and encoder blocks, as layers of this library."""

import copy
from typing import Any

import numpy as np

from .layers import Affine, Attention, FeedForward, Layer, LayerNorm, Residual, Transformer
from .measures import Empirical
from .validate import Array

__all__ = ["from_torch"]

#: The result is compared with the module on this many random tokens.
TRIAL_TOKENS = 8

#: In float64 the two may differ by this share of the largest output.
AGREEMENT = 1e-7


def from_torch(module: Any) -> Transformer:
    """The map that a PyTorch module computes in evaluation mode, with no mask.

    It takes a ``MultiheadAttention`` as self-attention, a ``TransformerEncoderLayer`` or a
    ``TransformerEncoder``. They may have biases, pre-norm or post-norm blocks, ReLU or GELU, and a
    final ``LayerNorm``. Anything else is refused by name. The weights are copied as float64, and
    the module is not changed. For a causal mask, use the result's `causal` method.
    """
    if not any(base.__module__.startswith("torch.nn") for base in type(module).__mro__):
        raise TypeError(f"module must be a PyTorch module, got {type(module).__name__}")
    from torch import nn

    kinds = {
        nn.MultiheadAttention: _attention,
        nn.TransformerEncoderLayer: _block,
        nn.TransformerEncoder: _encoder,
    }
    _require_kind("module", module, *kinds)
    model = Transformer(kinds[type(module)]("module", module))
    _require_agreement(model, module)
    return model


def _encoder(name: str, encoder: Any) -> list[Layer]:
    from torch import nn

    layers = []
    for i, block in enumerate(encoder.layers):
        _require_kind(f"{name}.layers[{i}]", block, nn.TransformerEncoderLayer)
        layers += _block(f"{name}.layers[{i}]", block)
    if encoder.norm is not None:
        layers.append(_norm(f"{name}.norm", encoder.norm))
    return layers


def _block(name: str, block: Any) -> list[Layer]:
    from torch import nn

    _require_kind(f"{name}.self_attn", block.self_attn, nn.MultiheadAttention)
    _require_kind(f"{name}.linear1", block.linear1, nn.Linear)
    _require_kind(f"{name}.linear2", block.linear2, nn.Linear)
    attention = _attention(f"{name}.self_attn", block.self_attn)
    network = FeedForward(
        _array(block.linear1.weight),
        _array(block.linear2.weight),
        _optional(block.linear1.bias),
        _optional(block.linear2.bias),
        activation=_activation(f"{name}.activation", block.activation),
    )
    first_norm = _norm(f"{name}.norm1", block.norm1)
    second_norm = _norm(f"{name}.norm2", block.norm2)
    if block.norm_first:
        return [Residual([first_norm, *attention]), Residual([second_norm, network])]
    return [Residual(attention), first_norm, Residual([network]), second_norm]


def _attention(name: str, attention: Any) -> list[Layer]:
    """PyTorch scores a pair by <Qx + q, Ky + k> / sqrt(width), and has no skip connection."""
    if attention.bias_k is not None:
        raise ValueError(f"{name} has add_bias_kv=True, which from_torch does not follow")
    if attention.add_zero_attn:
        raise ValueError(f"{name} has add_zero_attn=True, which from_torch does not follow")
    if attention.in_proj_weight is None:
        raise ValueError(f"{name} has its own kdim or vdim, so it is not self-attention")
    heads = attention.num_heads
    width = attention.head_dim
    dim = attention.embed_dim
    Q, K, V = _array(attention.in_proj_weight).reshape(3, heads, width, dim)
    output_matrix = _array(attention.out_proj.weight)
    W = output_matrix.reshape(dim, heads, width).transpose(1, 0, 2)

    # The key's bias adds the same to all of a query's scores, so the softmax ignores it.
    # The value's bias passes through the average, and joins the output's.
    query_bias, _, value_bias = _or_zeros(attention.in_proj_bias, 3 * dim).reshape(3, dim)
    shift = output_matrix @ value_bias + _or_zeros(attention.out_proj.bias, dim)

    layers: list[Layer] = []
    if query_bias.any():
        # This bias does change the weights. It becomes the column of a coordinate that is always 1.
        layers.append(Affine(np.eye(dim + 1, dim), np.eye(dim + 1)[dim]))
        zeros = np.zeros((heads, width, 1))
        Q = np.concatenate([Q, query_bias.reshape(heads, width, 1)], axis=2)
        K = np.concatenate([K, zeros], axis=2)
        V = np.concatenate([V, zeros], axis=2)
    layers.append(Attention(Q.mT @ K / np.sqrt(width), V, W, skip=False))
    if shift.any():
        layers.append(Affine(np.eye(dim), shift))
    return layers


def _norm(name: str, norm: Any) -> LayerNorm:
    from torch import nn

    _require_kind(name, norm, nn.LayerNorm)
    if len(norm.normalized_shape) != 1:
        raise ValueError(f"{name} normalises across tokens, which from_torch does not follow")
    (dim,) = norm.normalized_shape
    return LayerNorm(dim, _optional(norm.weight), _optional(norm.bias), norm.eps)


def _activation(name: str, activation: Any) -> str:
    import torch
    from torch import nn

    if activation in (nn.functional.relu, torch.relu) or type(activation) is nn.ReLU:
        return "relu"
    is_exact_gelu = type(activation) is nn.GELU and activation.approximate == "none"
    if activation is nn.functional.gelu or is_exact_gelu:
        return "gelu"
    shown = getattr(activation, "__name__", activation)
    raise ValueError(f"{name} is {shown}, but from_torch follows only ReLU and the exact GELU")


def _require_kind(name: str, module: Any, *kinds: type) -> None:
    """A subclass may compute anything, so only the classes themselves are accepted."""
    if type(module) not in kinds:
        wanted = " or ".join(f"nn.{kind.__name__}" for kind in kinds)
        raise TypeError(f"{name} is a {type(module).__name__}, but from_torch takes only {wanted}")


def _require_agreement(model: Transformer, module: Any) -> None:
    """Catch what no attribute shows, such as a hook or a replaced method."""
    import torch

    tokens = np.random.default_rng(0).standard_normal((TRIAL_TOKENS, model.input_dim))
    twin = copy.deepcopy(module).to("cpu", torch.float64).eval()
    x = torch.from_numpy(tokens)
    with torch.no_grad():
        output = twin(x, x, x)[0] if type(twin) is torch.nn.MultiheadAttention else twin(x)
    expected = output.numpy()
    gap = abs(model(Empirical(tokens), tokens) - expected).max()
    if not gap <= AGREEMENT * abs(expected).max():
        raise ValueError(
            f"module does not compute what its weights say: on random tokens they differ by "
            f"{gap:.2g}. It may have a hook or a replaced part, which from_torch does not follow"
        )


def _array(tensor: Any) -> Array:
    return tensor.detach().cpu().double().numpy()


def _optional(tensor: Any) -> Array | None:
    return None if tensor is None else _array(tensor)


def _or_zeros(tensor: Any, size: int) -> Array:
    return np.zeros(size) if tensor is None else _array(tensor)
