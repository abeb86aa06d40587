"""Hold a figure to its table: every column is described, and every point drawn is in a row."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.category import StrCategoryFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FuncFormatter
from numpy.typing import NDArray

from bookbuild.errors import FigureError
from bookbuild.notebook import marks
from bookbuild.notebook.marks import Marks, Points

RTOL = 1e-6  # single precision passes, and no eye could see the difference

Codes = NDArray[np.intp]  # for each point or row, which of a column's values it has; -1 for none


def described(frame: pd.DataFrame, columns: Mapping[str, str] | None, what: str) -> dict[str, str]:
    """The meaning of each column, in the table's order; by default, those that it carries."""
    if columns is None and not set(frame.attrs) & set(frame.columns):
        return {}
    names, given = [*map(str, frame.columns)], frame.attrs if columns is None else columns
    meanings = {str(name): " ".join(str(text).split()) for name, text in given.items()}
    if missing := [name for name in names if not meanings.get(name)]:
        raise FigureError(f"{what}: columns does not say what {missing} mean")
    if extra := [name for name in meanings if name not in names]:
        raise FigureError(f"{what}: columns describes {extra}, but the table has only {names}")
    return {name: meanings[name] for name in names}


def compare(figure: Figure, frame: pd.DataFrame, what: str) -> None:
    """Raise unless each point on the figure is in a row of the table."""
    table = _Table(frame)
    faults: dict[str, str] = {}
    for panel, ax in marks.panels(figure):
        for number, (label, drawn) in enumerate(marks.on(ax), 1):
            absent = np.flatnonzero(~_listed(drawn, ax, table))
            if len(absent):
                points = drawn.readings[0]
                name = (
                    f"no. {number} (no label)"
                    if label[:1] in "_" or label == "None"
                    else repr(label)
                )
                count = f"{len(absent)} of {len(points)} points"
                first = _describe(points[absent[0]], drawn.placed)
                faults.setdefault(f"{panel}, {drawn.kind} {name}", f"{count}, first {first}")
    if faults:
        lines = [f"  {curve}: {fault}" for curve, fault in faults.items()]
        more = [f"  and {len(lines) - 12} more"] if len(lines) > 12 else []
        advice = f'Add them to data, or give gid="{marks.DECORATION}" to what shows no data.'
        heading = f"{what} shows points that are in no row of its data:"
        raise FigureError("\n".join([heading, *lines[:12], *more, advice]))


class _Column:
    """The numbers of a column, with those that differ only by round-off counted as one."""

    def __init__(self, values: NDArray[np.float64]) -> None:
        self._values = np.unique(values[np.isfinite(values)])
        apart = np.diff(self._values, prepend=-np.inf) > 1e-12 * np.abs(self._values)
        self._codes = np.cumsum(apart)
        self.rows = self.find(values, 0.0)

    def find(self, x: NDArray[np.float64], atol: float) -> Codes:
        above = np.searchsorted(self._values, x).clip(max=len(self._values) - 1)
        below = (above - 1).clip(min=0)
        gaps = np.abs(self._values[[below, above]] - x)
        nearest = np.where(gaps[0] < gaps[1], below, above)
        close = np.isfinite(x) & (gaps.min(axis=0) <= atol + RTOL * np.abs(x))
        return np.where(close, self._codes[nearest], -1)


class _Table:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        numbers = (pd.to_numeric(column, errors="coerce") for _, column in frame.items())
        arrays = (column.to_numpy(dtype=float, na_value=np.nan) for column in numbers)
        self._columns = [_Column(array) for array in arrays if np.isfinite(array).any()]

    def holds(self, points: Points, computed: bool) -> NDArray[np.bool_]:
        """For each point, whether one row has all of its coordinates."""
        free = np.isnan(points)
        atol = 1e-12 * computed * np.abs(np.nan_to_num(points)).max(axis=0, initial=0)
        xs, ys = ([(c.find(points[:, i], atol[i]), c.rows) for c in self._columns] for i in (0, 1))
        xs, ys = ([pair for pair in pairs if pair[0].max(initial=-1) >= 0] for pairs in (xs, ys))
        found = free[:, 0] & free[:, 1]
        for other, pairs in ((1, xs), (0, ys)):
            for codes, _ in pairs:
                found |= free[:, other] & (codes >= 0)
        base = len(self.frame) + 2
        for (x, x_rows), (y, y_rows) in product(xs, ys):
            if (todo := ~found & (x >= 0) & (y >= 0)).any():
                found[todo] = np.isin(x[todo] * base + y[todo], x_rows * base + y_rows)
        return found

    def naming(self, label: str) -> "_Table":
        """The rows that have this text in a cell; all rows, if the figure words it otherwise."""
        named = (self.frame.astype(str) == label).any(axis=1)
        return _Table(self.frame[named]) if named.any() else self


def _listed(drawn: Marks, ax: Axes, table: _Table) -> NDArray[np.bool_]:
    found = np.zeros(len(drawn.readings[0]), dtype=bool)
    for points in drawn.readings:
        if not found.all():
            found |= table.holds(points, drawn.computed)
    if drawn.placed and not found.all():
        for index, axis in enumerate((ax.xaxis, ax.yaxis)):
            for (tick, label), points in product(_categories(axis), drawn.readings):
                if (near := ~found & (np.abs(points[:, index] - tick) <= 0.5)).any():
                    values = np.where(np.arange(2) == index, np.nan, points[near])
                    found[near] = table.naming(label).holds(values, drawn.computed)
    return found if drawn.groups is None else np.isin(drawn.groups, drawn.groups[found])


def _categories(axis: Axis) -> list[tuple[float, str]]:
    """The ticks of an axis that lists names one unit apart. A mark beside a tick belongs to it."""
    formatter = axis.get_major_formatter()
    if not isinstance(formatter, StrCategoryFormatter | FixedFormatter | FuncFormatter):
        return []
    ticks = [float(tick) for tick in axis.get_majorticklocs()]
    if axis.get_scale() != "linear" or not np.allclose(np.abs(np.diff(ticks)), 1):
        return []
    return list(zip(ticks, formatter.format_ticks(ticks), strict=True))


def _describe(point: NDArray[np.float64], placed: bool) -> str:
    pairs = zip(("x", "y") if placed else ("value", ""), point, strict=True)
    return ", ".join(f"{name} = {value:.9g}" for name, value in pairs if not np.isnan(value))
