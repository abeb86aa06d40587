"""Chapter 1's pictures of the plane: their frames, shading and titles, and the live chart."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike
from scipy.stats import multivariate_normal

import mfcore as mf
from mfcore import figures
from mfcore.figures import BLUE, GREEN, ORANGE, RED

# The colour and the shape of each kind of point in the live chart.
_KEY = {
    "token": ("gray", "circle"),
    "area = weight": (BLUE, "circle"),
    "query": (RED, "diamond"),
    "weighted mean": ("black", "cross"),
    "query + mean": (RED, "square"),
    "moved token": (GREEN, "circle"),
}
_COUNTS = {2: "Two", 3: "Three", 4: "Four", 5: "Five"}
_MOST_SYMBOLS = 4  # that fit in a panel's title


def frame_plane(ax: Axes, low: ArrayLike, high: ArrayLike) -> None:
    """Show the box between two corners, with equal scales, in a light frame."""
    xlim, ylim = np.column_stack([low, high])
    ax.set(xlim=xlim, ylim=ylim, aspect="equal")
    ax.locator_params(nbins=5, integer=True)
    ax.tick_params(length=2, color="0.7", labelcolor="0.35", labelsize=9.5)
    ax.spines[:].set(visible=True, color="0.8", linewidth=0.6)


def shade_gaussians(ax: Axes, gaussians: pd.DataFrame) -> None:
    """Shade a mixture by its density, relative to the peak.

    Each row is a Gaussian: ``x``, ``y``, ``cov_xx``, ``cov_xy``, ``cov_yy`` and perhaps ``weight``.
    """
    centres = gaussians[["x", "y"]].to_numpy()
    deviations = np.sqrt(gaussians[["cov_xx", "cov_yy"]].to_numpy())
    reach = max(9, (abs(centres) + 4 * deviations).max())
    ticks = np.linspace(-reach, reach, 240)
    x, y = np.meshgrid(ticks, ticks)

    density = np.zeros_like(x)
    for _, row in gaussians.iterrows():
        cov = [[row["cov_xx"], row["cov_xy"]], [row["cov_xy"], row["cov_yy"]]]
        gaussian = multivariate_normal([row["x"], row["y"]], cov, allow_singular=True)
        density += row.get("weight", 1) * gaussian.pdf(np.dstack([x, y]))
    if density.any():  # a very thin Gaussian can fall between the grid's points
        levels = density.max() * np.linspace(0.12, 1.001, 10) ** 2
        tints = 1 - np.outer(np.linspace(0.09, 0.8, 9), 1 - np.array(to_rgb(ORANGE)))
        ax.contourf(x, y, density, levels, colors=tints, zorder=0)


def mark_tilt(ax: Axes, tilt: ArrayLike) -> None:
    """An arrow along the tilt, and a line wherever the weight has grown tenfold.

    Set the panel's limits first. A tilt of zero gets no marks.
    """
    length = np.linalg.norm(tilt)
    if length == 0:
        return
    along = np.asarray(tilt) / length
    across = np.array([-along[1], along[0]])
    farthest_corner = np.abs([ax.get_xlim(), ax.get_ylim()]).max(axis=1)
    reach = np.ceil(np.linalg.norm(farthest_corner))
    for level in np.arange(-reach, reach, np.log(10) / length):
        point = level * along
        ax.axline(point, point + across, color="0.88", lw=0.5, zorder=1, gid="decoration")

    size = reach / 7  # the arrow grows with the view
    middle = np.array([2.3, ax.get_ylim()[1] - 0.95 * size])
    figures.arrow(ax, middle - 0.6 * size * along, middle + 0.6 * size * along)
    figures.note(ax, "$t$", middle + 0.32 * size * across, ha="center", va="center", size=12)


def title_after(layers: Sequence[mf.Layer]) -> str:
    """What to call the output of these layers, in words and in the paper's symbols."""
    if not layers:
        return r"The input $\mu_N$"
    letters = [_letter(layer) for layer in layers]
    seen: Counter[str] = Counter()
    symbols = []
    for letter in letters:
        seen[letter] += 1
        symbols.append(f"{letter}_{{{seen[letter]}}}")
    if len(symbols) > _MOST_SYMBOLS:
        symbols = [symbols[0], r"\cdots", symbols[-1]]
    formula = r"\diamond ".join(reversed(symbols))

    blocks = len(layers) // 2
    if len(layers) <= 2:
        last = {r"\Gamma": "attention", r"\phi": "the network"}.get(letters[-1], "the layer")
        words = f"After {last}"
    elif letters == [r"\Gamma", r"\phi"] * blocks:
        words = f"{_COUNTS.get(blocks, blocks)} blocks"
    else:
        words = f"{_COUNTS.get(len(layers), len(layers))} layers"
    return f"{words}, ${formula}$"


def live_chart(points: pd.DataFrame, edge: float) -> Any:
    """The opening figure, with sliders for the query and the strength.

    `points` is that figure's table, and `edge` is how far its first panel reaches.
    """
    tokens = alt.Chart(points.query("kind == 'token'")[["x", "y"]])
    moved = alt.Chart(points.query("kind == 'moved token'")[["strength", "x", "y"]])
    moved = moved.transform_filter("datum.strength == strength")
    weighted = (
        tokens.transform_calculate(qx="distance * cos(angle * PI / 180)")
        .transform_calculate(qy="distance * sin(angle * PI / 180)")
        .transform_calculate(e="exp(strength * (datum.qx * datum.x + datum.qy * datum.y))")
        .transform_joinaggregate(total="sum(e)")
        .transform_calculate(weight="datum.e / datum.total")
    )
    # One row, with the query (qx, qy), the weighted mean (mx, my) and their sum (ox, oy).
    head = (
        weighted.transform_calculate(wx="datum.weight * datum.x", wy="datum.weight * datum.y")
        .transform_aggregate(mx="sum(wx)", my="sum(wy)", groupby=["qx", "qy"])
        .transform_calculate(ox="datum.qx + datum.mx", oy="datum.qy + datum.my")
    )

    area = alt.Size("weight:Q", scale=alt.Scale(domain=[0, 1], range=[0, 4000]), legend=None)
    ray = head.mark_rule(color=RED, strokeDash=[3, 3]).encode(x2=alt.datum(0), y2=alt.datum(0))
    left = alt.layer(
        _placed(_dots(tokens, "token", 9), edge),
        _placed(_dots(weighted, "area = weight", 9, opacity=0.55), edge).encode(size=area),
        _placed(ray, edge, "q"),
        _placed(_dots(head, "query", 150), edge, "q"),
        _placed(_dots(head, "weighted mean", 150), edge, "m"),
    ).properties(title="(a) A query reweights the tokens", width=1, height=1)

    step = head.mark_rule(color=RED, strokeWidth=2).encode(x2="ox:Q", y2="oy:Q")
    right = alt.layer(
        _placed(_dots(tokens, "token", 9), 2 * edge),
        _placed(_dots(moved, "moved token", 22, opacity=0.8), 2 * edge),
        _placed(step, 2 * edge, "q"),
        _placed(_dots(head, "query", 90), 2 * edge, "q"),
        _placed(_dots(head, "query + mean", 90), 2 * edge, "o"),
    ).properties(title="(b) Each token is a query in turn", width=1, height=1)

    angle = alt.binding_range(min=0, max=360, step=5, name="Query's angle")
    distance = alt.binding_range(min=0, max=2.5, step=0.25, name="Query's length")
    strength = alt.binding_range(min=0, max=2, step=0.25, name="Strength")
    return (left | right).add_params(
        alt.param("angle", 20, angle),
        alt.param("distance", 2.0, distance),
        alt.param("strength", 1.0, strength),
    )


def _letter(layer: mf.Layer) -> str:
    if isinstance(layer, mf.Attention):
        return r"\Gamma"
    if isinstance(layer, mf.FeedForward):
        return r"\phi"
    return "G"


def _placed(chart: Any, reach: float, prefix: str = "") -> Any:
    """The chart's marks, at the fields x and y with this prefix."""
    box = alt.Scale(domain=[-reach, reach], nice=False)
    return chart.encode(
        alt.X(f"{prefix}x:Q", scale=box, title="first coordinate"),
        alt.Y(f"{prefix}y:Q", scale=box, title="second coordinate"),
    )


def _dots(chart: Any, kind: str, size: int, opacity: float = 1) -> Any:
    colours = alt.Scale(domain=list(_KEY), range=[colour for colour, _ in _KEY.values()])
    shapes = alt.Scale(domain=list(_KEY), range=[shape for _, shape in _KEY.values()])
    marks = chart.transform_calculate(key=repr(kind))
    return marks.mark_point(filled=True, size=size, opacity=opacity, clip=True).encode(
        alt.Color("key:N", scale=colours).legend(title=None, symbolSize=80, symbolOpacity=1),
        alt.Shape("key:N", scale=shapes).legend(title=None),
    )
