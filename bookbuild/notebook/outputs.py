"""Turn a chapter's figures and tables into files and notebook outputs."""

import io
import numbers
import re
import textwrap
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from pandas import DataFrame

from bookbuild.text import drawable, lend_fonts, literal, spans

PNG_DPI = 200
STAMP = "NOT THE PUBLISHED FIGURE."
ADAPTED = "Adapted from {}: not the published figure."

_SETTINGS: Any = {
    "pdf.fonttype": 42,
    "svg.fonttype": "path",
    "svg.hashsalt": "bookbuild",
    "savefig.facecolor": "white",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}

# Without dates or random ids, the same figure gives the same bytes.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def stamp(figure: Figure, label: str, adapted: str = "", size: float = 8) -> None:
    """Write on the figure, in place of any earlier notice, that it is not the published one.

    ``label`` says which parameters differ. ``adapted`` is its id, if other code may have drawn it.
    """
    figure.texts[:] = [text for text in figure.texts if text.get_gid() != "notice"]
    width = int(104 * figure.get_figwidth() / size)
    style: dict[str, Any] = {"ha": "center", "size": size, "gid": "notice", "parse_math": False}
    if label:
        box = {"facecolor": "#fff3cd", "edgecolor": "#a50f15", "linewidth": 0.8, "pad": 2}
        words = textwrap.fill(f"{STAMP} {drawable(label)}", width, max_lines=4)
        figure.text(0.5, 1.02, words, va="bottom", color="#a50f15", bbox=box, **style)
    if adapted:
        words = textwrap.fill(ADAPTED.format(adapted), int(1.4 * width))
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
        return figure.get_tightbbox().padded(0.05)


def image(figure: Figure, kind: str, page: Bbox, dpi: float = PNG_DPI, **options: Any) -> bytes:
    """The figure as a PDF, SVG or PNG file, which carries its own fonts."""
    buffer = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS):
        options |= {"metadata": _METADATA.get(kind), "bbox_inches": page}
        figure.savefig(buffer, format=kind, dpi=dpi, **options)
    return buffer.getvalue()


def write_csv(frame: DataFrame, path: Path) -> None:
    """Write the frame with every digit of its numbers."""
    with_index(frame).to_csv(path, index=False, lineterminator="\n", encoding="utf-8")


def markdown_table(frame: DataFrame) -> str:
    """The frame as a Markdown table, with numeric columns aligned right."""
    rows = [
        [_cell(name) for name in frame.columns],
        ["---:" if dtype.kind in "iuf" else ":---" for dtype in frame.dtypes],
        *([_cell(item) for item in row] for row in frame.itertuples(index=False)),
    ]
    return "\n".join("| " + " | ".join(row) + " |" for row in rows)


def with_index(frame: DataFrame) -> DataFrame:
    """A named index is data; an unnamed one is only row numbers."""
    return frame.reset_index() if any(frame.index.names) else frame


def _cell(item: Any) -> str:
    if item is None:
        return "–"
    if type(item).__name__ in ("bool", "bool_"):
        return "yes" if item else "no"
    if isinstance(item, numbers.Real) and not isinstance(item, numbers.Integral):
        return _number(float(item))
    # A bar would end the cell, so maths spells it out and text escapes it.
    parts = []
    for kind, part in spans(" ".join(str(item).split())):
        if kind == "math":
            spelt = part.replace(r"\|", r"\Vert ").replace("|", r"\vert ")
            parts.append(f"${spelt}$".replace(" $", "{}$"))
        elif kind == "code":
            parts.append(literal(part).replace("|", r"\|"))
        else:
            parts.append(re.sub(r"\\?\|", r"\\|", part))
    return "".join(parts)


def _number(x: float) -> str:
    """Three significant digits."""
    if x != x:
        return "–"
    if abs(x) == float("inf"):
        return r"$\infty$" if x > 0 else r"$-\infty$"
    rounded = float(f"{x:.3g}")
    if x == 0 or 1e-3 <= abs(rounded) < 1e6:
        exact = rounded == x or abs(rounded) >= 100
        return (f"{rounded + 0.0:g}" if exact else f"{x:#.3g}").replace("-", "−")
    mantissa, exponent = f"{x:.2e}".split("e")
    return rf"${mantissa} \times 10^{{{int(exponent)}}}$"
