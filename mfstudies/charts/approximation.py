"""Chapter 10's live chart, and its sketch of the triangle inequality."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mfcore import Gaussian, figures
from mfcore.figures import BLUE, RED
from mfcore.validate import Array

#: The series of the opening figure: what its legends call them, and their colours.
LABELS = {
    "prior": "prior's tokens",
    "Transformer": "transformer",
    "Without attention": "no attention",
}
COLOURS = {"prior": "gray", "Transformer": BLUE, "Without attention": RED}
#: The corners of the part of the plane that it shows.
LOWER_LEFT = (-4.5, -4)
UPPER_RIGHT = (3.5, 4)

_MOST_DOTS = 200  # larger clouds redraw too slowly

Setting = tuple[str, int, int]  # a series, an angle and a number of tokens

# For each corner of the triangle: its label, its lower left end, and its dots' colour and size.
_CORNERS = {
    "sampled output": (r"$\mathsf{T}[\mu_N]$", (0.0, 0.56), BLUE, 3),
    "exact output": (r"$\mathsf{T}[\mu]$", (0.33, 0.02), BLUE, 0.8),
    "target": (r"$F(\mu)$", (0.66, 0.56), "0.2", 0.8),
}
# For each side: its two ends, the place of its label, and how that is aligned across and up.
_SIDES = {
    "error": ((0.34, 0.76), (0.66, 0.76), (0.5, 0.79), "center", "bottom"),
    "sampling term": ((0.22, 0.53), (0.38, 0.34), (0.29, 0.4), "right", "top"),
    "floor, here": ((0.78, 0.53), (0.64, 0.36), (0.73, 0.4), "left", "top"),
}
_LEAST_REACH = 2.6  # a corner shows at least this far from the target's mean


def draw_triangle(ax: Axes, rows: pd.DataFrame, target: Gaussian) -> None:
    """Three clouds at the corners of a triangle, each in the same window around `target`.

    The column ``series`` names a corner, with its points in ``x1`` and ``x2``, or a side, with
    its length in ``output_w1``.
    """
    reach = max(_LEAST_REACH, 3 * np.sqrt(target.cov.diagonal().max()))
    for name in _CORNERS:  # a poor model's cloud may lie further out
        offsets = rows.loc[rows["series"] == name, ["x1", "x2"]] - target.mean
        reach = max(reach, offsets.abs().max(axis=1).quantile(0.95))
    xlim, ylim = target.mean[:, None] + [-reach, reach]
    for name, (label, (left, bottom), colour, size) in _CORNERS.items():
        cloud = rows[rows["series"] == name]
        inset = ax.inset_axes((left, bottom, 0.34, 0.38), xlim=xlim, ylim=ylim, aspect="equal")
        inset.plot(cloud["x1"], cloud["x2"], "o", color=colour, ms=size, mew=0, rasterized=size < 1)
        inset.text(0.68, 0.1, label, transform=inset.transAxes)
        inset.axis("off")

    for name, (start, end, (x, y), across, up) in _SIDES.items():
        for length in rows.loc[rows["series"] == name, "output_w1"]:
            figures.arrow(ax, start, end, arrowstyle="<|-|>")
            words = f"{name}\n{length:.2f}"
            ax.text(x, y, words, ha=across, va=up, size=11, ma="center", linespacing=1)
    ax.axis("off")


def live_chart(
    dots: Mapping[Setting, Array],
    misses: Mapping[Setting, float],
    outlines: Mapping[int, Sequence[Array]],
    angle: int,
    tokens: int,
) -> Any:
    """A panel for each model, with controls for the prior's angle and the number of tokens.

    Args:
        dots: At each setting, the (N, 2) points of the series "prior" or of a model's output.
        misses: At each setting of a model, its distance to the posterior.
        outlines: The posterior's ellipses at each angle. The angles rise from 0 in equal steps.
        angle: Where the first control starts.
        tokens: Where the second starts.
    """
    models = list(dict.fromkeys(name for name, _, _ in misses))
    angles = sorted(outlines)
    step = angles[1] if len(angles) > 1 else 1
    counts = sorted({n for _, _, n in dots if n <= _MOST_DOTS})
    settings = [(turn, n) for turn in angles for n in counts]

    panels = []
    readouts = []
    for name in models:
        before = _cloud(dots, "prior", settings, size=12)
        after = _cloud(dots, name, settings, size=20)
        panels.append(alt.layer(before, after, _ellipses(outlines), title=name, width=1, height=1))
        table = [[round(float(misses[name, turn, n]), 3) for n in counts] for turn in angles]
        miss = f"{table}[angle / {step}][indexof({counts}, N)]"
        readouts.append(f"'{LABELS.get(name, name)} ' + format({miss}, '.2f')")

    return alt.hconcat(*panels).add_params(
        alt.param(
            "angle", angle, alt.binding_range(min=0, max=angles[-1], step=step, name="Angle")
        ),
        alt.param("N", tokens, alt.binding_select(options=counts, name="Tokens N")),
        alt.param("readout", expr="'W₁ to the posterior: ' + " + " + ', ' + ".join(readouts)),
    )


def _points(clouds: Sequence[Array], columns: dict[str, Any], chosen: str) -> Any:
    """The points of those clouds that pass the filter `chosen`. Each cloud is stored in one row."""
    x1 = [cloud[:, 0].round(2).tolist() for cloud in clouds]
    x2 = [cloud[:, 1].round(2).tolist() for cloud in clouds]
    across, up = zip(LOWER_LEFT, UPPER_RIGHT, strict=True)
    return (
        alt.Chart(pd.DataFrame({"x1": x1, "x2": x2, **columns}))
        .transform_filter(chosen)
        .transform_flatten(["x1", "x2"])
        .transform_window(token="row_number()")
        .encode(
            alt.X("x1:Q", title="x₁").scale(domain=across, nice=False).axis(grid=False),
            alt.Y("x2:Q", title="x₂").scale(domain=up, nice=False).axis(grid=False),
        )
    )


def _cloud(
    dots: Mapping[Setting, Array], name: str, settings: list[tuple[int, int]], size: float
) -> Any:
    clouds = [dots[name, angle, n] for angle, n in settings]
    columns = {
        "key": LABELS.get(name, name),
        "angle": [angle for angle, _ in settings],
        "N": [n for _, n in settings],
        "series": name,
    }
    colour = alt.Color("key:N", title=None)
    colour = colour.scale(domain=list(LABELS.values()), range=list(COLOURS.values()))
    points = _points(clouds, columns, "datum.angle == angle && datum.N == N")
    # With a key, a redrawing moves the dots, which is faster than replacing them.
    return points.mark_circle(clip=True, aria=False, size=size).encode(colour, key="token:Q")


def _ellipses(outlines: Mapping[int, Sequence[Array]]) -> Any:
    places = [(angle, ring) for angle, rings in outlines.items() for ring in range(len(rings))]
    columns = {
        "key": "true posterior",
        "angle": [angle for angle, _ in places],
        "ring": [ring for _, ring in places],
    }
    curves = [outlines[angle][ring] for angle, ring in places]
    dashes = alt.StrokeDash("key:N", title=None).scale(range=[[5, 3]])
    points = _points(curves, columns, "datum.angle == angle")
    lines = points.mark_line(color="black", strokeWidth=1.3, clip=True)
    return lines.encode(dashes, detail="ring:N", order="token:Q")
