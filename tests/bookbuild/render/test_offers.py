"""A site with an address, live figures and the code: what a reader can move and take away."""

import dataclasses
import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import altair as alt
import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import mfcore
from bookbuild import render
from bookbuild.identity import Site
from bookbuild.notebook import live
from bookbuild.render import check, sources

ROOT = Path(__file__).parents[3]
ADDRESS = "https://example.org/book"
REPOSITORY = "https://github.com/example/book"
WHEEL = sources.wheel_name(mfcore.__version__)
COLUMNS = {"n": "the size $N$", "error": "a <b>measured</b> error"}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def hosted(copy_source, records, once):
    return (
        once("hosted", lambda top: build_hosted(copy_source(top / "book"), records, top)) / "site"
    )


def build_hosted(root, records, top):
    for name in ("mfcore", "mfstudies", "bookbuild"):
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "LICENSE", "CITATION.cff"):
        shutil.copy(ROOT / name, root)
    (root / "chapters/private.npz").touch()
    (root / "docs/citing.md").write_text(
        "# Citing\n\n:::{book-citation}\n:::\n\n:::{book-downloads}\n:::\n"
    )

    folder = shutil.copytree(records[0].folder, top / "run")
    k = alt.param("k", value=1, bind=alt.binding_range(min=1, max=3, step=1, name="Factor"))
    chart = alt.Chart(pd.DataFrame({"x": [21]})).mark_text().add_params(k)
    chart = chart.transform_calculate(y="k * datum.x").encode(text="y:Q")
    (folder / "root-decay-chart.json").write_text(live.specification(chart, "f"))
    for kind in ("pdf", "svg", "png"):
        shutil.copy(folder / f"root-decay.{kind}", folder / f"root-decay-slide.{kind}")
    extras = {"columns": COLUMNS, "live": True, "prompt": "Raise $k$.", "slide": True}
    record = dataclasses.replace(
        records[0],
        folder=folder,
        figures=[dataclasses.replace(records[0].figures[0], **extras)],
        tables=[dataclasses.replace(records[0].tables[0], columns={"row": "its number"})],
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOOK_URL", ADDRESS)
        patch.setenv("BOOK_REPOSITORY", REPOSITORY)
        patch.setenv("SOURCE_DATE_EPOCH", "1000000000")
        render.html(root, [record, records[1]], top / "site", pdf=folder / "root-decay.pdf")


def page(site, name):
    return BeautifulSoup((site / f"{name}.html").read_text("utf-8"), "html.parser")


def test_it_passes_the_page_check(hosted, browser):
    assert check.check(hosted, browser) == []


@pytest.mark.parametrize("name", ["01-roots", "index"])
def test_a_chart_takes_its_pictures_place_except_on_paper(hosted, browser, name):
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        tab.goto((hosted / f"chapters/{name}.html").as_uri())
        figure = tab.locator(".book-live")
        figure.get_by_role("slider", name="Factor").press("ArrowRight")
        figure.get_by_text("42", exact=True).wait_for()
        assert tab.url.endswith(f"{name}.html")  # the theme turns pages with the same key
        parts = [figure.locator(part) for part in ("img", ".book-plot", ".book-prompt")]
        assert [part.is_visible() for part in parts] == [False, True, True]
        tab.emulate_media(media="print")
        assert [part.is_visible() for part in parts] == [True, False, False]


def test_without_scripts_the_picture_shows(hosted, browser):
    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto((hosted / "chapters/01-roots.html").as_uri())
        assert tab.is_visible(".book-live img") and not tab.is_visible(".book-prompt")


def test_only_pages_with_a_chart_load_vega(hosted):
    loading = {path.stem for path in check.pages(hosted) if "vega.js" in path.read_text("utf-8")}
    assert loading == {"01-roots", "index"}


@pytest.mark.parametrize(
    "path", ["notebooks/01-roots.ipynb", "figures/root-decay.bib", "figures/root-decay.csv"]
)
def test_from_a_folder_a_download_saves_the_file(hosted, browser, path):
    with browser.new_context() as context:
        tab = context.new_page()
        tab.goto((hosted / "chapters/01-roots.html").as_uri())
        tab.click(".book-cite summary")
        with tab.expect_download() as saved:
            tab.click(f'a[href="../{path}"]')
        assert saved.value.suggested_filename == Path(path).name
        assert saved.value.path().read_bytes() == (hosted / path).read_bytes()


def test_columns_are_on_the_page_and_in_the_indexes(hosted):
    meanings = page(hosted, "chapters/01-roots").select(".book-columns dd")
    assert [m.text for m in meanings] == [r"the size \(N\)", COLUMNS["error"], "its number"]
    (figure,), (table,) = (
        json.loads((hosted / "figures" / name).read_text("utf-8"))
        for name in ("index.json", "tables.json")
    )
    assert (figure["columns"], table["columns"]) == (COLUMNS, {"row": "its number"})
    released = "format id chapter title result caption alt page files run parameters changed commit"
    assert figure["format"] == 1 and {*released.split(), "versions"} <= figure.keys()
    assert {"slide-pdf", "chart"} <= figure["files"].keys()
    assert all((hosted / "figures" / name).is_file() for name in figure["files"].values())


def test_the_addresses_reach_every_entry_and_page(hosted):
    chapter, citing = page(hosted, "chapters/01-roots"), page(hosted, "docs/citing")
    for entry in (chapter.select_one(".book-cite").text, citing.pre.text):
        entry = entry.replace(r"\allowbreak{}", "")
        assert ADDRESS in entry and REPOSITORY in entry and "{2026}" in entry
        assert "no web address" not in entry
    assert chapter.select_one(".book-id").text == chapter.select_one(".book-id")["href"]
    assert page(hosted, "chapters/gallery").select_one(f'footer a[href="{REPOSITORY}"]')
    tools = chapter.select_one(".book-chapter-tools")
    links = {link.text: link["href"] for link in tools.select("a")}
    assert links["Colab"].endswith(f"/example/book/blob/{'ab' * 20}/chapters/01-roots.ipynb")
    assert links["Binder"].endswith(f"/gh/example/book/{'ab' * 20}?labpath=lab%2F01-roots.ipynb")
    assert "untested" in tools.text and "Restart session" in tools.text
    assert f"url: {ADDRESS}\n" in (hosted / "downloads/CITATION.cff").read_text("utf-8")
    assert 'book.save("root-decay"' in chapter.text
    assert (hosted / "chapters" / links["The book as a PDF"]).read_bytes().startswith(b"%PDF")


def test_with_no_address_the_page_says_so_and_offers_no_service(site):
    chapter = page(site, "chapters/01-roots")
    assert "no web address, repository or DOI" in chapter.select_one(".book-cite").text
    assert "Colab" not in chapter.text and "as a PDF" not in chapter.text


def test_a_notebook_names_a_wheel_that_the_site_has_and_that_works(hosted, tmp_path):
    preface = nbformat.read(hosted / "notebooks/01-roots.ipynb", 4).cells[0].source
    assert f'pip install "mfcore[notebooks] @ {ADDRESS}/downloads/{WHEEL}" jupyterlab' in preface
    with zipfile.ZipFile(hosted / "downloads" / WHEEL) as wheel:
        wheel.extractall(tmp_path)
    code = "import bookbuild.chapter; print(bookbuild.notebook.live.STATIC / 'live.js')"
    script = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip()
    assert Path(script).is_relative_to(tmp_path) and Path(script).is_file()


def test_the_command_installs_the_wheel_over_an_older_build(hosted, tmp_path):
    venv.create(tmp_path / "env")
    shutil.copy(hosted / "downloads" / WHEEL, tmp_path)
    command = sources.install_command(Site("T", "A", "2026")).splitlines()[0]
    pip = [sys.executable, "-m", "pip", "--python", "env", *shlex.split(command)[3:], "--no-index"]
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": ""}, "check": True}
    subprocess.run(pip, **options)
    (installed,) = tmp_path.glob("env/lib/*/site-packages/mfcore/__init__.py")
    installed.write_text("older = True")
    subprocess.run(pip, **options)
    assert installed.read_bytes() == (ROOT / "mfcore/__init__.py").read_bytes()


def test_the_archive_has_the_sources_but_not_a_readers_data(hosted):
    with tarfile.open(hosted / "downloads" / sources.archive_name(mfcore.__version__)) as archive:
        names = {name.split("/", 1)[1] for name in archive.getnames()}
    assert {"chapters/01-roots.ipynb", "mfcore/__init__.py", "_toc.yml", "CHANGELOG.md"} <= names
    assert "chapters/private.npz" not in names
