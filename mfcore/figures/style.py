"""The book's colours, markers, dashes and type."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

STYLE = Path(__file__).with_name("book.mplstyle")

BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
# The Okabe-Ito palette, ordered so that neighbours differ in lightness.
PALETTE = (BLUE, ORANGE, GREEN, RED, "#56B4E9", "#CC79A7", "#444444")

THEORY: dict[str, Any] = {"color": "black", "linestyle": (0, (5, 2)), "linewidth": 1.1}
GUIDE: dict[str, Any] = {"color": "0.4", "linestyle": ":", "linewidth": 1.1}
SHADE: dict[str, Any] = {"color": "0.92", "linewidth": 0, "zorder": 0, "gid": "decoration"}

_MARKERS = "os^Dv<P"
# There are five dashes to seven colours, so a colour that comes again has another dash.
_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1.5, 1.2)), (0, (8, 2)))
# Beyond this place on its scale, viridis is too pale to see on white.
_LIGHTEST_SHADE = 0.85


def series(index: int, **overrides: Any) -> dict[str, Any]:
    """Colour, marker and dash of one series, as keyword arguments for ``ax.plot``."""
    style = {
        "color": PALETTE[index % len(PALETTE)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }
    return style | overrides


def styled(names: Iterable[Any], labels: str = "", **common: Any) -> dict[Any, dict[str, Any]]:
    """A `series` for each name, for `curves`. `labels` such as ``"$N=%g$"`` take the name."""
    styles = {}
    for index, name in enumerate(names):
        styles[name] = series(index, **common)
        if labels:
            styles[name]["label"] = labels % name
    return styles


def shades(n: int) -> list[Any]:
    """Colours from light to dark, for series with an order, such as layers."""
    places = np.linspace(_LIGHTEST_SHADE, 0, n)
    return list(plt.get_cmap("viridis")(places))
