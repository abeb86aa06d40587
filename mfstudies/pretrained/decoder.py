"""The forward pass of a GPT-2-style or Llama-style decoder, in NumPy and float32."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .activations import ACTIVATIONS
from .attention import attend
from .floats import Floats
from .heads import length_keeping_map
from .layers import Dense, LayerNorm, RMSNorm
from .rotary import Rotation
from .tokenizer import Tokenizer, checked_ids

# Queries that attend at a time. With so few, not many scores above the diagonal are computed.
_BATCH_QUERIES = 64


class Trace(NamedTuple):
    """What one attention layer sees of one passage of n tokens.

    Attributes:
        stream: The residual vectors that enter the block, (n, d).
        tokens: The same after the block's norm, which is what attention sees, (n, d).
        queries: Each head's queries, (H, n, r), with their rotation and the scores' scale.
        keys: Each head's keys, (H, n, r), with their rotation. Heads of a group have copies.
        values: Each head's values, (H, n, r), in coordinates in which a difference has the length
            that it has after the output map W.
    """

    stream: Floats
    tokens: Floats
    queries: Floats
    keys: Floats
    values: Floats


@dataclass(frozen=True, eq=False)
class DecoderBlock:
    """Causal attention, then a feed-forward network. Each reads a normalised copy of the stream.

    The heads of a group share their keys and values. ``project`` gives the queries of ``heads``
    heads, then the keys and the values of ``groups`` groups, side by side.
    """

    first_norm: LayerNorm | RMSNorm
    project: Dense
    heads: int
    groups: int
    scale: float
    output: Dense
    second_norm: LayerNorm | RMSNorm
    expand: Dense
    gate: Dense | None
    activation: str
    contract: Dense

    @cached_property
    def to_output_lengths(self) -> Floats:
        """For each head a small matrix R with |v @ R| = |W v|, (H, r, r)."""
        dim = self.output.weight.shape[1]
        W = self.output.weight.reshape(self.heads, -1, dim).mT
        return length_keeping_map(W).mT

    def __call__(self, stream: Floats, rotation: Rotation | None) -> Floats:
        """The block's output on one passage, (n, d) -> (n, d)."""
        return self.finish(self.inputs(stream, rotation))

    def inputs(self, stream: Floats, rotation: Rotation | None) -> Trace:
        """The trace, but with the values as the model computes them."""
        tokens = self.first_norm(stream)
        projected = self.project(tokens).reshape(len(tokens), self.heads + 2 * self.groups, -1)
        by_head = np.ascontiguousarray(projected.swapaxes(0, 1))
        queries, keys, values = np.split(by_head, [self.heads, self.heads + self.groups])
        if rotation is not None:
            queries = rotation(queries)
            keys = rotation(keys)

        heads_per_group = self.heads // self.groups
        return Trace(
            stream=stream,
            tokens=tokens,
            queries=self.scale * queries,
            keys=keys.repeat(heads_per_group, axis=0),
            values=values.repeat(heads_per_group, axis=0),
        )

    def finish(self, inputs: Trace) -> Floats:
        """The stream that leaves the block, (n, d)."""
        attended = _attend_causally(inputs.queries, inputs.keys, inputs.values)
        side_by_side = attended.swapaxes(0, 1).reshape(len(inputs.stream), -1)
        stream = inputs.stream + self.output(side_by_side)

        tokens = self.second_norm(stream)
        activation = ACTIVATIONS[self.activation]
        if self.gate is None:
            hidden = activation(self.expand(tokens))
        else:
            hidden = activation(self.gate(tokens)) * self.expand(tokens)
        return stream + self.contract(hidden)


def _attend_causally(queries: Floats, keys: Floats, values: Floats) -> Floats:
    """Each query's output on the keys up to its own position. All arrays are (H, n, r)."""
    length = queries.shape[1]
    outputs = np.empty_like(values)
    for start in range(0, length, _BATCH_QUERIES):
        stop = min(start + _BATCH_QUERIES, length)
        batch = slice(start, stop)
        is_seen = np.arange(stop) <= np.arange(start, stop)[:, None]
        outputs[:, batch] = attend(queries[:, batch], keys[:, :stop], values[:, :stop], is_seen)
    return outputs


@dataclass(frozen=True, eq=False)
class Decoder:
    """A trained causal language model with its tokenizer; :func:`load_decoder` makes one.

    ``name``, ``revision``, ``sha256`` and ``files`` are as for :class:`Encoder`. ``longest`` is the
    number of positions that the model has.
    """

    name: str
    revision: str | None
    sha256: str
    files: tuple[str, ...]
    longest: int
    _tokenizer: Tokenizer = field(repr=False)
    _words: Floats = field(repr=False)  # (words, d)
    _positions: Floats | None = field(repr=False)  # (longest, d), for GPT-2
    _frequencies: Floats | None = field(repr=False)  # (r / 2,), for Llama
    _blocks: tuple[DecoderBlock, ...] = field(repr=False)
    _norm: LayerNorm | RMSNorm = field(repr=False)

    def passages(self, text: str, length: int) -> NDArray[np.int64]:
        """Cut ``text`` into consecutive passages of token ids, shape (passages, length).

        Each begins with the model's start marker, if its tokenizer adds one. Text that does not
        fill a last passage is left out.
        """
        if not 2 <= length <= self.longest:
            raise ValueError(
                f"length must be from 2 to {self.longest} for {self.name}, got {length}"
            )
        return self._tokenizer.passages(text, length)

    def unknown_share(self, text: str) -> float:
        """The share of the text's tokens that are the unknown token; 0 if it reads any bytes."""
        return self._tokenizer.unknown_share(text)

    def hidden_states(self, ids: ArrayLike) -> Iterator[Floats]:
        """Yield the embeddings, then each block's output, all of shape (passages, length, d).

        As in transformers, the last has been through the model's final norm.
        """
        states = self._embed(ids)
        rotation = self._rotation(states.shape[1])
        for block in self._blocks:
            yield states
            states = np.stack([block(passage, rotation) for passage in states])
        yield self._norm(states)

    def trace(self, passage: ArrayLike) -> Iterator[Trace]:
        """Yield what each attention layer in turn sees of one passage of ids."""
        ids = np.asarray(passage)
        if ids.ndim != 1:
            raise ValueError(f"passage must be one row of ids, got shape {ids.shape}")
        stream = self._embed([ids])[0]
        rotation = self._rotation(len(ids))
        for block in self._blocks:
            inputs = block.inputs(stream, rotation)
            yield inputs._replace(values=inputs.values @ block.to_output_lengths)
            if block is not self._blocks[-1]:
                stream = block.finish(inputs)

    def _embed(self, ids: ArrayLike) -> Floats:
        """The states that enter the first block, (passages, length, d)."""
        ids = checked_ids(ids, self.name, len(self._words), self.longest)
        self._tokenizer.refuse_padding(ids)
        states = self._words[ids]
        if self._positions is not None:
            states += self._positions[: ids.shape[1]]
        return states

    def _rotation(self, length: int) -> Rotation | None:
        if self._frequencies is None:
            return None
        return Rotation.of(length, self._frequencies)
