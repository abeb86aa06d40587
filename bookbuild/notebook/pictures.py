"""A chapter's figures as pictures, charts and files, each with the notice that it needs.

There are two notices. A figure made with other parameters gets a stamp, which names them. One that
a reader's own code may have changed is called adapted, and gets a line under it.
"""

import copy
import numbers
import os
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from bookbuild.errors import FigureError
from bookbuild.notebook import column, live, outputs
from bookbuild.notebook.session import Session

if TYPE_CHECKING:
    from altair import TopLevelMixin

# The widths, in inches, at which a figure can be saved: from a journal's column to a poster.
_NARROWEST = 3
_WIDEST = 20


class Pictures:
    """Draws the figures of one session. ``folder`` takes their files; None if none are wanted."""

    def __init__(self, session: Session, folder: Path | None) -> None:
        self._session = session
        self._label = session.settings.label
        self._folder = folder
        self._chart_sizes: dict[str, int] = {}

    def draw(self, figure: Figure, name: str) -> bytes:
        """Put any notice on the figure, write its files if they are wanted, and return the PNG."""
        outputs.stamp(figure, self._label)
        page = outputs.lay_out(figure)
        png = outputs.image(figure, "png", page)
        if self._folder is not None:
            (self._folder / f"{name}.png").write_bytes(png)
            for kind in ("pdf", "svg"):
                (self._folder / f"{name}.{kind}").write_bytes(outputs.image(figure, kind, page))
        elif self._session.edits.may_have_changed(name, png):
            png = self._png(figure, adapted_from=name)
        return png

    def chart(self, chart: "TopLevelMixin", id: str) -> str:
        """The specification of a figure's live chart, with any notice in it."""
        what = f"figure {id!r}"
        stamp = f"{outputs.STAMP} {self._label}" if self._label else ""
        spec = live.specification(chart, what, stamp)
        is_adapted = self._session.edits.may_have_changed(f"{id}-chart", spec)
        if is_adapted and not stamp:
            spec = live.specification(chart, what, outputs.ADAPTED.format(id))

        self._chart_sizes[id] = len(spec)
        total = sum(self._chart_sizes.values())
        is_for_the_site = self._folder is not None and not self._session.settings.changed
        if is_for_the_site and total > live.PAGE_BUDGET:
            raise FigureError(
                f"{what}: the page's charts take {total:,} bytes, "
                f"and may take {live.PAGE_BUDGET:,}. Use fewer rows or shorter column names."
            )
        return spec

    def save(self, id: str, path: str | os.PathLike[str], width: float | None) -> None:
        """See `Chapter.save`."""
        drawn = self._session.figures
        if id not in drawn:
            raise FigureError(f"no figure {id!r} is drawn yet. Drawn so far: {', '.join(drawn)}")
        file = Path(path).expanduser()
        kind = file.suffix.removeprefix(".").lower()
        if kind not in ("pdf", "svg", "png"):
            raise FigureError(f"the path must end in .pdf, .svg or .png; got {file.name!r}")
        is_in_range = isinstance(width, numbers.Real) and _NARROWEST <= float(width) <= _WIDEST
        if width is not None and not is_in_range:
            raise FigureError(
                f"width must be a number of inches from {_NARROWEST} to {_WIDEST}; got {width!r}"
            )

        adapted_from = id if self._may_be_adapted(drawn[id], id) else ""
        file.write_bytes(column.render(drawn[id], kind, width, self._label, adapted_from))

    def _may_be_adapted(self, figure: Figure, name: str) -> bool:
        """Whether the figure, which a later cell may have restyled, may not be the book's."""
        edits = self._session.edits
        if not edits.can_tell:
            return True
        if not edits.found():
            return False
        return edits.may_have_changed(name, self._png(copy.deepcopy(figure)))

    def _png(self, figure: Figure, adapted_from: str = "") -> bytes:
        outputs.stamp(figure, self._label, adapted_from)
        return outputs.image(figure, "png", outputs.lay_out(figure))
