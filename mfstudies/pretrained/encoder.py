"""The forward pass of a BERT-style encoder, in NumPy and float32."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .activations import ACTIVATIONS
from .floats import Floats, check_memory
from .heads import Heads, length_keeping_map
from .layers import Dense, LayerNorm
from .tokenizer import Tokenizer, checked_ids

# Tokens that are projected at a time. This many are enough for fast matrix products.
_BATCH_TOKENS = 1024


class PaddingPosition(NamedTuple):
    """RoBERTa gives its padding token a position vector of its own, wherever that token stands."""

    token: int
    vector: Floats


@dataclass(frozen=True, eq=False)
class EncoderBlock:
    """Attention, then a feed-forward network, each with a skip connection and a layer norm."""

    heads: Heads
    first_norm: LayerNorm
    expand: Dense
    activation: str
    contract: Dense
    second_norm: LayerNorm

    def __call__(self, x: Floats) -> Floats:
        """The block's output on one passage, (n, d) -> (n, d)."""
        return self.finish(self.heads(x))

    def finish(self, attended: Floats) -> Floats:
        """Everything after attention, which acts on each token alone."""
        x = self.first_norm(attended)
        hidden = ACTIVATIONS[self.activation](self.expand(x))
        return self.second_norm(x + self.contract(hidden))


@dataclass(frozen=True, eq=False)
class Encoder:
    """A trained encoder with its tokenizer; :func:`load_encoder` makes one.

    ``name`` is the model's name or its folder's. ``revision`` is the hub's commit, or None for a
    folder, and ``sha256`` is the checksum of the weight ``files`` that were read, joined in order.
    """

    name: str
    revision: str | None
    sha256: str
    files: tuple[str, ...]
    _tokenizer: Tokenizer = field(repr=False)
    _words: Floats = field(repr=False)  # (words, d)
    _positions: Floats = field(repr=False)  # (positions, d)
    _padding: PaddingPosition | None = field(repr=False)
    _norm: LayerNorm = field(repr=False)
    _blocks: tuple[EncoderBlock, ...] = field(repr=False)

    def passages(self, text: str, length: int) -> NDArray[np.int64]:
        """Cut ``text`` into consecutive passages of token ids, shape (passages, length).

        Each begins and ends with the model's own markers, [CLS] and [SEP] for BERT, which count
        towards ``length``. Text that does not fill a last passage is left out.
        """
        longest = len(self._positions)
        if not 3 <= length <= longest:
            raise ValueError(f"length must be from 3 to {longest} for {self.name}, got {length}")
        return self._tokenizer.passages(text, length)

    def unknown_share(self, text: str) -> float:
        """The share of the text's tokens that are the unknown token, [UNK] for BERT."""
        return self._tokenizer.unknown_share(text)

    def hidden_states(self, ids: ArrayLike) -> Iterator[Floats]:
        """Yield the embeddings, then each block's output, all of shape (passages, length, d).

        Each row of ``ids`` is encoded on its own. Padded rows are refused.
        """
        states = self._embed(ids)
        yield states
        for block in self._blocks:
            states = np.stack([block(passage) for passage in states])
            yield states

    def layers(self, ids: ArrayLike) -> Iterator[tuple[Floats, Heads]]:
        """Yield, for each attention layer in turn, the tokens that enter it and its heads."""
        states = self.hidden_states(ids)
        for block in self._blocks:
            yield next(states), block.heads

    def projected(self, ids: ArrayLike) -> Iterator[tuple[Floats, Heads, list[Floats]]]:
        """As :meth:`layers`, with the queries, keys and values of all the tokens in a row.

        Each of the three is (H, passages * length, r). They serve as those of :meth:`Heads.project`
        do, but are not centred, and the forward pass shares the work.
        """
        states = self._embed(ids)
        passages, length, _ = states.shape
        # We hold two layers' states, and the queries, keys and values.
        check_memory(f"the projections of {passages * length:,} tokens", 5 * states.nbytes)
        for block in self._blocks:
            is_last = block is self._blocks[-1]
            projections, following = _project(block, states, with_output=not is_last)
            yield states, block.heads, projections
            states = following

    def _embed(self, ids: ArrayLike) -> Floats:
        """The states that enter the first block, (passages, length, d)."""
        ids = checked_ids(ids, self.name, len(self._words), len(self._positions))
        self._tokenizer.refuse_padding(ids)
        # We hold a block's input, its output for each passage, and those outputs stacked.
        check_memory(f"the states of {ids.size:,} tokens", 3 * ids.size * self._words[0].nbytes)
        states = []
        for passage in ids:
            states.append(self._norm(self._words[passage] + self._position_vectors(passage)))
        return np.stack(states)

    def _position_vectors(self, passage: NDArray[np.integer]) -> Floats:
        """The vector that is added to each token of one passage, (length, d)."""
        if self._padding is None:
            return self._positions[: len(passage)]
        is_counted = passage != self._padding.token
        places = np.cumsum(is_counted) - 1
        return np.where(is_counted[:, None], self._positions[places], self._padding.vector)


def _project(
    block: EncoderBlock, states: Floats, *, with_output: bool
) -> tuple[list[Floats], Floats]:
    """The queries, keys and values of ``states`` (passages, length, d), and the block's output.

    Without ``with_output`` the output is an array of no passages, and its work is saved.
    """
    heads = block.heads
    passages, length, dim = states.shape
    shape = (len(heads), passages * length, dim // len(heads))
    queries = np.empty(shape, states.dtype)
    keys = np.empty(shape, states.dtype)
    values = np.empty(shape, states.dtype)
    output = np.empty_like(states if with_output else states[:0])
    to_output_lengths = length_keeping_map(heads.W).mT

    batch_size = max(1, _BATCH_TOKENS // length)
    for start in range(0, passages, batch_size):
        batch = slice(start, start + batch_size)
        x = states[batch].reshape(-1, dim)
        q, k, v = heads.inputs(x)
        rows = slice(start * length, start * length + len(x))
        queries[:, rows] = q
        keys[:, rows] = k
        values[:, rows] = v @ to_output_lengths
        if with_output:
            attended = []
            for first in range(0, len(x), length):
                own = slice(first, first + length)  # a passage attends only to itself
                attended.append(heads.mix(x[own], q[:, own], k[:, own], v[:, own]))
            output[batch] = block.finish(np.vstack(attended)).reshape(-1, length, dim)
    return [queries, keys, values], output
