"""Read what happened in an executed notebook, and prepare it for the renderer."""

import copy
import re

import nbformat
from nbformat import NotebookNode

from bookbuild.files import write_atomically
from bookbuild.prose import verbatim
from bookbuild.record import Record
from bookbuild.run.spec import Spec, code_cells, tagged, title

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")  # as IPython puts in a traceback


def failure(executed: NotebookNode) -> str | None:
    """The cell that raised and its error, in words; None if no cell did."""
    for number, cell in enumerate(code_cells(executed), 1):
        for output in cell.outputs:
            if output.output_type == "error":
                where = f"code cell {number} (id {cell.get('id')})"
                error = f"{output.ename}: {output.evalue}"
                trace = _COLOUR_CODE.sub("", "\n".join(output.traceback)).strip("-\n ")
                if trace == error:  # one of our own errors, which have no traceback
                    return f"{where} raised {error}"
                return f"{where} raised {error}\n\n{trace}"
    return None


def take_stderr(executed: NotebookNode) -> str:
    """Remove what the cells wrote to stderr, which tends to hold local paths, and return it."""
    texts = []
    for number, cell in enumerate(code_cells(executed), 1):
        errors = [output for output in cell.outputs if output.get("name") == "stderr"]
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        text = "".join(output.text for output in errors).strip()
        if text:
            texts.append(f"code cell {number}: {text}")
    return "\n".join(texts)


def stage(spec: Spec, executed: NotebookNode, record: Record) -> None:
    """Write the record's notebook: the chapter as it reads now, with the outputs of the run.

    The two must have the same code. Because text and tags come from the source, an edit to them
    needs no new run.
    """
    notebook = copy.deepcopy(spec.notebook)
    notebook.metadata["language_info"] = executed.metadata.get("language_info", {"name": "python"})
    if record.status == "skipped":
        notebook.cells = [_did_not_run(title(notebook), record.reason)]
    else:
        _copy_outputs(executed, notebook)
    write_atomically(record.notebook, (nbformat.writes(notebook) + "\n").encode())


def _did_not_run(heading: str, reason: str) -> NotebookNode:
    lines = [
        f"# {heading}",
        "",
        ":::{admonition} This chapter did not run",
        ":class: warning",
        verbatim(reason),
        ":::",
    ]
    return nbformat.v4.new_markdown_cell("\n".join(lines), id="did-not-run")


def _copy_outputs(executed: NotebookNode, notebook: NotebookNode) -> None:
    """Give the notebook the run's outputs, and the cell in which papermill set any parameters."""
    for cell, ran in zip(code_cells(notebook), code_cells(executed), strict=True):
        cell.outputs = ran.outputs
        cell.execution_count = ran.execution_count
    for injected in tagged(executed, "injected-parameters"):
        injected.update(id="injected-parameters", metadata={"tags": ["injected-parameters"]})
        parameters = tagged(notebook, "parameters")[0]
        notebook.cells.insert(notebook.cells.index(parameters) + 1, injected)
