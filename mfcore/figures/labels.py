"""What surrounds the curves: scales, ticks, the names of the axes, and legends."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from .marks import note

# A logarithmic axis gets its ticks by its span: the ratio of its upper end to its lower end.
_WIDE_SPAN = 300  # from here on, powers of ten are enough
_NARROW_SPAN = 4  # up to here, too few of 1, 2, 5, 10, ... are in view

# A legend under a panel, clear of the name of its x axis.
_BELOW = {"loc": "upper center", "bbox_to_anchor": (0.47, -0.24)}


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
    """Label one panel or several, once their curves are drawn.

    Args:
        axes: One panel, or several.
        xlabel: The name of the x axis. It is left out above a panel that shares this axis.
        ylabel: The name of the y axis. It is left out beside a panel that shares this axis.
        log: The axes that are logarithmic: "x", "y" or "xy". They get `plain_ticks`.
        ticks: Where the x axis has its ticks.
        key: Where the curves are named. That is a ``loc`` of Matplotlib's legend, or "below" for
            a legend under the panel, or "ends" for a name at the end of each curve.
        ncols: The number of columns in the legend.
        **settings: Passed to ``ax.set``.
    """
    scales = {f"{name}scale": "log" for name in log}
    for ax in np.ravel(axes):
        ax.set(**scales, xlabel=xlabel, ylabel=ylabel, **settings)
        if "xticks" not in settings and ("x" in log or ticks is not None):
            plain_ticks(ax.xaxis, ticks)
        if "yticks" not in settings and "y" in log:
            plain_ticks(ax.yaxis)
        _drop_shared_labels(ax)
        if key:
            _name_curves(ax, key, ncols)


def _drop_shared_labels(ax: Any) -> None:
    """Name a shared y axis only in the first column, and a shared x axis only in the last row."""
    place = ax.get_subplotspec()
    shares_x = len(ax.get_shared_x_axes().get_siblings(ax)) > 1
    shares_y = len(ax.get_shared_y_axes().get_siblings(ax)) > 1
    if shares_y and not place.is_first_col():
        ax.set_ylabel("")
    if shares_x and not place.is_last_row():
        ax.set_xlabel("")


def _name_curves(ax: Any, key: str, ncols: int) -> None:
    if key == "ends":
        for line, label in _labelled(ax):
            note(ax, label, line.get_xydata(), offset=(4, 0), va="center")
    else:
        place = _BELOW if key == "below" else {"loc": key}
        ax.legend(**place, ncols=ncols, handlelength=1.4, columnspacing=0.7)


def _labelled(ax: Axes) -> list[tuple[Any, str]]:
    """Each artist that a legend would show, with its label."""
    handles, labels = ax.get_legend_handles_labels()
    return list(zip(handles, labels, strict=True))


def log_axes(ax: Axes, xticks: ArrayLike | None = None) -> None:
    """Make both axes logarithmic, with `plain_ticks`. Call it once the curves are drawn."""
    ax.set(xscale="log", yscale="log")
    plain_ticks(ax.xaxis, xticks)
    plain_ticks(ax.yaxis)


def plain_ticks(axis: Axis, ticks: ArrayLike | None = None) -> None:
    """Label a logarithmic axis with plain numbers: at `ticks`, or else at round values.

    Without `ticks`, an axis that spans more than two decades or so keeps its powers of ten.
    """
    if ticks is None:
        low, high = axis.get_view_interval()
        span = high / low
        if span >= _WIDE_SPAN:
            return
        locator = LogLocator(subs=(1, 2, 5)) if span > _NARROW_SPAN else MaxNLocator(4)
        axis.set_major_locator(locator)
    else:
        axis.set_ticks(ticks)
        axis.set_ticks([], minor=True)
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def legend(figure: Figure, side: str = "lower", **options: Any) -> None:
    """One legend for all the panels, on the "lower", "upper" or "right" side, each label once."""
    handles: dict[str, Any] = {}
    for ax in figure.axes:
        for handle, label in _labelled(ax):
            handles.setdefault(label, handle)
    options.setdefault("loc", f"outside {side} center")
    options.setdefault("ncols", 1 if side == "right" else max(1, len(handles)))
    options.setdefault("columnspacing", 0.8)
    figure.legend(list(handles.values()), list(handles), **options)
