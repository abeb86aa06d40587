"""The notebooks that readers download or open in JupyterLab."""

import copy
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from markdown_it import MarkdownIt
from nbclient import NotebookClient

from bookbuild import lab
from bookbuild.errors import BookError
from bookbuild.prose import with_values
from bookbuild.record import Record
from bookbuild.render.download import for_page, plain_notebook
from bookbuild.run.rewrite import with_parameters
from bookbuild.run.spec import Spec
from bookbuild.verify import published


def prose(notebook):
    """What a reader sees of the text, before running anything."""
    return "\n".join(
        cell.source if cell.cell_type == "markdown" else cell.outputs[0].data["text/markdown"]
        for cell in notebook.cells
        if cell.cell_type == "markdown" or cell.get("outputs")
    )


@pytest.fixture
def chapter(source):
    return nbformat.read(source / "chapters/01-roots.ipynb", as_version=4)


@pytest.mark.slow
def test_download_is_plain_markdown(site):
    notebook = nbformat.read(site / "notebooks/01-roots.ipynb", as_version=4)
    nbformat.validate(notebook)
    text = prose(notebook)
    assert "The slope is −0.50, as Cole et al. (2026) expect (Cole et al., 2026)." in text
    assert "See the next chapter, depth (chapter 3) and the\ngallery." in text
    assert "[exercises](#Exercises)" in text
    assert "<details>\n<summary><b>Solution</b></summary>\n\nTake logarithms.\n\n</details>" in text
    assert "> **A claim** · *Numerical evidence*\n>\n> It holds." in text
    assert re.search(r"## References\n\n- Frank Cole.*Sub-Gaussian Data.*2610\.07717", text)
    assert not re.search(r":::|\{glue|\{cite|:class:", text)
    (display,) = re.findall(r"\$\$.+?\$\$", text, re.DOTALL)
    assert ">" not in display


@pytest.mark.slow
def test_code_is_kept_and_the_run_is_not(source, records, chapter):
    executed = nbformat.read(records[0].notebook, as_version=4)
    injected = nbformat.v4.new_code_cell("seed = 7", metadata={"tags": ["injected-parameters"]})
    executed.cells.insert(2, injected)
    before = copy.deepcopy(executed)
    plain = plain_notebook(executed, source, records[0].values)
    assert executed == before
    code = [c for c in plain.cells if c.cell_type == "code" and "\nsay(" not in c.source]
    written = [c for c in chapter.cells if c.cell_type == "code"]
    written = [c for c in written if "solution" not in c.metadata.get("tags", [])]
    assert [c.source for c in code] == [c.source for c in written]
    assert not any(cell.outputs for cell in code)
    assert code[0].metadata == {"tags": ["parameters"]}
    assert code[2].metadata.jupyter.source_hidden
    assert "papermill" not in nbformat.writes(plain)


@pytest.mark.slow
def test_before_any_build_lab_shows_the_published_numbers(source, records, chapter, tmp_path):
    root = shutil.copytree(source, tmp_path / "book")
    published.write(root, records[:1], whole_book=True)
    chapter.cells[0].source = "# Depth\n\nIt was {glue:text}`01-roots.ipynb::slope` there."
    specs = [Spec.read(root / "chapters/01-roots.ipynb"), Spec("03-absent", chapter, None, {})]
    lab.prepare(root, specs, {})
    first, third = (prose(nbformat.read(p, 4)) for p in sorted(root.glob("lab/*.ipynb")))
    assert "The slope is −0.50" in first and "It was −0.50 there." in third
    assert "[depth](03-absent.ipynb#Layers)" in first


def test_links_to_boxes_figures_and_statements_have_somewhere_to_land(source, chapter):
    links = "[a](#best-exponent) [b](#fig-root-decay) [c](#theorem-3-4) [d](#the-papers-proof)"
    chapter.cells.append(nbformat.v4.new_markdown_cell(links))
    own = prose(plain_notebook(chapter, source, {}))
    assert links.replace("the-papers-proof", "The-paper%27s-proof") in own
    assert ":name:" not in own
    for anchor in ("best-exponent", "fig-root-decay", "theorem-3-4"):
        assert own.count(f'<a id="{anchor}"></a>') == 1

    other = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(links)])
    assert "[b](01-roots.ipynb#fig-root-decay)" in prose(plain_notebook(other, source, {}))
    assert "a (chapter 1) b (chapter 1)" in prose(plain_notebook(other, source, {}, alone=True))


@pytest.mark.slow
def test_sentences_follow_the_readers_run(source, chapter, tmp_path):
    """The first is above the cell that sets its value, and the second is in a box."""
    parameters, start = chapter.cells[1:3]
    box = ':::{admonition} So\n:class: evidence\n$\\gamma$ is\n{glue:text}`x`. Or """so""".\n:::'
    chapter.cells = [
        nbformat.v4.new_markdown_cell("# Title\n\nIt is {glue:text}`x` for $\\nu$.\n\nAlways."),
        parameters,
        start,
        nbformat.v4.new_code_cell('book.value("x", seed + 1)'),
        nbformat.v4.new_markdown_cell(box),
    ]
    notebook = for_page(chapter, source, Record("01-roots", values={"x": "1"}))
    assert "It is 1 for $\\nu$." in prose(notebook)
    (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    assert "jupyter" not in cell.metadata
    cell.source = cell.source.replace("seed = 0", "seed = 6")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    said = [c.outputs[0].data["text/markdown"] for c in notebook.cells if "\nsay(" in c.source]
    assert said[0] == "It is 7 for $\\nu$."
    assert '$\\gamma$ is\n> 7\\. Or """so""".' in said[1]
    assert [c.source for c in notebook.cells[1:4:2]] == ["# Title", "Always."]


def test_a_label_becomes_an_anchor(source, chapter):
    chapter.cells.append(nbformat.v4.new_markdown_cell("[a](#by-hand)\n\n(by-hand)=\n## Sums"))
    text = prose(plain_notebook(chapter, source, {}))
    assert '[a](#by-hand)\n\n<a id="by-hand"></a>\n\n## Sums' in text


def test_a_solution_is_folded_text_that_run_all_does_not_run(source, chapter):
    tags = {"tags": ["solution", "hide-input"]}
    chapter.cells.append(nbformat.v4.new_code_cell("print(6 * 7)", metadata=tags))
    (cell,) = [c for c in plain_notebook(chapter, source, {}).cells if "6 * 7" in c.source]
    assert cell.cell_type == "markdown"
    assert re.fullmatch(
        r"<details>.*```python\nprint\(6 \* 7\)\n```.*</details>\n", cell.source, re.S
    )


@pytest.mark.slow
def test_nbconvert_makes_a_script_that_runs_and_marks_what_it_saves(source, chapter, tmp_path):
    nbformat.write(for_page(chapter, source, None), tmp_path / "mine.ipynb")
    export = [sys.executable, "-m", "nbconvert", "--to", "script", "mine.ipynb"]
    subprocess.run(export, cwd=tmp_path, check=True)
    with (tmp_path / "mine.py").open("a") as script:
        script.write("\nbook.save('root-decay', 'mine.svg')\n")
    run = subprocess.run([sys.executable, "mine.py"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "**Passed.**" in run.stdout and "image/png" not in run.stdout
    assert "not the published figure" in (tmp_path / "mine.svg").read_text()  # it cannot tell


def test_links_use_the_base_address(source, chapter, monkeypatch):
    monkeypatch.setenv("BOOK_URL", "https://example.org/b/")
    chapter.cells[0].source += "\n[How](../docs/citing.md#a-figure)"
    text = prose(plain_notebook(chapter, source, {}, alone=True))
    assert "[depth](https://example.org/b/chapters/03-absent.html#layers)" in text
    assert "[How](https://example.org/b/docs/citing.html#a-figure)" in text


def test_unknown_citation_is_named(source, chapter):
    chapter.cells[0].source += "{cite:p}`nobody1999`"
    with pytest.raises(BookError, match="nobody1999"):
        plain_notebook(chapter, source, {})


@pytest.mark.parametrize("value", ["1", "1.5", "> 8192", "+ 2"])
def test_value_at_the_start_of_a_line_stays_in_its_sentence(value):
    text = with_values("It is\n{glue:text}`x`. Or {glue:text}`x`.", lambda name: value)
    shown = value.replace(">", "&gt;")
    assert MarkdownIt().render(text) == f"<p>It is\n{shown}. Or {shown}.</p>\n"


def test_parameters_are_replaced_in_place():
    cell = 'a = "é"; b = 1e-6  # β\nsizes = (\n    1,\n    2,\n)  # sizes\nname = "x"  # a name'
    values = {"a": "é", "b": 0.5, "sizes": [3], "name": 'say "hi"'}
    expected = """a = "é"; b = 0.5  # β\nsizes = (3,)  # sizes\nname = 'say "hi"'  # a name"""
    assert with_parameters(cell, values) == expected
    assert with_parameters(cell, {"b": 0.000001}) == cell
