r"""Mean-field transformers as maps between probability measures.

One idea carries the library: :math:`\mathrm{Att}(\mu, x) = V\nabla Z_\mu(A^\top x)`, and
:math:`\nabla Z_\mu(t)` is the mean of :math:`\mu` tilted by :math:`e^{\langle t, y\rangle}`.
A measure knows its own tilted mean, so one layer serves point clouds and exact laws alike.
"""

from importlib import import_module
from typing import Any

from . import softmax, theory, validate
from .bounds import Guarantees, guarantees
from .laws import ExpPower, Extremal, Gaussian, GaussianMixture, UniformBall
from .layers import Affine, Attention, FeedForward, Layer, LayerNorm, Residual, Transformer
from .measures import Empirical, Measure
from .pytorch import from_torch
from .rates import Slope, fit_slope, ladder, mean_interval
from .reference import quadrature_map
from .replicates import replicate
from .sampling import ContextError, SamplingError, context_error, sampling_error
from .saving import load, save
from .tails import log_tail, subgaussian_alpha, subgaussian_beta
from .wasserstein import w1, w1_bracket, w2

__version__ = "0.4.0"

__all__ = [
    "Affine",
    "Attention",
    "ContextError",
    "Empirical",
    "ExpPower",
    "Extremal",
    "FeedForward",
    "Gaussian",
    "GaussianMixture",
    "Guarantees",
    "Layer",
    "LayerNorm",
    "Measure",
    "Residual",
    "SamplingError",
    "Slope",
    "Transformer",
    "UniformBall",
    "context_error",
    "fit_slope",
    "from_torch",
    "guarantees",
    "ladder",
    "load",
    "log_tail",
    "mean_interval",
    "quadrature_map",
    "replicate",
    "sampling_error",
    "save",
    "softmax",
    "subgaussian_alpha",
    "subgaussian_beta",
    "theory",
    "validate",
    "w1",
    "w1_bracket",
    "w2",
]


def __getattr__(name: str) -> Any:
    """Import `figures` on first use, because Matplotlib and seaborn are optional."""
    if name == "figures":
        return import_module(".figures", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
