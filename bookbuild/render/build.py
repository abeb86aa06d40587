"""Stage the sources and the runs, and build them with warnings as errors."""

import dataclasses
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml

from bookbuild.errors import BookError
from bookbuild.record import Record
from bookbuild.render import tex
from bookbuild.render.programs import run

_JUPYTER_BOOK = "import bookbuild.startup; from jupyter_book.cli.main import main; main()"
_STAGED_FOLDERS = ("chapters", "docs")
_STAGED_FILES = ("_toc.yml", "CHANGELOG.md")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def html(
    source_root: Path,
    records: Sequence[Record],
    out_dir: Path,
    label: str = "",
    pdf: Path | None = None,
) -> None:
    """Write the site to ``out_dir``, which must not exist yet.

    Chapters without a record get a page saying that they were not run. A ``label`` marks the whole
    book as not the published one. The site offers ``pdf``, which must be of the same runs.
    """
    settings = {"book_label": label, "book_pdf": str(pdf.resolve() if pdf else "")}
    with _built("html", source_root, records, out_dir.parent, **settings) as site:
        shutil.move(site, out_dir)


def pdf(source_root: Path, records: Sequence[Record], out_file: Path, label: str = "") -> None:
    """Write the book to ``out_file``. The arguments are those of `html`."""
    tex.require_tex()
    with _built("latex", source_root, records, out_file.parent, book_label=label) as folder:
        shutil.move(tex.typeset(folder / "book.tex"), out_file)


@contextmanager
def _built(
    builder: str, source_root: Path, records: Sequence[Record], near: Path, **settings: str
) -> Iterator[Path]:
    """Jupyter Book's output folder, inside a scratch folder that goes when the block ends."""
    near.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="render-", dir=near) as scratch:
        stage = Path(scratch).resolve()
        _stage(source_root.resolve(), records, stage, **settings)
        options = ["--builder", builder, "--warningiserror", "--keep-going", "--quiet"]
        result = run([sys.executable, "-c", _JUPYTER_BOOK, "build", ".", *options], stage)
        if result.returncode:
            report = _causes(result.stdout.replace(f"{stage}{os.sep}", ""))
            raise BookError(f"The book did not render:\n{report}")
        yield stage / "_build" / builder


def _causes(output: str) -> str:
    """Jupyter Book's warnings and errors, without its greeting and its own traceback."""
    plain = _COLOUR_CODE.sub("", output)
    from_last_greeting_line = plain.split("Output Path:")[-1]
    after_greeting = from_last_greeting_line.partition("\n")[2]
    causes = after_greeting.split("Traceback (most recent call last)")[0].strip()
    return causes or output[-3000:]


def _stage(source_root: Path, records: Sequence[Record], stage: Path, **settings: str) -> None:
    """Copy the pages and the runs to ``stage``, with settings under which nothing is executed."""
    for name in _STAGED_FOLDERS:
        if (source_root / name).is_dir():
            shutil.copytree(source_root / name, stage / name, ignore=shutil.ignore_patterns(".*"))
    for name in _STAGED_FILES:
        if (source_root / name).is_file():
            shutil.copy(source_root / name, stage)
    runs = stage / "_runs"
    runs.mkdir()
    for record in records:
        folder = shutil.copytree(record.folder, runs / record.chapter)
        dataclasses.replace(record, folder=folder).save()

    config = yaml.safe_load((source_root / "_config.yml").read_text(encoding="utf-8"))
    config["execute"]["execute_notebooks"] = "off"
    config["sphinx"]["config"].update(
        book_runs=runs.name,
        book_cache=str(source_root / "_build" / "vendor"),
        book_source=str(source_root),
        **settings,
    )
    (stage / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
