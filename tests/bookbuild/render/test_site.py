"""The rendered site: what is under a figure, and what other kinds of run and build show."""

import dataclasses
import json
import shutil
import subprocess
import sys

import nbformat
import pytest
import yaml
from bs4 import BeautifulSoup

from bookbuild import render
from bookbuild.errors import BookError
from bookbuild.record import Check
from bookbuild.render import check
from bookbuild.verify import published

pytestmark = pytest.mark.slow


def article(site, name):
    text = (site / "chapters" / f"{name}.html").read_text(encoding="utf-8")
    return BeautifulSoup(text, "html.parser").article


def test_figure_has_its_caption_files_and_links(site, records):
    page = article(site, "01-roots")
    figure = page.select_one("figure#fig-root-decay")
    assert figure.img["alt"] == 'A "falling" line'
    assert "Figure 1.1" in figure.text
    assert r"The error* is \(N^{-1/2}\) for a_b <c>*." in figure.text
    links = [a["href"] for a in figure.find_next_sibling("div").select("a")]
    for kind in ("pdf", "svg", "png", "csv"):
        assert f"../figures/root-decay.{kind}" in links
        made = (records[0].folder / f"root-decay.{kind}").read_bytes()
        assert (site / f"figures/root-decay.{kind}").read_bytes() == made
    assert {"#fig-root-decay", "#code-root-decay", "../figures/root-decay.bib"} <= set(links)
    assert "book.figure(" in page.select_one("#code-root-decay").text
    assert page.select_one('.book-table a[href="../figures/root-table.csv"]')


def test_index_describes_each_figure(site):
    (entry,) = json.loads((site / "figures/index.json").read_text(encoding="utf-8"))
    assert {key: entry[key] for key in ("format", "id", "chapter", "run", "commit")} == {
        "format": 1,
        "id": "root-decay",
        "chapter": "01-roots",
        "run": "full",
        "commit": "ab" * 20,
    }
    assert entry["caption"].startswith("The error*")
    assert entry["parameters"] == {"seed": 0, "profile": "full", "sizes": [10, 100, 1000]}
    assert entry["versions"] == {"mfcore": "9.8.7"}
    assert all((site / "figures" / name).is_file() for name in entry["files"].values())


def test_text_has_its_numbers_boxes_and_outputs_in_order(site):
    page = article(site, "01-roots")
    assert "The slope is −0.50, as Cole et al. (2026) expect" in page.text.replace("\xa0", " ")
    labels = [label.text for label in page.select("div.book-box .book-box-label")]
    assert labels == ["Paper", "Proved here", "Numerical evidence", "Conjecture", "Correction"]
    folds = page.select("details.book-box:not([open]) > summary")
    assert [fold.text for fold in folds] == ["Details The full table", "Proof", "Solution"]
    assert "a folded row" in folds[0].parent.table.text
    assert page.figure.find_next(class_="output").text.strip() == "printed after the figure"


def test_chapters_that_did_not_run_say_so_everywhere(site):
    assert "This chapter did not run" in article(site, "02-skipped").text
    for name in ("02-skipped", "index", "gallery"):
        assert "No *hub* <here>." in article(site, name).text
    assert "Not run in this build" in article(site, "03-absent").text
    assert article(site, "03-absent").h1.text.startswith("3. Depth")
    assert "The slope is −0.50 and the depth is\n(not run)." in article(site, "index").text


@pytest.mark.parametrize("name", ["index", "gallery"])
def test_previews_lead_to_the_figure(site, name):
    card = article(site, name).select_one(".book-card")
    assert card.img.parent["href"].endswith("01-roots.html#fig-root-decay")
    assert "Figure 1.1" in card.text
    assert "Theorem 3.7" in card.text


def test_copyright_year_ignores_source_date_epoch(site):
    footer = BeautifulSoup((site / "chapters/index.html").read_text("utf-8"), "html.parser")
    assert "Copyright 2026" in footer.select_one(".copyright").text


def test_site_passes_the_browser_check(site, browser):
    assert check.check(site, browser) == []


def test_copy_button_and_code_link_work(site, browser):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        tab = context.new_page()
        tab.goto((site / "chapters/01-roots.html").as_uri())
        tab.click(".book-cite summary")
        tab.click(".book-copy")
        tab.wait_for_selector("text=Copied")
        copied = tab.evaluate("navigator.clipboard.readText()")
        assert copied == (site / "figures/root-decay.bib").read_text(encoding="utf-8")
        assert not tab.is_visible("#code-root-decay pre")
        tab.click('a[href="#code-root-decay"]')
        assert tab.is_visible("#code-root-decay pre")


@pytest.fixture(scope="module")
def changed_site(copy_source, records, once):
    name = "papers [2026] *?"
    folder = once("changed", lambda top: build_changed(copy_source(top / name), records))
    return folder / name / "_build/html"


def build_changed(root, records):
    record = dataclasses.replace(
        records[0],
        kind="custom",
        status="failed-checks",
        label="Changed run: seed = 7",
        parameters=records[0].parameters | {"seed": 7},
        changed=["seed"],
        checks=[Check("The error falls", False, "it rose")],
    )
    (root / "published").mkdir()
    chapters = {"03-absent": {"figures": {}, "values": {"depth": {"text": "6"}}}}
    (root / "published/index.json").write_text(
        json.dumps({"format": published.FORMAT, "chapters": chapters})
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOOK_URL", "https://example.org/book")
        render.html(root, [record], root / "_build/html", "Not the <published> book.")


def test_figures_survive_a_path_with_brackets(changed_site):
    source = article(changed_site, "01-roots").figure.img["src"]
    assert b"<svg" in (changed_site / "chapters" / source).read_bytes()


def test_changed_run_leads_to_the_published_book(changed_site):
    address = "https://example.org/book/chapters/03-absent.html"
    page = article(changed_site, "01-roots")
    assert page.find("a", string="depth")["href"] == f"{address}#layers"
    assert "its words were written for the default parameters" in page.text
    absent = article(changed_site, "03-absent")
    assert absent.select_one(f'a[href="{address}"]')
    assert "make book" in absent.text
    assert "the depth is\n6 (published value)." in article(changed_site, "index").text


def test_changed_run_cannot_pass_for_the_published_one(changed_site):
    site = changed_site
    page = article(site, "01-roots")
    assert [box.p.text for box in page.select(".book-warning")] == [
        "Not the published run",
        "This run does not support the text",
    ]
    assert "seed = 7  # the random seed" in page.select_one(".tag_parameters").text
    assert "@misc" not in page.text
    assert not list(site.rglob("*.bib"))
    assert json.loads((site / "figures/index.json").read_text("utf-8"))[0]["run"] == "custom"
    assert "Not the &lt;published&gt; book." in (site / "chapters/gallery.html").read_text("utf-8")
    offered = nbformat.read(site / "notebooks/01-roots.ipynb", as_version=4)
    assert "Not the published run" in offered.cells[0].source
    assert any(cell.source.startswith("seed = 7") for cell in offered.cells)
    assert any("published={'seed': 0" in cell.source for cell in offered.cells)


def test_mistakes_in_the_sources_stop_the_build(copy_source, records, tmp_path):
    root = copy_source(tmp_path / "book")
    (root / "chapters/index.md").write_text(
        "# Landing\n\n{glue:text}`01-roots.ipynb::slop` [a](nowhere.md)\n\n"
        "[b](01-roots.ipynb#no-box) [c](#no-place)\n\n"
        ":::{figure-preview} 01-roots root-decline\n:::\n"
    )
    with pytest.raises(BookError) as error:
        render.html(root, records, tmp_path / "site")
    for cause in ("::slop", "nowhere.md", "no-box", "no-place", "root-decline"):
        assert cause in str(error.value)
    assert [path.name for path in tmp_path.iterdir()] == ["book"]


def test_plain_jupyter_book_executes_and_shows_figures(copy_source, site, tmp_path):
    root = copy_source(tmp_path / "book")
    toc = yaml.safe_load((root / "_toc.yml").read_text())
    toc["parts"][0]["chapters"].pop()
    (root / "_toc.yml").write_text(yaml.safe_dump(toc))
    (root / "chapters/03-absent.ipynb").unlink()
    (root / ".venv").mkdir()
    (root / ".venv/stray.md").write_text("# Stray\n")
    built = shutil.copytree(site, root / "_build/html", ignore=shutil.ignore_patterns("*.html"))
    main = "from jupyter_book.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", main, "build", "."], cwd=root, check=True)

    page = article(built, "01-roots")
    assert "The slope is −0.50" in page.text
    assert "The error* is" in page.figcaption.text
    assert "No hub." in article(built, "02-skipped").text
    for image in (page.figure.img, article(built, "index").img):
        assert (built / "chapters" / image["src"]).read_bytes().startswith(b"\x89PNG")
    assert not (built / "figures").exists()  # bookbuild's files would not match these pages
    assert not [path for path in check.pages(built) if path.stem in ("README", "stray")]
