"""The tour's schematic pictures.

The pipeline and the square take a table of points, with the columns ``kind``, ``x`` and ``y``.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mfcore import figures
from mfcore.figures import BLUE, GREEN, RED
from mfcore.validate import Array

_DOTS: dict[str, Any] = {"marker": "o", "linestyle": "", "markersize": 3, "markeredgewidth": 0}
_LEAST_REACH = 4.0  # of a card, so that the pipeline and the square have one scale if they can
_MOST_LISTED = 5  # lines of the list of tokens

# The title of each of the pipeline's cards, and the words under it.
_STEPS = {
    "Tokens": "a list of vectors",
    r"A measure $\mu$": "forget their order",
    r"A map $\mathsf{T}(\mu,{\cdot})$": r"which depends on $\mu$",
    r"The output $\mathsf{T}_{\#}\mu$": "move every token",
}


def draw_pipeline(axes: Sequence[Axes], points: pd.DataFrame) -> None:
    """In a row of four panels: the tokens as a list, as a cloud, under the map, and moved."""
    as_list, as_cloud, under_map, moved = axes
    tokens = _places(points, "token")
    figures.note(as_list, _listing(tokens), (0, 0), ha="center", va="center", size=11)
    as_cloud.plot(*tokens, color=BLUE, **_DOTS)

    under_map.plot(*tokens, color=BLUE, alpha=0.3, **_DOTS)
    tails = _places(points, "arrow's tail")
    steps = _places(points, "arrow's tip") - tails
    under_map.quiver(*tails, *steps, angles="xy", scale_units="xy", scale=1, width=0.009)
    moved.plot(*_places(points, "output"), color=GREEN, **_DOTS)

    for ax, (title, words) in zip(axes, _STEPS.items(), strict=True):
        _frame_card(ax, points)
        ax.set_title(title, loc="center")
        ax.set_xlabel(words, size=11)
    for ax in axes[:-1]:
        figures.arrow(ax, (1.03, 0.5), (1.18, 0.5), on="axes fraction")


def draw_square(axes: Sequence[Sequence[Axes]], points: pd.DataFrame) -> None:
    """In two rows of two panels: a law and its output, above a sample and its output.

    A shaded region is the rows that share their ``kind``, ``component`` and ``deviations``.
    """
    (law, exact), (sample, sampled) = axes
    for ax, kind, colour in [(law, "law", BLUE), (exact, "exact output", GREEN)]:
        for _, ring in points[points["kind"] == kind].groupby(["component", "deviations"]):
            ax.fill(ring["x"], ring["y"], color=colour, alpha=0.25, linewidth=0)
    sample.plot(*_places(points, "token"), color=BLUE, **_DOTS)
    sampled.plot(*_places(points, "output"), color=GREEN, **_DOTS)

    for ax in (law, exact, sample, sampled):
        _frame_card(ax, points)
    law.set_title(r"the law $\mu$", loc="center")
    exact.set_title(r"the exact output $\mathsf{T}_{\#}\mu$", loc="center")
    sample.set_xlabel(r"a sample $\mu_N$")
    sampled.set_xlabel(r"the sampled output $\mathsf{T}_{\#}\mu_N$")

    for ax in (law, sample):
        figures.arrow(ax, (1.06, 0.5), (1.52, 0.5), on="axes fraction")
        ax.text(1.29, 0.55, r"$\mathsf{T}$", transform=ax.transAxes, ha="center")
    top = (0.5, -0.03)
    bottom = (0.5, -0.27)
    figures.arrow(law, top, bottom, on="axes fraction")
    law.text(0.44, -0.18, "draw $N$ tokens", transform=law.transAxes, ha="right")
    figures.arrow(exact, top, bottom, on="axes fraction", arrowstyle="<|-|>", color=RED)
    exact.text(0.56, -0.18, "how far apart?", transform=exact.transAxes, color=RED)


def sketch_speck(ax: Axes) -> None:
    """A query beside the bulk, without a far key and with one. It shows no data."""
    ax.set(xlim=(-1.9, 2.7), ylim=(-0.75, 1.75), gid="decoration")
    ax.axis("off")
    for level in (1, 0):
        ax.plot([-1.8, 2.6], [level, level], color="0.8", linewidth=0.8, zorder=0)
        ax.plot(0, level, "o", color="0.6", markersize=22)
        ax.plot(-1.2, level, "o", color=BLUE, markersize=9)
    ax.plot(2.2, 0, "o", color=RED, markersize=4)
    ax.plot(0.9, 0, "o", color=BLUE, mfc="white", markersize=9)
    figures.arrow(ax, (-1.2, 0), (0.9, 0), bend=-0.55, color=BLUE, shrinkA=6, shrinkB=6)

    centred: dict[str, Any] = {"ha": "center", "va": "center", "size": 11, "linespacing": 0.9}
    ax.text(-1.2, 1.42, "a rare\nquery", color=BLUE, **centred)
    ax.text(0.1, 1.36, "the bulk", color="0.35", **centred)
    ax.text(2.1, 0.36, "add a\nrarer key", color=RED, **centred)
    ax.text(0, -0.45, "and the query jumps", color=BLUE, **centred)


def _places(points: pd.DataFrame, kind: str) -> Array:
    """The points of one kind, shape (2, n)."""
    return points.loc[points["kind"] == kind, ["x", "y"]].to_numpy().T


def _listing(tokens: Array) -> str:
    """The tokens as lines of text: all of them, or the first few and the last."""
    lines = []
    for number, (x, y) in enumerate(tokens.T, 1):
        lines.append(f"$x_{{{number}}}$ = (${x:z.1f}$, ${y:z.1f}$)")
    if len(lines) > _MOST_LISTED:
        lines = [*lines[: _MOST_LISTED - 2], r"$\vdots$", lines[-1]]
    return "\n".join(lines)


def _frame_card(ax: Axes, points: pd.DataFrame) -> None:
    """A plain square, large enough for every point of the table."""
    farthest = np.abs(points[["x", "y"]].to_numpy()).max()
    reach = max(_LEAST_REACH, 1.05 * farthest)
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="0.8", linewidth=0.6)
