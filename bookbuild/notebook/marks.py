"""Read back from a Matplotlib figure the numbers that it shows, in data coordinates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection, QuadMesh
from matplotlib.container import BarContainer, ErrorbarContainer, StemContainer
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import AxLine, Line2D
from matplotlib.patches import Polygon, StepPatch
from matplotlib.quiver import Quiver
from numpy.typing import NDArray

DECORATION = "decoration"  # the gid of an artist that shows no data

# The columns of an array of points.
X = 0
Y = 1

Points = NDArray[np.float64]  # shape (n, 2); NaN for a coordinate that says nothing


@dataclass(frozen=True)
class Marks:
    """Some points of one artist.

    Attributes:
        kind: What a reader would call the artist.
        readings: The points, in each of the ways that a table could list them. A bar, say, stands
            at its middle or at either edge.
        groups: If given, a number for each point. Points that share one show the same value, as
            the two ends of a step do, so a table need list only one of them.
        computed: Whether Matplotlib got the points by sums, which cancel digits.
        placed: Whether the numbers are positions on the axes, and not colours.
    """

    kind: str
    readings: list[Points]
    groups: NDArray[np.intp] | None = None
    computed: bool = False
    placed: bool = True


def panels(figure: Figure) -> Iterator[tuple[str, Axes]]:
    """Each panel and inset that shows data, with a name for it."""
    for number, ax in enumerate(figure.axes, 1):
        title = ax.get_title("left") or ax.get_title()
        name = f"panel {title!r}" if title else f"panel {number}"
        if _shows_data(ax):
            yield name, ax
        for inset in ax.child_axes:
            if isinstance(inset, Axes) and _shows_data(inset):
                yield f"the inset of {name}", inset


def on(ax: Axes) -> Iterator[tuple[str, Marks]]:
    """The marks of a panel, each with its artist's label."""
    # Bars, stems and error bars are each made of several artists, which a container owns.
    owners = {}
    for container in ax.containers:
        for part in container.get_children():
            owners[part] = container

    for artist in ax.get_children():
        owner = owners.get(artist)
        if not artist.get_visible() or _is_decoration(artist, owner):
            continue
        label = artist.get_label() if owner is None else owner.get_label()
        for marks in _read(artist, owner):
            if marks.placed:
                on_page = _measured_on_page(artist, ax)
                readings = [np.where(on_page, np.nan, points) for points in marks.readings]
                marks = replace(marks, readings=readings)
            yield str(label), marks


def _shows_data(ax: Axes) -> bool:
    is_colour_bar = hasattr(ax, "_colorbar")
    return ax.get_visible() and ax.get_gid() != DECORATION and not is_colour_bar


def _is_decoration(artist: Artist, owner: Any) -> bool:
    """``errorbar`` passes a gid on to only some of its artists, so any of them speaks for all."""
    family = owner.get_children() if isinstance(owner, ErrorbarContainer) else [artist]
    return any(member.get_gid() == DECORATION for member in family)


def _measured_on_page(artist: Any, ax: Axes) -> list[bool]:
    """Whether x, and y, are measured on the page and not in data, as the x of ``axhline`` is."""
    if isinstance(artist, AxLine):
        return [False, False]
    if isinstance(artist, PathCollection | Quiver):
        transform = artist.get_offset_transform()
    else:
        transform = artist.get_transform()

    if transform not in (ax.transAxes, ax.get_xaxis_transform(), ax.get_yaxis_transform()):
        corners = ax.viewLim.get_points()
        lower_shift, upper_shift = transform.transform(corners) - ax.transData.transform(corners)
        if np.allclose(lower_shift, upper_shift):  # in data, though perhaps nudged on the page
            return [False, False]

    # Matplotlib 3.11 mended the spelling of this method, and we support earlier versions too.
    contains = getattr(transform, "contains_branch_separately", None)
    if contains is None:
        contains = transform.contains_branch_seperately
    x_in_data, y_in_data = contains(ax.transData)
    return [not x_in_data, not y_in_data]


def _read(artist: Artist, owner: Any) -> Iterator[Marks]:
    """The marks of one artist. Text, and shapes such as circles, have none."""
    is_error_bar = isinstance(owner, ErrorbarContainer)
    if isinstance(owner, BarContainer):
        yield _bar(artist, horizontal=owner.orientation == "horizontal")
    elif isinstance(owner, StemContainer) and artist is not owner.markerline:
        return
    elif isinstance(artist, AxLine):
        yield Marks("line", [_points([artist.get_xy1()])])
    elif isinstance(artist, Line2D):
        yield Marks("line", [_line(artist, is_error_bar)], computed=is_error_bar)
    elif isinstance(artist, LineCollection):
        kind = "error bar" if is_error_bar else "segment"
        yield Marks(kind, [_segments(artist, is_error_bar)], computed=is_error_bar)
    elif isinstance(artist, PathCollection):
        yield Marks("scatter", [_points(artist.get_offsets())])
        if artist.get_array() is not None:
            yield _colours("scatter's colour", artist)
    elif isinstance(artist, Quiver):
        yield from _arrows(artist)
    elif _is_heat_map(artist):
        yield _colours("heat map", artist)
    elif isinstance(artist, PolyCollection):
        is_upright = getattr(artist, "t_direction", "x") == "y"  # as from fill_betweenx
        for path in artist.get_paths():
            yield _outline(_points(path.vertices), along=Y if is_upright else X)
    elif isinstance(artist, Polygon):
        yield _outline(_points(artist.get_xy()), along=X)
    elif isinstance(artist, StepPatch):
        values, edges, _ = artist.get_data()
        horizontal = artist.orientation == "horizontal"
        yield _bins("step", edges[:-1], edges[1:], [values], horizontal)


def _is_heat_map(artist: Artist) -> bool:
    can_be_one = isinstance(artist, QuadMesh | AxesImage | PolyCollection)
    return can_be_one and artist.get_array() is not None  # type: ignore[attr-defined]


def _points(coordinates: Any) -> Points:
    """The points that can be seen: a gap in either coordinate hides a point."""
    masked: Any = np.ma.asarray(coordinates, dtype=float)
    points: Points = np.ma.filled(masked, np.nan).reshape(-1, 2)
    is_seen = np.isfinite(points).all(axis=1, keepdims=True)
    return np.where(is_seen, points, np.nan)


def _line(line: Line2D, is_error_bar: bool) -> Points:
    """The points of a line. The ticks of a rug all stand at one level, which says nothing."""
    points = _points(line.get_xydata())
    across = {"|": Y, "_": X}.get(str(line.get_marker()))
    if across is None or line.get_linestyle() != "None" or is_error_bar:
        return points
    levels = set(points[:, across])
    if len(levels) == 1:
        points[:, across] = np.nan
    return points


def _segments(lines: LineCollection, is_error_bar: bool) -> Points:
    """The ends of the segments, without the baseline that stems or the ticks of a rug share."""
    segments = [_points(segment) for segment in lines.get_segments() if len(segment)]
    if not segments:
        return np.empty((0, 2))
    if is_error_bar or any(len(segment) != 2 for segment in segments):
        return np.concatenate(segments)

    ends = np.array(segments)  # (segments, 2 ends, 2 coordinates)
    for along, fixed in ((X, Y), (Y, X)):
        all_run_along = (ends[:, 0, fixed] == ends[:, 1, fixed]).all()
        if all_run_along:
            levels = ends[:, :, along]  # (segments, 2 ends)
            is_shared = (levels == levels[0]).all(axis=0)  # (2 ends,)
            ends[:, is_shared, along] = np.nan
    return ends.reshape(-1, 2)


def _arrows(arrows: Quiver) -> Iterator[Marks]:
    """A table lists an arrow's tail, and either its head or its step."""
    tails = _points(arrows.get_offsets())
    steps = np.column_stack([arrows.U, arrows.V])
    yield Marks("arrow", [tails])
    yield Marks("arrow", [_points(tails + steps), _points(steps)], computed=True)


def _outline(points: Points, along: int) -> Marks:
    """The edge of a band. A level side from end to end is only the baseline of the shading."""
    if len(points) == 0:
        return Marks("band", [points])
    position = points[:, along]
    value = points[:, Y if along == X else X]

    # Neighbours at one value form a group. The outline is closed, so its two ends are neighbours.
    starts_group = np.diff(value, prepend=np.nan) != 0
    groups = np.cumsum(starts_group)
    if value[0] == value[-1]:
        groups[groups == groups[-1]] = groups[0]

    at_start = groups[position == position.min()]
    at_end = groups[position == position.max()]
    from_end_to_end = np.isin(groups, np.intersect1d(at_start, at_end))
    on_baseline = np.isin(value, value[from_end_to_end])
    return Marks("band", [np.where(on_baseline[:, None], np.nan, points)], groups)


def _bar(bar: Any, horizontal: bool) -> Marks:
    """A table may list a stacked bar by its own length, or by where it ends."""
    if horizontal:
        left = bar.get_y()
        right = left + bar.get_height()
        base = bar.get_x()
        length = bar.get_width()
    else:
        left = bar.get_x()
        right = left + bar.get_width()
        base = bar.get_y()
        length = bar.get_height()
    values = [[base + length], [length]]
    return _bins("bar", np.array([left], float), np.array([right], float), values, horizontal)


def _bins(kind: str, left: Any, right: Any, values: list[Any], horizontal: bool) -> Marks:
    """Bins with edges of shape (n,). ``values`` has each way to read their n heights."""
    middle = (left + right) / 2
    middle_on_log_axis = np.sqrt(np.abs(left * right))
    readings = []
    for heights in values:
        for place in (middle, left, right, middle_on_log_axis):
            columns = [heights, place] if horizontal else [place, heights]
            readings.append(_points(np.column_stack(columns)))
    return Marks(kind, readings, computed=True)


def _colours(kind: str, artist: Any) -> Marks:
    """The numbers that colours stand for, as points with no second coordinate."""
    array = artist.get_array()
    is_photograph = array.ndim >= 3  # red, green and blue, which are no table's numbers
    values = np.empty(0) if is_photograph else np.ma.masked_invalid(array).compressed()
    points = np.column_stack([values, np.full(len(values), np.nan)])
    return Marks(kind, [points], placed=False)
