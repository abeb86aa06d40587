"""The build folder, the reader's lab folder, and where the commit comes from."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from bookbuild import lab
from bookbuild.errors import BookError
from bookbuild.run import provenance, schedule, store
from bookbuild.run.spec import Spec

REPOSITORY = Path(__file__).parents[2]


def folder_with(path, text):
    path.mkdir()
    (path / "page").write_text(text)
    return path


def test_swap_replaces_a_folder(tmp_path):
    store.swap(folder_with(tmp_path / "new", "new"), folder_with(tmp_path / "html", "old"))
    assert [(p.name, (p / "page").read_text()) for p in tmp_path.iterdir()] == [("html", "new")]


def test_a_swap_that_fails_half_way_keeps_the_old_folder(tmp_path):
    with pytest.raises(FileNotFoundError):
        store.swap(tmp_path / "lost", folder_with(tmp_path / "html", "old"))
    assert [(p.name, (p / "page").read_text()) for p in tmp_path.iterdir()] == [("html", "old")]


def test_a_swap_that_was_killed_half_way_is_undone(tmp_path):
    folder_with(tmp_path / "html.previous", "old")
    with store.Store(tmp_path).locked():
        assert (tmp_path / "html" / "page").read_text() == "old"


def test_a_folder_with_someone_elses_pages_is_refused(tmp_path):
    folder_with(tmp_path / "html", "mine")
    with pytest.raises(BookError, match="did not make"):
        store.claim(tmp_path)


def test_cores_are_shared_without_excess():
    assert schedule.share(300, 1200, jobs=2, free=2, last=False) == 1
    assert schedule.share(300, 1200, jobs=16, free=16, last=False) == 4
    assert schedule.share(300, 1200, jobs=16, free=3, last=False) == 3
    assert schedule.share(10, 10, jobs=8, free=8, last=True) == 8


def test_lab_refreshes_its_copies_but_never_the_readers(book):
    shutil.copy(REPOSITORY / "_config.yml", book.root)
    (book.root / "chapters" / "references.bib").touch()
    specs = [Spec.read(book.write(name)) for name in ("01-a", "02-b")]
    assert lab.prepare(book.root, specs, {}) == []
    edited = book.root / "lab" / "01-a.ipynb"
    edited.write_text("my work")
    specs = [Spec.read(book.write(name, text="New words.")) for name in ("01-a", "02-b")]
    assert lab.prepare(book.root, specs, {}) == [edited]
    assert edited.read_text() == "my work"
    assert "New words." in (book.root / "lab" / "02-b.ipynb").read_text()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_commit_of_a_checkout_an_archive_and_a_plain_copy(book):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
        return subprocess.check_output(command, cwd=book.root, text=True).strip()

    shutil.copy(REPOSITORY / ".gitattributes", book.root)
    (book.root / ".git_archival.txt").write_text("node: $Format:%H$\n")
    assert provenance.commit(book.root) is None
    git("init", "-q")
    git("add", ".")
    git("commit", "-q", "-m", "Start")
    head = git("rev-parse", "HEAD")
    assert provenance.commit(book.root) == head
    assert provenance.commit(book.root / "chapters") is None  # a copy inside another repository

    git("archive", "-o", "../book.tar", "HEAD")
    with tarfile.open(book.root.parent / "book.tar") as archive:
        (book.root.parent / ".git_archival.txt").write_bytes(
            archive.extractfile(".git_archival.txt").read()
        )
    assert provenance.commit(book.root.parent) == head

    book.write("01-new")
    assert provenance.commit(book.root) == f"{head}-dirty"
