"""One look for every figure. Importing this package loads matplotlib and seaborn.

A figure is made in four steps. `tidy` gathers results into a table, `panels` makes the axes,
`curves` draws the table's rows, and `frame` labels the axes.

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

from .labels import frame, legend, plain_ticks
from .layout import label_panels, own_rows, panels, slide, subplots
from .marks import arrow, band, curves, ellipse, note
from .style import BLUE, GREEN, GUIDE, ORANGE, PALETTE, RED, SHADE, THEORY, series, shades, styled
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
    "THEORY",
    "arrow",
    "band",
    "curves",
    "ellipse",
    "frame",
    "label_panels",
    "legend",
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
