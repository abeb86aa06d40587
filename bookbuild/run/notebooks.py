"""Read what happened in an executed notebook, and prepare it for the renderer."""

import copy
import re

import nbformat
from nbformat import NotebookNode

from bookbuild.files import write_atomically
from bookbuild.prose import verbatim
from bookbuild.record import Record
from bookbuild.run.spec import Spec, code_cells, tagged, title


def failure(executed: NotebookNode) -> str | None:
    """The cell that raised and its error, in words; None if no cell did."""
    for number, cell in enumerate(code_cells(executed), 1):
        for output in cell.outputs:
            if output.output_type == "error":
                trace = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(output.traceback)).strip("-\n ")
                return (
                    f"code cell {number} (id {cell.get('id')}) raised "
                    f"{output.ename}: {output.evalue}\n\n{trace}"
                )
    return None


def take_stderr(executed: NotebookNode) -> str:
    """Remove what the cells wrote to stderr, which tends to hold local paths, and return it."""
    texts = []
    for number, cell in enumerate(code_cells(executed), 1):
        if text := "".join(o.text for o in cell.outputs if o.get("name") == "stderr").strip():
            texts.append(f"code cell {number}: {text}")
        cell.outputs = [o for o in cell.outputs if o.get("name") != "stderr"]
    return "\n".join(texts)


def stage(spec: Spec, executed: NotebookNode, record: Record) -> None:
    """Write the record's notebook: the chapter as it reads now, with the outputs of the run.

    The two must have the same code. Because text and tags come from the source, an edit to them
    needs no new run.
    """
    notebook = copy.deepcopy(spec.notebook)
    notebook.metadata["language_info"] = executed.metadata.get("language_info", {"name": "python"})
    if record.status == "skipped":
        box = f"This chapter did not run\n:class: warning\n{verbatim(record.reason)}"
        text = f"# {title(notebook)}\n\n:::{{admonition}} {box}\n:::"
        notebook.cells = [nbformat.v4.new_markdown_cell(text, id="did-not-run")]
    else:
        cells = code_cells(notebook)
        for cell, ran in zip(cells, code_cells(executed), strict=True):
            cell.outputs, cell.execution_count = ran.outputs, ran.execution_count
        for injected in tagged(executed, "injected-parameters"):
            injected.update(id="injected-parameters", metadata={"tags": ["injected-parameters"]})
            after = notebook.cells.index(tagged(notebook, "parameters")[0]) + 1
            notebook.cells.insert(after, injected)
    write_atomically(record.notebook, (nbformat.writes(notebook) + "\n").encode())
