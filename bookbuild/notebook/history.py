"""The cells that have run in this kernel, and what kind of cell each one is."""

import ast
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from IPython.core.getipython import get_ipython

from bookbuild.cells import assignments, parsed
from bookbuild.parameters import STANDARD_NAMES

# How papermill begins the cell that it adds after the parameters cell.
_INJECTED_HEADING = "# Parameters\n"
# Calls that show or save a result, and cannot change one.
_HARMLESS_CALLS = {"book.save", "plt.savefig", "fig.savefig", "plt.show", "say", "print", "display"}


def cells_run(namespace: dict[str, Any]) -> list[str]:
    """The source of each cell run so far, oldest first. IPython keeps adding to this same list.

    ``_ih`` is IPython's documented list of inputs, and nothing else serves. The parameters cell
    runs before any of our code is imported, so no event of IPython could report it to us. And the
    variables alone do not say which of them that cell set, or misspelt, or papermill replaced.
    """
    return namespace.get("_ih", [])


def running_cell_id() -> str:
    """JupyterLab names the cell that it asks to run. papermill does not, and then this is empty."""
    request = getattr(get_ipython(), "parent_header", {})
    return request.get("metadata", {}).get("cellId", "")


def sets_parameters(source: str) -> bool:
    """Whether this is a parameters cell, which is the only kind that sets seed and profile."""
    if "profile" not in source:  # saves parsing nearly every cell
        return False
    return STANDARD_NAMES.issubset(assignments(source))


def is_injected(source: str, history: list[str]) -> bool:
    """Whether this is the cell in which papermill sets the values that it was given."""
    if not source.startswith(_INJECTED_HEADING):
        return False
    # A reader may begin a cell in the same way, but papermill's follows the parameters.
    before = [earlier for earlier, cell in pairwise(history) if cell == source]
    return bool(before) and sets_parameters(before[-1])


def is_harmless(source: str, history: list[str]) -> bool:
    """Whether a cell only imports, sets the parameters, shows values or saves a figure."""
    statements = parsed(source).body  # none, if the cell could not run
    if sets_parameters(source) or is_injected(source, history):
        statements = [each for each in statements if not _sets_a_name(each)]
    return all(_only_imports_or_shows(statement) for statement in statements)


def shorter_forms(source: str) -> Iterator[str]:
    """A cell, and then the same without each of its last lines that only show or save something."""
    yield source
    lines = source.splitlines()
    for statement in reversed(parsed(source).body):
        shares_its_line = statement.col_offset > 0
        if shares_its_line or not _only_imports_or_shows(statement):
            return
        yield "\n".join(lines[: statement.lineno - 1])


def _sets_a_name(statement: ast.stmt) -> bool:
    return bool(assignments(ast.unparse(statement)))


def _only_imports_or_shows(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Import | ast.ImportFrom | ast.Expr):
        return False
    calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
    return all(ast.unparse(call.func) in _HARMLESS_CALLS for call in calls)
