"""Whether a reader has run code that is not the book's, and which outputs it may have changed."""

from collections.abc import Collection
from typing import Any

import matplotlib

from bookbuild.cells import fingerprint
from bookbuild.notebook.history import is_harmless, shorter_forms
from bookbuild.notebook.lineage import Lineage

# Settings that change no picture. Jupyter sets them when the first figure is made.
_NOT_OF_STYLE = ("backend", "backend_fallback", "interactive")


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
        self._style = _style()
        # For each output, its hash from when the book's own code made it.
        self._originals: dict[str, int] = {}

    @property
    def can_tell(self) -> bool:
        """Whether the notebook knows the book's cells and its own. A script has no cells."""
        return bool(self._published and self._history)

    def found(self) -> bool:
        """Whether a cell has run that is not the book's, and could have changed a result."""
        return not all(self._is_the_books(cell) for cell in set(self._history))

    def note(self, name: str, output: bytes | str) -> None:
        """Remember an output of the running cell, if it is the first that the book's code made."""
        cells = self._lineage.cells_behind(self._lineage.inputs()) | set(self._history[-1:])
        if all(self._is_the_books(cell) for cell in cells) and _style() == self._style:
            self._originals.setdefault(name, hash(output))

    def is_adapted(self, name: str, output: bytes | str) -> bool:
        """Whether an output differs from the book's own, or the book's own has not been seen."""
        return self._originals.get(name) != hash(output)

    def _is_the_books(self, cell: str) -> bool:
        if not self.can_tell or is_harmless(cell):
            return True
        return any(fingerprint(form) in self._published for form in shorter_forms(cell))


def _style() -> dict[str, Any]:
    settings = matplotlib.rcParams
    return {name: settings[name] for name in settings if name not in _NOT_OF_STYLE}
