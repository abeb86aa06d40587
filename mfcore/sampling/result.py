"""What the sampling experiment returns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import validate as check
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
    input_error : (n, 2) array or None
        A lower and an upper estimate of the distance from the tokens themselves to the law. It has
        fewer replicates, and is NaN where it was not measured.
    """

    sizes: np.ndarray
    lower: Array
    upper: Array
    samples: list[Array]
    reference: str
    reference_error: float = field(default=0.0, kw_only=True)
    input_error: Array | None = field(default=None, kw_only=True)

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

    def in_units_of(self, length: float) -> "SamplingError":
        """The same result with every distance divided by `length`, such as a token's."""
        unit = check.positive("length", length)
        return replace(
            self,
            lower=self.lower / unit,
            upper=self.upper / unit,
            samples=[estimates / unit for estimates in self.samples],
            reference_error=self.reference_error / unit,
            input_error=None if self.input_error is None else self.input_error / unit,
        )

    def table(self) -> Any:
        """A DataFrame, with a row a size. Columns that end in _low and _high give 95% intervals."""
        from pandas import DataFrame

        rows = []
        for n, estimates in zip(self.sizes, self.samples, strict=True):
            row = {"n": n, "replicates": len(estimates)}
            for side, values in zip(("lower", "upper"), estimates.T, strict=True):
                row[side], row[f"{side}_low"], row[f"{side}_high"] = mean_interval(values)
            rows.append(row)
        table = DataFrame(rows)
        if self.input_error is not None:
            table[["input_lower", "input_upper"]] = self.input_error
        return table

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the bracket as a band, its middle as a line in `style`, and 95% whiskers.

        The input's own error is a grey guide, drawn once on an axis that shows several models.
        """
        from ..figures import results

        table = self.table()
        whiskers = (table["lower_low"], table["upper_high"])
        ax = draw_error(ax, self.sizes, self.middle, whiskers, r"mean $\mathsf{W}_1$ error", style)
        colour = ax.lines[-1].get_color()
        ax.fill_between(self.sizes, self.lower, self.upper, color=colour, alpha=0.3, lw=0)
        if self.input_error is not None:
            results.guide(ax, self.sizes, self.input_error.mean(axis=1), "input")
            results.legend(ax)
        return ax

    def __repr__(self) -> str:
        table = self.table().to_string(index=False, float_format="{:.4g}".format)
        has_slope = len(self.sizes) > 1 and self.lower.min() > 0
        slope = f"\nslope: {self.slope.with_interval()}" if has_slope else ""
        return f"{table}{slope}\n{self.reference}."


def draw_error(
    ax: Any,
    sizes: np.ndarray,
    errors: Array,
    whiskers: tuple[Any, Any],
    name: str,
    style: dict[str, Any],
) -> Any:
    """Draw errors against the number of tokens, on `ax` or on new axes, and return those."""
    from .. import figures
    from ..figures import results

    ax = results.axes_or_new(ax)
    (line,) = ax.loglog(sizes, errors, **{"marker": "o", **style})
    ax.vlines(sizes, *whiskers, color=line.get_color(), lw=1)
    ax.set(xlabel="tokens $N$", ylabel=name)
    figures.plain_ticks(ax.xaxis, sizes)
    figures.plain_ticks(ax.yaxis)
    results.legend(ax)
    return ax
