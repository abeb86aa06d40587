"""The build folder: locked while in use, and changed only by whole files and whole folders."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from bookbuild.errors import BookError
from bookbuild.files import contents, write_atomically
from bookbuild.record import Record

_MARKER = ".bookbuild"  # the file that shows a folder to be ours
# Later builds rewrite these files of a run, so they are not part of its checksum.
_REWRITTEN = ("record.json", "notebook.ipynb")
# All that a build may replace or delete in its folder.
_OWNED = ("html", "executed", "runs", "failed", "quick", "custom", "verify", "book.pdf", ".work")


def claim(build_dir: Path) -> None:
    """Take a folder for builds, unless that would replace files that are someone else's."""
    if build_dir.exists() and not build_dir.is_dir():
        raise BookError(f"The build folder {build_dir} is a file.")
    taken = [name for name in _OWNED if (build_dir / name).exists()]
    is_ours = build_dir.name == "_build" or (build_dir / _MARKER).exists()
    if taken and not is_ours:
        raise BookError(
            f"A build would replace {build_dir / taken[0]}, which it did not make. "
            "Choose another --build-dir."
        )
    build_dir.mkdir(parents=True, exist_ok=True)
    (build_dir / _MARKER).touch()


class Store:
    """The results of one kind of run: ``_build``, or its ``quick``, ``custom`` or ``verify``."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.html = root / "html"
        self.pdf = root / "book.pdf"
        self._work = root / ".work"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for any other build, and clear up after one that was killed."""
        lock = filelock.FileLock(self.root / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            print("Another build is using this folder; waiting for it to finish.")
            lock.acquire()
        try:
            for pattern in ("html.previous", "runs/*.previous", "failed/*.previous"):
                for aside in list(self.root.glob(pattern)):
                    _settle(aside)
            shutil.rmtree(self._work, ignore_errors=True)
            yield
        finally:
            shutil.rmtree(self._work, ignore_errors=True)
            lock.release()

    def scratch(self) -> Path:
        """A new folder on the same disk, which lasts as long as the lock."""
        self._work.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._work))

    def load(self, chapter: str) -> Record | None:
        """The chapter's last result, if all its files are still as they were written."""
        folder = self.root / "runs" / chapter
        try:
            record = Record.load(folder)
            json.loads(record.notebook.read_bytes())  # raises if the notebook is cut short
            checksum = contents(folder, but=_REWRITTEN)
        except (OSError, ValueError, TypeError, KeyError):
            return None
        return record if checksum == record.checksum else None

    def current(self, chapter: str, key: str) -> Record | None:
        """As `load`, but only if the chapter was not skipped, and its inputs had this key."""
        record = self.load(chapter)
        if record is None or record.status == "skipped" or record.key != key:
            return None
        return record

    def keep(self, record: Record) -> None:
        """Make a finished run the chapter's result."""
        record.checksum = contents(record.folder, but=_REWRITTEN)
        record.save()
        target = self.root / "runs" / record.chapter
        swap(record.folder, target)
        record.folder = target
        shutil.rmtree(self.root / "failed" / record.chapter, ignore_errors=True)
        self.show(record)

    def show(self, record: Record) -> None:
        """Copy the run's notebook to ``executed/``."""
        target = self.root / "executed" / f"{record.chapter}.ipynb"
        write_atomically(target, record.notebook.read_bytes())

    def set_aside(self, chapter: str, folder: Path) -> Path:
        """Keep what a failed run wrote, apart from the good results."""
        target = self.root / "failed" / chapter
        swap(folder, target)
        return target


def swap(new: Path, target: Path) -> None:
    """Put the folder ``new`` in the place of ``target``, and delete what was there.

    If the process is killed between the two moves, `Store.locked` puts the old folder back.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    aside = target.with_name(f"{target.name}.previous")
    try:
        with suppress(FileNotFoundError):
            target.rename(aside)
        new.rename(target)
    finally:
        _settle(aside)


def _settle(aside: Path) -> None:
    """Delete a folder that `swap` moved aside, unless nothing has taken its place."""
    original = aside.with_suffix("")
    if original.exists():
        shutil.rmtree(aside, ignore_errors=True)
    elif aside.exists():
        aside.rename(original)


def shown(path: Path) -> Path:
    """The path as the reader would type it."""
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path
