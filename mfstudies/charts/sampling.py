"""Chapter 7's live chart of the two outputs, and its sketch of the proof's first step."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from mfcore import figures
from mfcore.figures import RED
from mfcore.validate import Array

_CLOUDS = {"exact output": "gray", "output on N tokens": RED}
_IS_CHOSEN = "datum.law == law && datum.strength == strength"
_CELLS_ACROSS = 8


def draw_cells(ax: Axes, tokens: Array, radius: float) -> None:
    """Tokens in the plane, shape (n, 2), pulled into a ball that is cut into cells."""
    ball = Circle((0, 0), radius, fill=False, linewidth=1, edgecolor="black")
    ax.add_patch(ball)
    across = [-radius, radius]
    for step in np.linspace(-radius, radius, _CELLS_ACROSS + 1):
        for x, y in ([step, step], across), (across, [step, step]):
            (line,) = ax.plot(x, y, color="0.8", linewidth=0.6, zorder=0)
            line.set_clip_path(ball)

    ax.plot(*tokens.T, ".", markersize=3.5)
    for token in tokens:
        length = np.linalg.norm(token)
        if length > radius:
            ax.plot(*np.outer(token, [1, radius / length]), color=RED, linewidth=1.2)

    ax.set(aspect="equal", gid="decoration", xlim=(-3, 3), ylim=(-4.2, 3), anchor="N")
    figures.note(ax, "cells of side $\\tau$\nin a ball of radius $R$", (0, -4.1), ha="center")
    ax.axis("off")


def live_chart(
    table: pd.DataFrame, slopes: Mapping[str, Sequence[float]], law: str, strength: float, n: int
) -> Any:
    """The two output clouds and the mean errors, with a control for each of the last arguments.

    `table` is the opening figure's. For each law, `slopes` has the slope of the input's error, and
    then that of the output's at each strength, in the table's order.
    """
    errors = table.query("panel == 'b'")
    sizes = errors["n"].unique().tolist()
    strengths = errors["strength"].unique().tolist()
    laws = list(slopes)

    rounded = [[round(slope, 3) for slope in slopes[name]] for name in laws]
    of_law = f"{rounded}[indexof({laws}, law)]"
    readout = f"""'Slope of the error: input ' + format({of_law}[0], '.2f') + ', output '
    + format({of_law}[1 + indexof({strengths}, strength)], '.2f')"""

    chart = _clouds_panel(table.query("panel == 'a'")) | _errors_panel(errors, sizes)
    return chart.resolve_scale(color="independent").add_params(
        alt.param("N", n, alt.binding_select(options=sizes, name="Tokens N")),
        alt.param("strength", strength, alt.binding_select(options=strengths, name="Strength λ")),
        alt.param("law", law, alt.binding_radio(options=laws, name="Input law")),
        alt.param("readout", expr=readout),
    )


def _clouds_panel(tokens: pd.DataFrame) -> Any:
    # For speed, each cloud has its own layer. The exact output has n = 0.
    layers = [_cloud(tokens, "0"), _cloud(tokens, "N")]
    return alt.layer(*layers, title="(a) The two outputs").properties(width=1, height=1)


def _cloud(tokens: pd.DataFrame, n: str) -> Any:
    clouds = tokens.groupby(["law", "strength", "series", "n"])[["x", "y"]].agg(list).reset_index()
    box = alt.Scale(domain=[-3, 3])
    colour = alt.Color("series:N", title=None)
    colour = colour.scale(domain=list(_CLOUDS), range=list(_CLOUDS.values()))
    return (
        alt.Chart(clouds)
        .transform_filter(f"{_IS_CHOSEN} && datum.n == {n}")
        .transform_flatten(["x", "y"])
        .transform_window(token="row_number()")
        .mark_circle(size=16, opacity=0.75, clip=True)
        .encode(
            alt.X("x:Q", scale=box, title="y₁"),
            alt.Y("y:Q", scale=box, title="y₂"),
            colour,
            key="token:Q",  # so that the dots move, and are not made anew
        )
    )


def _errors_panel(errors: pd.DataFrame, sizes: list[int]) -> Any:
    scale = alt.Scale(type="log", domain=[0.8 * errors["y"].min(), 1], nice=False)
    curves = alt.Chart(errors).transform_filter(_IS_CHOSEN)
    curves = curves.encode(
        alt.X("n:Q", title="tokens N").scale(type="log", nice=False).axis(values=sizes),
        alt.Y("y:Q", scale=scale, title="relative W₁ error").axis(values=[0.05, 0.1, 0.2, 0.5, 1]),
        alt.Color("series:N", title=None).scale(range=["black", RED]),
    )
    marker = curves.transform_filter("datum.n == N").mark_circle(size=90, opacity=1)
    return (curves.mark_line(clip=True) + marker).properties(title="(b) Mean error")
