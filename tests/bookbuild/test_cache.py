"""The cache reruns what changed or was damaged, and loses nothing that is good."""

import json

import pytest

from bookbuild.run import provenance, store
from bookbuild.run.spec import Spec


@pytest.mark.parametrize(
    ("code", "follows"),
    [
        ("import mfcore", {"mfcore/__init__"}),
        ("from mfstudies import one", {"mfcore/__init__", "mfstudies/one", "mfstudies/shared"}),
        ("%time x = 1\nimport mfstudies.two", {"mfstudies/two"}),
        ("from mfcore.two import x", {"mfcore/__init__", "mfstudies/two"}),
        ("import mfcore as mf\nmf.two.x", {"mfcore/__init__", "mfstudies/two"}),
    ],
)
def test_a_key_covers_what_the_chapter_imports(book, monkeypatch, code, follows):
    modules = {
        "mfcore/__init__": "",
        "mfstudies/one": "import mfcore\ndef f():\n    from .shared import y",
        "mfstudies/two": "",
        "mfstudies/shared": "",
    }
    (book.root / "mfstudies").mkdir()
    for name, text in {"mfstudies/__init__": "", **modules}.items():
        (book.root / f"{name}.py").write_text(text)
    monkeypatch.chdir(book.root)
    spec = Spec.read(book.write("01-a", code))
    changes = set()
    for name, text in modules.items():
        before = provenance.run_key(spec, spec.schema.settle({}))
        (book.root / f"{name}.py").write_text(text + "\nedited = True")
        if provenance.run_key(spec, spec.schema.settle({})) != before:
            changes.add(name)
    assert changes == follows


def test_a_key_covers_the_weights_in_an_imported_package(book, monkeypatch):
    (folder := book.root / "mfstudies" / "stored").mkdir(parents=True)
    for package in (folder, folder.parent):
        (package / "__init__.py").touch()
    monkeypatch.chdir(book.root)
    reader = Spec.read(book.write("01-a", "from mfstudies.stored import fit"))
    other = Spec.read(book.write("02-b", "import mfstudies"))
    keys = []
    for weights in (b"old", b"new"):
        (folder / "model.npz").write_bytes(weights)
        keys.append([provenance.run_key(spec, spec.schema.settle({})) for spec in (reader, other)])
    assert [old == new for old, new in zip(*keys, strict=True)] == [False, True]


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
