"""Change a chapter's cells for a reader's copy, and leave the rest of their code as written."""

import ast
import pprint
from collections.abc import Mapping
from typing import Any

from nbformat import NotebookNode

from bookbuild.cells import assignments, fingerprint, literals
from bookbuild.run.spec import chapter_call, code_cells, parameters_source, tags


def pin_defaults(notebook: NotebookNode) -> None:
    """Give the ``Chapter(...)`` call the published parameters and code, so it notices edits."""
    cell, call = chapter_call(notebook)
    if any(keyword.arg == "published" for keyword in call.keywords):
        return
    defaults = literals(parameters_source(notebook))
    opening = "    published="
    printed = pprint.pformat(defaults, width=80, compact=True, sort_dicts=False)
    aligned = printed.replace("\n", "\n" + " " * len(opening))
    last_argument = [*call.args, *call.keywords][-1]
    lines = [
        f"{ast.get_source_segment(cell.source, last_argument)},",
        "    # Leave these alone: a figure made with other values or code says so.",
        f"{opening}{aligned},",
        '    cells=""',
    ]
    cell.source = _replaced(cell.source, last_argument, "\n".join(lines))

    # The fingerprints come last, since this cell's own must cover the lines just added.
    fingerprints = []
    for each in code_cells(notebook):
        is_prose = "import say\n" in each.source  # a paragraph that follows the run: see `prose`
        if not is_prose and "parameters" not in tags(each):
            fingerprints.append(fingerprint(each.source))
    cell.source = cell.source.replace('cells=""', f'cells="{" ".join(fingerprints)}"')


def with_parameters(source: str, values: Mapping[str, Any]) -> str:
    """A parameters cell with other values in it, and its comments where they were."""
    # From the bottom up, so that a replacement does not move the lines that are still to come.
    for name, node in reversed(assignments(source).items()):
        old = ast.literal_eval(node)
        new = values.get(name, old)
        if isinstance(old, tuple):  # a stored record has turned it into a list
            new = tuple(new)
        if new != old:
            source = _replaced(source, node, _as_code(new))
    return source


def _as_code(value: Any) -> str:
    """The value as Python, with the double quotes that the chapters use where that is simple."""
    code = repr(value)
    if isinstance(value, str) and '"' not in value and "'" not in value:
        return code.replace("'", '"')
    return code


def _replaced(source: str, node: Any, text: str) -> str:
    """The source with ``text`` in the place of one node of its syntax tree."""
    lines = source.encode().splitlines(keepends=True)  # the parser's columns count bytes
    first = node.lineno - 1
    last = node.end_lineno - 1
    before = [*lines[:first], lines[first][: node.col_offset]]
    after = [lines[last][node.end_col_offset :], *lines[last + 1 :]]
    return b"".join([*before, text.encode(), *after]).decode()
