"""What the `plot` methods of the library's results share, so that several fit on one axis.

They draw in the caller's own Matplotlib style, and change none of its settings.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine
from numpy.typing import ArrayLike

from .style import GUIDE, THEORY

#: Marks the figure's legend as ours, which the next result may replace.
_OUR_LEGEND = "results"


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or those of a new figure."""
    if ax is None:
        _, ax = plt.subplots(layout="constrained")
    return ax


def guide(ax: Axes, x: ArrayLike, y: ArrayLike, label: str) -> None:
    """A grey dotted curve, unless another result has drawn the same one."""
    points = np.column_stack([x, y])
    for line in ax.lines:
        drawn = np.asarray(line.get_xydata())
        is_twin = line.get_label() == label and drawn.shape == points.shape
        if is_twin and np.allclose(drawn, points, rtol=0.02, atol=0, equal_nan=True):
            return
    ax.plot(x, y, **GUIDE, label=label)


def guarantee(ax: Axes, x: ArrayLike, y: ArrayLike, colour: Any, label: str) -> None:
    """A dashed curve in its model's colour. The legend shows one black key for all models."""
    ax.plot(x, y, **THEORY | {"color": colour})
    ax.plot([], [], **THEORY, label=label)


def legend(ax: Axes) -> None:
    """Name each curve once: under a figure of several panels if it can make room, else in `ax`."""
    figure = ax.figure.figure  # the whole figure, also from inside a subfigure
    makes_room = isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine)
    if len(figure.axes) > 1 and makes_room:
        figure.legends[:] = [each for each in figure.legends if each.get_gid() != _OUR_LEGEND]
        entries = _entries(figure.axes)
        if entries:
            shared = figure.legend(entries.values(), entries, loc="outside lower center", ncols=3)
            shared.set(gid=_OUR_LEGEND, frame_on=False)
        return
    entries = _entries([ax])
    if entries:
        ax.legend(entries.values(), entries, fontsize="small").set_in_layout(False)


def _entries(axes: list[Axes]) -> dict[str, Any]:
    """The first curve with each label. Measured curves, which have markers, come first."""
    entries: dict[str, Any] = {}
    for ax in axes:
        handles, labels = ax.get_legend_handles_labels()
        for handle, label in zip(handles, labels, strict=True):
            entries.setdefault(label, handle)
    return dict(sorted(entries.items(), key=lambda entry: not _has_markers(entry[1])))


def _has_markers(handle: Any) -> bool:
    return hasattr(handle, "get_marker") and handle.get_marker() != "None"
