"""One look for every figure. Importing this package loads Matplotlib and pandas.

``plt.style.use(figures.STYLE)`` gives Matplotlib the book's type, colours and sizes. Nothing else
here changes its settings. The chapters then draw with Matplotlib itself, and take from here
a `series`' markers and dashes, `curves` with their intervals, and a few notes and labels.

Series differ in marker and dash as well as in colour, so they survive greyscale printing and
colour blindness. Type is large for the figure's size, so it survives a journal's column.

It also has these constants.

- ``PALETTE`` holds the Okabe-Ito colours. The first four are also named ``BLUE``, ``ORANGE``,
  ``GREEN`` and ``RED``.
- ``THEORY``, ``GUIDE`` and ``SHADE`` are keyword arguments for a curve that comes from a formula, a
  reference slope or level, and a grey region that shows no data.
- ``PANEL``, ``CURVE`` and ``INTERVAL`` give `tidy` the meanings of the column ``panel``, of
  ``panel`` and ``series``, and of ``low`` and ``high``.
"""

from .labels import frame, legend, log_axes, plain_ticks
from .layout import label_panels, own_rows, panels, slide, subplots
from .marks import arrow, band, curves, ellipse, note
from .style import (
    BLUE,
    GREEN,
    GUIDE,
    ORANGE,
    PALETTE,
    RED,
    SHADE,
    STYLE,
    THEORY,
    series,
    shades,
    styled,
)
from .tables import CURVE, INTERVAL, PANEL, rows, tidy

__all__ = [
    "BLUE",
    "CURVE",
    "GREEN",
    "GUIDE",
    "INTERVAL",
    "ORANGE",
    "PALETTE",
    "PANEL",
    "RED",
    "SHADE",
    "STYLE",
    "THEORY",
    "arrow",
    "band",
    "curves",
    "ellipse",
    "frame",
    "label_panels",
    "legend",
    "log_axes",
    "note",
    "own_rows",
    "panels",
    "plain_ticks",
    "rows",
    "series",
    "shades",
    "slide",
    "styled",
    "subplots",
    "tidy",
]
