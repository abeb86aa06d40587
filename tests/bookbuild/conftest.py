"""A tiny book in a temporary folder, built by the real command line with a stand-in renderer."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest

PARAMETERS = """\
seed = 0  # the random seed
profile = "full"  # full or quick
size = 4  # how many points
step = 0.5  # their spacing
path = ""  # a file to read
"""

SET_UP = """\
import os, pathlib, time
from bookbuild.chapter import Chapter

book = Chapter(
    {name!r}, globals(), limits={{"size": (1, 9), "step": (-1.0, 1.0)}}, quick={{"size": 2}}
)
with open(os.environ["RUN_LOG"], "a") as log:
    print({name!r}, file=log)
"""

FIGURE = """\
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

data = pd.DataFrame({"x": step * np.arange(size), "y": np.random.default_rng(seed).random(size)})
fig, ax = plt.subplots(figsize=(3, 2))
ax.plot(data.x, data.y)
texts = {"title": "Noise", "caption": "A line.", "alt": "A line", "result": "None"}
book.figure(fig, "noise", data=data, columns={"x": "along", "y": "up"}, **texts)
"""

# Sphinx is slow and has its own tests. This renderer copies each notebook to a page.
DRIVER = """\
import os, shutil, sys
import bookbuild.startup
from bookbuild import cli, errors, render

def pdf(source_root, records, out_file, label):
    out_file.write_text("typeset")

def html(source_root, records, out_dir, label, pdf):
    (out_dir / "chapters").mkdir(parents=True)
    (out_dir / "index.html").write_text(label)
    if pdf:
        shutil.copy(pdf, out_dir)
    if "BREAK_RENDER" in os.environ:
        raise errors.BookError("the renderer broke")
    for record in records:
        shutil.copy(record.notebook, out_dir / "chapters" / f"{record.chapter}.html")

render.html, render.pdf, render.require_tex = html, pdf, lambda: None
sys.exit(cli.main(sys.argv[1:]))
"""


class Book:
    """A book whose folder has spaces, an accent and braces in its name, and no git."""

    figure = FIGURE

    def __init__(self, parent: Path):
        self.root = parent / "mon livre {é}"
        self.build = self.root / "_build"
        self.log = parent / "runs.log"
        (self.root / "chapters").mkdir(parents=True, exist_ok=True)
        (self.root / "mfcore").mkdir(exist_ok=True)
        (self.root / "_toc.yml").touch()
        (self.root / "mfcore" / "__init__.py").write_text('__version__ = "9.9"')
        self.log.write_text("")
        self.env = {**os.environ, "RUN_LOG": str(self.log), "CI": "", "MFCORE_WORKERS": "2"}

    def write(self, name, *cells, text="Some words."):
        code = nbformat.v4.new_code_cell
        notebook = nbformat.v4.new_notebook(
            cells=[
                nbformat.v4.new_markdown_cell(f"# Title\n\n{text}"),
                code(PARAMETERS, metadata={"tags": ["parameters"]}),
                *map(code, [SET_UP.format(name=name), *cells, "book.finish()"]),
            ],
            metadata={"kernelspec": {"name": "python3", "display_name": "P", "language": "python"}},
        )
        for index, cell in enumerate(notebook.cells):
            cell.id = f"cell-{index}"
        path = self.root / "chapters" / f"{name}.ipynb"
        nbformat.write(notebook, path)
        return path

    def start(self, *arguments, cwd=None, **env):
        return subprocess.Popen(
            [sys.executable, "-c", DRIVER, *arguments],
            cwd=cwd or self.root,
            env=self.env | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def run(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        output = process.communicate(timeout=600)[0]
        assert process.returncode == status, output
        return output

    def ran(self):
        """The chapters that have started since the last call."""
        names = sorted(self.log.read_text().split())
        self.log.write_text("")
        return names

    def pages(self, kind=""):
        html = self.build / kind / "html"
        return {p.name: p.read_text(encoding="utf-8") for p in html.rglob("*.html")}

    @staticmethod
    def wait_for(condition):
        """The limit only keeps a broken build from hanging the tests."""
        for _ in range(3000):
            if condition():
                return
            time.sleep(0.1)
        pytest.fail("gave up waiting")


@pytest.fixture
def book(tmp_path):
    """A book without chapters."""
    return Book(tmp_path)


@pytest.fixture(scope="session")
def _built_once(tmp_path_factory):
    book = Book(tmp_path_factory.mktemp("built"))
    book.write("01-plot", FIGURE, 'book.check("there are few points", size < 6, f"{size} points")')
    book.write("02-plain", 'book.value("twice", 2 * step, ".2f")')
    book.run()
    return book


@pytest.fixture
def built(_built_once, tmp_path):
    """A copy, in another place, of a built book with the chapters 01-plot and 02-plain."""
    shutil.copytree(_built_once.root, tmp_path / _built_once.root.name)
    return Book(tmp_path)
