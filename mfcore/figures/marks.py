"""What is drawn inside a panel: curves, their intervals, arrows and notes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ..rates import mean_interval
from .layout import own_rows
from .style import styled

_USUAL_BAND = ("low", "high")  # the columns that `INTERVAL` describes
_BAND_OPACITY = 0.2
_NOTE_SIZE = 10.5  # points, as in a legend


def curves(
    axes: Any,
    table: pd.DataFrame,
    styles: Mapping[Any, Mapping[str, Any]] | None = None,
    *,
    by: str = "series",
    x: str | None = "x",
    y: str | None = "y",
    band: tuple[str, str] | None = _USUAL_BAND,
    bars: bool = False,
    **common: Any,
) -> None:
    """On one panel or several, draw a curve for each name in a column of the panel's `own_rows`.

    Args:
        axes: One panel, or several.
        table: The rows of all the curves.
        styles: The curves to draw, each with keywords for ``ax.plot`` that override `common`.
            Each panel draws those for which it has rows. The default is all of them, `styled`.
        by: The column that names the curves.
        x: The column that runs across. With None, each row is a horizontal line.
        y: The column that runs up. With None, each row is a vertical line.
        band: The columns with the two ends of an interval, or None to draw no interval. The
            default is used if the table has these columns.
        bars: Whether an interval is drawn as error bars, and not as a band.
        **common: Keywords for ``ax.plot``, for every curve.

    Raises:
        ValueError: If the table lacks a column that is named here.
    """
    if band == _USUAL_BAND and not any(end in table for end in _USUAL_BAND):
        band = None
    _require_columns(table, by, x, y, *(band or ()))

    for ax in np.ravel(axes):
        own = own_rows(ax, table)
        chosen = styled(own[by].unique(), **common) if styles is None else styles
        for name, style in chosen.items():
            curve = own[own[by] == name]
            if curve.empty:
                continue
            look = {"label": name, **common, **style}
            if x is None:
                for height in curve[y]:
                    ax.axhline(height, **look)
            elif y is None:
                for place in curve[x]:
                    ax.axvline(place, **look)
            elif band is None or curve[list(band)].isna().all(axis=None):
                ax.plot(curve[x], curve[y], **look)
            else:
                low, high = curve[list(band)].to_numpy(float, na_value=np.nan).T
                draw = _plot_with_bars if bars else _plot_in_band
                draw(ax, curve[x], curve[y], low, high, look)


def _require_columns(table: pd.DataFrame, *names: str | None) -> None:
    absent = [name for name in names if name is not None and name not in table]
    if absent:
        raise ValueError(f"the table lacks the columns {absent}; it has {list(table.columns)}")


def _plot_in_band(ax: Axes, x: Any, y: Any, low: Any, high: Any, look: dict[str, Any]) -> None:
    (line,) = ax.plot(x, y, **look)
    ax.fill_between(x, low, high, color=line.get_color(), alpha=_BAND_OPACITY, linewidth=0)


def _plot_with_bars(ax: Axes, x: Any, y: Any, low: Any, high: Any, look: dict[str, Any]) -> None:
    heights = np.asarray(y, dtype=float)
    lengths = np.array([heights - low, high - heights])  # shape (2, points): down, and up
    round_off = 1e-9 * np.abs(heights)
    if (lengths < -round_off).any():
        raise ValueError(
            f"a point of the curve {look['label']!r} lies outside its interval, which an error "
            "bar cannot show. Check the order of the two ends, or pass bars=False."
        )
    ax.errorbar(x, y, np.maximum(lengths, 0), elinewidth=1, **look)


def band(ax: Axes, x: ArrayLike, samples: ArrayLike, **style: Any) -> dict[str, Any]:
    """Plot the mean of replicates, shape (len(x), replicates), inside its 95% interval.

    Returns the plotted columns ``mean``, ``low`` and ``high``, for the figure's data table.
    """
    mean, low, high = mean_interval(samples)
    _plot_in_band(ax, x, mean, low, high, style)
    return {"mean": mean, "low": low, "high": high}


def arrow(
    ax: Axes, start: Any, end: Any, *, bend: float = 0, on: str = "data", **look: Any
) -> None:
    """An arrow between two points, in the coordinates `on`. `look` is as for a FancyArrowPatch."""
    plain = {
        "arrowstyle": "-|>",
        "connectionstyle": f"arc3,rad={bend}",
        "color": "0.25",
        "lw": 1.2,
        "shrinkA": 0,
        "shrinkB": 0,
    }
    ax.annotate("", xy=end, xytext=start, xycoords=on, arrowprops=plain | look)


def ellipse(law: Any, deviations: float, points: int) -> Any:
    """Points around a Gaussian in the plane, so many standard deviations from its mean.

    The result has shape (points, 2), and its last point is its first.
    """
    angles = np.linspace(0, 2 * np.pi, points)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    ring = circle @ np.linalg.cholesky(law.cov).T
    return law.mean + deviations * ring


def note(ax: Axes, text: str, at: Any, offset: Any = (0, 0), **style: Any) -> None:
    """Write `text`, `offset` points away from the data point `at`.

    `at` may be rows with the two columns x and y: the note goes by the last, if there is any.
    """
    points = np.atleast_2d(np.asarray(at, dtype=float))
    if points.size == 0:
        return
    if points.shape[1:] != (2,):
        raise ValueError(f"at must be a point (x, y), or rows of them; got shape {np.shape(at)}")
    x, y = points[-1]
    look: dict[str, Any] = {"textcoords": "offset points", "size": _NOTE_SIZE, **style}
    ax.annotate(text, xy=(x, y), xytext=offset, **look)
