"""Rewrite an executed chapter as the notebook that MyST-NB turns into its page."""

import copy
import itertools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from nbformat import NotebookNode, v4

from bookbuild.prose import verbatim, with_values
from bookbuild.record import Record
from bookbuild.run.rewrite import with_parameters
from bookbuild.run.spec import tags, title

# Replaces a cell's tag ``hide-input``, for which MyST-NB would make a fold of its own.
FOLDED_TAG = "folded"
_METADATA = {
    "language_info": {"name": "python", "pygments_lexer": "python"},
    "mystnb": {"execution_mode": "off"},
}
_FENCE = ":" * 9  # longer than any fence that a table or a message could hold
_SECTION = re.compile(r"^(\(.+\)=\n)?## ", re.MULTILINE)  # a heading, with any label above it
_OPENING_CODE = (
    "**The code** begins with the chapter's parameters, its imports and the experiment behind the "
    "picture above. All that is shown on this page runs, in order, as a script."
)
# What a fold is called, by the tag of its first cell.
_SUMMARIES = {
    "setup": "Setup code",
    "draw": "Drawing code",
    "table": "Table code",
    "quote": "Code for the text's numbers and checks",
}

Cells = list[NotebookNode]


class _Parts(NamedTuple):
    """What one cell of a chapter becomes on the page."""

    anchors: Cells  # for the "Code" link of each figure that it makes
    cell: NotebookNode  # itself, with any output that stays attached to it
    shown: Cells  # the outputs that belong to the text


def chapter_page(
    executed: NotebookNode, record: Record, value: Callable[[str], str]
) -> NotebookNode:
    """Numbers go into the text, and figures and tables leave their cells to become directives.

    ``value`` gives the text of a quoted number, from its name.
    """
    given = copy.deepcopy(executed.cells)
    given = [cell for cell in given if "injected-parameters" not in tags(cell)]
    for cell in given:
        if "parameters" in tags(cell):
            cell.source = with_parameters(cell.source, record.parameters)
        if cell.cell_type != "code":
            cell.source = with_values(cell.source, value)

    opening, rest = _opening(given)
    cells = _picture_first([_split(cell) for cell in opening])
    cells += _laid_out([_split(cell) for cell in rest])

    heading = f"# {title(executed)}"
    top = "\n\n".join([heading, _directive("chapter-tools"), *_warnings(record)])
    for cell in cells:
        if heading in cell.source:
            cell.source = cell.source.replace(heading, f"{top}\n", 1)
            break
    return _notebook(cells)


def absent_page(source: NotebookNode, record: Record | None, url: str | None) -> NotebookNode:
    """The page of a chapter that was skipped, or that is not part of this build.

    ``url`` is the address of the same page in the published book, if that is known.
    """
    if record is None:
        notice = "Not run in this build"
        text = (
            "This build covers other chapters only. `make book` builds the whole book with its "
            "published parameters, as `_build/html/index.html`."
        )
    else:
        notice = "This chapter did not run"
        text = verbatim(record.reason)
    if url:
        text += f"\n\n[Read this chapter in the published book.](<{url}>)"
    box = _box(notice, text, "warning book-not-run")
    text = f"# {title(source)}\n\n{_directive('chapter-tools')}\n\n{box}"
    return _notebook([v4.new_markdown_cell(text)])


def role_of(output: NotebookNode) -> dict[str, Any]:
    """What `bookbuild.chapter` says that an output is; empty for an ordinary one."""
    metadata = output.get("metadata", {})
    if "bookbuild" not in metadata and "scrapbook" in metadata:
        return {"kind": "value", "name": metadata["scrapbook"]["name"]}
    return metadata.get("bookbuild", {})


def _opening(cells: Cells) -> tuple[Cells, Cells]:
    """The cells before the first section's heading, and those from it on."""
    for index, cell in enumerate(cells):
        heading = _SECTION.search(cell.source) if cell.cell_type == "markdown" else None
        if heading:
            before = v4.new_markdown_cell(cell.source[: heading.start()])
            cell.source = cell.source[heading.start() :]
            return [*cells[:index], before], cells[index:]
    return cells, []


def _picture_first(opening: list[_Parts]) -> Cells:
    """The opening's text and figure, and then its code, so that the first screen has the result."""
    has_figure = any(parts.anchors for parts in opening)
    if not has_figure:
        return _laid_out(opening)
    text = []
    code = []
    for parts in opening:
        if parts.cell.cell_type == "code":
            text += parts.shown
            code.append(parts._replace(shown=[]))
        else:
            text.append(parts.cell)
    return [*text, v4.new_markdown_cell(_OPENING_CODE), *_laid_out(code)]


def _laid_out(given: list[_Parts]) -> Cells:
    cells = []
    for folded, neighbours in itertools.groupby(given, key=_is_folded):
        group = list(neighbours)
        if folded:  # all their code, and then all that it shows
            cells += _folds(group)
            for parts in group:
                cells += parts.shown
        else:
            for parts in group:
                cells += [*parts.anchors, parts.cell, *parts.shown]
    return cells


def _is_folded(parts: _Parts) -> bool:
    return FOLDED_TAG in tags(parts.cell)


def _folds(group: list[_Parts]) -> Cells:
    """The code of these cells in one fold, except that a solution's program has its own."""
    cells = []
    for solves, run in itertools.groupby(group, key=lambda parts: "solution" in tags(parts.cell)):
        code = [cell for parts in run for cell in (*parts.anchors, parts.cell)]
        classes = "book-code"
        jobs = [tag for cell in code for tag in tags(cell) if tag in _SUMMARIES]
        summary = _SUMMARIES[jobs[0]] if jobs else "Code"
        if solves:
            classes = "book-code book-solution"  # which is printed with its solution
            summary = "The solution's program"
        start = f'<details class="{classes}"><summary>{summary}</summary>\n'
        cells += [v4.new_markdown_cell(start), *code, v4.new_markdown_cell("</details>\n")]
    return cells


def _split(cell: NotebookNode) -> _Parts:
    """Take a cell's outputs from it, and make a cell of each that belongs to the text."""
    parts = _Parts(anchors=[], cell=cell, shown=[])
    if cell.cell_type != "code":
        return parts
    outputs = cell.outputs
    cell.outputs = []
    hides_output = "hide-output" in tags(cell)
    if "hide-input" in tags(cell):
        kept = [tag for tag in tags(cell) if not tag.startswith("hide-")]
        cell.metadata["tags"] = [*kept, FOLDED_TAG]

    for output in outputs:
        role = role_of(output)
        kind = role.get("kind")
        if kind == "figure":
            parts.anchors.append(v4.new_markdown_cell(f"(code-{role['id']})="))
        text = _as_text(output, hides_output)
        if text is not None:
            parts.shown.append(v4.new_markdown_cell(text))
        elif kind is None:
            _cell_for_printed(parts, hides_output).outputs.append(output)
    return parts


def _as_text(output: NotebookNode, hidden: bool) -> str | None:
    """The Markdown that stands for an output, unless it is printed text or is not to be shown."""
    role = role_of(output)
    kind = role.get("kind")
    markdown = output.get("data", {}).get("text/markdown")
    if kind == "figure":
        return _directive("book-figure", role["id"])
    if kind == "table":
        table = _directive("book-table", role["id"] or "", markdown)
        return _box("The full table", table, "dropdown screen-only") if hidden else table
    if kind == "checks":
        return _directive("container", "book-checks", markdown)
    return markdown if kind is None else None


def _cell_for_printed(parts: _Parts, hidden: bool) -> NotebookNode:
    """The code cell that the next printed output goes under, which is added if need be."""
    last = parts.shown[-1] if parts.shown else parts.cell
    # Only what a solution prints stays in its fold.
    would_be_hidden = FOLDED_TAG in tags(last) and "solution" not in tags(last)
    if last.cell_type == "code" and not would_be_hidden:
        return last
    holder_tags = ["remove-input", "hide-output"] if hidden else ["remove-input"]
    # MyST-NB would drop a cell without source, and its outputs with it.
    holder = v4.new_code_cell("pass", metadata={"tags": holder_tags})
    parts.shown.append(holder)
    return holder


def _warnings(record: Record) -> list[str]:
    boxes = []
    if record.label:
        text = (
            f"{verbatim(record.label)}. Do not cite these figures or numbers as the book's. "
            "The numbers in the text follow this run, but its words were written for the default "
            "parameters, and may not describe it."
        )
        boxes.append(_box("Not the published run", text))
    failed = [check for check in record.checks if not check.passed]
    if failed:
        claims = "\n".join(f"- {check.claim}" for check in failed)
        boxes.append(_box("This run does not support the text", f"These checks failed:\n{claims}"))
    return boxes


def _box(title: str, text: str, classes: str = "warning") -> str:
    fence = f"{_FENCE}:"  # so that a box can hold a directive
    return f"{fence}{{admonition}} {title}\n:class: {classes}\n\n{text}\n{fence}"


def _directive(name: str, argument: str = "", body: str = "") -> str:
    content = f"\n{body}\n" if body else ""
    return f"{_FENCE}{{{name}}} {argument}\n{content}{_FENCE}"


def _notebook(cells: Cells) -> NotebookNode:
    for number, cell in enumerate(cells):
        cell["id"] = f"cell-{number}"
    return v4.new_notebook(cells=cells, metadata=_METADATA)
