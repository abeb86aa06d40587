"""Copies of the chapters for JupyterLab, which belong to the reader once they are edited."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import nbformat

from bookbuild.errors import BookError
from bookbuild.files import sha256, write_atomically, write_json
from bookbuild.run.rewrite import pin_defaults
from bookbuild.run.spec import Spec, chapter_paths, find_source_root
from bookbuild.verify import published


def prepare(source_root: Path, specs: list[Spec], values: dict[str, dict[str, str]]) -> list[Path]:
    """Write the chapters to ``lab/``, and return those left alone because the reader saved them.

    ``values`` has the numbers to show until a chapter runs. The published ones fill its gaps.
    """
    from bookbuild.render.download import plain_notebook  # slow, and other commands do without

    folder = source_root / "lab"
    # The digest of each copy as we wrote it. One that differs now is the reader's.
    digests_file = folder / ".written.json"
    written = json.loads(digests_file.read_text()) if digests_file.exists() else {}

    values = published.values(source_root) | values
    across_chapters = {}  # under the names by which one chapter quotes another
    for chapter, texts in values.items():
        for name, text in texts.items():
            across_chapters[f"{chapter}.ipynb::{name}"] = text

    kept = []
    for spec in specs:
        path = folder / f"{spec.name}.ipynb"
        if path.exists() and sha256(path) != written.get(path.name):
            kept.append(path)
            continue
        quoted = across_chapters | values.get(spec.name, {})
        notebook = plain_notebook(spec.notebook, source_root, quoted)
        pin_defaults(notebook)
        write_atomically(path, (nbformat.writes(notebook) + "\n").encode())
        written[path.name] = sha256(path)
        write_json(digests_file, written)
    return kept


def serve(source_root: Path, chapter: str) -> None:
    """Open a chapter's copy in JupyterLab, and wait until the reader shuts it down."""
    command = [sys.executable, "-m", "jupyterlab", f"{chapter}.ipynb"]
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # as in a container
    if is_root:
        command.append("--allow-root")
    own_kernel = {"JUPYTER_PATH": str(Path(sys.prefix, "share", "jupyter"))}
    with subprocess.Popen(command, cwd=source_root / "lab", env=os.environ | own_kernel) as server:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # JupyterLab asks before it shuts down
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        server.wait()
    if server.returncode != 0:
        raise BookError(f"JupyterLab stopped with status {server.returncode}.")


if __name__ == "__main__":  # for a JupyterLab that something else starts, as Binder does
    root = find_source_root()
    prepare(root, [Spec.read(path) for path in chapter_paths(root)], {})
