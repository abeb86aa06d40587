"""The figures that a notebook has drawn, for as long as each still follows from its cells."""

from dataclasses import dataclass

from matplotlib.figure import Figure

from bookbuild.errors import FigureError, OutOfDate
from bookbuild.notebook.lineage import Lineage


@dataclass
class Drawing:
    """A figure that has been shown."""

    figure: Figure
    is_adapted: bool  # as it was shown; the reader may have restyled it since
    cell: int  # the place of its cell in the history
    inputs: list[str]  # the variables that its cell took from others
    has_failed: bool = False  # whether its cell has since stopped with an error


class Gallery:
    """Keeps each figure as it was last drawn, by its name."""

    def __init__(self, lineage: Lineage) -> None:
        self._lineage = lineage
        self._drawings: dict[str, Drawing] = {}

    def add(self, name: str, figure: Figure, is_adapted: bool) -> None:
        """The running cell has drawn a figure."""
        lineage = self._lineage
        self._drawings[name] = Drawing(figure, is_adapted, lineage.running_cell, lineage.inputs())

    def note_failure(self, source: str) -> None:
        """A cell that draws has failed. We search its text, since it may not be Python."""
        for name, drawing in self._drawings.items():
            id = name.removesuffix("-slide")
            is_its_cell = f'"{id}"' in source or f"'{id}'" in source
            if is_its_cell and drawing.cell != self._lineage.running_cell:
                drawing.has_failed = True

    def current(self, name: str) -> Drawing:
        """A figure, unless running its cell now would give another."""
        if name not in self._drawings:
            drawn = ", ".join(self._drawings) or "none"
            raise FigureError(f"no figure {name!r} is drawn yet. Drawn so far: {drawn}")
        drawing = self._drawings[name]
        self._lineage.require_current(drawing.inputs)
        if drawing.has_failed:
            raise OutOfDate(
                f"The cell that draws {name!r} stopped with an error, so nothing is saved.\n"
                "Mend it, and run it again."
            )
        changed = self._lineage.changed_since(drawing.cell, drawing.inputs)
        if changed:
            raise OutOfDate(
                f"`{changed[0]}` has changed since {name!r} was drawn, so nothing is saved.\n"
                "Run the cell that draws it again. "
                f"If that `{changed[0]}` is your own variable, rename it and choose Run All Cells."
            )
        return drawing
