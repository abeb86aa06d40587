"""A Matplotlib figure as the content of a file, and the notices that may be written on it."""

import copy
import io
import textwrap
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from bookbuild.text import drawable, lend_fonts

PNG_DPI = 200
NOTICE_SIZE = 8.0  # points

_NOTICE = "notice"  # the gid of a notice's text
_STAMP_RED = "#a50f15"
_STAMP_BOX = {"facecolor": "#fff3cd", "edgecolor": _STAMP_RED, "linewidth": 0.8, "pad": 2}
# How many characters of a stamp fit in an inch, times the size of the type in points.
_CHARACTERS_PER_INCH = 104
# A footnote has no capitals and no box, so more of it fits.
_FOOTNOTE_LINE_FACTOR = 1.3
_MOST_LINES = 4
_COLOUR_BAR_START = (0.1, 0.1, 0.8, 0.8)  # any fixed place will do, since the layout moves it
_MARGIN = 0.05  # inches, around all that is drawn

_SETTINGS: Any = {
    "pdf.fonttype": 42,  # TrueType, since journals refuse Type 3 fonts
    "pdf.use14corefonts": False,  # these would not be embedded
    "svg.image_inline": True,
    "svg.fonttype": "path",
    "svg.hashsalt": "bookbuild",
    "savefig.facecolor": "white",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}

# Without dates or random ids, the same figure gives the same bytes.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def copy_of(figure: Figure) -> Figure:
    """A copy that pyplot does not know of, so that it is never shown or taken as current."""
    twin = copy.deepcopy(figure)
    plt.close(twin)
    return twin


def stamp_text(label: str) -> str:
    """The words of a stamp; empty for the published run, which has no label."""
    return f"NOT THE PUBLISHED FIGURE. {label}" if label else ""


def stamp(figure: Figure, label: str) -> None:
    """Say above a figure of the site, in a red box, which parameters are not the published ones."""
    line_length = int(_CHARACTERS_PER_INCH * figure.get_figwidth() / NOTICE_SIZE)
    words = textwrap.fill(stamp_text(drawable(label)), line_length, max_lines=_MOST_LINES)
    look: dict[str, Any] = {"color": _STAMP_RED, "bbox": _STAMP_BOX, "size": NOTICE_SIZE}
    figure.text(0.5, 1.02, words, ha="center", va="bottom", parse_math=False, gid=_NOTICE, **look)


def footnote(figure: Figure, text: str, size: float = NOTICE_SIZE) -> None:
    """Put a small line under a figure, in place of any earlier one. Empty text only removes it."""
    figure.texts[:] = [each for each in figure.texts if each.get_gid() != _NOTICE]
    if not text:
        return
    characters = _FOOTNOTE_LINE_FACTOR * _CHARACTERS_PER_INCH * figure.get_figwidth() / size
    words = textwrap.fill(drawable(text), int(characters), max_lines=_MOST_LINES)
    look: dict[str, Any] = {"color": "0.3", "size": size, "gid": _NOTICE}
    figure.text(0.5, -0.01, words, ha="center", va="top", parse_math=False, usetex=False, **look)


def mark(figure: Figure, text: str) -> None:
    """As `footnote`, for a figure that the reader will save with Matplotlib itself.

    When Matplotlib crops a file, a legend under the panels moves to the new edge, and would cover
    a footnote. In that case the line goes above the figure.
    """
    footnote(figure, text)
    if not text:
        return
    lend_fonts(figure)
    middle = figure.bbox.height / 2
    if any(legend.get_window_extent().y1 < middle for legend in figure.legends):
        figure.texts[-1].set(y=1.03, va="bottom")


def forget_layout(figure: Figure) -> None:
    """A layout starts from the last one, so a figure that has been saved would move by a pixel."""
    if not figure.get_constrained_layout():
        return
    for ax in figure.axes:
        if not ax.get_in_layout():  # it has been placed by hand
            continue
        place = ax.get_subplotspec()
        if place is not None:
            ax.set_subplotspec(place)
        elif ax.get_label() == "<colorbar>":
            ax.set_position(_COLOUR_BAR_START)
            ax.set_in_layout(True)


def lay_out(figure: Figure) -> Bbox:
    """Fix the layout, so that every format has the same, and return the page in inches."""
    with matplotlib.rc_context(_SETTINGS):
        figure.set_dpi(PNG_DPI)
        lend_fonts(figure)
        figure.draw_without_rendering()
        figure.set_layout_engine(None)
        for legend in figure.legends:
            if legend.get_bbox_to_anchor() is figure.bbox:  # it would follow the cropped edge
                legend.set_bbox_to_anchor((0, 0, 1, 1), transform=figure.transFigure)
        return figure.get_tightbbox().padded(_MARGIN)


def image(figure: Figure, kind: str, page: Bbox, dpi: float = PNG_DPI, **options: Any) -> bytes:
    """The figure as a PDF, SVG or PNG file, which carries its own fonts."""
    buffer = io.BytesIO()
    metadata = _METADATA.get(kind)
    with matplotlib.rc_context(_SETTINGS):
        figure.savefig(buffer, format=kind, dpi=dpi, bbox_inches=page, metadata=metadata, **options)
    return buffer.getvalue()
