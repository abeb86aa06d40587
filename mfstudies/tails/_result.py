"""What `output_tail` returns, as a table, a plot and text."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import mfcore as mf
from mfcore import validate as check
from mfcore._immutable import ReadOnlyCopies
from mfcore.rounding import rounded
from mfcore.validate import Array

#: An envelope this many times beyond every radius is not drawn, since it would squash the curves.
OFF_THE_PAGE = 1e3


@dataclass(frozen=True, repr=False)
class OutputTail(ReadOnlyCopies):
    r"""What `output_tail` measured: for each mass, the least radius with only that much beyond it.

    Attributes
    ----------
    levels : (n,) array
        The masses.
    inputs, radii : (n,) arrays
        The radii of the law, and of the model's output. They are NaN for a mass that is too small
        to be found in this dimension.
    envelope : (n,) array
        The radii of the proved envelope, which no input of the class exceeds.
    guarantee : mfcore.Guarantees
        The classes behind it.
    reference : str
        How the output was found and tested.
    """

    levels: Array
    inputs: Array
    radii: Array
    envelope: Array
    guarantee: mf.Guarantees
    reference: str

    def __post_init__(self) -> None:
        for array in (self.levels, self.inputs, self.radii, self.envelope):
            check.frozen(array)

    def table(self) -> Any:
        """A DataFrame, with a row for each mass."""
        from pandas import DataFrame

        columns = {
            "mass_beyond": self.levels,
            "input": self.inputs,
            "output": self.radii,
            "envelope": self.envelope,
        }
        return DataFrame(columns)

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the output's tail in `style`, between the input's and the envelope."""
        from mfcore import figures
        from mfcore.figures import results

        ax = results.axes_or_new(ax)
        table = self.table().dropna().sort_values("mass_beyond")
        masses = table["mass_beyond"]
        style = {"marker": "o", "label": "output", **style}
        (line,) = ax.loglog(table["output"], masses, **style)
        results.guide(ax, table["input"], masses, "input")
        largest_radius = max(table["input"].max(), table["output"].max())
        if table["envelope"].min() > OFF_THE_PAGE * largest_radius:
            results.guarantee(ax, [], [], line.get_color(), "proved envelope, off the page")
        else:
            results.guarantee(ax, table["envelope"], masses, line.get_color(), "proved envelope")
        ax.set(xlabel="radius $r$", ylabel="mass beyond $r$")
        figures.plain_ticks(ax.xaxis)
        results.legend(ax)
        return ax

    def __repr__(self) -> str:
        still_a_bound = {"envelope": partial(rounded, up=True)}
        table = self.table().to_string(
            index=False, na_rep="not found", float_format="{:.4g}".format, formatters=still_a_bound
        )
        return f"{table}\n{self.reference}.\nThe envelope is proved, for every input of the class."
