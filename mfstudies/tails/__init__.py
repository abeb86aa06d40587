"""The tail of a model's output in one call, far beyond the reach of a sample."""

from ._measure import output_tail
from ._result import OutputTail

__all__ = ["OutputTail", "output_tail"]
