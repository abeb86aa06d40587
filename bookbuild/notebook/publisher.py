"""A chapter's figures and tables in a build, which tests them and writes their files."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from pandas import DataFrame

from bookbuild import record
from bookbuild.errors import FigureError
from bookbuild.notebook import display, drift, live, outputs, tables
from bookbuild.notebook.session import Session

if TYPE_CHECKING:
    from altair import TopLevelMixin


class Publisher:
    """Writes to ``folder``. `bookbuild.notebook.screen.Screen` takes its place outside a build."""

    def __init__(self, folder: Path, session: Session) -> None:
        self._folder = folder
        self._settings = session.settings
        self._gallery = session.gallery
        self._chart_bytes = 0

    def require_current(self) -> None:
        """A build runs each cell once, in order, so no result can be out of date."""

    def described(
        self, table: DataFrame, columns: Mapping[str, str] | None, what: str
    ) -> tuple[DataFrame, dict[str, str]]:
        """The table in the order of ``columns``, which must explain all of it, and the meanings."""
        meanings = tables.meanings(table, columns, what)
        return tables.ordered(table, meanings), meanings

    def figure(
        self,
        entry: record.Figure,
        table: DataFrame,
        figure: Figure,
        slide: Figure | None,
        chart: "TopLevelMixin | None",
    ) -> None:
        """Write a figure, its slide, its live chart and its data, and show it."""
        pictures = {entry.id: figure}
        if slide is not None:
            pictures[f"{entry.id}-slide"] = slide
        for name, picture in pictures.items():
            drift.compare(picture, table, f"figure {name!r}")
        if chart is not None:
            self._write_chart(chart, entry.id)

        tables.write_csv(table, self._folder / f"{entry.id}.csv")
        for name, picture in pictures.items():
            self._write_picture(picture, name)
            self._gallery.add(name, picture, is_adapted=False)  # for `Chapter.save`
        png = (self._folder / f"{entry.id}.png").read_bytes()
        display.figure(entry, png, chart="")  # the renderer takes the chart from its file
        display.markdown(entry.full_caption, kind="caption", id=entry.id)

    def table(self, id: str | None, table: DataFrame, markdown: str, caption: str) -> None:
        """Show a table, and write its data if it has an id."""
        if id is not None:
            tables.write_csv(table, self._folder / f"{id}.csv")
        display.table(id, markdown, caption)

    def _write_picture(self, figure: Figure, name: str) -> None:
        if self._settings.label:
            outputs.stamp(figure, self._settings.label)
        page = outputs.lay_out(figure)
        for kind in ("png", "pdf", "svg"):
            (self._folder / f"{name}.{kind}").write_bytes(outputs.image(figure, kind, page))

    def _write_chart(self, chart: "TopLevelMixin", id: str) -> None:
        what = f"figure {id!r}"
        spec = live.specification(chart, what, outputs.stamp_text(self._settings.label))
        self._chart_bytes += len(spec)
        if self._chart_bytes > live.PAGE_BUDGET and not self._settings.changed:
            raise FigureError(
                f"{what}: the page's charts take {self._chart_bytes:,} bytes, "
                f"and may take {live.PAGE_BUDGET:,}. Use fewer rows or shorter column names."
            )
        (self._folder / f"{id}-chart.json").write_text(spec, "utf-8")
