"""The softmax kernel, beside PyTorch's where that is installed."""

from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import numpy as np

import mfcore as mf
from mfcore import softmax
from mfcore.validate import Array

from .measure import Case, Contender, Measurement, race, with_memory

#: The fastest round is reported, which leaves out the importing and compiling of the first.
ROUNDS = 5


@dataclass(frozen=True)
class Attention(Case):
    """`n` queries on `n` keys."""

    n: int
    dim: int

    def measure(self, with_peers: bool) -> Measurement:
        tokens = _tokens(self.n, self.dim)
        peers = _pytorch(tokens, is_causal=False) if with_peers else {}
        work = f"Attention, N = {self.n}, d = {self.dim}"
        return race(work, partial(softmax.average, *tokens), peers, ROUNDS, tolerance=1e-12)


@dataclass(frozen=True)
class CausalAttention(Case):
    """The same under a causal mask."""

    n: int
    dim: int

    def measure(self, with_peers: bool) -> Measurement:
        tokens = _tokens(self.n, self.dim)
        peers = _pytorch(tokens, is_causal=True) if with_peers else {}
        work = f"Causal attention, N = {self.n}, d = {self.dim}"
        return race(work, partial(softmax.causal, *tokens), peers, ROUNDS, tolerance=1e-12)


@dataclass(frozen=True)
class MeanHead(Case):
    """A layer with A = 0, beside the softmax kernel on the same zero scores."""

    n: int
    dim: int

    def measure(self, with_peers: bool) -> Measurement:
        _, x, _ = _tokens(self.n, self.dim)
        eye = np.eye(self.dim)
        layer = mf.Attention(0 * eye, eye, eye, skip=False)
        peers = {"every pair": partial(softmax.average, 0 * x, x, x)} if with_peers else {}
        work = f"Attention with A = 0, N = {self.n}, d = {self.dim}"
        return race(work, partial(layer, mf.Empirical(x), x), peers, ROUNDS, tolerance=1e-9)


@dataclass(frozen=True)
class AttentionMemory(Case):
    """The peak memory of attention, with that of JAX where it is installed."""

    n: int
    dim: int

    def measure(self, with_peers: bool) -> Measurement:
        run = partial(softmax.average, *_tokens(self.n, self.dim))
        return with_memory(f"Attention, N = {self.n:,}, d = {self.dim}", run)


def _tokens(n: int, dim: int) -> tuple[Array, Array, Array]:
    """Queries, keys and values, each (n, dim), whose scores have variance 1."""
    queries, keys, values = np.random.default_rng(0).normal(size=(3, n, dim))
    return queries / np.sqrt(dim), keys, values


def _pytorch(tokens: tuple[Array, Array, Array], is_causal: bool) -> dict[str, Contender]:
    """PyTorch as a peer, or no peer if it is not installed."""
    if not find_spec("torch"):
        return {}
    import torch

    torch.set_num_threads(1)
    # Tensors with axes for the batch and the head select its fast path.
    tensors = [torch.from_numpy(array)[None, None] for array in tokens]
    attend = torch.nn.functional.scaled_dot_product_attention
    return {"PyTorch": lambda: attend(*tensors, scale=1.0, is_causal=is_causal)[0, 0].numpy()}
