"""One set of parameters in one kernel, and the refusal to mix its results with another's.

A reader may run cells again, in any order. If the parameters have changed in between, the variables
hold results of the old ones, and a figure drawn from them would carry the wrong label. A session
lasts as long as the parameters stay the same, and notices when they do not.
"""

from collections.abc import Mapping
from typing import Any, Self

from IPython.core.getipython import get_ipython
from matplotlib.figure import Figure

from bookbuild.errors import ParameterError
from bookbuild.notebook import given
from bookbuild.notebook.checklist import Checklist
from bookbuild.notebook.edits import Edits
from bookbuild.notebook.history import cells_run, sets_parameters
from bookbuild.parameters import Schema

# The session is kept among the notebook's variables, so that clearing them ends it too.
_VARIABLE = "_book_session"


class Session:
    """What must outlive a `Chapter`, since the cell that creates one may run again.

    Attributes:
        schema: The chapter's parameters and their limits.
        settings: Their values in this session.
        edits: What the reader has run besides the book's own cells.
        checklist: The checks made so far.
        figures: The figures as they were last drawn, by name.
    """

    def __init__(self, schema: Schema, namespace: dict[str, Any], fingerprints: list[str]) -> None:
        self._namespace = namespace
        self._history = cells_run(namespace)
        self._first_cell = len(self._history) - 1  # the index of the cell that is running now
        self._cells_seen = len(self._history)
        self._has_predecessor = _VARIABLE in namespace
        self._why_stale = ""  # empty until the parameters cell sets other values

        self.schema = schema
        self.settings = given.settings(schema, namespace)
        self.edits = Edits(self._history, fingerprints, schema.defaults)
        self.checklist = Checklist(self._history)
        self.figures: dict[str, Figure] = {}

    @classmethod
    def open(
        cls,
        name: str,
        namespace: dict[str, Any],
        limits: Mapping[str, Any],
        quick: Mapping[str, Any],
        published: Mapping[str, Any] | None,
        cells: str,
    ) -> tuple[Self, bool]:
        """The session for the parameters as they are now, and whether it is a new one.

        The arguments are those of `Chapter`. The parameters are rebound in ``namespace``, in their
        proper types and with the values of the chosen profile.
        """
        last = namespace.get(_VARIABLE)
        defaults = published
        if not defaults:
            earlier = last.schema.defaults if last else None
            defaults = given.first_values(name, namespace, [*limits, *quick], earlier)

        session = cls(Schema(name, defaults, limits, quick), namespace, cells.split())
        if last and last.settings == session.settings and not last._why_stale:
            session = last

        namespace.update(session.settings.values)
        namespace[_VARIABLE] = session
        shell = get_ipython()
        if shell is not None:
            shell.events.register("post_run_cell", _after_cell)  # IPython ignores a repeat
        return session, session is not last

    def require_current(self) -> None:
        """Refuse to go on with results that were computed from other parameters."""
        self.watch_parameters()
        reason = self._why_stale
        # Only an earlier session can have left results in the cells that were jumped over.
        if not reason and self._has_predecessor and self.edits.skipped_cells(self._first_cell):
            reason = "Some cells above have not run since the parameters changed."
        if reason:
            raise ParameterError(f"{reason}\nChoose Run All Cells.")

    def watch_parameters(self) -> None:
        """If the parameters cell has run again, find out whether it changed anything."""
        unseen = self._history[self._cells_seen :]
        self._cells_seen = len(self._history)
        if not any(sets_parameters(cell) for cell in unseen):
            return

        try:
            now = given.settings(self.schema, self._namespace).values
        except ParameterError as error:
            self._why_stale = str(error)
            return

        was = self.settings.values
        changed = [name for name in was if now[name] != was[name]]
        if changed:
            changes = [f"{name} from {was[name]!r} to {now[name]!r}" for name in changed]
            self._why_stale = f"The parameters cell changed {', '.join(changes)}."
        else:
            # The cell has put back the full sizes, which the quick profile had replaced.
            self._namespace.update(was)


def _after_cell(result: object) -> None:
    """IPython calls this after every cell."""
    shell = get_ipython()
    session = shell.user_ns.get(_VARIABLE) if shell else None
    if session is not None:
        session.watch_parameters()
        session.checklist.note_cell()
