"""GPT-2 and Llama: what their config.json may say, and what they call their weights."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .checkpoint import Checkpoint
from .config import activation, family, head_width, positive, size
from .decoder import Decoder, DecoderBlock
from .floats import Floats, check_memory
from .layers import Dense, LayerNorm, RMSNorm
from .layout import CONFIG, Json, read_json
from .rotary import DEFAULT_POSITIONS, read_frequencies
from .tokenizer import load_tokenizer

# A weight is held twice while loading: as the file's bytes, and in float32.
_BYTES_PER_WEIGHT = 8


@dataclass(frozen=True, eq=False)
class DecoderShape:
    """What config.json says about the forward pass."""

    family: str
    dim: int
    heads: int
    groups: int  # of heads that share their keys and values
    width: int  # of one head
    hidden: int  # the width inside the feed-forward network
    longest: int  # the number of positions
    activation: str
    epsilon: float  # added to the mean square in a norm
    scales: tuple[float, ...]  # the factor on the scores, for each layer
    tied: bool  # whether the word embeddings are also the output map
    frequencies: Floats | None = None  # of rotary positions
    attention_bias: bool = True
    network_bias: bool = True

    @property
    def depth(self) -> int:
        return len(self.scales)


def read_decoder_shape(folder: Path) -> DecoderShape:
    """Read config.json; raise ValueError for a model that would be computed wrongly."""
    config = read_json(folder / CONFIG)
    is_gpt2 = family(config, decoder=True) == "gpt2"
    shape = _gpt2_shape(config) if is_gpt2 else _llama_shape(config)
    count = _count_weights(shape, words=size(config, "vocab_size", 1))
    check_memory(f"its {count:,} weights", _BYTES_PER_WEIGHT * count)
    return shape


def _count_weights(shape: DecoderShape, words: int) -> int:
    """The number of entries in the model's matrices."""
    queries_and_output = 2 * shape.heads * shape.width
    keys_and_values = 2 * shape.groups * shape.width
    network_matrices = 2 if shape.family == "gpt2" else 3  # Llama's network has a gate
    rows_per_block = queries_and_output + keys_and_values + network_matrices * shape.hidden
    return shape.dim * (shape.depth * rows_per_block + words)


def assemble_decoder(folder: Path, name: str, revision: str | None) -> Decoder:
    """The decoder whose files are in ``folder``."""
    shape = read_decoder_shape(folder)
    tokenizer = load_tokenizer(folder, marker_counts=(0, 1))
    final_norm: LayerNorm | RMSNorm
    if shape.family == "gpt2":
        saved = Checkpoint(folder, anchor="wpe.weight")
        words = saved.words("wte.weight", shape.dim, tied=shape.tied)
        positions = saved.tensor("wpe.weight", shape.longest, shape.dim)
        blocks = [_gpt2_block(saved, shape, index) for index in range(shape.depth)]
        final_norm = _gpt2_norm(saved, shape, "ln_f")
    else:
        saved = Checkpoint(folder, anchor="layers.0.input_layernorm.weight")
        words = saved.words("embed_tokens.weight", shape.dim, tied=shape.tied)
        positions = None
        blocks = [_llama_block(saved, shape, index) for index in range(shape.depth)]
        final_norm = _llama_norm(saved, shape, "norm")
    saved.check_all_read()

    return Decoder(
        name=name,
        revision=revision,
        sha256=saved.sha256,
        files=saved.files,
        longest=shape.longest,
        _tokenizer=tokenizer,
        _words=words,
        _positions=positions,
        _frequencies=shape.frequencies,
        _blocks=tuple(blocks),
        _norm=final_norm,
    )


# GPT-2. The defaults of its settings, and of Llama's, are those of transformers.


def _gpt2_shape(config: Json) -> DecoderShape:
    dim = size(config, "n_embd")
    depth = size(config, "n_layer")
    heads = size(config, "n_head")
    width = head_width(dim, heads)

    scale = width**-0.5 if config.get("scale_attn_weights", True) else 1.0
    if config.get("scale_attn_by_inverse_layer_idx"):
        scales = tuple(scale / layer for layer in range(1, depth + 1))
    else:
        scales = (scale,) * depth

    return DecoderShape(
        family="gpt2",
        dim=dim,
        heads=heads,
        groups=heads,
        width=width,
        hidden=size(config, "n_inner", 4 * dim),
        longest=size(config, "n_positions", 1024),
        activation=activation(config, "activation_function", "gelu_new"),
        epsilon=positive(config, "layer_norm_epsilon", 1e-5),
        scales=scales,
        tied=bool(config.get("tie_word_embeddings", True)),
    )


def _gpt2_block(saved: Checkpoint, shape: DecoderShape, index: int) -> DecoderBlock:
    block = f"h.{index}"
    return DecoderBlock(
        first_norm=_gpt2_norm(saved, shape, f"{block}.ln_1"),
        project=_gpt2_dense(saved, f"{block}.attn.c_attn", shape.dim, 3 * shape.dim),
        heads=shape.heads,
        groups=shape.groups,
        scale=shape.scales[index],
        output=_gpt2_dense(saved, f"{block}.attn.c_proj", shape.dim, shape.dim),
        second_norm=_gpt2_norm(saved, shape, f"{block}.ln_2"),
        expand=_gpt2_dense(saved, f"{block}.mlp.c_fc", shape.dim, shape.hidden),
        gate=None,
        activation=shape.activation,
        contract=_gpt2_dense(saved, f"{block}.mlp.c_proj", shape.hidden, shape.dim),
    )


def _gpt2_dense(saved: Checkpoint, name: str, inputs: int, outputs: int) -> Dense:
    """Unlike the other families, GPT-2 stores a matrix as (inputs, outputs)."""
    weight = saved.tensor(f"{name}.weight", inputs, outputs)
    return Dense(weight, saved.tensor(f"{name}.bias", outputs))


def _gpt2_norm(saved: Checkpoint, shape: DecoderShape, name: str) -> LayerNorm:
    gain = saved.tensor(f"{name}.weight", shape.dim)
    bias = saved.tensor(f"{name}.bias", shape.dim)
    return LayerNorm(gain, bias, shape.epsilon)


# Llama.


def _llama_shape(config: Json) -> DecoderShape:
    dim = size(config, "hidden_size")
    depth = size(config, "num_hidden_layers")
    heads = size(config, "num_attention_heads")
    groups = size(config, "num_key_value_heads", heads)
    width = size(config, "head_dim", dim // heads)
    if heads % groups != 0:
        raise ValueError(f"config.json gives {groups} groups, which do not divide {heads} heads")
    return DecoderShape(
        family="llama",
        dim=dim,
        heads=heads,
        groups=groups,
        width=width,
        hidden=size(config, "intermediate_size"),
        longest=size(config, "max_position_embeddings", DEFAULT_POSITIONS),
        activation=activation(config, "hidden_act", "silu"),
        epsilon=positive(config, "rms_norm_eps", 1e-6),
        scales=(width**-0.5,) * depth,
        tied=bool(config.get("tie_word_embeddings")),
        frequencies=read_frequencies(config, width),
        attention_bias=bool(config.get("attention_bias")),
        network_bias=bool(config.get("mlp_bias")),
    )


def _llama_block(saved: Checkpoint, shape: DecoderShape, index: int) -> DecoderBlock:
    block = f"layers.{index}"
    dim = shape.dim
    all_heads = shape.heads * shape.width
    all_groups = shape.groups * shape.width

    biased = shape.attention_bias
    queries = _llama_dense(saved, f"{block}.self_attn.q_proj", dim, all_heads, biased)
    keys = _llama_dense(saved, f"{block}.self_attn.k_proj", dim, all_groups, biased)
    values = _llama_dense(saved, f"{block}.self_attn.v_proj", dim, all_groups, biased)
    output = _llama_dense(saved, f"{block}.self_attn.o_proj", all_heads, dim, biased)

    biased = shape.network_bias
    expand = _llama_dense(saved, f"{block}.mlp.up_proj", dim, shape.hidden, biased)
    gate = _llama_dense(saved, f"{block}.mlp.gate_proj", dim, shape.hidden, biased)
    contract = _llama_dense(saved, f"{block}.mlp.down_proj", shape.hidden, dim, biased)

    return DecoderBlock(
        first_norm=_llama_norm(saved, shape, f"{block}.input_layernorm"),
        project=_side_by_side([queries, keys, values]),
        heads=shape.heads,
        groups=shape.groups,
        scale=shape.scales[index],
        output=output,
        second_norm=_llama_norm(saved, shape, f"{block}.post_attention_layernorm"),
        expand=expand,
        gate=gate,
        activation=shape.activation,
        contract=contract,
    )


def _llama_dense(saved: Checkpoint, name: str, inputs: int, outputs: int, biased: bool) -> Dense:
    weight = saved.tensor(f"{name}.weight", outputs, inputs)
    bias = saved.tensor(f"{name}.bias", outputs) if biased else None
    return Dense(weight.T, bias)


def _side_by_side(maps: list[Dense]) -> Dense:
    """Several maps of one input as one map. Either all have a bias or none has."""
    weight = np.hstack([one.weight for one in maps])
    biases = [one.bias for one in maps if one.bias is not None]
    return Dense(weight, np.hstack(biases) if biases else None)


def _llama_norm(saved: Checkpoint, shape: DecoderShape, name: str) -> RMSNorm:
    return RMSNorm(saved.tensor(f"{name}.weight", shape.dim), shape.epsilon)
