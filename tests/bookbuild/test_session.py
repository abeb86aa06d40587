"""Editing a downloaded notebook, cell by cell, in a kernel that is told each cell's id."""

import base64
import os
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
    "setup": "import matplotlib.pyplot as plt\nimport pandas as pd\n"
    "from bookbuild.chapter import Chapter\nfrom mfcore import figures\n"
    "plt.style.use(figures.STYLE)\n"
    'book = Chapter("01-a", globals(), limits={"kappa": (0.0, 3.0)}, quick={"size": 2})',
    "measure": "power = 1\n"
    'table = pd.DataFrame({"k": range(size), "y": [kappa * k**power for k in range(size)]})',
    "draw": "fig, ax = plt.subplots(figsize=(4, 1.5))\nax.plot(table.y)\n"
    'ax.set(xlabel="along", ylabel="up")\n'
    'book.figure(fig, "line", data=table, columns={"y": "up", "k": "along"}, '
    'title="T", caption="C", alt="A", result="R")',
    "quote": "with book.claims():\n"
    '    book.value("top", table.y.max())\n    book.check("it rises", table.y.max() > 0)',
    "finish": 'book.check("it starts at 0", table.y[0] == 0)\nbook.finish()',
}
ADAPTED = "**Adapted: not the published figure.**"


class Notebook:
    def __init__(self, client, cells, folder):
        self.client, self.cells, self.folder, self.text = client, cells, folder, ""
        self.complaints = []  # what the kernel has printed, as it does if one of our hooks fails

    def run(self, *names):
        """The Markdown that these cells show, or the first error."""
        shown = []
        self.pictures = 0

        def note(message):
            content = message["content"]
            text = content.get("data", {}).get("text/markdown", "")
            if text.startswith("Top"):
                self.text = text
            elif message["msg_type"] == "error":
                shown.append(f"ERROR {content['evalue']}")
            elif text:
                shown.append(text)
            elif "Error in callback" in content.get("text", ""):
                self.complaints.append(content["text"])
            self.pictures += "image/png" in content.get("data", {})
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
    inline = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    manager, client = start_new_kernel(cwd=folder, env=inline, startup_timeout=300)
    yield client, folder
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def notebook(kernel):
    return downloaded(*kernel)


def downloaded(client, folder):
    """A notebook that has not run, in a kernel with no variables and no history."""
    cells = [v4.new_code_cell(code, metadata={"tags": [name]}) for name, code in SOURCES.items()]
    cells = [v4.new_markdown_cell("# A"), *cells, v4.new_markdown_cell("Top: {glue:text}`top`")]
    offered = code_cells(for_page(v4.new_notebook(cells=cells), folder, None))
    forget = "import matplotlib; matplotlib.rcdefaults(); get_ipython().reset()"
    client.execute_interactive(forget, silent=True)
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
        assert notebook.run("measure", "draw", "finish").endswith(f"**T.** C\n{listed}")
        assert notebook.png == picture


def test_a_real_change_is_named_and_no_old_result_is_drawn(notebook):
    notebook.run()
    notebook.edit("parameters", "1.5", "2.0")
    assert "changed kappa from 1.5 to 2.0" in notebook.run("parameters", "draw")
    assert "ERROR" not in notebook.run() and "kappa = 2.0" in notebook.saved()
    notebook.edit("parameters", "2.0", "1.5")
    assert "before the parameters changed" in notebook.run("parameters", "setup", "draw")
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
        ([SOURCES["measure"].replace("power = 1", "power = 2"), "draw"], True),
        ([SOURCES["measure"].replace("power = 1", "power = 2"), "measure", "draw"], False),
        (["table = table[table.k > 0]", "draw"], True),
        (["plt.rcParams['font.size'] = 20", "draw"], True),
        ([SOURCES["draw"].replace("table.y)", "table.y, 'o')")], True),
    ],
)
def test_a_changed_figure_does_not_pass_for_the_published_one(notebook, cells, adapted):
    notebook.run()
    assert "published" not in notebook.saved()
    height = base64.b64decode(notebook.png)[20:24]
    shown = notebook.run(*cells)
    assert ("not the published figure" in notebook.saved()) == adapted
    if "set_color" not in cells[0]:  # the notebook's own picture has the line too
        assert (base64.b64decode(notebook.png)[20:24] > height) == adapted
        assert shown.startswith(ADAPTED) == adapted
        assert ("**T.** C" in shown) != adapted


@pytest.mark.parametrize(
    ("cell", "old", "new", "adapted"),
    [
        ("measure", "power = 1", "power = 2", True),
        ("setup", "book = ", "plt.rcParams['font.size'] = 20\nbook = ", True),
        ("measure", "power = 1", "power = 1\nplt.style.use('ggplot')", True),
        ("measure", "power = 1", "# Parameters\npower = 2", True),
        ("measure", "]})", "]})\ntable.y *= 2; table", True),
        ("draw", 'result="R")', 'result="R")\nplt.savefig("mine.png")', False),
        ("parameters", "size = 4", "size = 4\nmine = [1, 2]", False),
    ],
)
def test_an_edit_is_known_in_a_kernel_that_never_drew_the_original(
    notebook, cell, old, new, adapted
):
    notebook.edit(cell, old, new)
    assert notebook.run().startswith(ADAPTED) == adapted


@pytest.mark.parametrize(
    "mine",
    [
        "mine = [kappa] * 3\nprint(sum(mine))",
        "# Parameters\nmine = 3",
        "import pandas as pd\nmine = pd.Series([1])",
        "pd.options.display.max_rows = 99\nplt.rcParams['savefig.dpi'] = 600",
    ],
)
def test_a_figure_keeps_its_caption_after_code_that_has_no_part_in_it(notebook, mine):
    assert notebook.run("parameters", "setup", mine, "measure", "draw") == "**T.** C"


def test_an_interrupted_experiment_is_not_drawn(notebook):
    notebook.run()
    notebook.run(notebook.cells["measure"].replace("= 1", "= 2\nraise KeyboardInterrupt"))
    assert "stopped with an error" in notebook.run("draw")
    assert notebook.run().startswith("**T.** C")


def test_a_style_has_no_part_in_a_table(notebook):
    notebook.cells |= SOURCES
    notebook.run("parameters", "setup", "measure")
    assert notebook.run("plt.rc('font', size=20)", "book.table(table, caption='C')")[0] == "C"


def test_undoing_an_edit_to_the_style_brings_the_caption_back(notebook):
    restyled = notebook.cells["setup"].replace("book = ", "plt.rc('font', size=20)\nbook = ")
    assert notebook.run("parameters", restyled, "measure", "draw").startswith(ADAPTED)
    assert notebook.run().startswith("**T.** C")


def test_a_readers_style_is_still_known_after_the_parameters_change(notebook):
    notebook.run("parameters", "setup", "plt.rc('axes', facecolor='pink')")
    notebook.edit("parameters", "1.5", "2.0")
    assert ADAPTED in notebook.run()


def test_a_figure_that_an_import_has_changed_is_saved_as_adapted(notebook):
    notebook.run()
    (notebook.folder / "mine.py").write_text("def range(n):\n    return [0, 1, 5]")
    assert notebook.run("from mine import range", "measure", "draw").startswith(ADAPTED)
    assert "Adapted" in notebook.saved()


@pytest.mark.parametrize("extra", ["ax.axis('equal')", "fig.colorbar(ax.scatter(0, 0, c=[1]))"])
def test_saving_or_showing_a_figure_does_not_change_it(extra, monkeypatch, kernel):
    monkeypatch.setitem(SOURCES, "draw", SOURCES["draw"].replace("ax.set(", f"{extra}\nax.set("))
    notebook = downloaded(*kernel)
    notebook.run(*notebook.cells, "name = 'habit.pdf'\nfig.savefig(name)", "fig")
    assert "published" not in notebook.saved()


def test_a_drawing_may_cut_down_its_own_table(notebook):
    notebook.edit("draw", "fig, ax =", "table = table[table.k > 0]\nfig, ax =")
    notebook.run()
    assert "Adapted" in notebook.saved()


def test_the_cell_that_changes_a_table_does_not_save_the_older_picture(notebook):
    notebook.run()
    notebook.edit("measure", "power = 1", "power = 2")
    cell = notebook.cells["measure"] + '\nbook.save("line", "older.pdf")'
    assert "`table` has changed since 'line' was drawn" in notebook.run(cell)
    assert notebook.run("measure", "draw", 'import pandas as pd\nbook.save("line", "new.pdf")')
    assert (notebook.folder / "new.pdf").exists()


def test_a_refused_figure_says_so_if_matplotlib_saves_it(notebook):
    notebook.run()
    assert "ERROR" in notebook.run("kappa = 2.5", "draw")
    notebook.run('fig.savefig("refused.pdf")')
    words = pypdf.PdfReader(notebook.folder / "refused.pdf").pages[0].extract_text()
    assert "not the published figure" in words


def test_everyday_cells_disturb_nothing(notebook):
    notebook.run()
    cells = ["", "# a note", "%matplotlib inline", "table?", "%time 1", "del fig", "setup"]
    assert notebook.run(*cells, "measure") == ""
    notebook.client.execute_interactive("1 / 0", store_history=False, stop_on_error=False)
    assert notebook.run("draw") == "**T.** C"
    again = notebook.cells["draw"].splitlines()[-1]
    assert "ERROR" not in notebook.run(f"{again}\n{again}") and notebook.pictures == 2
    assert "published" not in notebook.saved()
    assert notebook.run("%reset -f", *notebook.cells).startswith("**T.** C")
    assert notebook.complaints == []


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["kappa = 2.5"], "changed kappa from 1.5 to 2.5"),
        (["kappa = 2.5", "measure"], "changed kappa from 1.5 to 2.5"),
        (["kappa = 25"], "kappa must be"),
        (["power = 2"], "`table` was computed before `power` changed"),
        (["power = 2\ntable = 1 / 0"], "The cell that sets `table` stopped with an error"),
    ],
)
def test_an_edit_that_has_not_reached_the_table_is_refused(notebook, cells, words):
    notebook.run()
    for cell in cells:
        notebook.run(cell)
    assert words in notebook.run("draw") and notebook.pictures == 0
    assert words in notebook.run('book.save("line", "stale.pdf")')
    assert not (notebook.folder / "stale.pdf").exists()
    assert "ERROR" not in notebook.run() and "published" not in notebook.saved().lower()


@pytest.mark.parametrize(
    ("cell", "old", "new", "words"),
    [
        ("draw", "table.y", "table.z", "stopped with an error"),
        ("draw", "table.y)", "table.y", "stopped with an error"),
        ("measure", "power = 1", "power = 2", "`table` has changed since 'line' was drawn"),
    ],
)
def test_an_older_picture_is_never_saved(notebook, cell, old, new, words):
    notebook.run()
    notebook.run(notebook.cells[cell].replace(old, new))
    assert words in notebook.run('book.save("line", "older.pdf")')
    assert not (notebook.folder / "older.pdf").exists()
    notebook.run("draw")
    assert "along" in notebook.saved()


def test_a_drawing_that_old_results_break_says_why(notebook):
    notebook.edit("draw", "ax.plot(table.y)", "ax.plot(table.y, label=['line'][power - 1])")
    notebook.run()
    notebook.run("power = 2")
    assert "likely cause:** `table` was computed before `power` changed" in notebook.run("draw")


def test_claims_about_a_case_that_an_edit_removed_give_way(notebook):
    notebook.run()
    notebook.edit("measure", '"y":', '"z":')
    assert "your experiment no longer has" in notebook.run("measure", "quote")
    assert "still have all that the text quotes" in notebook.run("book.finish()")


def test_a_fault_in_the_books_own_claims_is_an_error(notebook):
    notebook.cells |= SOURCES
    notebook.edit("quote", "table.y.max())", "table.z.max())")
    assert "no attribute 'z'" in notebook.run()


def test_a_readers_settings_reach_the_figure(notebook):
    notebook.run("parameters", "setup", "plt.rcParams['lines.linewidth'] = 7", "measure", "draw")
    assert notebook.run("assert ax.lines[0].get_linewidth() == 7") == ""


def test_pyplot_saves_the_figure_at_the_end_of_its_cell_and_it_is_shown_once(notebook):
    notebook.edit("draw", "book.figure(", "talk, _ = plt.subplots()\nbook.figure(")
    notebook.edit("draw", 'result="R")', 'result="R", slide=talk)\nplt.savefig("habit.pdf")')
    notebook.run()
    assert notebook.pictures == 1
    assert "along" in pypdf.PdfReader(notebook.folder / "habit.pdf").pages[0].extract_text()
    assert notebook.run("assert not plt.get_fignums(), plt.get_fignums()") == ""


def test_a_figure_is_laid_out_again_when_it_is_restyled_and_resized(notebook):
    restyle = """
ax.set_ylabel("up\\nand up\\nand up", size=20)
fig.set_size_inches(2.5, 3)
fig.savefig("restyled.png")
assert fig.bbox.contains(*ax.yaxis.label.get_window_extent().min)
"""
    notebook.run()
    assert notebook.run(restyle) == ""


def test_a_file_for_a_paper_names_other_parameters_in_a_small_line(notebook):
    notebook.edit("parameters", "1.5", "2.0")
    assert "for which this caption was written" in notebook.run()
    assert "Not the published figure. Changed run: kappa = 2.0" in notebook.saved()
    notebook.run('book.save("line", "own.svg")')
    assert "#fff3cd" not in (notebook.folder / "own.svg").read_text()  # the site's yellow box


def test_fonts_are_embedded_whatever_the_settings(notebook):
    settings = "{'pdf.use14corefonts': True, 'pdf.fonttype': 3, 'svg.fonttype': 'none'}"
    notebook.run(*notebook.cells, f"plt.rcParams.update({settings})")
    assert notebook.run('book.save("line", "f.pdf")', 'book.save("line", "f.svg")') == ""
    fonts = pypdf.PdfReader(notebook.folder / "f.pdf").pages[0]["/Resources"]["/Font"]
    descriptors = [fonts[name]["/DescendantFonts"][0]["/FontDescriptor"] for name in fonts]
    assert descriptors and all("/FontFile2" in descriptor for descriptor in descriptors)
    assert "<text" not in (notebook.folder / "f.svg").read_text()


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
    assert "from 50 to 1200" in notebook.run('book.save("line", "b.png", dpi=0)')
    assert "there is no folder" in notebook.run('book.save("line", "absent/b.pdf")')
    assert not list(notebook.folder.glob("b.*"))
    notebook.run('book.save("line", "fine.png", width=3, dpi=600)')
    with Image.open(notebook.folder / "fine.png") as image:
        assert image.width == pytest.approx(1800, abs=2)
