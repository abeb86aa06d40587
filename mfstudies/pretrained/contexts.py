"""The error of each head on a context of N tokens, against its output on a whole text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .attention import is_tame, soft_weights
from .floats import Floats

Indices = NDArray[np.int64]

#: The ways of taking a context, in the order of :func:`context_errors`: independent tokens,
#: consecutive ones from another passage than the query's, and consecutive ones around the query.
DESIGNS = ("independent", "outside", "inside")
# Scores that are held at a time, a few megabytes.
_BATCH_SCORES = 2**20
# Small contexts are cheap and noisy. So each size is drawn until it has used this many tokens,
# but at least once and no more often than this.
_TOKENS_PER_SIZE = 1024
_MOST_DRAWS = 16
# The rounding error of float32. No error is reported as smaller, so that each has a logarithm.
_SMALLEST_ERROR = 1e-7


class Plan(NamedTuple):
    """The random choices of one experiment, which all heads share. P passages have m queries each.

    Attributes:
        queries: The queries' places in their own passages, (P, m).
        others: For each passage, another one, (P,).
        places: For each query, a place in that other passage, (P, m).
        draws: For each size N, independent contexts from the other passages' tokens,
            (P, draws, N). Tokens are numbered through all the passages in a row.
        length: The number of tokens in a passage.
    """

    queries: Indices
    others: Indices
    places: Indices
    draws: list[Indices]
    length: int


def plan(
    passages: int, length: int, queries: int, sizes: Sequence[int], rng: np.random.Generator
) -> Plan:
    """Choose ``queries`` queries in each passage of ``length`` tokens, and contexts of each size.

    A consecutive context is one of the equal blocks that make up a passage, so a size that is at
    most ``length`` must divide it.
    """
    if passages < 2:
        raise ValueError(f"passages must be at least 2, got {passages}")
    for size in sizes:
        if size < 1 or (size < length and length % size != 0):
            raise ValueError(f"a size must divide length = {length} or exceed it, got {size}")

    own_places = []
    others = []
    other_places = []
    draws: list[list[Indices]] = [[] for _ in sizes]
    for passage in range(passages):
        others.append((passage + rng.integers(1, passages)) % passages)
        own_places.append(rng.choice(length, queries, replace=False))
        other_places.append(rng.integers(length, size=queries))
        for size, draws_of_size in zip(sizes, draws, strict=True):
            draws_of_size.append(_draw_outside(passage, passages, length, size, rng))
    return Plan(
        queries=np.array(own_places),
        others=np.array(others),
        places=np.array(other_places),
        draws=[np.array(draws_of_size) for draws_of_size in draws],
        length=length,
    )


def _draw_outside(
    passage: int, passages: int, length: int, size: int, rng: np.random.Generator
) -> Indices:
    """Contexts of independent tokens from all passages but one, (draws, size)."""
    count = np.clip(_TOKENS_PER_SIZE // size, 1, _MOST_DRAWS)
    # Count from the end of this passage round to its start.
    start = (passage + 1) * length
    stop = (passage + passages) * length
    return rng.integers(start, stop, size=(count, size)) % (passages * length)


def context_errors(q: Floats, k: Floats, v: Floats, chosen: Plan, power: int = 1) -> Floats:
    """The mean of ``abs(error) ** power``, with shape (heads, designs, sizes, passages).

    ``q``, ``k`` and ``v`` are (H, n, r), as from :meth:`.Heads.project`, for the passages in a row.
    A query's target is its output on all passages but its own, and errors are in units of the
    spread of the values. Consecutive contexts longer than a passage give NaN.
    """
    passages, queries = chosen.queries.shape
    heads, tokens, _ = k.shape
    if tokens != passages * chosen.length:
        raise ValueError(
            f"the plan is for {passages} passages of {chosen.length} tokens, got {tokens} keys"
        )
    batch_size = max(1, _BATCH_SCORES // (queries * tokens))

    errors = np.full((heads, len(DESIGNS), len(chosen.draws), passages), np.nan)
    for head in range(heads):
        keys = _centred(k[head])
        values = _centred(v[head])
        if (values == values[0]).all():
            raise ValueError(
                f"the values WVy of head {head + 1} are the same for every token: remove that head"
            )
        spread = np.sqrt(np.mean(values * values, dtype=float) * values.shape[1])
        values /= spread
        for start in range(0, passages, batch_size):
            some = np.arange(start, min(start + batch_size, passages))
            batch = _Batch(q[head], keys, values, chosen, some)
            errors[head][..., some] = batch.errors(power)
    return np.maximum(errors, _SMALLEST_ERROR**power)


def _centred(x: Floats) -> Floats:
    """Centring keys or values changes no error, and spares the digits of float32."""
    return x - x.mean(axis=0, dtype=float).astype(x.dtype)


class _Batch:
    """One head's queries from B of the P passages. Each score is computed once, for all contexts.

    A passage has L tokens and m queries. Outputs have the shape (B, contexts, m, r).
    """

    def __init__(
        self, queries: Floats, keys: Floats, values: Floats, chosen: Plan, passages: Indices
    ) -> None:
        self.values = values
        self.chosen = chosen
        self.passages = passages
        self.members = np.arange(len(passages))  # each passage's index within the batch
        self.own_places = chosen.queries[passages]  # (B, m)

        query_tokens = passages[:, None] * chosen.length + self.own_places
        # With a row for each key, a passage's queries lie together and are gathered in one read.
        scores = keys @ queries[query_tokens.ravel()].T
        # If the scores are tame, one exponential serves every context. The table then holds
        # weights, and a hidden key has weight 0. Otherwise it holds scores.
        self.holds_weights = is_tame(scores)
        if self.holds_weights:
            np.exp(scores, out=scores)
        self.hidden = scores.dtype.type(0 if self.holds_weights else -np.inf)
        self.table = scores.reshape(-1, chosen.length, *self.own_places.shape)  # (P, L, B, m)

    def errors(self, power: int) -> Floats:
        """The mean of ``abs(error) ** power``, (designs, sizes, B). It uses up the table."""
        chosen = self.chosen
        sizes = np.array([draws.shape[-1] for draws in chosen.draws])
        fitting = np.flatnonzero(sizes <= chosen.length)

        outputs = {}  # by design, and by the index of the size
        for index, draws in enumerate(chosen.draws):
            outputs["independent", index] = self._independent(draws[self.passages])
        other_passages = chosen.others[self.passages]
        outside = self._consecutive(other_passages, chosen.places[self.passages], sizes[fitting])
        inside = self._consecutive(self.passages, self.own_places, sizes[fitting])
        for column, index in enumerate(fitting.tolist()):
            outputs["outside", index] = outside[:, [column]]
            outputs["inside", index] = inside[:, [column]]
        target = self._target()

        errors = np.full((len(DESIGNS), len(sizes), len(self.passages)), np.nan)
        for (design, index), output in outputs.items():
            gaps = output - target
            distances = np.sqrt(np.einsum("...i,...i", gaps, gaps))
            by_passage = (distances**power).reshape(len(self.passages), -1)
            errors[DESIGNS.index(design), index] = by_passage.mean(axis=1)
        return errors

    def _independent(self, draws: Indices) -> Floats:
        """The outputs on the contexts ``draws``, (B, contexts, N)."""
        batch, queries = self.own_places.shape
        rows = self.table.reshape(-1, queries)  # a row for each pair of a key and a member
        wanted = draws * batch + self.members[:, None, None]
        entries = rows.take(wanted, axis=0).mT  # (B, contexts, m, N)
        return self._average(entries, self.values.take(draws, axis=0))

    def _consecutive(self, passages: Indices, places: Indices, sizes: Indices) -> Floats:
        """The outputs on the block of each size that holds ``places`` (B, m) in ``passages``."""
        length = self.chosen.length
        size = sizes[:, None, None]
        first = places[:, None, :, None] // size * size  # (B, sizes, m, 1)
        place = np.arange(length)
        is_in_block = (first <= place) & (place < first + size)  # (B, sizes, m, L)

        whole_passage = self.table[passages, :, self.members].mT.copy()  # (B, m, L)
        entries = np.where(is_in_block, whole_passage[:, None], self.hidden)
        values_by_passage = self.values.reshape(-1, 1, length, self.values.shape[1])
        return self._average(entries, values_by_passage[passages])

    def _target(self) -> Floats:
        """The outputs on all passages but the query's own, which it hides in the table for good."""
        batch, queries = self.own_places.shape
        self.table[self.passages, :, self.members] = self.hidden
        entries = self.table.reshape(-1, batch * queries).T  # (B m, P L)
        return self._average(entries, self.values).reshape(batch, 1, queries, -1)

    def _average(self, entries: Floats, values: Floats) -> Floats:
        """Softmax averages from entries of the table: (..., m, N), (..., N, r) -> (..., m, r)."""
        weights = entries if self.holds_weights else soft_weights(np.ascontiguousarray(entries))
        # A product with ones is faster than a sum along an axis that is not contiguous.
        ones = np.ones((entries.shape[-1], 1), entries.dtype)
        return weights @ values / (weights @ ones)
