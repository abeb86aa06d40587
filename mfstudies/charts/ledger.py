"""Chapter 13's flow charts of which statement rests on which."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from mfcore import figures
from mfstudies.ledger import STATEMENTS

#: The title of each chart, and where its boxes stand. The arrows into a statement are in the first
#: chart that has it. In a later one it is only a reminder.
LAYOUTS = {
    "Tails and regularity": """
        .    .    .    A.1  B.2  3.3  .
        .    .    .    B.1  3.2  .    3.5
        B.8  B.9  B.10 .    B.11 3.4  .
        .    .    B.12 A.2  A.3  .    .
        .    .    B.13 B.14 B.15 .    .""",
    "Sampling and approximation": """
        .    .    3.5  .
        B.3  .    B.5  .
        .    B.6  B.7  3.7
        .    .    B.16 .
        .    B.1  B.18 3.11
        .    B.17 .    .
        .    B.15 3.8  cited
        .    .    .    .""",
    "Cross-attention": """
        .    A.3  .
        .    3.2  3.9
        .    B.11 .
        .    B.14 .
        B.3  B.4  3.10
        .    B.18 .
        B.19 B.20 .
        .    B.21 .""",
}

#: The look of each kind of box, by its name in the legend.
BOXES: dict[str, dict[str, Any]] = {
    "holds": {"facecolor": "white", "edgecolor": "black"},
    "needs a correction": {"facecolor": "#f6c76b", "edgecolor": "black", "linewidth": 2},
    "proved elsewhere": {"facecolor": "white", "edgecolor": "0.45", "linestyle": ":"},
}

# Lengths are in columns across, and in rows down.
_HALF_WIDTH = 0.27
_HALF_HEIGHT = 0.33
_PORTS = 0.6  # the arrows into a box are spread over this much of its side
_DETOUR = 0.35  # the bend of an arrow that would pass through another box

Place = tuple[int, int]  # a column and a row


def draw_flow_charts(axes: Sequence[Axes], edges: pd.DataFrame) -> None:
    """One of `LAYOUTS` on each axis, with an arrow for each row of `edges` that is ``drawn``.

    An arrow runs from the column ``rests_on`` to the column ``statement``. A box that a layout
    lacks is added under it, and a statement that none of them has is proved in the last.
    """
    numbers = list(dict.fromkeys([*edges["statement"], *edges["rests_on"]]))
    in_a_layout = {number for layout in LAYOUTS.values() for number in layout.split()}
    arrows = edges[edges["drawn"]]

    earlier: set[str] = set()
    for ax, layout in zip(axes, LAYOUTS.values(), strict=True):
        proved = [number for number in numbers if number in set(layout.split()) - earlier]
        if ax is axes[-1]:
            proved += [number for number in numbers if number not in in_a_layout]
        incoming = arrows[arrows["statement"].isin(proved)]
        _draw_chart(ax, layout, proved, incoming)
        earlier.update(proved)


def _draw_chart(ax: Axes, layout: str, proved: list[str], arrows: pd.DataFrame) -> None:
    grid = [line.split() for line in layout.strip().splitlines()]
    needed = list(dict.fromkeys([*proved, *arrows["rests_on"]]))
    for number in needed:
        if number not in layout.split():
            grid.append([number])
    places = {
        number: (column, row)
        for row, line in enumerate(grid)
        for column, number in enumerate(line)
        if number in needed
    }

    for number, place in places.items():
        _draw_box(ax, number, place, is_reminder=number not in proved)
        used = arrows.loc[arrows["statement"] == number, "rests_on"]
        sources = sorted((places[name] for name in used), key=lambda source: source[1])
        for index, source in enumerate(sources):
            port = _PORTS * ((index + 0.5) / len(sources) - 0.5)
            _draw_arrow(ax, source, place, port, places.values())
    ax.set(xlim=(-0.35, len(grid[0]) - 0.6), ylim=(len(grid) - 0.5, -0.5))
    ax.axis("off")


def _draw_box(ax: Axes, number: str, place: Place, is_reminder: bool) -> None:
    look: Mapping[str, Any]
    if number not in STATEMENTS:
        look = BOXES["proved elsewhere"]
    elif STATEMENTS[number].status == "holds":
        look = BOXES["holds"]
    else:
        look = BOXES["needs a correction"]
    if is_reminder:  # which keeps only its shade
        look = BOXES["proved elsewhere"] | {"facecolor": look["facecolor"]}

    x, y = place
    corner = (x - _HALF_WIDTH, y - _HALF_HEIGHT)
    ax.add_patch(Rectangle(corner, 2 * _HALF_WIDTH, 2 * _HALF_HEIGHT, **look, gid="decoration"))
    weight = "bold" if number.startswith("3") else "normal"
    ax.text(x, y + 0.03, number, ha="center", va="center", weight=weight, size=11.5)


def _draw_arrow(
    ax: Axes, source: Place, target: Place, port: float, boxes: Collection[Place]
) -> None:
    """From one box to another, which it meets `port` below the middle of its side."""
    across, down = np.sign(np.subtract(target, source))
    if across == 0:
        edge = np.array([0, down * _HALF_HEIGHT])
        port = 0
    else:
        edge = np.array([across * _HALF_WIDTH, 0])
    start = np.add(source, edge)
    end = np.subtract(target, edge) + [0, port]

    path = np.linspace(start, end, 50)
    bend = 0.0
    for box in set(boxes) - {source, target}:
        if (np.abs(path - box) < [_HALF_WIDTH, _HALF_HEIGHT]).all(axis=1).any():
            bend = _DETOUR
    figures.arrow(ax, start, end, bend=bend, lw=0.8, mutation_scale=8, shrinkB=0.5)
