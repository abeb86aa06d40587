"""What the sampling experiment returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..rates import Slope, fit_slope, mean_interval
from ..validate import Array


@dataclass(frozen=True, repr=False)
class SamplingError:
    r"""What `sampling_error` measured. In expectation, ``lower`` :math:`\le e_N \le` ``upper``.

    Attributes
    ----------
    sizes, lower, upper : (n,) arrays
        The numbers of tokens, and the mean of each estimate.
    samples : list of (replicates, 2) arrays
        The lower and the upper estimate of each replicate, at each size.
    reference : str
        How the exact output was found, and at which sizes rare points were planted.
    reference_error : float
        How far that output is estimated to be off. The bracket includes this for a large
        sample. For a grid it is within `tolerance`, and is left out.
    """

    sizes: np.ndarray
    lower: Array
    upper: Array
    samples: list[Array]
    reference: str
    reference_error: float = field(default=0.0, kw_only=True)

    @property
    def middle(self) -> Array:
        """The middle of the bracket, at each size."""
        return (self.lower + self.upper) / 2

    @property
    def slope(self) -> Slope:
        """The log-log slope of the bracket's middle over these sizes, with its 95% interval."""
        if len(self.sizes) < 2 or not (self.middle > 0).all():
            raise ValueError("a slope needs two sizes or more, and a positive error at each")
        return fit_slope(self.sizes, [rows.mean(axis=1) for rows in self.samples])

    def table(self) -> Any:
        """A DataFrame, with a row a size. Columns that end in _low and _high give 95% intervals."""
        from pandas import DataFrame

        rows = []
        for n, estimates in zip(self.sizes, self.samples, strict=True):
            row = {"n": n, "replicates": len(estimates)}
            for side, values in zip(("lower", "upper"), estimates.T, strict=True):
                row[side], row[f"{side}_low"], row[f"{side}_high"] = mean_interval(values)
            rows.append(row)
        return DataFrame(rows)

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the bracket as a band, its middle as a line in `style`, and 95% whiskers."""
        from .. import figures

        if ax is None:
            _, ax = figures.subplots()
        table = self.table()
        (line,) = ax.loglog(self.sizes, self.middle, **{"marker": "o", **style})
        ax.fill_between(self.sizes, self.lower, self.upper, color=line.get_color(), alpha=0.3, lw=0)
        ax.vlines(self.sizes, table["lower_low"], table["upper_high"], color=line.get_color(), lw=1)
        ax.set(xlabel="tokens $N$", ylabel=r"mean $\mathsf{W}_1$ error")
        figures.plain_ticks(ax.xaxis, self.sizes)
        figures.plain_ticks(ax.yaxis)
        return ax

    def __repr__(self) -> str:
        table = self.table().to_string(index=False, float_format="{:.4g}".format)
        has_slope = len(self.sizes) > 1 and self.lower.min() > 0
        slope = f"\nslope: {self.slope.with_interval()}" if has_slope else ""
        return f"{table}{slope}\n{self.reference}."
