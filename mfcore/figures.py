"""One look for every figure. Importing this module loads matplotlib and seaborn.

Series differ in marker and dash as well as in colour, so they survive greyscale printing and
colour blindness. Type is large for the figure's size, so it survives a journal's column.
"""

from collections.abc import Iterable, Mapping
from string import ascii_lowercase
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from .rates import mean_interval

__all__ = [
    "GUIDE",
    "PALETTE",
    "THEORY",
    "arrow",
    "band",
    "curves",
    "ellipse",
    "frame",
    "label_panels",
    "legend",
    "note",
    "own_rows",
    "panels",
    "plain_ticks",
    "rows",
    "series",
    "shades",
    "slide",
    "styled",
    "subplots",
    "tidy",
]

#: Colours of the Okabe-Ito palette, ordered so that neighbours differ in lightness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#444444")
BLUE, ORANGE, GREEN, RED = PALETTE[:4]
_MARKERS = "os^Dv<P"
_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1.5, 1.2)), (0, (8, 2)))

#: Keyword arguments for a curve that comes from a formula.
THEORY: dict[str, Any] = {"color": "black", "linestyle": (0, (5, 2)), "linewidth": 1.1}
#: Keyword arguments for a reference slope or level.
GUIDE: dict[str, Any] = {"color": "0.4", "linestyle": ":", "linewidth": 1.1}
#: Keyword arguments for a grey region that shows no data.
SHADE: dict[str, Any] = {"color": "0.92", "linewidth": 0, "zorder": 0, "gid": "decoration"}

#: The meanings of the columns that many tables have, for `tidy`.
PANEL = {"panel": "The panel of the figure"}
CURVE = PANEL | {"series": "The curve that the row belongs to"}
INTERVAL = {"low": "The lower end of the 95% interval", "high": "The upper end of that interval"}

_OWN: WeakKeyDictionary[Axes, dict[str, Any]] = WeakKeyDictionary()
_STYLE: dict[Any, Any] = {
    "font.family": "STIXGeneral",  # ships with matplotlib, so every machine draws the same
    "mathtext.fontset": "stix",
    "font.size": 12,
    "axes.titlesize": 12,
    "axes.labelsize": 12,
    "xtick.labelsize": 11,
    "ytick.labelsize": 11,
    "legend.fontsize": 10.5,
    "legend.title_fontsize": 10.5,
    "legend.frameon": False,
    "legend.labelspacing": 0.25,
    "legend.handletextpad": 0.5,
    "legend.borderaxespad": 0.3,
    "legend.columnspacing": 1.2,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": plt.cycler(color=PALETTE),
    "image.cmap": "cividis",
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "figure.dpi": 150,
    "savefig.dpi": 300,
    "savefig.facecolor": "white",
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
}


def subplots(
    rows: int = 1, columns: int = 1, *, height: float | None = None, **options: Any
) -> tuple[Figure, Any]:
    """Set the book's style and return ``(figure, axes)``, as ``plt.subplots`` does.

    The width is fixed: 4.6 inches for one column of panels and 6.6 for more. `height` is the
    whole figure's, in inches.
    """
    plt.rcParams.update({**sns.axes_style("ticks"), **_STYLE})
    size = (4.6 if columns == 1 else 6.6, height or 0.4 + 2.8 * rows)
    return plt.subplots(rows, columns, **{"figsize": size, "layout": "constrained", **options})


def panels(
    *titles: str, rows: int = 1, where: Mapping[str, Any] | None = None, **options: Any
) -> tuple[Figure, Any]:
    """`subplots` with a lettered panel for each title, as a flat array.

    A panel draws the rows that have its letter in the column ``panel``. With ``where={"law":
    laws}``, the first draws those of ``laws[0]`` instead, and so on.
    """
    figure, axes = subplots(rows, len(titles) // rows, **options)
    label_panels(axes := np.ravel(axes), *titles)
    for i, ax in enumerate(axes):
        _OWN[ax] = {name: v[i] for name, v in (where or {"panel": ascii_lowercase}).items()}
    return figure, axes


def slide(**where: Any) -> tuple[Figure, Axes]:
    """One wide panel for a talk, for the rows with these values. Its type is large on a screen."""
    figure, ax = subplots(figsize=(4.8, 2.7))
    _OWN[ax] = where
    return figure, ax


def own_rows(ax: Axes, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of a table that belong to one of `panels`, or to a `slide`."""
    where = {name: value for name, value in _OWN.get(ax, {}).items() if name in table}
    return table[(table[list(where)] == list(where.values())).all(axis=1)]


def plain_ticks(axis: Axis, ticks: ArrayLike | None = None) -> None:
    """Label a logarithmic axis with plain numbers: at `ticks`, or else at round values.

    Without `ticks`, an axis that spans more than two decades or so keeps its powers of ten.
    """
    low, high = axis.get_view_interval()
    if ticks is not None:
        axis.set_ticks(ticks)
        axis.set_ticks([], minor=True)
    elif high / low < 300:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high / low > 4 else MaxNLocator(4))
    else:
        return
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def series(index: int, **overrides: Any) -> dict[str, Any]:
    """Colour, marker and dash of one series, as keyword arguments for ``ax.plot``."""
    style = {
        "color": PALETTE[index % len(PALETTE)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }
    return {**style, **overrides}


def styled(names: Iterable[Any], labels: str = "", **common: Any) -> dict[Any, dict[str, Any]]:
    """A `series` for each name, for `curves`. `labels` such as ``"$N=%g$"`` take the name."""
    named = [(name, {"label": labels % name} if labels else {}) for name in names]
    return {name: series(i, **label, **common) for i, (name, label) in enumerate(named)}


def shades(n: int) -> list[Any]:
    """Colours from light to dark, for series with an order, such as layers."""
    return list(plt.get_cmap("viridis")(np.linspace(0.85, 0, n)))


def band(ax: Axes, x: ArrayLike, samples: ArrayLike, **style: Any) -> dict[str, Any]:
    """Plot the mean of replicates, shape (len(x), replicates), inside its 95% interval.

    Returns the plotted columns ``mean``, ``low`` and ``high``, for the figure's data table.
    """
    mean, low, high = mean_interval(samples)
    (line,) = ax.plot(x, mean, **style)
    ax.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    return {"mean": mean, "low": low, "high": high}


def rows(panel: str, series: str, x: ArrayLike, y: ArrayLike, **columns: Any) -> pd.DataFrame:
    """One curve as rows of a figure's data table. A single number is repeated down its column."""
    return pd.DataFrame(
        {"panel": panel, "series": series, "x": np.atleast_1d(x), "y": y, **columns}
    )


def tidy(columns: Mapping[str, str], parts: Iterable[Any]) -> pd.DataFrame:
    """A figure's table, which keeps `columns` (each name with its meaning) as its ``attrs``.

    A part is a DataFrame, or a tuple with a number, a text or an array for each column in turn.
    Single values are repeated down their column, and the columns that a part lacks stay empty.
    """
    frames = []
    for part in parts:
        if isinstance(part, tuple):
            cells = np.broadcast_arrays(*map(np.atleast_1d, part))
            part = pd.DataFrame(dict(zip(list(columns)[: len(cells)], cells, strict=True)))
        frames.append(part)
    table = pd.concat(frames, ignore_index=True).reindex(columns=list(columns))
    table.attrs = dict(columns)
    return table


def curves(
    axes: Any,
    table: pd.DataFrame,
    styles: Mapping[Any, Mapping[str, Any]] | None = None,
    *,
    by: str = "series",
    x: str | None = "x",
    y: str | None = "y",
    band: tuple[str, str] | None = ("low", "high"),
    bars: bool = False,
    **common: Any,
) -> None:
    """On one panel or several, draw a curve for each name in the column `by` of its `own_rows`.

    `styles` lists the curves to draw, each with keywords for ``ax.plot`` that override `common`.
    One that the table lacks is left out. The default is all of them, `styled` with `common`.
    Rows that have a `band` are drawn inside it, or with `bars`. With ``x=None`` each row is a
    horizontal line, and with ``y=None`` a vertical one.
    """
    for ax in np.ravel(axes):
        own = own_rows(ax, table)
        chosen = styled(own[by].unique(), **common) if styles is None else styles
        for name in [name for name in chosen if (own[by] == name).any()]:
            part, look = own[own[by] == name], {"label": name, **common, **chosen[name]}
            ends = part.reindex(columns=band or []).to_numpy(float, na_value=np.nan).T
            if not (x and y):
                for place in part[x or y]:
                    (ax.axvline if x else ax.axhline)(place, **look)
            elif np.isnan(ends).all():
                ax.plot(part[x], part[y], **look)
            elif bars:
                ax.errorbar(part[x], part[y], abs(ends - [part[y]]), elinewidth=1, **look)
            else:
                (line,) = ax.plot(part[x], part[y], **look)
                ax.fill_between(part[x], *ends, color=line.get_color(), alpha=0.2, lw=0)


def arrow(
    ax: Axes, start: Any, end: Any, *, bend: float = 0, on: str = "data", **look: Any
) -> None:
    """An arrow between two points, in the coordinates `on`. `look` is as for a FancyArrowPatch."""
    plain = {"arrowstyle": "-|>", "color": "0.25", "lw": 1.2, "shrinkA": 0, "shrinkB": 0}
    look["connectionstyle"] = f"arc3,rad={bend}"
    ax.annotate("", end, start, on, arrowprops=plain | look)


def ellipse(law: Any, deviations: float, points: int) -> Any:
    """Points around a Gaussian in the plane, so many standard deviations from its mean."""
    turn = np.linspace(0, 2 * np.pi, points)
    ring = np.c_[np.cos(turn), np.sin(turn)] @ np.linalg.cholesky(law.cov).T
    return law.mean + deviations * ring


def note(ax: Axes, text: str, at: Any, offset: Any = (0, 0), **style: Any) -> None:
    """Write `text`, `offset` points away from the data point `at`.

    `at` may be rows with the two columns x and y: the note goes by the last, if there is any.
    """
    for x, y in np.reshape(np.asarray(at, dtype=float), (-1, 2))[-1:]:
        ax.annotate(text, (x, y), offset, **{"textcoords": "offset points", "size": 10.5, **style})


def legend(figure: Figure, side: str = "lower", **options: Any) -> None:
    """One legend for all the panels, on the "lower", "upper" or "right" side, each label once."""
    handles: dict[str, Any] = {}
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            handles.setdefault(label, handle)
    columns = 1 if side == "right" else max(1, len(handles))
    options = {"loc": f"outside {side} center", "ncols": columns, "columnspacing": 0.8, **options}
    figure.legend(handles.values(), handles, **options)


def frame(
    axes: Any,
    xlabel: str,
    ylabel: str,
    *,
    log: str = "",
    ticks: ArrayLike | None = None,
    key: str = "",
    ncols: int = 1,
    **settings: Any,
) -> None:
    """Label one panel or several, once their curves are drawn. The `settings` go to ``ax.set``.

    The axes named in `log` ("x", "y" or "xy") get `plain_ticks`: x at `ticks`, if given. `key`
    places a legend of `ncols` columns: as Matplotlib's ``loc``, or "below", or at the "ends".
    """
    for ax in np.ravel(axes):
        ax.set(**{f"{name}scale": "log" for name in log}, xlabel=xlabel, ylabel=ylabel, **settings)
        for name, at in ("x", ticks), ("y", None):
            if name in log and f"{name}ticks" not in settings:
                plain_ticks(getattr(ax, f"{name}axis"), at)
        place = ax.get_subplotspec()
        if place.colspan.start and len(ax.get_shared_y_axes().get_siblings(ax)) > 1:
            ax.set_ylabel("")
        if not place.is_last_row() and len(ax.get_shared_x_axes().get_siblings(ax)) > 1:
            ax.set_xlabel("")
        if key == "ends":
            for line, label in zip(*ax.get_legend_handles_labels(), strict=True):
                note(ax, label, line.get_xydata(), (4, 0), va="center")
        elif key:
            below = {"loc": "upper center", "bbox_to_anchor": (0.47, -0.24)}
            where = below if key == "below" else {"loc": key}
            ax.legend(**where, ncols=ncols, handlelength=1.4, columnspacing=0.7)


def label_panels(axes: Any, *titles: str) -> None:
    """Title the panels "(a) ...", "(b) ..." in reading order."""
    flat = np.ravel(axes)
    for i, (ax, title) in enumerate(zip(flat, titles or [""] * len(flat), strict=True)):
        ax.set_title(f"({ascii_lowercase[i]}) {title}".rstrip())
