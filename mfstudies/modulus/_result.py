"""What `modulus` returns, as a table, a plot and text."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import mfcore as mf
from mfcore import validate as check
from mfcore._immutable import ReadOnlyCopies
from mfcore.rounding import rounded
from mfcore.validate import Array

from ._pairs import Pair


@dataclass(frozen=True, repr=False)
class Modulus(ReadOnlyCopies):
    r"""What `modulus` measured. It is a **lower bound** on the worst case over the class.

    Attributes
    ----------
    ells, inputs, lower : (n,) arrays
        At each :math:`\ell`, :math:`\mathsf W_1` between one pair of inputs, and between their
        outputs. Both are exact for that pair. Another pair may be driven further apart.
    pairs : list of (Atoms, Atoms)
        Those pairs.
    guarantee : mfcore.Guarantees
        What is proved on the class that holds them.
    """

    ells: Array
    inputs: Array
    lower: Array
    pairs: list[Pair]
    guarantee: mf.Guarantees

    def __post_init__(self) -> None:
        for array in (self.ells, self.inputs, self.lower):
            check.frozen(array)

    @property
    def slope(self) -> float:
        """The log-log slope over the smaller half of the input distances.

        It is no exponent of the model. Other pairs may give a flatter line, and logarithmic
        factors can put it a little below the guaranteed exponent.
        """
        if not self._has_slope:
            raise ValueError("a slope needs three input distances, and outputs that differ at each")
        half = (len(self.inputs) + 1) // 2
        nearest = np.argsort(self.inputs)[:half]
        slope, _ = np.polyfit(np.log(self.inputs[nearest]), np.log(self.lower[nearest]), 1)
        return float(slope)

    @property
    def _has_slope(self) -> bool:
        distinct = len(set(self.inputs)) == len(self.inputs)
        return distinct and len(self.inputs) >= 3 and bool((self.lower > 0).all())

    def table(self) -> Any:
        """A DataFrame, with a row for each pair. The magnification is `lower` over the input."""
        from pandas import DataFrame

        columns = {
            "ell": self.ells,
            "input": self.inputs,
            "lower": self.lower,
            "magnification": self.lower / self.inputs,
        }
        return DataFrame(columns)

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw `lower` in `style`, the diagonal, and the guaranteed slope from the largest pair."""
        from mfcore.figures import results

        ax = results.axes_or_new(ax)
        style = {"marker": "o", "label": "measured: a lower bound", **style}
        positive = np.where(self.lower > 0, self.lower, np.nan)
        (line,) = ax.loglog(self.inputs, positive, **style)

        largest_input = self.inputs.max()
        its_output = self.lower[self.inputs.argmax()]
        height = its_output if its_output > 0 else largest_input
        ends = np.array([self.inputs.min(), largest_input])
        guaranteed = height * (ends / largest_input) ** self.guarantee.holder_exponent
        results.guarantee(ax, ends, guaranteed, line.get_color(), "proved slope, any height")
        results.guide(ax, ends, ends, "input")
        ax.set(xlabel=r"input distance in $\mathsf{W}_1$", ylabel="output distance")
        results.legend(ax)
        return ax

    def __repr__(self) -> str:
        # Every number is rounded towards the weaker claim.
        up = partial(rounded, up=True)
        down = partial(rounded, up=False)
        formatters = {"ell": "{:.4g}".format, "input": up, "lower": down, "magnification": down}
        lines = [self.table().to_string(index=False, formatters=formatters)]
        if self._has_slope:
            lines.append(f"slope of these pairs: {self.slope:.3f}")
        exponent = np.floor(1000 * self.guarantee.holder_exponent) / 1000
        if exponent > 0:
            lines.append(f"guaranteed: every exponent below {exponent:g}, with an unknown constant")
        else:
            lines.append("guaranteed: only exponents below 0.001, with an unknown constant")
        lines.append(
            "A lower bound on the worst case over the class with "
            f"alpha = {up(self.guarantee.alpha)} and beta = {up(self.guarantee.beta)}:"
        )
        lines.append("other pairs may be driven further apart, and those near your law far less.")
        return "\n".join(lines)
