"""The cache is not used for what has changed or is damaged."""

import json
import shutil
from pathlib import Path

import pytest

from bookbuild.record import Record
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


def test_a_folder_that_a_parameter_names_counts_with_its_linked_subfolders(book, tmp_path):
    model = tmp_path / "model"
    weights = tmp_path / "elsewhere" / "weights.safetensors"
    model.mkdir()
    weights.parent.mkdir()
    (model / "0_Transformer").symlink_to(weights.parent)
    (model / "itself").symlink_to(model)
    spec = Spec.read(book.write("01-a"))
    settings = spec.schema.settle({"path": str(model)})
    weights.write_text("old")
    before = keys.run_key(spec, settings)
    weights.write_text("new")
    assert keys.run_key(spec, settings) != before


def test_another_package_version_changes_the_key(key, monkeypatch):
    before = key()
    monkeypatch.setitem(provenance.installed(), "numpy", "0.1")
    assert key() != before


@pytest.fixture
def stored(tmp_path):
    """A store with one result, and that result's folder."""
    record = Record("01-plot", key="key", folder=tmp_path / "run")
    record.folder.mkdir()
    for name in ("noise.csv", "noise.png", "notebook.ipynb"):
        (record.folder / name).write_text(json.dumps({"cells": ["some content"] * 3}))
    results = store.Store(tmp_path / "_build")
    results.keep(record)
    assert results.load("01-plot") == record
    return results, record.folder


@pytest.mark.parametrize("name", ["noise.csv", "noise.png", "notebook.ipynb", "record.json"])
@pytest.mark.parametrize("length", [0, 20])
def test_a_truncated_file_is_not_reused(stored, name, length):
    results, folder = stored
    (folder / name).write_bytes((folder / name).read_bytes()[:length])
    assert results.load("01-plot") is None


def test_a_result_that_lost_a_file_is_not_reused(stored):
    results, folder = stored
    (folder / "noise.png").unlink()
    assert results.load("01-plot") is None


def test_a_record_without_a_checksum_is_not_trusted(stored):
    results, folder = stored
    fields = json.loads((folder / "record.json").read_text())
    del fields["checksum"]
    (folder / "record.json").write_text(json.dumps(fields))
    assert results.load("01-plot") is None


def test_a_result_is_current_only_for_its_own_key(stored):
    results, _ = stored
    assert results.current("01-plot", "key")
    assert results.current("01-plot", "another key") is None
