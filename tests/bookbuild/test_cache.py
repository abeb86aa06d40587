"""The cache reruns what changed or was damaged, and loses nothing that is good."""

import json
import shutil
from pathlib import Path

import pytest

from bookbuild.run import keys, provenance, store
from bookbuild.run.spec import Spec

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def key(book, monkeypatch):
    """Computes the key of a chapter that imports neither mfcore nor mfstudies."""
    monkeypatch.chdir(book.root)
    spec = Spec.read(book.write("01-a"))
    return lambda: keys.run_key(spec, spec.schema.settle({}))


def test_an_edit_to_any_module_or_stored_file_changes_the_key(book, key):
    """Each of the real files in turn gets a namesake in the book's own copy of the packages."""
    for package in provenance.PACKAGES:
        shutil.rmtree(book.root / package, ignore_errors=True)
        (book.root / package).mkdir()
        (book.root / package / "__init__.py").touch()
    edited = []
    for package in provenance.PACKAGES:
        for real in (REPOSITORY / package).rglob("*"):
            name = real.relative_to(REPOSITORY)
            is_site_asset = name.is_relative_to("bookbuild/render/static") and name.suffix != ".py"
            if real.is_dir() or "__pycache__" in name.parts or is_site_asset:
                continue
            name.parent.mkdir(parents=True, exist_ok=True)
            name.write_text("old")
            before = key()
            name.write_text("new")
            assert key() != before, name
            if name != Path(package, "__init__.py"):
                name.unlink()
            edited.append(name.name)
    assert {"bounds.py", "construction-line.npz", "live.js", "worker.py"} <= set(edited)


def test_an_installed_package_counts_as_a_local_one_does(key, tmp_path, monkeypatch):
    package = tmp_path / "site-packages" / "elsewhere"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setattr(provenance, "PACKAGES", ("elsewhere",))
    before = key()
    (package / "added.py").touch()
    assert key() != before


def test_a_stylesheet_renders_the_pages_again_and_runs_nothing(book, key):
    stylesheet = book.root / "bookbuild" / "render" / "static" / "book.css"
    stylesheet.parent.mkdir(parents=True)
    (book.root / "bookbuild" / "__init__.py").touch()
    run_before = key()
    render_before = keys.render_key(book.root, [], "")
    stylesheet.write_text("p {}")
    assert key() == run_before
    assert keys.render_key(book.root, [], "") != render_before


def test_another_package_version_changes_the_key(key, monkeypatch):
    before = key()
    monkeypatch.setitem(provenance.installed(), "numpy", "0.1")
    assert key() != before


@pytest.mark.parametrize("name", ["noise.csv", "noise.png", "notebook.ipynb", "record.json"])
@pytest.mark.parametrize("length", [0, 20])
def test_a_truncated_file_is_not_reused(built, name, length):
    path = built.build / "runs" / "01-plot" / name
    path.write_bytes(path.read_bytes()[:length])
    assert store.Store(built.build).load("01-plot") is None


def test_a_damaged_result_is_made_again(built):
    path = built.build / "runs" / "01-plot" / "noise.csv"
    good = path.read_bytes()
    path.write_bytes(b"")
    built.run()
    assert (built.ran(), path.read_bytes()) == (["01-plot"], good)


def test_a_result_stored_by_an_earlier_release_stays_in_the_book(built):
    path = built.build / "runs" / "01-plot" / "record.json"
    fields = json.loads(path.read_text())
    del fields["checksum"]
    path.write_text(json.dumps(fields | {"key": "of other code"}))
    assert "Shown as they were last run: 01-plot" in built.run("--chapter", "02-plain")
    built.run()
    assert built.ran() == ["01-plot"]


def test_a_forced_run_that_cannot_download_keeps_the_good_result(book):
    book.write("01-model", 'if "OFFLINE" in os.environ: book.skip("no network.")', book.figure)
    book.run()
    pages = book.pages()
    assert "no network. Its last result is still current" in book.run("--force", OFFLINE="1")
    assert book.pages() == pages
    assert "up to date" in book.run(OFFLINE="1")


def test_a_file_size_limit_is_not_called_a_lack_of_memory(book):
    limit = "psutil.Process().parent().rlimit(psutil.RLIMIT_FSIZE, (2000, 2000))"
    book.write("01-a", f"import psutil; {limit}")
    output = book.run(status=1)
    assert "could not write a file: File too large" in output and "memory" not in output


def test_the_site_offers_the_pdf_only_while_it_is_current(built):
    offered = built.build / "html" / "book.pdf"
    built.run("pdf")
    built.run()
    assert offered.read_text() == "typeset"
    built.write("02-plain", 'book.value("twice", 2 * step, ".2f")', text="Other words.")
    built.run()
    assert not offered.exists()
