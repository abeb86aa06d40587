"""Whether a reader has run code that is not the book's, and which outputs it may have changed."""

from collections.abc import Collection

from bookbuild.cells import fingerprint
from bookbuild.notebook.history import is_harmless


class Edits:
    """Compares the cells that have run with the book's own.

    Args:
        history: The cells run so far, as a list that grows.
        published: The fingerprints of the book's cells, in order. Only a downloaded notebook has
            them. Without them the list is empty, and no edit can be found.
        parameters: The names of the chapter's parameters.
    """

    def __init__(
        self, history: list[str], published: list[str], parameters: Collection[str]
    ) -> None:
        self._history = history
        self._published = published
        self._parameters = parameters
        # For each output, its hash from when only the book's code had run.
        self._originals: dict[str, int] = {}

    @property
    def can_tell(self) -> bool:
        """Whether the notebook knows what the book's cells are."""
        return bool(self._published)

    def found(self) -> bool:
        """Whether a cell has run that is not the book's, and could have changed a result."""
        if not self.can_tell:
            return False
        foreign = [cell for cell in set(self._history) if fingerprint(cell) not in self._published]
        return not all(is_harmless(cell, self._parameters) for cell in foreign)

    def may_have_changed(self, name: str, output: bytes | str) -> bool:
        """Whether an output may differ from what the book's own code makes.

        Until there is an edit, each output is remembered as the original. After one, an output
        passes only if it is identical to its original.
        """
        if not self.found():
            self._originals[name] = hash(output)
        return self._originals.get(name) != hash(output)

    def skipped_cells(self, first: int) -> bool:
        """Whether the reader jumped over cells between ``history[first]`` and the running cell."""
        if not self.can_tell or self.found():
            return False
        ran = [fingerprint(cell) for cell in self._history[first:]]
        if ran[0] not in self._published or ran[-1] not in self._published:
            return False
        start = self._published.index(ran[0])
        stop = self._published.index(ran[-1])
        return not _occur_in_order(self._published[start:stop], ran)


def _occur_in_order(wanted: list[str], among: list[str]) -> bool:
    """Whether ``among`` has all of ``wanted`` in that order, perhaps with others between them."""
    position = 0
    for item in wanted:
        if item not in among[position:]:
            return False
        position = among.index(item, position) + 1
    return True
