"""Running a chapter under plain ``jupyter-book build .``, where bookbuild has made no record."""

import ast
import base64
from pathlib import Path
from typing import Any

import nbformat
from myst_nb.core.execute import create_client
from nbformat import NotebookNode, v4
from sphinx.application import Sphinx
from sphinx.util import logging

from bookbuild.record import Figure, Record
from bookbuild.render.page import role_of

logger = logging.getLogger(__name__)

_FIGURE_TEXTS = ("id", "title", "caption", "alt", "result")


def execute(app: Sphinx, chapter: str) -> Record:
    """Run the chapter that Sphinx is reading, with MyST-NB's own client."""
    path = str(app.env.doc2path(app.env.docname))
    notebook = nbformat.read(path, as_version=4)
    client = create_client(notebook, path, vars(app.env)["mystnb_config"], logger)
    client.start_client()
    folder = Path(app.doctreedir) / "runs" / chapter
    return _recover_record(chapter, client.notebook, folder)


def _recover_record(chapter: str, executed: NotebookNode, folder: Path) -> Record:
    """What the outputs alone tell of a run. Its files go to ``folder``."""
    record = Record(chapter, folder=folder)
    folder.mkdir(parents=True, exist_ok=True)
    record.notebook.write_text(v4.writes(executed), encoding="utf-8")
    for cell in executed.cells:
        for output in cell.get("outputs", []):
            _note_output(record, output)
    return record


def _note_output(record: Record, output: NotebookNode) -> None:
    role = role_of(output)
    kind = role.get("kind")
    if kind == "value":
        (written,) = output.data.values()
        record.values[role["name"]] = str(ast.literal_eval(written))
    elif kind == "figure":
        texts: dict[str, Any] = {name: role[name] for name in _FIGURE_TEXTS}
        record.figures.append(Figure(**texts, rtol=0.0, atol=0.0, columns={}))
        png = base64.b64decode(output.data["image/png"])
        (record.folder / f"{role['id']}.png").write_bytes(png)
    elif kind == "skip":
        record.status = "skipped"
        record.reason = output.data["text/markdown"].split("** ", 1)[-1]  # after the bold notice
    elif output.output_type == "error" and record.status == "ok":
        record.status = "skipped"
        record.reason = f"{output.ename}: {output.evalue}"
