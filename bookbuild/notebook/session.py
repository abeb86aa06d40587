"""What a reader has run in this kernel: which parameters, which edits, and which cell's checks."""

import ast
import difflib
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from IPython.core.getipython import get_ipython
from matplotlib.figure import Figure

from bookbuild.errors import ParameterError, unknown_name
from bookbuild.parameters import Schema, Settings, assignments, digest, literals, parsed
from bookbuild.record import Check

_NAME = "_book_session"  # among the notebook's globals
_INJECTED = "# Parameters\n"  # how papermill begins the cell that it adds


class Session:
    """One set of parameters in one kernel. It outlives `Chapter`, whose cell may run again."""

    def __init__(self, schema: Schema, namespace: dict[str, Any], cells: str) -> None:
        self.schema, self._namespace, self._cells = schema, namespace, cells.split()
        self._history: list[str] = namespace.get("_ih", [])  # IPython's list of the cells run
        self._start = self._seen = len(self._history)
        self._replaces = _NAME in namespace  # so results of other parameters may be lying about
        self._stale = ""  # how the parameters have changed since
        self._checks: dict[str, tuple[int, list[Check]]] = {}  # by cell, with when it last ran
        self._unedited: dict[str, int] = {}  # a hash of each output, from before any edit
        self.figures: dict[str, Figure] = {}
        self.settings = self._settle()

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
        """The session for the parameters as they are now, and whether it is a new one."""
        last = namespace.get(_NAME)
        sources = [cell for cell in namespace.get("_ih", []) if _sets_parameters(cell)]
        sources[1:] = [cell for cell in sources[1:] if not cell.startswith(_INJECTED)]
        if not (sources or published):
            raise ParameterError(f"{name}: first run the cell that sets seed and profile.")
        if not published:  # the first values in this kernel stand in for the published ones
            first, limited = literals(sources[-1 if last else 0]), ("seed", *limits, *quick)
            published = {
                p: first[p] if p in first else np.asarray(namespace[p]).tolist()
                for p in assignments(sources[-1])
                if p in limited or p == "profile" or p in first and not last
            } | dict(last.schema.defaults if last else {"profile": "full"})
        session = cls(Schema(name, published, limits, quick), namespace, cells)
        if last and last.settings == session.settings and not last._stale:
            session = last
        namespace.update(session.settings.values, **{_NAME: session})
        if shell := get_ipython():
            shell.events.register("post_run_cell", _after_cell)
        return session, session is not last

    def follow(self) -> None:
        """If the parameters cell ran again, note what it changed, or else restore the profile."""
        unseen, self._seen = self._history[self._seen :], len(self._history)
        if any(map(_sets_parameters, unseen)):
            try:
                now, was = self._settle().values, self.settings.values
            except ParameterError as error:
                self._stale = str(error)
                return
            if changes := [f"{p} from {was[p]!r} to {now[p]!r}" for p in was if now[p] != was[p]]:
                self._stale = f"The parameters cell changed {', '.join(changes)}."
            else:
                self._namespace.update(was)

    def require_current(self) -> None:
        """Refuse to go on with results that were computed from other parameters."""
        self.follow()
        reason = self._stale
        if self._replaces and self._cells and not (reason or self.edited()):
            ran = [digest(cell) for cell in self._history[self._start - 1 :]]
            if {ran[0], ran[-1]} <= set(self._cells):
                above = self._cells[self._cells.index(ran[0]) : self._cells.index(ran[-1])]
                in_order = iter(ran)
                if not all(cell in in_order for cell in above):
                    reason = "Some cells above have not run since the parameters changed."
        if reason:
            raise ParameterError(f"{reason}\nChoose Run All Cells.")

    def edited(self) -> bool | None:
        """Whether code that is not the book's has run; None if the notebook cannot tell."""
        if not self._cells:
            return None
        others = [cell for cell in set(self._history) if digest(cell) not in self._cells]
        return not all(map(self._harmless, others))

    def adapted(self, name: str, output: bytes | str) -> bool:
        """Whether an output may differ from what the book's own code makes."""
        if not self.edited():
            self._unedited[name] = hash(output)
        return self._unedited.get(name) != hash(output)

    def own_checks(self) -> list[Check]:
        """The checks of the running cell, which replace those of its last run."""
        cell, now = _cell_id() or "".join(self._history[-1:]), len(self._history)
        if cell not in self._checks or self._checks[cell][0] != now:
            self._checks[cell] = now, []
        return self._checks[cell][1]

    def forget(self, claim: str) -> None:
        """Where cells have no ids, an edited cell is known by its likeness and by a claim."""
        for cell, (ran, checks) in self._checks.items():
            repeated = ran != len(self._history) and claim in (c.claim for c in checks)
            if repeated and difflib.get_close_matches(cell, self._history[-1:], cutoff=0.8):
                checks.clear()

    def checks(self) -> list[Check]:
        """Those of each cell's last run."""
        self.own_checks()
        return [check for _, checks in self._checks.values() for check in checks]

    def _settle(self) -> Settings:
        schema, defaults = self.schema, self.schema.defaults
        declared: list[str] = []
        injected: list[str] = []
        for cell in self._history:
            if declared and cell.startswith(_INJECTED):
                injected = list(assignments(cell))
            elif _sets_parameters(cell):
                declared, injected = list(assignments(cell)), []
        missing = defaults.keys() - declared
        for name in (name for name in declared if name not in defaults):
            if missing or difflib.get_close_matches(name.lower(), defaults, cutoff=0.75):
                error = unknown_name(name, defaults, schema.chapter)
                raise ParameterError(f"{error}\nIf it is your own variable, put it in a new cell.")
        names = [p for p in dict.fromkeys([*injected, *defaults]) if p in self._namespace]
        now = {p: schema.convert(p, self._namespace[p]) for p in names}
        return schema.settle({p: v for p, v in now.items() if p in injected or v != defaults[p]})

    def _harmless(self, source: str) -> bool:
        """Whether a cell only imports, sets the parameters, shows values or saves a figure."""
        statements = parsed(source).body  # none if it could not run
        own = assignments(source).keys() - self.schema.defaults.keys()
        if _sets_parameters(source) or source.startswith(_INJECTED):
            statements = [s for s in statements if own or not assignments(ast.unparse(s))]
        calls = [n for s in statements for n in ast.walk(s) if isinstance(n, ast.Call)]
        return all(isinstance(s, ast.Import | ast.ImportFrom | ast.Expr) for s in statements) and {
            ast.unparse(call.func) for call in calls
        } <= {"book.save", "say", "print", "display"}


def _sets_parameters(source: str) -> bool:
    return "profile" in source and {"seed", "profile"} <= assignments(source).keys()


def _cell_id() -> str:
    """JupyterLab names the cell that it asks to run; papermill does not."""
    return getattr(get_ipython(), "parent_header", {}).get("metadata", {}).get("cellId", "")


def _after_cell(result: object) -> None:
    if (shell := get_ipython()) and (session := shell.user_ns.get(_NAME)):
        session.follow()
        session.own_checks()
