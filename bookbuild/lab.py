"""Copies of the chapters for JupyterLab, which belong to the reader once they are edited."""

import json
from pathlib import Path

import nbformat

from bookbuild.files import sha256, write_atomically, write_json
from bookbuild.run.spec import Spec, chapter_paths, find_source_root, pin_defaults
from bookbuild.verify import published


def prepare(source_root: Path, specs: list[Spec], values: dict[str, dict[str, str]]) -> list[Path]:
    """Write the chapters to ``lab/``, and return those left alone because the reader saved them.

    ``values`` has the numbers to show until a chapter runs. The published ones fill its gaps.
    """
    from bookbuild.render.download import plain_notebook

    folder = source_root / "lab"
    ledger = folder / ".written.json"
    written = json.loads(ledger.read_text()) if ledger.exists() else {}
    values = published.values(source_root) | values
    everywhere = {f"{c}.ipynb::{n}": text for c in values for n, text in values[c].items()}
    kept = []
    for spec in specs:
        path = folder / f"{spec.name}.ipynb"
        if path.exists() and sha256(path) != written.get(path.name):
            kept.append(path)
            continue
        quoted = everywhere | values.get(spec.name, {})
        notebook = plain_notebook(spec.notebook, source_root, quoted)
        pin_defaults(notebook)
        write_atomically(path, (nbformat.writes(notebook) + "\n").encode())
        written[path.name] = sha256(path)
        write_json(ledger, written)
    return kept


if __name__ == "__main__":  # for a JupyterLab that something else starts, as Binder does
    root = find_source_root()
    prepare(root, [Spec.read(path) for path in chapter_paths(root)], {})
