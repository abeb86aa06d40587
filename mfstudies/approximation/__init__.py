"""Theorem 3.11 on a family of laws and an operator of your own: build a model, and measure one."""

from .blueprint import Blueprint, design
from .construction import BuiltTransformer, assemble, construct
from .error import ApproximationError, approximation_error

__all__ = [
    "ApproximationError",
    "Blueprint",
    "BuiltTransformer",
    "approximation_error",
    "assemble",
    "construct",
    "design",
]
