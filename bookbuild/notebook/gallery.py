"""The figures that a notebook has drawn, for as long as each still follows from its cells."""

from dataclasses import dataclass

from matplotlib.figure import Figure

from bookbuild.errors import FigureError, OutOfDate
from bookbuild.notebook.lineage import Lineage


@dataclass
class _Drawing:
    figure: Figure
    id: str  # as its cell gives it, so without "-slide"
    inputs: dict[str, int]  # the version of each variable that its cell took from others
    has_failed: bool = False  # whether its cell has since stopped with an error


class Gallery:
    """Keeps each figure as it was last drawn, by its name."""

    def __init__(self, lineage: Lineage) -> None:
        self._lineage = lineage
        self._drawings: dict[str, _Drawing] = {}
        self._just_drawn: set[str] = set()  # the names that the running cell has drawn

    def add(self, name: str, figure: Figure) -> None:
        """The running cell has drawn a figure."""
        id = name.removesuffix("-slide")
        self._drawings[name] = _Drawing(figure, id, self._lineage.inputs())
        self._just_drawn.add(name)

    def after_cell(self, source: str, success: bool) -> None:
        """A cell has run. We search its text, since one that has failed may not be Python."""
        drawn = self._just_drawn
        self._just_drawn = set()
        if success or "book.figure" not in source:
            return
        for name, drawing in self._drawings.items():
            is_its_cell = f'"{drawing.id}"' in source or f"'{drawing.id}'" in source
            if is_its_cell and name not in drawn:
                drawing.has_failed = True

    def current(self, name: str) -> Figure:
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
        changed = self._lineage.changed(drawing.inputs)
        if changed:
            raise OutOfDate(
                f"`{changed[0]}` has changed since {name!r} was drawn, so nothing is saved.\n"
                "Run the cell that draws it again."
            )
        return drawing.figure
