"""Rewrite an executed chapter as the notebook that MyST-NB turns into its page."""

import ast
import base64
import copy
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, v4

from bookbuild.prose import verbatim, with_values
from bookbuild.record import Figure, Record
from bookbuild.run.spec import tags, title, with_parameters

FOLDED = "folded"  # replaces the tag ``hide-input``, for which MyST-NB would make a fold of its own
_METADATA = {
    "language_info": {"name": "python", "pygments_lexer": "python"},
    "mystnb": {"execution_mode": "off"},
}
_FENCE = ":" * 9  # longer than any fence that a table or a message could hold

Cells = list[NotebookNode]


def chapter_page(
    executed: NotebookNode, record: Record, value: Callable[[str], str]
) -> NotebookNode:
    """Numbers go into the text, and figures and tables leave their cells to become directives."""
    given = [c for c in copy.deepcopy(executed.cells) if "injected-parameters" not in tags(c)]
    for cell in given:
        if "parameters" in tags(cell):
            cell.source = with_parameters(cell.source, record.parameters)
        if cell.cell_type != "code":
            cell.source = with_values(cell.source, value)

    cells = []
    for folded, group in itertools.groupby(given, key=_is_folded):
        parts = [_split(cell) for cell in group]
        if folded:  # all their code, in one fold, and then all that it shows
            parts = [(code, []) for code in _folds(parts)] + [([], shown) for _, shown in parts]
        cells += [cell for code, shown in parts for cell in code + shown]

    heading = f"# {title(executed)}"
    first = next((cell for cell in cells if heading in cell.source), None)
    if first is not None:
        top = "\n\n".join([heading, _directive("chapter-tools"), *_warnings(record)])
        first.source = first.source.replace(heading, f"{top}\n", 1)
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
        notice, text = "This chapter did not run", verbatim(record.reason)
    if url:
        text += f"\n\n[Read this chapter in the published book.](<{url}>)"
    box = _box(notice, text, "warning book-not-run")
    text = f"# {title(source)}\n\n{_directive('chapter-tools')}\n\n{box}"
    return _notebook([v4.new_markdown_cell(text)])


def recover_record(chapter: str, executed: NotebookNode, folder: Path) -> Record:
    """What the outputs alone tell of a run by plain Jupyter Book. Its files go to ``folder``."""
    record = Record(chapter, folder=folder)
    folder.mkdir(parents=True, exist_ok=True)
    record.notebook.write_text(v4.writes(executed), encoding="utf-8")
    for cell in executed.cells:
        for output in cell.get("outputs", []):
            role = _role(output)
            if role.get("kind") == "value":
                (text,) = output.data.values()
                record.values[role["name"]] = str(ast.literal_eval(text))
            elif role.get("kind") == "figure":
                texts = {name: role[name] for name in ("id", "title", "caption", "alt", "result")}
                record.figures.append(Figure(**texts, rtol=0.0, atol=0.0))
                png = base64.b64decode(output.data["image/png"])
                (folder / f"{role['id']}.png").write_bytes(png)
            elif role.get("kind") == "skip":
                record.status = "skipped"
                record.reason = output.data["text/markdown"].split("** ", 1)[-1]
            elif output.output_type == "error" and record.status == "ok":
                record.status, record.reason = "skipped", f"{output.ename}: {output.evalue}"
    return record


def _role(output: NotebookNode) -> dict[str, Any]:
    """What `bookbuild.chapter` says that an output is; empty for an ordinary one."""
    metadata = output.get("metadata", {})
    if "bookbuild" not in metadata and "scrapbook" in metadata:
        return {"kind": "value", "name": metadata["scrapbook"]["name"]}
    return metadata.get("bookbuild", {})


def _is_folded(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and "hide-input" in tags(cell)


def _folds(parts: list[tuple[Cells, Cells]]) -> Iterator[Cells]:
    """The code of these parts in one fold, except that a solution's program has its own."""
    for solves, run in itertools.groupby(parts, key=lambda part: "solution" in tags(part[0][-1])):
        cells = [cell for code, _ in run for cell in code]
        words = "Parameters and code" if any("parameters" in tags(c) for c in cells) else "Code"
        words = "The solution's program" if solves else words
        start = f'<details class="book-code"><summary>{words}</summary>\n'
        yield [v4.new_markdown_cell(start), *cells, v4.new_markdown_cell("</details>\n")]


def _split(cell: NotebookNode) -> tuple[Cells, Cells]:
    """A cell under its anchors, and a cell for each output that belongs to the text."""
    if cell.cell_type != "code":
        return [cell], []
    outputs, cell.outputs = cell.outputs, []
    hidden = ["hide-output"] if "hide-output" in tags(cell) else []
    if _is_folded(cell):
        kept = [tag for tag in tags(cell) if not tag.startswith("hide-")]
        cell.metadata["tags"] = [*kept, FOLDED]
    cells, anchors = [cell], []
    for output in outputs:
        role = _role(output)
        kind = role.get("kind")
        if kind == "figure":
            anchors.append(v4.new_markdown_cell(f"(code-{role['id']})="))
            cells.append(v4.new_markdown_cell(_directive("book-figure", role["id"])))
        elif kind == "table":
            text = _directive("book-table", role["id"] or "", output.data["text/markdown"])
            if hidden:
                text = _box("The full table", text, "dropdown screen-only")
            cells.append(v4.new_markdown_cell(text))
        elif kind == "checks":
            text = _directive("container", "book-checks", output.data["text/markdown"])
            cells.append(v4.new_markdown_cell(text))
        elif kind is None and "text/markdown" in output.get("data", {}):
            cells.append(v4.new_markdown_cell(output.data["text/markdown"]))
        elif kind is None:
            last = tags(cells[-1])  # what a solution prints stays in its fold
            if cells[-1].cell_type != "code" or (FOLDED in last and "solution" not in last):
                # MyST-NB would drop a cell without source, and its outputs with it.
                cells.append(v4.new_code_cell("pass", metadata={"tags": ["remove-input", *hidden]}))
            cells[-1].outputs.append(output)
    return [*anchors, cell], cells[1:]


def _warnings(record: Record) -> list[str]:
    boxes = []
    if record.label:
        text = f"{verbatim(record.label)}. Do not cite these figures or numbers as the book's."
        text += (
            " The numbers in the text follow this run, but its words were written for the default "
            "parameters, and may not describe it."
        )
        boxes.append(_box("Not the published run", text))
    if failed := [check for check in record.checks if not check.passed]:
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
