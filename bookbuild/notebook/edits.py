"""Whether a reader has run code that is not the book's, and which outputs it may have changed."""

from collections.abc import Collection
from typing import Any

import matplotlib

from bookbuild.cells import fingerprint
from bookbuild.notebook.history import is_harmless, shorter_forms
from bookbuild.notebook.lineage import Lineage

# How the settings begin that change no picture: those of Jupyter, and those of a saved file.
_NOT_OF_STYLE = ("backend", "interactive", "savefig.dpi", "savefig.format", "pdf.", "ps.", "svg.")


class Edits:
    """Compares the cells that have run with the book's own.

    Args:
        history: The cells run so far, as a list that grows.
        lineage: What each variable was computed from.
        published: The fingerprints of the book's cells. Only a downloaded notebook has them.
            Without them every cell passes for the book's.
    """

    def __init__(self, history: list[str], lineage: Lineage, published: Collection[str]) -> None:
        self._history = history
        self._lineage = lineage
        self._published = published
        self._style: dict[str, Any] = {}  # as the book's own setup cell first left it
        # For each output, its hash from when the book's own code made it.
        self._originals: dict[str, int] = {}

    @property
    def can_tell(self) -> bool:
        """Whether the notebook knows the book's cells and its own. A script has no cells."""
        return bool(self._published and self._history)

    def found(self) -> bool:
        """Whether a cell has run that is not the book's, and could have changed a result."""
        return not all(self._is_the_books(cell) for cell in set(self._history))

    def note_setup(self, earlier: "Edits | None") -> None:
        """The setup cell is running. A reader's settings outlast it, so we keep the first style."""
        if earlier and earlier._style:
            self._style = earlier._style
        elif all(self._is_the_books(cell) for cell in self._history[-1:]):
            self._style = _style()

    def has_the_books_style(self) -> bool:
        """Whether Matplotlib's settings are those that the book's figures are drawn with."""
        return _style() == self._style

    def note(self, name: str, output: bytes | str) -> None:
        """Remember an output of the running cell, if it is the first that the book's code made."""
        cells = self._lineage.cells_behind(self._lineage.inputs()) | set(self._history[-1:])
        if all(self._is_the_books(cell) for cell in cells):
            self._originals.setdefault(name, hash(output))

    def is_adapted(self, name: str, output: bytes | str) -> bool:
        """Whether an output differs from the book's own, or the book's own has not been seen."""
        return self._originals.get(name) != hash(output)

    def _is_the_books(self, cell: str) -> bool:
        if not self.can_tell or is_harmless(cell, self._history):
            return True
        return any(fingerprint(form) in self._published for form in shorter_forms(cell))


def _style() -> dict[str, Any]:
    settings = matplotlib.rcParams
    return {name: settings[name] for name in settings if not name.startswith(_NOT_OF_STYLE)}
