"""Run the check of one statement.

A check is a function that returns a list of `Comparison`. To try a statement on more instances,
find its function in the two tables below, and keep its ``checked`` text in `STATEMENTS` true.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mfcore import validate as check

from . import _attention, _calculus, _continuity, _sampling, _tails
from ._comparison import Comparison, control_ratio
from ._statements import STATEMENTS

#: How far a ratio may exceed 1 through round-off, since several bounds are attained.
ROUNDING = 1e-9

#: How far it may exceed 1 with a fitted constant, which is only an estimate.
FITTING = 0.25

#: The checks that use no random numbers.
_EXACT: dict[str, Callable[[], list[Comparison]]] = {
    "3.2": _attention.linear_growth,
    "3.3": _attention.tail_preservation,
    "3.4": _continuity.one_layer,
    "3.5": _continuity.depth,
    "3.9": _continuity.cross,
    "A.1": _calculus.convex_gradient,
    "A.2": partial(_attention.truncation, 1),
    "A.3": partial(_attention.truncation, 3),
    "B.1": _tails.moments,
    "B.2": _tails.pushforward,
    "B.3": _tails.square_exponential_moment,
    "B.4": _tails.bounded_support,
    "B.5": _tails.expected_maximum,
    "B.6": _tails.conditioning,
    "B.7": _tails.empirical_class,
    "B.8": _calculus.gaussian_tails,
    "B.9": _calculus.shifted_gaussian_tails,
    "B.10": _tails.projection,
    "B.11": _tails.tail_moment,
    "B.12": _tails.tilted_tail_moments,
    "B.13": partial(_attention.compact_bounds, 1, skip=False),
    "B.14": partial(_attention.compact_bounds, 3, skip=True),
    "B.15": _attention.compact_lipschitz,
    "B.16": _attention.token_growth,
    "B.19": _calculus.ball_covering,
    "B.20": _calculus.softmax_covering,
    "B.21": _calculus.entropy_integral,
}

#: The checks that estimate a mean from samples.
_SIMULATED: dict[str, Callable[[np.random.Generator], list[Comparison]]] = {
    "3.7": _sampling.subgaussian_layer,
    "3.8": _sampling.compact_layer,
    "3.10": _sampling.cross_layer,
    "3.11": _sampling.approximation,
    "B.17": _sampling.compact_law,
    "B.18": _sampling.subgaussian_law,
}


class Finding(NamedTuple):
    """The instances on which a statement was evaluated, and what they show.

    Attributes
    ----------
    number : str
        The statement, as a key of `STATEMENTS`.
    comparisons : tuple of Comparison
        Its two sides on each instance.
    """

    number: str
    comparisons: tuple[Comparison, ...]

    @property
    def ratio(self) -> float:
        """The largest ratio of left side to right side, or NaN if any of them is."""
        return float(np.max([comparison.ratio for comparison in self.comparisons]))

    @property
    def fitted(self) -> bool:
        """Whether the constant is unspecified, and was fitted on coarser scales than these."""
        return self.comparisons[0].control is not None

    @property
    def control(self) -> float | None:
        """With a fitted constant, the same ratio for a stronger statement that is false."""
        if not self.fitted:
            return None
        return max(control_ratio(comparison) for comparison in self.comparisons)

    @property
    def limit(self) -> float:
        """The largest ratio that passes: 1 up to rounding, or 1.25 with a fitted constant."""
        return 1 + (FITTING if self.fitted else ROUNDING)

    @property
    def passed(self) -> bool:
        """Whether the statement stays within the limit, while its control, if any, does not."""
        control_is_rejected = self.control is None or self.control > self.limit
        return self.ratio <= self.limit and control_is_rejected


def evaluate(number: str, rng: np.random.Generator) -> Finding:
    """Evaluate both sides of a statement, in its repaired form if it needs a correction.

    Parameters
    ----------
    number : str
        A key of `STATEMENTS`, such as ``"3.10"``.
    rng : Generator
        Only the six statements about expected distances draw from it.
    """
    if not isinstance(number, str) or number not in STATEMENTS:
        known = ", ".join(map(repr, STATEMENTS))
        raise ValueError(f"number must be one of {known}; got {number!r}")
    check.generator(rng)
    found = _SIMULATED[number](rng) if number in _SIMULATED else _EXACT[number]()
    return Finding(number, tuple(found))
