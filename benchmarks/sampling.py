"""The book's central experiment, `sampling_error`, and `context_error` on a wide model."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

import mfcore as mf

from .measure import Case, Measurement, cpu_seconds
from .transport import import_solver

SIZES = (32, 64, 128, 256, 512, 1024)
REPLICATES = 16


@dataclass(frozen=True)
class OneLayer(Case):
    """Chapter 7's layer on Gaussian tokens. Its exact output has a closed form."""

    sizes: tuple[int, ...]
    replicates: int

    def measure(self, with_peers: bool) -> Measurement:
        eye = np.eye(3)
        layer = mf.Attention(2 * eye, eye, eye)
        law = mf.Gaussian(np.zeros(3), eye)
        return _time("one layer", layer, law, self.sizes, self.replicates)


class TwoLayers(Case):
    """Two layers of two heads on a mixture. Their exact output needs a grid."""

    def measure(self, with_peers: bool) -> Measurement:
        # The axes are the layer, the matrix (A, V or W), the head, and a matrix's row and column.
        weights = np.random.default_rng(0).normal(size=(2, 3, 2, 3, 3)) / np.sqrt(3)
        model = mf.Transformer([mf.Attention(0.3 * A, V, 0.5 * W) for A, V, W in weights])
        law = mf.GaussianMixture([0.5, 0.5], [[-1, 0, 0], [1, 0, 0]], [0.25 * np.eye(3)] * 2)
        return _time("two layers", model, law, SIZES, REPLICATES)


@dataclass(frozen=True)
class PreNormBlocks(Case):
    """Two pre-norm residual blocks of two heads. Their exact output needs a large sample."""

    dim: int

    def measure(self, with_peers: bool) -> Measurement:
        rng = np.random.default_rng(0)
        model = mf.Transformer(_block(self.dim, rng) + _block(self.dim, rng))
        law = mf.Gaussian(np.zeros(self.dim), np.eye(self.dim))
        return _time("two pre-norm blocks", model, law, SIZES, REPLICATES)


@dataclass(frozen=True)
class WideContext(Case):
    """`context_error` on two pre-norm blocks of four heads, by the clock and on every core."""

    dim: int
    one_core = False

    def measure(self, with_peers: bool) -> Measurement:
        rng = np.random.default_rng(0)
        model = mf.Transformer(_block(self.dim, rng, heads=4) + _block(self.dim, rng, heads=4))
        law = mf.Gaussian(np.zeros(self.dim), np.eye(self.dim))
        start = time.perf_counter()
        mf.context_error(model, law, [16, 64, 256, 1024], progress=False)
        seconds = time.perf_counter() - start
        work = f"`context_error`, two pre-norm blocks, d = {self.dim}, N = 16 to 1024"
        return Measurement(work, seconds, note=f"by the clock, {os.cpu_count()} cores")


def _block(dim: int, rng: np.random.Generator, heads: int = 2) -> list[mf.Layer]:
    """Attention and then a network, each with a norm before it and a skip around it."""
    head_dim = dim // heads
    Q, K, V, W = rng.normal(size=(4, heads, head_dim, dim)) / np.sqrt(dim)
    attention = mf.Attention(Q.mT @ K / np.sqrt(head_dim), V, W.mT, skip=False)
    W1, W2 = rng.normal(size=(2, 4 * dim, dim)) / np.sqrt(dim)
    network = mf.FeedForward(W1, W2.T / 2)
    norm = mf.LayerNorm(dim)
    return [mf.Residual([norm, attention]), mf.Residual([norm, network])]


def _time(
    name: str, model: mf.Layer, law: mf.Measure, sizes: Sequence[int], replicates: int
) -> Measurement:
    """The CPU time of one sweep of `sampling_error`, in this process."""
    import_solver()
    run = partial(mf.sampling_error, model, law, sizes, replicates, workers=1, progress=False)
    sweep = f"N = {sizes[0]} to {sizes[-1]}, {replicates} replicates"
    return Measurement(f"`sampling_error`, {name}, d = {law.dim}, {sweep}", cpu_seconds(run))
