"""Theorem 3.11 on a family of laws and an operator of your own: build a model, and measure one.

Chapter 16 explains the construction. Its words are used throughout: a law's *answer* is the
operator's value on it, and a *cloud* is a finite set of weighted points that stands for a law.

A model is built in two halves, which `construction` joins. First `blueprint` chooses the numbers,
with `knots`, `stairs`, `features` and `coverage`. Then `layers` turns them into layers, and
`bias_free` may remove the biases. Any model, built or not, is measured by `error`, with `floor`
and `exact_means`, and `inside` looks into a built one. The modules `family`, `clouds` and `forms`
serve the others.

Chapter 10 measures its trained models with `tasks`, and bounds their rivals with `context_free`.
"""

from .blueprint import Blueprint, design
from .construction import BuiltTransformer, assemble, construct
from .error import ApproximationError, approximation_error
from .inside import Trace, made_constant, nonzero_weights, push_tables, trace

__all__ = [
    "ApproximationError",
    "Blueprint",
    "BuiltTransformer",
    "Trace",
    "approximation_error",
    "assemble",
    "construct",
    "design",
    "made_constant",
    "nonzero_weights",
    "push_tables",
    "trace",
]
