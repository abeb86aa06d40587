"""The checks of a notebook, each as it last ran, however often a reader runs or edits a cell."""

import difflib
from dataclasses import dataclass, field

from bookbuild.notebook.history import running_cell_id
from bookbuild.record import Check

# Two sources that are this alike, on difflib's scale of 0 to 1, count as versions of one cell.
_SAME_CELL = 0.8


@dataclass
class _CellRun:
    """The last run of one cell."""

    number: int  # how many cells had run, this one included
    checks: list[Check] = field(default_factory=list)


class Checklist:
    """Keeps the checks by cell, so that running a cell again replaces its checks.

    ``history`` is the cells run so far, as a list that grows.
    """

    def __init__(self, history: list[str]) -> None:
        self._history = history
        # The key is the cell's id, or its source where the front end sends no ids.
        self._cells: dict[str, _CellRun] = {}

    def add(self, check: Check) -> None:
        """Record a check of the running cell."""
        self._running().checks.append(check)

    def note_cell(self) -> None:
        """A cell has run. If it made no checks this time, those of its last run are dropped."""
        self._running()  # for its effect: it replaces an entry from an earlier run

    def drop_earlier_version(self, claim: str) -> None:
        """Drop the checks of a cell that made this claim, if the running cell is an edit of it.

        Without ids an edited cell has a new key, so it is recognised by its likeness.
        """
        for key, run in self._cells.items():
            is_earlier = run.number != len(self._history)
            made_the_claim = any(check.claim == claim for check in run.checks)
            if is_earlier and made_the_claim and self._resembles_running_cell(key):
                run.checks.clear()

    def current(self) -> list[Check]:
        """The checks of each cell's last run."""
        self.note_cell()
        return [check for run in self._cells.values() for check in run.checks]

    def _running(self) -> _CellRun:
        """The running cell's entry, which starts empty each time that the cell runs."""
        key = running_cell_id() or self._running_source()
        number = len(self._history)
        if key not in self._cells or self._cells[key].number != number:
            self._cells[key] = _CellRun(number)
        return self._cells[key]

    def _running_source(self) -> str:
        return self._history[-1] if self._history else ""

    def _resembles_running_cell(self, source: str) -> bool:
        likeness = difflib.SequenceMatcher(None, self._running_source(), source).ratio()
        return likeness >= _SAME_CELL
