"""Keep a figure from drifting away from its table: every point that is drawn must be in a row.

We do not know which columns a curve was drawn from. So a point counts as listed if some row has
its x in one cell and its y in another.
"""

from dataclasses import dataclass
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
from bookbuild.notebook.marks import Marks, Points, X, Y

RTOL = 1e-6  # single precision passes, and no eye could see the difference

_ROUND_OFF = 1e-12  # relative: what a few sums in double precision can lose
_MOST_FAULTS = 12  # an error lists no more curves than this
_ABSENT = -1  # the code of a number that a column does not have

Codes = NDArray[np.intp]  # for each point or row, which of a column's distinct values it has
Mask = NDArray[np.bool_]  # a yes or no for each point


def compare(figure: Figure, frame: pd.DataFrame, what: str) -> None:
    """Raise unless each point on the figure is in a row of the table."""
    table = _Table(frame)
    faults: dict[str, str] = {}
    for panel, ax in marks.panels(figure):
        for number, (label, drawn) in enumerate(marks.on(ax), 1):
            listed = _listed(drawn, ax, table)
            if not listed.all():
                curve = f"{panel}, {drawn.kind} {_name(label, number)}"
                faults.setdefault(curve, _describe_absent(drawn, listed))
    if not faults:
        return

    lines = [f"{what} shows points that are in no row of its data:"]
    for curve, fault in list(faults.items())[:_MOST_FAULTS]:
        lines.append(f"  {curve}: {fault}")
    if len(faults) > _MOST_FAULTS:
        lines.append(f"  and {len(faults) - _MOST_FAULTS} more")
    lines.append(f'Add them to data, or give gid="{marks.DECORATION}" to what shows no data.')
    raise FigureError("\n".join(lines))


class _Column:
    """The numbers of a column. Each has a code, which those that differ by round-off share."""

    def __init__(self, values: NDArray[np.float64]) -> None:
        self._sorted = np.unique(values[np.isfinite(values)])
        gaps = np.diff(self._sorted, prepend=-np.inf)
        is_new = gaps > _ROUND_OFF * np.abs(self._sorted)
        self._codes = np.cumsum(is_new)
        self.row_codes = self.find(values, atol=0.0)

    def find(self, x: NDArray[np.float64], atol: float) -> Codes:
        """The code of the column's number that is nearest to each x, if it is near enough."""
        above = np.searchsorted(self._sorted, x).clip(max=len(self._sorted) - 1)
        below = (above - 1).clip(min=0)
        gap_above = np.abs(self._sorted[above] - x)
        gap_below = np.abs(self._sorted[below] - x)
        nearest = np.where(gap_below < gap_above, below, above)
        gap = np.minimum(gap_below, gap_above)
        is_close = np.isfinite(x) & (gap <= atol + RTOL * np.abs(x))
        return np.where(is_close, self._codes[nearest], _ABSENT)


@dataclass(frozen=True)
class _Match:
    """One coordinate of some points, looked up in one column."""

    point_codes: Codes  # (points,)
    row_codes: Codes  # (rows,)

    @property
    def found(self) -> Mask:
        return self.point_codes != _ABSENT


class _Table:
    """The columns of a table that hold numbers, ready to be searched."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self._columns = []
        for _, column in frame.items():
            numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
            if np.isfinite(numbers).any():
                self._columns.append(_Column(numbers))

    def holds(self, points: Points, computed: bool) -> Mask:
        """For each point, whether one row has all of its coordinates that are not NaN."""
        x_matches = self._matches(points[:, X], computed)
        y_matches = self._matches(points[:, Y], computed)
        lacks_x = np.isnan(points[:, X])
        lacks_y = np.isnan(points[:, Y])

        held = lacks_x & lacks_y
        for x in x_matches:
            held |= x.found & lacks_y
        for y in y_matches:
            held |= y.found & lacks_x

        # A pair of codes becomes one number, whose two digits they are in this base. A code is at
        # most the number of rows, and one more digit keeps _ABSENT from posing as another code.
        base = len(self._frame) + 2
        for x, y in product(x_matches, y_matches):
            candidates = x.found & y.found & ~held
            if candidates.any():
                point_pairs = x.point_codes[candidates] * base + y.point_codes[candidates]
                row_pairs = x.row_codes * base + y.row_codes
                held[candidates] = np.isin(point_pairs, row_pairs)
        return held

    def naming(self, label: str) -> "_Table":
        """The rows that have this text in a cell; all rows, if the figure words it otherwise."""
        named = (self._frame.astype(str) == label).any(axis=1)
        return _Table(self._frame[named]) if named.any() else self

    def _matches(self, values: NDArray[np.float64], computed: bool) -> list[_Match]:
        """The values, looked up in each column that has any of them."""
        largest = np.abs(np.nan_to_num(values)).max(initial=0)
        atol = _ROUND_OFF * largest if computed else 0.0
        matches = [_Match(column.find(values, atol), column.row_codes) for column in self._columns]
        return [match for match in matches if match.found.any()]


def _listed(drawn: Marks, ax: Axes, table: _Table) -> Mask:
    """For each point of the marks, whether the table lists it in any of its readings."""
    listed = np.zeros(len(drawn.readings[0]), dtype=bool)
    for points in drawn.readings:
        if not listed.all():
            listed |= table.holds(points, drawn.computed)
    if drawn.placed and not listed.all():
        listed |= _listed_by_name(drawn, ax.xaxis, X, table)
        listed |= _listed_by_name(drawn, ax.yaxis, Y, table)
    if drawn.groups is None:
        return listed
    # One listed point speaks for its whole group.
    return np.isin(drawn.groups, drawn.groups[listed])


def _listed_by_name(drawn: Marks, axis: Axis, coordinate: int, table: _Table) -> Mask:
    """As `_listed`, on an axis of names: a row with a point's name must have its other number."""
    listed = np.zeros(len(drawn.readings[0]), dtype=bool)
    for (tick, name), points in product(_categories(axis), drawn.readings):
        beside = ~listed & (np.abs(points[:, coordinate] - tick) <= 0.5)
        if beside.any():
            others = points[beside].copy()
            others[:, coordinate] = np.nan
            listed[beside] = table.naming(name).holds(others, drawn.computed)
    return listed


def _categories(axis: Axis) -> list[tuple[float, str]]:
    """The ticks of an axis that lists names one unit apart. A mark beside a tick belongs to it."""
    formatter = axis.get_major_formatter()
    if not isinstance(formatter, StrCategoryFormatter | FixedFormatter | FuncFormatter):
        return []
    ticks = [float(tick) for tick in axis.get_majorticklocs()]
    if axis.get_scale() != "linear" or not np.allclose(np.abs(np.diff(ticks)), 1):
        return []
    return list(zip(ticks, formatter.format_ticks(ticks), strict=True))


def _name(label: str, number: int) -> str:
    """What to call an artist. Matplotlib makes up labels such as "_child0"."""
    is_unlabelled = label in ("", "None") or label.startswith("_")
    return f"no. {number} (no label)" if is_unlabelled else repr(label)


def _describe_absent(drawn: Marks, listed: Mask) -> str:
    absent = drawn.readings[0][~listed]
    names = ("x", "y") if drawn.placed else ("value", "")
    coordinates = []
    for name, value in zip(names, absent[0], strict=True):
        if not np.isnan(value):
            coordinates.append(f"{name} = {value:.9g}")
    return f"{len(absent)} of {len(listed)} points, first {', '.join(coordinates)}"
