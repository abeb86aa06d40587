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
    """Each panel and inset but the colour bars, with a name for it."""
    for number, ax in enumerate(figure.axes, 1):
        title = ax.get_title("left") or ax.get_title()
        name = f"panel {title!r}" if title else f"panel {number}"
        insets = [(f"the inset of {name}", c) for c in ax.child_axes if isinstance(c, Axes)]
        for where, member in [(name, ax), *insets]:
            shown = member.get_visible() and member.get_gid() != DECORATION
            if shown and not hasattr(member, "_colorbar"):
                yield where, member


def on(ax: Axes) -> Iterator[tuple[str, Marks]]:
    """The marks of a panel, each with its artist's label."""
    owners = {child: whole for whole in ax.containers for child in whole.get_children()}
    for artist in ax.get_children():
        owner = owners.get(artist)
        family = owner.get_children() if isinstance(owner, ErrorbarContainer) else [artist]
        if not artist.get_visible() or any(a.get_gid() == DECORATION for a in family):
            continue
        label = str((artist if owner is None else owner).get_label())
        for marks in _read(artist, owner):
            free = _free(artist, ax) if marks.placed else [False, False]
            readings = [np.where(free, np.nan, points) for points in marks.readings]
            yield label, replace(marks, readings=readings)


def _free(artist: Any, ax: Axes) -> list[bool]:
    """Whether x, and y, are measured on the page and not in data, as the x of ``axhline`` is."""
    if isinstance(artist, AxLine):
        return [False, False]
    offsets = isinstance(artist, PathCollection | Quiver)
    transform = artist.get_offset_transform() if offsets else artist.get_transform()
    if transform not in (ax.transAxes, ax.get_xaxis_transform(), ax.get_yaxis_transform()):
        corners = ax.viewLim.get_points()
        shifts = transform.transform(corners) - ax.transData.transform(corners)
        if np.allclose(*shifts):  # in data, though perhaps nudged aside on the page
            return [False, False]
    # Matplotlib 3.11 mended the spelling.
    split = getattr(transform, "contains_branch_separately", None)
    return [not inside for inside in (split or transform.contains_branch_seperately)(ax.transData)]


def _read(artist: Artist, owner: Any) -> Iterator[Marks]:
    error_bar = isinstance(owner, ErrorbarContainer)
    if isinstance(owner, BarContainer):
        yield _bar(artist, owner.orientation == "horizontal")
    elif isinstance(owner, StemContainer) and artist is not owner.markerline:
        return
    elif isinstance(artist, AxLine):
        yield Marks("line", [_floats([artist.get_xy1()])])
    elif isinstance(artist, Line2D):
        yield Marks("line", [_line(artist, error_bar)], computed=error_bar)
    elif isinstance(artist, LineCollection):
        kind = "error bar" if error_bar else "segment"
        yield Marks(kind, [_segments(artist, error_bar)], computed=error_bar)
    elif isinstance(artist, PathCollection):
        yield Marks("scatter", [_floats(artist.get_offsets())])
        if artist.get_array() is not None:
            yield _colours("scatter's colour", artist)
    elif isinstance(artist, Quiver):
        tails, steps = _floats(artist.get_offsets()), np.column_stack([artist.U, artist.V])
        yield Marks("arrow", [tails])
        yield Marks("arrow", [_floats(tails + steps), _floats(steps)], computed=True)
    elif (
        isinstance(artist, QuadMesh | AxesImage | PolyCollection) and artist.get_array() is not None
    ):
        yield _colours("heat map", artist)
    elif isinstance(artist, PolyCollection):
        along = int(getattr(artist, "t_direction", "x") == "y")
        yield from (_outline(_floats(path.vertices), along) for path in artist.get_paths())
    elif isinstance(artist, Polygon):
        yield _outline(_floats(artist.get_xy()), 0)
    elif isinstance(artist, StepPatch):
        values, edges, _ = artist.get_data()
        yield _bins("step", edges[:-1], edges[1:], [values], artist.orientation == "horizontal")


def _floats(points: Any) -> Points:
    """The points that can be seen: a gap in either coordinate hides a point."""
    array: Points = np.ma.filled(np.ma.asarray(points, dtype=float), np.nan).reshape(-1, 2)
    return np.where(np.isfinite(array).all(axis=1, keepdims=True), array, np.nan)


def _line(line: Line2D, error_bar: bool) -> Points:
    points = _floats(line.get_xydata())
    across = {"|": 1, "_": 0}.get(str(line.get_marker()))
    rug = across is not None and line.get_linestyle() == "None" and not error_bar
    if rug and len(set(points[:, across])) == 1:
        points[:, across] = np.nan
    return points


def _segments(lines: LineCollection, error_bar: bool) -> Points:
    """The ends of the segments, without the baseline that stems or the ticks of a rug share."""
    segments = [_floats(segment) for segment in lines.get_segments() if len(segment)]
    if error_bar or not segments or any(len(segment) != 2 for segment in segments):
        return np.concatenate([np.empty((0, 2)), *segments])
    ends = np.array(segments)
    for across in (0, 1):
        if (ends[:, 0, 1 - across] == ends[:, 1, 1 - across]).all():
            ends[:, (ends[..., across] == ends[0, :, across]).all(axis=0), across] = np.nan
    return ends.reshape(-1, 2)


def _outline(points: Points, along: int) -> Marks:
    """The edge of a band. A level side from end to end is only the baseline of the shading."""
    position, value = points[:, along], points[:, 1 - along]
    groups = np.cumsum(np.diff(value, prepend=np.nan) != 0)
    if len(points):
        if value[0] == value[-1]:
            groups[groups == groups[-1]] = groups[0]
        first, last = (groups[position == end] for end in (position.min(), position.max()))
        baseline = np.isin(value, value[np.isin(groups, np.intersect1d(first, last))])
        points = np.where(baseline[:, None], np.nan, points)
    return Marks("band", [points], groups)


def _bar(bar: Any, horizontal: bool) -> Marks:
    x, y, width, height = bar.get_x(), bar.get_y(), bar.get_width(), bar.get_height()
    if horizontal:
        x, y, width, height = y, x, height, width
    left = np.array([x], dtype=float)
    return _bins("bar", left, left + width, [[y + height], [height]], horizontal)


def _bins(kind: str, left: Any, right: Any, values: list[Any], horizontal: bool) -> Marks:
    order = -1 if horizontal else 1
    places = [(left + right) / 2, left, right, np.sqrt(np.abs(left * right))]
    readings = [_floats(np.column_stack([at, v][::order])) for v in values for at in places]
    return Marks(kind, readings, computed=True)


def _colours(kind: str, artist: Any) -> Marks:
    array = artist.get_array()
    values: Any = (
        np.ma.masked_invalid(array).compressed() if array.ndim < 3 else []
    )  # else a picture
    return Marks(kind, [np.column_stack([values, np.full(len(values), np.nan)])], placed=False)
