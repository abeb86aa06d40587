"""Probability laws whose tilted mean is known, so that attention on them needs no sample."""

from ._numerics import in_blocks, log_gamma_tail
from .axes import principal_axes
from .ball import UniformBall
from .edge import ExpPower, Extremal
from .gaussian import Gaussian, GaussianMixture

__all__ = [
    "ExpPower",
    "Extremal",
    "Gaussian",
    "GaussianMixture",
    "UniformBall",
    "in_blocks",
    "log_gamma_tail",
    "principal_axes",
]
