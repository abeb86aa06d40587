"""The BERT-style families: what their config.json may say, and what they call their weights."""

from dataclasses import dataclass
from pathlib import Path

from .checkpoint import Checkpoint
from .config import activation, family, head_width, positive, size
from .encoder import Encoder, EncoderBlock, PaddingPosition
from .heads import Heads
from .layers import Dense, LayerNorm
from .layout import CONFIG, Json, read_json
from .tokenizer import load_tokenizer

#: For each part of a block, the name of its tensors. "{}" stands for the block's index.
_BERT_NAMES = {
    "query": "encoder.layer.{}.attention.self.query",
    "key": "encoder.layer.{}.attention.self.key",
    "value": "encoder.layer.{}.attention.self.value",
    "output": "encoder.layer.{}.attention.output.dense",
    "first_norm": "encoder.layer.{}.attention.output.LayerNorm",
    "expand": "encoder.layer.{}.intermediate.dense",
    "contract": "encoder.layer.{}.output.dense",
    "second_norm": "encoder.layer.{}.output.LayerNorm",
}
_DISTILBERT_NAMES = {
    "query": "transformer.layer.{}.attention.q_lin",
    "key": "transformer.layer.{}.attention.k_lin",
    "value": "transformer.layer.{}.attention.v_lin",
    "output": "transformer.layer.{}.attention.out_lin",
    "first_norm": "transformer.layer.{}.sa_layer_norm",
    "expand": "transformer.layer.{}.ffn.lin1",
    "contract": "transformer.layer.{}.ffn.lin2",
    "second_norm": "transformer.layer.{}.output_layer_norm",
}
_POSITIONS = "embeddings.position_embeddings.weight"
# The default of transformers, which DistilBERT cannot change.
_EPSILON = 1e-12


@dataclass(frozen=True)
class EncoderShape:
    """What config.json says about the forward pass."""

    names: dict[str, str]
    dim: int
    depth: int
    heads: int
    hidden: int  # the width inside the feed-forward network
    activation: str
    epsilon: float  # added to the variance in a layer norm
    padding_id: int | None  # for RoBERTa, which counts its positions from just after this id
    has_segments: bool  # whether it has an embedding for the first and the second sentence
    tied: bool  # whether the word embeddings are also the output map


def read_encoder_shape(folder: Path) -> EncoderShape:
    """Read config.json; raise ValueError for a model that would be computed wrongly."""
    config = read_json(folder / CONFIG)
    name = family(config, decoder=False)
    if name == "distilbert":
        shape = _distilbert_shape(config)
    elif name == "bert":
        shape = _bert_shape(config, padding_id=None)
    else:
        shape = _bert_shape(config, padding_id=_roberta_padding_id(config))
    head_width(shape.dim, shape.heads)  # raises before any weights are downloaded
    return shape


def _bert_shape(config: Json, padding_id: int | None) -> EncoderShape:
    return EncoderShape(
        names=_BERT_NAMES,
        dim=size(config, "hidden_size"),
        depth=size(config, "num_hidden_layers"),
        heads=size(config, "num_attention_heads"),
        hidden=size(config, "intermediate_size"),
        activation=activation(config, "hidden_act", "gelu"),
        epsilon=positive(config, "layer_norm_eps", _EPSILON),
        padding_id=padding_id,
        has_segments=True,
        tied=bool(config.get("tie_word_embeddings", True)),
    )


def _distilbert_shape(config: Json) -> EncoderShape:
    return EncoderShape(
        names=_DISTILBERT_NAMES,
        dim=size(config, "dim"),
        depth=size(config, "n_layers"),
        heads=size(config, "n_heads"),
        hidden=size(config, "hidden_dim"),
        activation=activation(config, "activation", "gelu"),
        epsilon=_EPSILON,
        padding_id=None,
        has_segments=False,
        tied=bool(config.get("tie_word_embeddings", True)),
    )


def _roberta_padding_id(config: Json) -> int:
    padding_id = config.get("pad_token_id", 1)
    if not isinstance(padding_id, int) or padding_id < 0:
        raise ValueError(
            f"config.json gives pad_token_id as {padding_id!r}, and RoBERTa counts its positions "
            "from that id: set it to the id of the padding token, which is usually 1"
        )
    return padding_id


def assemble_encoder(folder: Path, name: str, revision: str | None) -> Encoder:
    """The encoder whose files are in ``folder``."""
    shape = read_encoder_shape(folder)
    saved = Checkpoint(folder, anchor=_POSITIONS)
    words = saved.words("embeddings.word_embeddings.weight", shape.dim, tied=shape.tied)
    positions = saved.tensor(_POSITIONS, None, shape.dim)
    if shape.has_segments:
        segments = saved.tensor("embeddings.token_type_embeddings.weight", None, shape.dim)
        positions = positions + segments[0]  # a passage is one segment, the first
    norm = _norm(saved, shape, "embeddings.LayerNorm")
    blocks = tuple(_block(saved, shape, index) for index in range(shape.depth))
    saved.check_all_read()

    padding = None
    if shape.padding_id is not None:
        first_position = shape.padding_id + 1
        if first_position >= len(positions):
            raise ValueError(
                f"its positions count from pad_token_id, {shape.padding_id}, and it has too few"
            )
        padding = PaddingPosition(shape.padding_id, positions[shape.padding_id])
        positions = positions[first_position:]

    return Encoder(
        name=name,
        revision=revision,
        sha256=saved.sha256,
        files=saved.files,
        _tokenizer=load_tokenizer(folder, marker_counts=(2,)),
        _words=words,
        _positions=positions,
        _padding=padding,
        _norm=norm,
        _blocks=blocks,
    )


def _block(saved: Checkpoint, shape: EncoderShape, index: int) -> EncoderBlock:
    names = {part: pattern.format(index) for part, pattern in shape.names.items()}
    return EncoderBlock(
        heads=_heads(saved, shape, names),
        first_norm=_norm(saved, shape, names["first_norm"]),
        expand=_dense(saved, names["expand"], shape.dim, shape.hidden),
        activation=shape.activation,
        contract=_dense(saved, names["contract"], shape.hidden, shape.dim),
        second_norm=_norm(saved, shape, names["second_norm"]),
    )


def _heads(saved: Checkpoint, shape: EncoderShape, names: dict[str, str]) -> Heads:
    """One block's attention. The file has the matrices of all heads in one, which we split."""
    dim = shape.dim
    width = head_width(dim, shape.heads)
    weights = {}
    biases = {}
    for part in ("query", "key", "value"):
        weight = saved.tensor(f"{names[part]}.weight", dim, dim)
        bias = saved.tensor(f"{names[part]}.bias", dim)
        weights[part] = weight.reshape(shape.heads, width, dim)
        biases[part] = bias.reshape(shape.heads, width)
    output = saved.tensor(f"{names['output']}.weight", dim, dim)

    scale = width**-0.5
    return Heads(
        Q=scale * weights["query"],
        K=weights["key"],
        V=weights["value"],
        W=output.reshape(dim, shape.heads, width).swapaxes(0, 1),
        b_Q=scale * biases["query"],
        b_K=biases["key"],
        b_V=biases["value"],
        b_W=saved.tensor(f"{names['output']}.bias", dim),
    )


def _dense(saved: Checkpoint, name: str, inputs: int, outputs: int) -> Dense:
    weight = saved.tensor(f"{name}.weight", outputs, inputs)
    return Dense(weight.T, saved.tensor(f"{name}.bias", outputs))


def _norm(saved: Checkpoint, shape: EncoderShape, name: str) -> LayerNorm:
    gain = saved.tensor(f"{name}.weight", shape.dim)
    bias = saved.tensor(f"{name}.bias", shape.dim)
    return LayerNorm(gain, bias, shape.epsilon)
