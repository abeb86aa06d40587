"""One set of parameters in one kernel, and the refusal to show results that are out of date.

A reader may run cells again, in any order. If a parameter or an experiment has changed in between,
the variables hold old results, and a figure drawn from them would carry the wrong label. A session
lasts as long as the parameters stay the same, and notices when they do not.
"""

import copy
from collections.abc import Mapping
from typing import Any, Self

from IPython.core.getipython import get_ipython

from bookbuild.errors import BookError, ParameterError
from bookbuild.notebook import display, given
from bookbuild.notebook.checklist import Checklist
from bookbuild.notebook.edits import Edits
from bookbuild.notebook.gallery import Gallery
from bookbuild.notebook.history import cells_run, sets_parameters
from bookbuild.notebook.lineage import Lineage
from bookbuild.parameters import Schema

# The session is kept among the notebook's variables, so that clearing them ends it too.
_VARIABLE = "_book_session"


class Session:
    """What must outlive a `Chapter`, since the cell that creates one may run again.

    Attributes:
        schema: The chapter's parameters and their limits.
        settings: Their values in this session.
        lineage: What each variable was computed from.
        edits: What the reader has run besides the book's own cells.
        checklist: The checks made so far.
        gallery: The figures as they were last drawn.
    """

    def __init__(self, schema: Schema, namespace: dict[str, Any], fingerprints: list[str]) -> None:
        self._namespace = namespace
        self._history = cells_run(namespace)
        self._why_stale = ""  # empty until a cell gives the parameters other values

        last = namespace.get(_VARIABLE)
        self.schema = schema
        self.settings = given.settings(schema, namespace)
        self.lineage = Lineage(self._history, last.lineage.failed if last else ())
        self.edits = Edits(self._history, self.lineage, fingerprints)
        self.checklist = Checklist(self._history)
        self.gallery = Gallery(self.lineage)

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

        session.edits.note_setup(last.edits if last else None)
        session._bind_parameters()
        namespace[_VARIABLE] = session
        shell = get_ipython()
        if shell is not None:
            shell.events.register("post_run_cell", _after_cell)  # IPython ignores a repeat
        return session, session is not last

    def require_current(self) -> None:
        """Refuse to go on if the running cell reads results that are out of date."""
        self.require_same_parameters()
        self.lineage.require_current(self.lineage.inputs())

    def require_same_parameters(self) -> None:
        """Refuse to go on if a cell has changed a parameter since this session began."""
        self._watch_parameters()
        if self._why_stale:
            raise ParameterError(f"{self._why_stale} Choose Run All Cells.")

    def after_cell(self, error: BaseException | None) -> None:
        """A cell has run, to its end or to an error."""
        source = self._history[-1]
        if error is not None:
            self.lineage.failed.add(self.lineage.running_cell)
            if "book.figure" in source:
                self.gallery.note_failure(source)
                if not isinstance(error, BookError):
                    self._explain_failed_drawing()
        self._watch_parameters()
        self.checklist.note_cell()

    def _explain_failed_drawing(self) -> None:
        """Old results beside new inputs can break a drawing before the book gets to refuse it."""
        try:
            self.require_current()
        except BookError as refusal:
            display.markdown(f"**The likely cause:** {refusal}", kind="notice")

    def _watch_parameters(self) -> None:
        was = self.settings.values
        try:
            now = given.settings(self.schema, self._namespace).values
        except ParameterError as error:
            self._why_stale = f"{error}\nMend it."
            return

        changed = [name for name in was if now[name] != was[name]]
        if changed:
            changes = [f"{name} from {was[name]!r} to {now[name]!r}" for name in changed]
            self._why_stale = (
                f"A cell changed {', '.join(changes)}.\n"
                "Set parameters only in the cell that sets seed and profile, "
                "and give your own variables other names."
            )
        elif self._history and sets_parameters(self._history[-1]):
            self._bind_parameters()  # the cell has put back sizes that the quick profile replaces

    def _bind_parameters(self) -> None:
        """The notebook gets copies, so that we can tell if it changes a list in place."""
        self._namespace.update(copy.deepcopy(self.settings.values))


def _after_cell(result: Any) -> None:
    """IPython calls this after every cell. A request that it aborts has no result."""
    shell = get_ipython()
    session = shell.user_ns.get(_VARIABLE) if shell else None
    # A front end may run code of its own, which is in no history.
    if session is not None and result is not None and result.info.store_history:
        session.after_cell(result.error_before_exec or result.error_in_exec)
