"""Figures and their panels, and which rows of a table belong to each panel."""

from collections.abc import Mapping
from string import ascii_lowercase
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Sizes, in inches.
_ONE_PANEL_WIDTH = 4.6
_FULL_WIDTH = 6.6  # a page's text
_ROW_HEIGHT = 2.8
_EXTRA_HEIGHT = 0.4  # room for a legend
_SLIDE_SIZE = (4.8, 2.7)  # 16:9, and small, so that its type is large on a screen

# A panel draws the rows that have its letter, or else the rows with the values that it was given.
_LETTERS: WeakKeyDictionary[Axes, str] = WeakKeyDictionary()
_VALUES: WeakKeyDictionary[Axes, dict[str, Any]] = WeakKeyDictionary()


def subplots(
    rows: int = 1, columns: int = 1, *, height: float | None = None, **options: Any
) -> tuple[Figure, Any]:
    """Return ``(figure, axes)``, as ``plt.subplots`` does, at one of the book's sizes.

    The width is fixed: 4.6 inches for one column of panels and 6.6 for more. `height` is the
    whole figure's, in inches.
    """
    width = _ONE_PANEL_WIDTH if columns == 1 else _FULL_WIDTH
    if height is None:
        height = _EXTRA_HEIGHT + _ROW_HEIGHT * rows
    options.setdefault("figsize", (width, height))
    options.setdefault("layout", "constrained")
    return plt.subplots(rows, columns, **options)


def panels(
    *titles: str, rows: int = 1, where: Mapping[str, Any] | None = None, **options: Any
) -> tuple[Figure, Any]:
    """`subplots` with a lettered panel for each title, as a flat array.

    A panel draws the rows that have its letter in the column ``panel``. With ``where={"law":
    laws}``, the first draws those of ``laws[0]`` instead, and so on.
    """
    where = where or {}
    if len(titles) % rows:
        raise ValueError(f"{len(titles)} titles do not fill {rows} rows of panels evenly")
    for name, values in where.items():
        if len(values) != len(titles):
            raise ValueError(
                f"where[{name!r}] needs one value for each of the {len(titles)} panels; "
                f"got {len(values)}"
            )

    figure, grid = subplots(rows, len(titles) // rows, **options)
    axes = np.ravel(grid)
    label_panels(axes, *titles)
    for index, ax in enumerate(axes):
        if where:
            _VALUES[ax] = {name: values[index] for name, values in where.items()}
        else:
            _LETTERS[ax] = ascii_lowercase[index]
    return figure, axes


def slide(**where: Any) -> tuple[Figure, Axes]:
    """One wide panel for a talk, for the rows with these values. Its type is large on a screen."""
    figure, ax = subplots(figsize=_SLIDE_SIZE)
    _VALUES[ax] = where
    return figure, ax


def own_rows(ax: Axes, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of a table that belong to one of `panels`, or to a `slide`.

    A table without the column ``panel`` belongs whole to each lettered panel.

    Raises:
        ValueError: If the table lacks a column that the panel's ``where`` names.
    """
    where = _VALUES.get(ax, {})
    if ax in _LETTERS and "panel" in table:
        where = {"panel": _LETTERS[ax]}
    for name, value in where.items():
        if name not in table:
            raise ValueError(
                f"this panel draws the rows where {name!r} is {value!r}, "
                f"but the table has only the columns {list(table.columns)}"
            )
        table = table[table[name] == value]
    return table


def label_panels(axes: Any, *titles: str) -> None:
    """Title the panels "(a) ...", "(b) ..." in reading order."""
    flat = np.ravel(axes)
    if not titles:
        titles = ("",) * len(flat)
    for index, (ax, title) in enumerate(zip(flat, titles, strict=True)):
        ax.set_title(f"({ascii_lowercase[index]}) {title}".rstrip())
