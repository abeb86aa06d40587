"""A chapter's figures and tables in a reader's notebook, and the files that the reader saves.

One rule holds for all of them. What the reader's own code may have changed is called adapted. It is
shown with a notice in place of the book's caption, which was written for something else.
"""

import numbers
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from pandas import DataFrame

from bookbuild import record
from bookbuild.errors import FigureError
from bookbuild.notebook import column, display, live, outputs, tables
from bookbuild.notebook.session import Session

if TYPE_CHECKING:
    from altair import TopLevelMixin

# The widths, in inches, at which a figure can be saved: from a journal's column to a poster.
_WIDTHS = (3, 20)
_DPIS = (50, 1200)

_ADAPTED = "**Adapted: not the published {}.** Your code may have changed it, so {} left out."
_OTHER_PARAMETERS = "*Not the published parameters, for which this caption was written.*"


class Screen:
    """Shows the outputs of one session. Its methods are those of a build's `Publisher`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._edits = session.edits
        self._label = session.settings.label

    def require_current(self) -> None:
        """Refuse to go on if the running cell reads results that are out of date."""
        self._session.require_current()

    def described(
        self, table: DataFrame, columns: Mapping[str, str] | None, what: str
    ) -> tuple[DataFrame, dict[str, str]]:
        """The table in the order of ``columns``. No CSV is made, so a reader may add a column."""
        return tables.ordered(table, columns or {}), {}

    def figure(
        self,
        entry: record.Figure,
        table: DataFrame,
        figure: Figure,
        slide: Figure | None,
        chart: "TopLevelMixin | None",
    ) -> None:
        """Show a figure, and leave it for the reader to restyle or save."""
        if slide is not None:
            self._keep(slide, f"{entry.id}-slide")
        png, is_adapted = self._keep(figure, entry.id)

        if is_adapted:
            # A live chart has formulas of its own, which an edit does not reach.
            lost = "the book's caption is" if chart is None else "its caption and controls are"
            display.figure(replace(entry, alt=f"Adapted from {entry.id}."), png, chart="")
            display.markdown(_ADAPTED.format("figure", lost), kind="caption", id=entry.id)
            return
        spec = ""
        if chart is not None:
            stamp = outputs.stamp_text(self._label)
            spec = live.specification(chart, f"figure {entry.id!r}", stamp)
        display.figure(entry, png, spec)
        display.markdown(self._captioned(entry.full_caption), kind="caption", id=entry.id)

    def table(self, id: str | None, table: DataFrame, markdown: str, caption: str) -> None:
        """Show a table."""
        name = id or f"{caption} {list(table.columns)}"
        self._edits.note(name, markdown)
        if self._edits.is_adapted(name, markdown):
            display.table(id, markdown, _ADAPTED.format("table", "the book's caption is"))
        else:
            display.table(id, markdown, self._captioned(caption))

    def save(self, id: str, path: str | os.PathLike[str], width: float | None, dpi: float) -> None:
        """See `Chapter.save`."""
        self._session.require_same_parameters()
        drawing = self._session.gallery.current(id)
        figure = drawing.figure
        file = Path(path).expanduser()
        kind = file.suffix.removeprefix(".").lower()
        if kind not in ("pdf", "svg", "png"):
            raise FigureError(f"the path must end in .pdf, .svg or .png; got {file.name!r}")
        if not file.parent.is_dir():
            raise FigureError(
                f"there is no folder {file.parent.absolute()}. Make it first, or choose another."
            )
        if width is not None:
            _check_range("width", width, _WIDTHS, "inches")
        _check_range("dpi", dpi, _DPIS, "dots per inch")

        is_adapted = drawing.is_adapted or not self._edits.can_tell
        if not is_adapted and self._edits.found():  # perhaps a later cell has restyled it
            is_adapted = self._edits.is_adapted(id, _png(figure, self._notice(id, False)))
        file.write_bytes(column.render(figure, kind, width, dpi, self._notice(id, is_adapted)))

    def _keep(self, figure: Figure, name: str) -> tuple[bytes, bool]:
        """Give a figure its footnote and keep it. Return its picture, and whether it is adapted."""
        png = _png(figure, self._notice(name, False))
        if self._edits.has_the_books_style():
            self._edits.note(name, png)
        is_adapted = self._edits.is_adapted(name, png)
        notice = self._notice(name, is_adapted)
        if is_adapted:
            png = _png(figure, notice)
        outputs.mark(figure, notice)
        self._session.gallery.add(name, figure, is_adapted)
        return png, is_adapted

    def _notice(self, name: str, is_adapted: bool) -> str:
        """The line under a figure; empty for the published one."""
        if is_adapted:
            return f"Adapted from {name}: not the published figure. {self._label}".strip()
        return f"Not the published figure. {self._label}" if self._label else ""

    def _captioned(self, caption: str) -> str:
        return f"{_OTHER_PARAMETERS} {caption}" if self._label and caption else caption


def _png(figure: Figure, notice: str) -> bytes:
    """A copy is drawn, so that the figure itself can still be laid out at another size."""
    figure = outputs.copy_of(figure)
    outputs.forget_layout(figure)
    outputs.footnote(figure, notice)
    return outputs.image(figure, "png", outputs.lay_out(figure))


def _check_range(name: str, value: object, allowed: tuple[int, int], unit: str) -> None:
    low, high = allowed
    if not (isinstance(value, numbers.Real) and low <= float(value) <= high):
        raise FigureError(f"{name} must be a number of {unit} from {low} to {high}; got {value!r}")
