"""A Matplotlib figure as the content of a file, and the notices that may be written on it."""

import io
import textwrap
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from bookbuild.text import drawable, lend_fonts

PNG_DPI = 200
STAMP = "NOT THE PUBLISHED FIGURE."
ADAPTED = "Adapted from {}: not the published figure."
NOTICE_SIZE = 8.0  # points

_NOTICE = "notice"  # the gid of a notice's text
_STAMP_RED = "#a50f15"
_STAMP_BOX = {"facecolor": "#fff3cd", "edgecolor": _STAMP_RED, "linewidth": 0.8, "pad": 2}
# How many characters of a stamp fit in an inch, times the size of the type in points.
_CHARACTERS_PER_INCH = 104
# The line under an adapted figure has no capitals and no box, so more of it fits.
_ADAPTED_LINE_FACTOR = 1.4
_MARGIN = 0.05  # inches, around all that is drawn

_SETTINGS: Any = {
    "pdf.fonttype": 42,  # TrueType, since journals refuse Type 3 fonts
    "svg.fonttype": "path",
    "svg.hashsalt": "bookbuild",
    "savefig.facecolor": "white",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}

# Without dates or random ids, the same figure gives the same bytes.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def stamp(figure: Figure, label: str, adapted_from: str = "", size: float = NOTICE_SIZE) -> None:
    """Write on the figure, in place of any earlier notice, that it is not the published one.

    Args:
        figure: The figure, which is changed.
        label: Which parameters differ. If it is empty there is no stamp.
        adapted_from: The figure's id, if other code than the book's may have drawn it.
        size: Of the type, in points.
    """
    figure.texts[:] = [text for text in figure.texts if text.get_gid() != _NOTICE]
    line_length = int(_CHARACTERS_PER_INCH * figure.get_figwidth() / size)
    style: dict[str, Any] = {"ha": "center", "size": size, "gid": _NOTICE, "parse_math": False}
    if label:
        words = textwrap.fill(f"{STAMP} {drawable(label)}", line_length, max_lines=4)
        figure.text(0.5, 1.02, words, va="bottom", color=_STAMP_RED, bbox=_STAMP_BOX, **style)
    if adapted_from:
        words = textwrap.fill(ADAPTED.format(adapted_from), int(_ADAPTED_LINE_FACTOR * line_length))
        figure.text(0.5, -0.01, words, va="top", color="0.3", **style)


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
