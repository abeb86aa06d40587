"""Layers and transformers, as in-context maps (eqs. 2.2-2.5)."""

from .attention import Attention
from .base import Layer
from .stacks import Residual, Transformer
from .tokenwise import Affine, FeedForward, LayerNorm

__all__ = ["Affine", "Attention", "FeedForward", "Layer", "LayerNorm", "Residual", "Transformer"]
