"""Fit a table to the page of the PDF. All widths are counted in characters."""

import re

from docutils import nodes
from sphinx import addnodes
from sphinx.util.nodes import traverse_parent

from bookbuild.render.boxes import box
from bookbuild.render.tree import raw_tex

_LINE = 100  # across the page, in the type of a table
_PADDING = 2  # between two columns
# A table with more rows, or more text, than this may break across pages.
_SHORT_ROWS = 10
_SHORT_TEXT = 12 * _LINE
# How wide a character is printed, against the average that `_LINE` counts.
_TEXT_SCALE = 1.1
_CODE_SCALE = 1.25
_MATH_SCALE = 1.2
_FORMULA_BREAK = re.compile(r"=|\\[lg]eq?\b|\+")
_TAKES_NO_ROOM = re.compile(r"\\math\w+|\\text|\\left|\\right|[{}^_ ]")
_COMMAND = re.compile(r"\\[A-Za-z]+")


def anchor_rows(table: nodes.table) -> None:
    """Sphinx writes no label for a row, but does for a target in its text."""
    for row in table.findall(nodes.row):
        ids = row["ids"] + row[0]["ids"]
        if ids:
            row.next_node(nodes.paragraph).append(nodes.target(ids=ids))


def fit(table: nodes.table) -> None:
    """Give each column a share of the line, so that long cells wrap and long tables break."""
    rows = list(table.findall(nodes.row))
    columns = list(zip(*rows, strict=False))
    least = [_PADDING + max(map(_narrowest, column)) for column in columns]
    most = [_PADDING + max(map(_on_one_line, column)) for column in columns]
    spec = "".join(map(_column_type, rows[-1], _shares(least, most)))

    for entry in table.findall(nodes.entry):
        entry["classes"] = []  # the column's type now aligns it
        if not entry.astext():
            entry.clear()  # an empty paragraph would take a line of its own
    is_long = len(rows) > _SHORT_ROWS or len(table.astext()) > _SHORT_TEXT
    in_box = any(traverse_parent(table, box))
    if is_long and not in_box:
        table["classes"].append("longtable")

    size = r"\footnotesize" if sum(least) <= _LINE else r"\scriptsize"
    before = [raw_tex(r"\begingroup" + size), addnodes.tabular_col_spec(spec=spec)]
    position = table.parent.index(table)
    table.parent.insert(position + 1, raw_tex(r"\endgroup"))
    table.parent.insert(position, before)


def _shares(least: list[int], most: list[int]) -> list[float]:
    """Each column's part of the line, from its width when wrapped (`least`) and unwrapped (`most`).

    Every column gets the same fraction of the difference between its two widths.
    """
    spare = max(_LINE - sum(least), 0)
    wanted = max(sum(most) - sum(least), 1)
    granted = min(spare / wanted, 1)
    widths = [low + (high - low) * granted for low, high in zip(least, most, strict=True)]
    total = max(sum(widths), _LINE)
    return [width / total for width in widths]


def _column_type(entry: nodes.Element, share: float) -> str:
    """The column in LaTeX, aligned as this cell of it is."""
    alignment = r"\bookR" if "text-right" in entry["classes"] else r"\bookL"
    return rf">{{{alignment}}}\Y{{{share:.3f}}}"


def _narrowest(entry: nodes.Node) -> int:
    return max(_piece_widths(entry), default=1)


def _on_one_line(entry: nodes.Node) -> int:
    return sum(width + 1 for width in _piece_widths(entry))  # with a space after each


def _piece_widths(entry: nodes.Node) -> list[int]:
    """Roughly, the printed width of each piece of a cell that cannot be broken."""
    widths = []
    for text in entry.findall(nodes.Text):
        if isinstance(text.parent, nodes.math):
            widths += [_formula_width(piece) for piece in _FORMULA_BREAK.split(text)]
        else:
            scale = _CODE_SCALE if isinstance(text.parent, nodes.literal) else _TEXT_SCALE
            widths += [round(scale * len(word)) for word in text.split()]
    return widths


def _formula_width(piece: str) -> int:
    shown = _TAKES_NO_ROOM.sub("", piece)
    shown = _COMMAND.sub("xx", shown)  # a symbol is about two letters wide
    return round(_MATH_SCALE * len(shown)) + 1  # and the sign at which the formula was broken
