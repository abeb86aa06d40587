"""The output of a model on a law itself, against which the output on a sample is measured."""

from .exact import Reference, exact_output, quadrature_map, require_model
from .quadrature import has_closed_form

__all__ = ["Reference", "exact_output", "has_closed_form", "quadrature_map", "require_model"]
