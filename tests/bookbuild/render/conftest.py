"""A small book with the project's settings: one real chapter, one skipped and one not run."""

import dataclasses
import os
import shutil
import sys
from pathlib import Path

import filelock
import nbformat
import papermill
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from bookbuild import render
from bookbuild.record import Record
from bookbuild.render import check

PROJECT = Path(__file__).parents[3]

PARAMETERS = """\
seed = 0  # the random seed
profile = "full"  # or quick
sizes = [10, 100, 1000]  # sample sizes, each ≥ 1"""

TEXT = r"""
The slope is {glue:text}`slope`, as {cite:t}`cole2026stability` expect {cite:p}`cole2026stability`.
See [the next chapter](02-skipped.ipynb), [depth](03-absent.ipynb#layers) and the
[gallery](gallery.md). Then try the [exercises](#exercises) on [$\gamma$](#best-exponent).

:::{admonition} Theorem 3.4 (Hölder, with $\gamma$)
:class: paper
For all measures,

$$
\begin{aligned}
\mathsf{W}_1(\mu, \nu) &\le C \varepsilon^\gamma \\
&\le C + C + C + C + C + C + C + C + C + C + C + C + C + C + C + C + C + C + C + C + C + C + C.
\end{aligned}
$$
:::

:::{admonition} Proof
:class: dropdown
By convexity, and Lemma B.6.
:::

:::{admonition} The best exponent
:class: proved
:name: best-exponent
Lemmas B.6, B.10 and
B.11 give it. Theorem 7.77 is unknown, Theorem 3.4 of Villani is another, and
so is Theorem 3.4 in {cite:t}`other`. Theorem 3.4 of {cite:t}`cole2026stability` is ours.
:::

## The paper's proof
""" + "".join(
    f"\n:::{{admonition}} A claim\n:class: {kind}\nIt holds.\n:::\n"
    for kind in ("evidence", "conjecture", "correction")
)

FIGURE = r"""
import matplotlib.pyplot as plt
import pandas as pd

folded_variable, axes = plt.subplots(figsize=(6, 2.5))
data = pd.DataFrame({"n": sizes, "error": [n**-0.5 for n in sizes]})
axes.loglog(data.n, data.error)
axes.set_xlabel(r"$N^\gamma$")
book.value("slope", -0.5, ".2f")
book.figure(
    folded_variable, "root-decay", data=data, title=r"Hölder & 50% of $\gamma^*$, β ≤ 1",
    caption="The error* is $N^{-1/2}$ for a_b <c>*.", alt='A "falling" line', result="Theorem 3.7",
    columns={"n": "the size", "error": "its error"},
)
print("printed after the figure")
"""

FOLDED_TABLE = 'book.table(pd.DataFrame({f"head {k}": ["a folded row"] * 45 for k in range(16)}))'

TABLES = """
words = "a long sentence about $x^2$ that has to wrap in its column " * 3
rows = pd.DataFrame({"row": range(30), "says": words, "also": words})
rows["ratio"] = 0.12345
book.table(
    rows, caption="A long table.", id="root-table", columns=dict.fromkeys(rows, "words"),
)
book.check("The error falls", data.error.is_monotonic_decreasing, "three sizes")
book.finish()
"""

EXERCISE = """## Exercises

:::{admonition} Exercise 1
:class: exercise
Find the slope.
:::

:::{admonition} Solution
:class: dropdown
Take logarithms.
:::
"""

LANDING = """# Landing transformers

The slope is {glue:text}`01-roots.ipynb::slope` and the depth is
{glue:text}`03-absent.ipynb::depth`.

See [the box](01-roots.ipynb#best-exponent), [the figure](01-roots.ipynb#fig-root-decay),
[the theorem](#theorem-3-4), [the proof](01-roots.ipynb#the-papers-proof),
[the row](ledger.md#row-theorem-3-4), [a box not built](03-absent.ipynb#deep-box) and
[a figure not built](#fig-depth).

:::{figure-preview} 01-roots root-decay
:::

:::{figure-preview} 02-skipped never-drawn
:::
"""

LEDGER = r"""# Ledger

| No. | What it says |
|---|---|
| Theorem 3.4 | A layer is continuous |
| Lemma B.6 | A moment is at most $\beta^2$ |
| Lemma B.10 | Tails are light |
| Lemma B.11 | Tails are very light |

:::{admonition} Theorem 3.4 (in full)
:class: paper dropdown
Any layer is continuous.
:::

:::{admonition} Lemma B.10 (in full)
:class: paper dropdown
All tails are light.
:::
"""

NOTATION = r"""# Notation

Distances are `mf.w1(a, b)`, and `seed` is a parameter.

| Symbol | Meaning | In the library |
|---|---|---|
| $\kappa$ | The strength | |
| $\Gamma(\mu, x)$ | A layer | `no_such_name` |
| $\gamma$ | An exponent | |
| $\mathrm{SG}_{\alpha,\beta}$ | A class | |
| $\mathsf W_1$ | A distance | `w1`, `agrees` |
"""

API = """# API

```{eval-rst}
.. autofunction:: mfstudies.precise.w1

.. autofunction:: mfcore.w1

.. autoclass:: mfcore.Slope
   :members:
```
"""

NAMES = """
import mfcore as mf
from mfstudies import precise

distances = mf.w1, precise.w1, mf.w2  # the last is not in this book's reference
# A line of eighty characters fits its box on a laptop, with none of it cut off.
""".strip()


def chapter(name, text, *cells):
    start = f'from bookbuild.chapter import Chapter\n\nbook = Chapter("{name}", globals())'
    return new_notebook(
        cells=[
            new_markdown_cell(text),
            new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
            new_code_cell(start),
            *cells,
        ],
        metadata={
            "kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}
        },
    )


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """`once(name, make)` returns a folder that `make(folder)` has filled, in just one worker."""
    top = tmp_path_factory.getbasetemp()
    shared = (top if worker_id == "master" else top.parent) / "render"
    shared.mkdir(exist_ok=True)

    def once(name, make):
        folder, done = shared / name, shared / f"{name}.done"
        with filelock.FileLock(shared / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                make(folder)
                done.touch()
        return folder

    return once


@pytest.fixture(scope="session")
def source(once):
    return once("le livre é", write_source)


def write_source(root):
    (root / "chapters").mkdir(parents=True)
    (root / "docs").mkdir()
    for name in ("_config.yml", "chapters/references.bib", "chapters/bibliography.md"):
        shutil.copy(PROJECT / name, root / name)
    shutil.copy(PROJECT / "chapters/gallery.md", root / "chapters")
    (root / "chapters/index.md").write_text(LANDING)
    for name, text in {"ledger": LEDGER, "notation": NOTATION, "api": API}.items():
        (root / f"chapters/{name}.md").write_text(text, encoding="utf-8")
    config = yaml.safe_load((root / "_config.yml").read_text())
    config["sphinx"]["config"]["book_ledger"] = "chapters/ledger"
    (root / "_config.yml").write_text(yaml.safe_dump(config))
    with open(root / "chapters/references.bib", "a") as references:
        references.write("@misc{other, author={Ada Other}, title={Other}, year={2001}}\n")
    (root / "docs/citing.md").write_text(
        "# Citing\n\nSee [the changes](../CHANGELOG.md#upgrading).\n"
    )
    (root / "CHANGELOG.md").write_text("# Changelog\n\n## Upgrading\n\nAsk Peyré.\n", "utf-8")
    (root / "README.md").write_text("Not a page, and [broken](nowhere.md).\n")
    folded = {"tags": ["hide-input"]}
    chapters = {
        "01-roots": [
            "# Square roots",
            new_code_cell(FIGURE.strip(), metadata=folded),
            new_code_cell(FOLDED_TABLE, metadata={"tags": ["hide-input", "hide-output"]}),
            new_markdown_cell(TEXT),
            new_code_cell(NAMES),
            new_code_cell(TABLES.strip()),
            new_markdown_cell(EXERCISE),
            new_code_cell("print('solved', -1 / 2)", metadata={"tags": ["solution", "hide-input"]}),
        ],
        "02-skipped": ["# A model\n\n{glue:text}`never`", new_code_cell('book.skip("No hub.")')],
        "03-absent": [
            "# Depth\n\n## Layers",
            new_code_cell('name = "depth"\nbook.value(name, 6)\nbook.finish()'),
        ],
    }
    for name, content in chapters.items():
        nbformat.write(chapter(name, *content), root / f"chapters/{name}.ipynb")
    others = [
        "chapters/gallery",
        "chapters/ledger",
        "chapters/notation",
        "chapters/api",
        "docs/citing",
        "CHANGELOG",
        "chapters/bibliography",
    ]
    parts = [
        {"caption": "A", "numbered": 1, "chapters": [{"file": f"chapters/{n}"} for n in chapters]},
        {"caption": "B", "chapters": [{"file": name} for name in others]},
    ]
    toc = {"format": "jb-book", "root": "chapters/index", "parts": parts}
    (root / "_toc.yml").write_text(yaml.safe_dump(toc))


@pytest.fixture(scope="session")
def records(source, once):
    def run(folder):
        folder.mkdir()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("BOOKBUILD_OUTPUT", str(folder))
            patch.setenv("JUPYTER_PATH", os.path.join(sys.prefix, "share", "jupyter"))
            notebook = source / "chapters/01-roots.ipynb"
            papermill.execute_notebook(notebook, folder / "notebook.ipynb", progress_bar=False)

    def skip(folder):
        folder.mkdir()
        shutil.copy(source / "chapters/02-skipped.ipynb", folder / "notebook.ipynb")

    ran = Record.load(once("ran", run))
    ran = dataclasses.replace(ran, commit="ab" * 20, versions={"mfcore": "9.8.7"})
    folder = once("skipped", skip)
    return [ran, Record("02-skipped", status="skipped", reason="No *hub* <here>.", folder=folder)]


@pytest.fixture(scope="session")
def site(source, records, once):
    def build(folder):
        # In a copy, since other workers may be copying the source while this fills its cache.
        root = shutil.copytree(source, folder / source.name)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SOURCE_DATE_EPOCH", "0")
            render.html(root, records, folder / "site")

    return once("built", build) / "site"


@pytest.fixture(scope="session")
def copy_source(source, site):
    """Copies the book to a folder, with the scripts that the first build fetched from npm."""
    return lambda folder: shutil.copytree(site.parent / source.name, folder)


def _needs(what, present):
    """A missing tool skips a test on a reader's machine, and fails it in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def offline_maths(site):
    _needs("npm, for MathJax", (site / "_static/mathjax").is_dir())


@pytest.fixture(scope="session")
def tex():
    programs = ["xelatex", "pdflatex", "latexmk", "pdftotext", "pdffonts"]
    _needs("TeX and poppler-utils", all(map(shutil.which, programs)))


@pytest.fixture(scope="module")
def browser(offline_maths):
    _needs("Chromium", any(map(shutil.which, check.BROWSERS)))
    with check.open_browser() as browser:
        yield browser
