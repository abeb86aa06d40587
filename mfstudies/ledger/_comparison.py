"""The two sides of an inequality, and what to do when its constant is not given."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfcore.validate import Array


@dataclass(frozen=True)
class Comparison:
    """One instance of an inequality ``left <= right``.

    Attributes
    ----------
    case : str
        The instance, in a few symbols.
    left : float
        The side that is claimed to be smaller.
    right : float
        The bound on it.
    control : float, optional
        The right side of a stronger statement that is known to be false. A check that fits a
        constant has one, and must reject it to be worth anything.
    """

    case: str
    left: float
    right: float
    control: float | None = None

    @property
    def ratio(self) -> float:
        """``left / right``. Above 1 the inequality fails."""
        if self.right == 0:
            return float("inf") if self.left > 0 else 0.0
        return float(self.left / self.right)


def control_ratio(comparison: Comparison) -> float:
    """``left / control``, for a comparison that has a control."""
    assert comparison.control is not None
    return float(comparison.left / comparison.control)


def worst_of(cases: Sequence[str], lefts: Array, rights: Array) -> Comparison:
    """Of many instances, the one with the largest ratio."""
    worst = int(np.argmax(lefts / rights))
    return Comparison(cases[worst], lefts[worst], rights[worst])


def fit_constant(scales: Sequence[Comparison], coarse: int) -> list[Comparison]:
    """Give each right side the least constant that serves the first `coarse` comparisons.

    `scales` has one inequality at ever smaller perturbations, or ever larger samples. The result
    has the rest of them, so a ratio above 1 means that the constant has to keep growing.
    The controls get a constant of their own in the same way.
    """
    constant = max(scale.ratio for scale in scales[:coarse])
    control_constant = max(control_ratio(scale) for scale in scales[:coarse])
    fitted = []
    for scale in scales[coarse:]:
        assert scale.control is not None
        right = constant * scale.right
        control = control_constant * scale.control
        fitted.append(Comparison(scale.case, scale.left, right, control))
    return fitted
