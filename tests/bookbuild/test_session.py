"""Editing a downloaded notebook, cell by cell, in a kernel that is told each cell's id."""

import base64
import shutil
from pathlib import Path

import pypdf
import pytest
from jupyter_client.manager import start_new_kernel
from nbformat import v4
from PIL import Image

from bookbuild.render.download import for_page
from bookbuild.run.spec import code_cells

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
KINDS = ("pdf", "svg", "png")
SOURCES = {
    "parameters": 'seed = 0\nprofile = "full"\nkappa = 1.5\nsize = 4',
    "setup": "import pandas as pd\nfrom matplotlib.figure import Figure\n"
    "from bookbuild.chapter import Chapter\n"
    'book = Chapter("01-a", globals(), limits={"kappa": (0.0, 3.0)}, quick={"size": 2})',
    "measure": 'table = pd.DataFrame({"k": range(size), "y": [kappa * k for k in range(size)]})',
    "draw": "fig = Figure(figsize=(4, 1.5))\nax = fig.subplots()\nax.plot(table.y)\n"
    'book.figure(fig, "line", data=table, columns={"y": "up", "k": "along"}, '
    'title="T", caption="C", alt="A", result="R")',
    "quote": 'book.value("top", table.y.max())\nbook.check("it rises", table.y.max() > 0)',
    "finish": 'book.check("it starts at 0", table.y[0] == 0)\nbook.finish()',
}


class Notebook:
    def __init__(self, client, cells, folder):
        self.client, self.cells, self.folder, self.text = client, cells, folder, ""

    def run(self, *names):
        """The Markdown that these cells show, or the first error."""
        shown = []

        def note(message):
            content = message["content"]
            text = content.get("data", {}).get("text/markdown", "")
            if text.startswith("Top"):
                self.text = text
            elif message["msg_type"] == "error":
                shown.append(f"ERROR {content['evalue']}")
            elif text:
                shown.append(text)
            self.png = content.get("data", {}).get("image/png", getattr(self, "png", ""))

        for name in names or self.cells:
            self.client.session.metadata["cellId"] = name
            code = self.cells.get(name, name)
            self.client.execute_interactive(code, output_hook=note, stop_on_error=False)
            if shown and shown[-1].startswith("ERROR"):
                return shown[-1]
        return "\n".join(shown)

    def edit(self, name, old, new):
        assert old in self.cells[name]
        self.cells[name] = self.cells[name].replace(old, new)

    def saved(self):
        """The words in the figure's file."""
        assert self.run('book.save("line", "line.pdf", width=3.3)') == ""
        return " ".join(pypdf.PdfReader(self.folder / "line.pdf").pages[0].extract_text().split())


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    shutil.copy(ROOT / "_config.yml", folder)
    (folder / "chapters").mkdir()
    (folder / "chapters" / "references.bib").touch()
    manager, client = start_new_kernel(cwd=folder, startup_timeout=300)
    yield client, folder
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def notebook(kernel):
    """A downloaded notebook that has not run, in a kernel with no variables and no history."""
    client, folder = kernel
    cells = [v4.new_code_cell(code, metadata={"tags": [name]}) for name, code in SOURCES.items()]
    cells = [v4.new_markdown_cell("# A"), *cells, v4.new_markdown_cell("Top: {glue:text}`top`")]
    offered = code_cells(for_page(v4.new_notebook(cells=cells), folder, None))
    client.execute_interactive("get_ipython().reset()", silent=True)
    sources = [cell.source for cell in offered]
    return Notebook(client, dict(zip([*SOURCES, "text"], sources, strict=True)), folder)


@pytest.mark.parametrize(("profile", "top"), [("full", "4.5"), ("quick", "1.5")])
def test_running_the_first_cells_again_changes_nothing(notebook, profile, top):
    notebook.edit("parameters", "full", profile)
    notebook.run()
    listed, picture = notebook.run("finish"), notebook.png
    for name in ("setup", "parameters"):
        notebook.run(name)
        assert notebook.text == f"Top: {top}"
        assert notebook.run("measure", "draw", "finish") == f"**T.** C\n{listed}"
        assert notebook.png == picture


def test_a_real_change_is_named_and_no_old_result_is_drawn(notebook):
    notebook.run()
    notebook.edit("parameters", "1.5", "2.0")
    assert "changed kappa from 1.5 to 2.0" in notebook.run("parameters", "draw")
    assert "ERROR" not in notebook.run() and "kappa = 2.0" in notebook.saved()
    notebook.edit("parameters", "2.0", "1.5")
    assert "have not run since" in notebook.run("parameters", "setup", "draw")
    assert "ERROR" not in notebook.run() and "published" not in notebook.saved().lower()


def test_a_parameter_may_be_computed_from_the_readers_own_variable(notebook):
    notebook.edit("parameters", "kappa = 1.5", "import math\npower = math.log(2)\nkappa = 2**power")
    assert "Changed run: kappa = 1.616" in notebook.run()
    assert notebook.text.startswith("Top: 4.85")


@pytest.mark.parametrize("lines", ["kapa = 2", "kappa = 1.5\nKappa = 2", "strength = 2"])
def test_a_misspelt_parameter_is_refused(notebook, lines):
    notebook.edit("parameters", "kappa = 1.5", lines)
    refusal = notebook.run()
    assert "has no parameter" in refusal and "put it in a new cell" in refusal


def test_each_check_is_listed_once_as_it_last_ran(notebook):
    notebook.run()
    notebook.edit("quote", '"it rises", table.y.max() > 0', '"it falls", False')
    assert "it falls" in notebook.run("quote", "finish")
    notebook.edit("quote", "it falls", "it ends")
    notebook.edit("quote", "False", "True")
    listed = "- **Passed.** it starts at 0."
    assert notebook.run("quote", "quote", "finish") == f"- **Passed.** it ends.\n{listed}"
    notebook.cells["quote"] = "pass"
    assert notebook.run("quote", "finish") == listed


@pytest.mark.parametrize(
    ("cells", "adapted"),
    [
        (["table.describe()", "draw"], False),
        (["ax.lines[0].set_color('red')"], True),
        (["table.loc[1, 'y'] = 3", "draw"], True),
        (["kappa = 2", "measure", "draw"], True),
        ([SOURCES["draw"].replace("table.y)", "table.y, 'o')")], True),
    ],
)
def test_a_changed_figure_does_not_pass_for_the_published_one(notebook, cells, adapted):
    notebook.run()
    assert "published" not in notebook.saved()
    height = base64.b64decode(notebook.png)[20:24]
    notebook.run(*cells)
    assert ("not the published figure" in notebook.saved()) == adapted
    if "set_color" not in cells[0]:  # the notebook's own picture has the line too
        assert (base64.b64decode(notebook.png)[20:24] > height) == adapted


def test_a_notebook_that_cannot_tell_its_edits_marks_what_it_saves(notebook):
    notebook.cells |= SOURCES
    notebook.edit("parameters", "1.5", "2**0.7")
    assert "ERROR" not in notebook.run()
    assert "not the published figure" in notebook.saved()


def test_each_format_has_the_width_asked_for_and_other_requests_are_refused(notebook):
    notebook.run(*notebook.cells, *(f'book.save("line", "a.{k}", width=3.3)' for k in KINDS))
    pdf, svg, png = (notebook.folder / f"a.{kind}" for kind in KINDS)
    assert pypdf.PdfReader(pdf).pages[0].mediabox.width == pytest.approx(3.3 * 72)
    assert 'width="237.60pt"' in svg.read_text()
    with Image.open(png) as image:
        assert image.width / image.info["dpi"][0] == pytest.approx(3.3, abs=0.01)
    assert "Drawn so far: line" in notebook.run('book.save("lime", "b.pdf")')
    assert ".pdf, .svg or .png" in notebook.run('book.save("line", "b.eps")')
    assert "from 3 to 20" in notebook.run('book.save("line", "b.pdf", width=85)')
    assert not list(notebook.folder.glob("b.*"))
