"""Chapter 6's marks: a sample's tail as a staircase, and frequencies with their intervals."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from mfcore.figures import BLUE, series

# The series of the first laws. Series 1 is kept for a second sample size. Series 4 comes last,
# because its marker is the triangle that stands for a count of zero.
_LAW_SERIES = (0, 2, 6, 5, 3, 4)


def law_style(index: int) -> dict[str, Any]:
    """The colour, marker and dash of a law, by its place among the laws."""
    return series(_LAW_SERIES[index] if index < len(_LAW_SERIES) else index + 1)


def draw_staircase(ax: Axes, rows: pd.DataFrame, label: str | None) -> None:
    """A sample's tail, on a logarithmic axis that ends a little below the mass of one token.

    `rows` has the columns ``radius_squared``, which decreases, and ``mass``.
    """
    outermost = rows.iloc[0]
    look: dict[str, Any] = {"color": BLUE, "linewidth": 0.9}
    ax.step(rows["radius_squared"], rows["mass"], where="post", label=label, **look)
    ax.vlines(outermost["radius_squared"], 1e-9, outermost["mass"], **look)  # the drop to 0
    floor = float(f"{outermost['mass'] / 4:.0e}")  # rounded to one digit
    ax.set_yscale("log")
    ax.set_ylim(bottom=floor)


def draw_frequencies(
    ax: Axes, rows: pd.DataFrame, x: str, y: str, style: dict[str, Any], triangle_size: float = 5
) -> None:
    """The frequencies in the column `y`, with bars from ``low`` to ``high``.

    A logarithmic axis cannot show a frequency of zero, so a hollow triangle marks its upper limit.
    """
    seen = rows[rows[y] > 0]
    lengths = [seen[y] - seen["low"], seen["high"] - seen[y]]
    unjoined: dict[str, Any] = style | {"linestyle": ""}
    ax.errorbar(seen[x], seen[y], lengths, elinewidth=1, **unjoined)

    unseen = rows[rows[y] == 0]
    hollow: dict[str, Any] = {
        "color": style["color"],
        "markerfacecolor": "none",
        "markersize": triangle_size,
    }
    ax.plot(unseen[x], unseen["high"], "v", **hollow)
