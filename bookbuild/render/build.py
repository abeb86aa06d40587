"""Stage the sources and the runs, and build them with warnings as errors."""

import dataclasses
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml

from bookbuild.errors import BookError
from bookbuild.record import Record

_JUPYTER_BOOK = "import bookbuild.startup; from jupyter_book.cli.main import main; main()"
_TEX_PROGRAMS = ["xelatex", "latexmk", "kpsewhich"]
_TEX_FILES = ["tcolorbox.sty", "adjustbox.sty", "tabulary.sty", "pzdr.tfm", "FreeSerif.otf"]
_TEX_ADVICE = (
    "On Debian or Ubuntu: apt-get install texlive-xetex texlive-latex-extra "
    "texlive-fonts-recommended fonts-freefont-otf latexmk\n"
    "Elsewhere, install a full TeX Live or MacTeX. The HTML book needs none of this."
)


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
    require_tex()
    with _built("latex", source_root, records, out_file.parent, book_label=label) as folder:
        command = ["latexmk", "-norc", "-xelatex", "-interaction=nonstopmode", "-halt-on-error"]
        result = run([*command, "book.tex"], folder)
        log_file = folder / "book.log"
        log = log_file.read_text("utf-8", "replace") if log_file.exists() else ""
        if result.returncode:
            error = re.search(r"^! .*(\n.*){0,8}", log, re.MULTILINE)
            raise BookError(f"LaTeX failed:\n{error[0] if error else result.stdout[-2000:]}")
        for flaw in _flaws(log):
            print(f"warning: {flaw}", file=sys.stderr)
        shutil.move(folder / "book.pdf", out_file)


def require_tex() -> None:
    """Raise `BookError`, saying what to install, unless the PDF can be typeset here."""
    missing = [name for name in _TEX_PROGRAMS if shutil.which(name) is None]
    missing = missing or [name for name in _TEX_FILES if not _tex_has(name)]
    if missing:
        raise BookError(f"The PDF needs TeX, and lacks {', '.join(missing)}.\n{_TEX_ADVICE}")


def _tex_has(name: str) -> bool:
    if run(["kpsewhich", name]).returncode == 0:
        return True
    # Debian keeps OpenType fonts outside the TeX tree.
    return shutil.which("fc-list") is not None and name in run(["fc-list", ":", "file"]).stdout


def _flaws(log: str) -> list[str]:
    """What LaTeX typeset badly without stopping."""
    absent = sorted(set(re.findall(r"Missing character: There is no (.+?) in font", log)))
    wide = re.findall(r"Overfull \\hbox \((\d+)\.\d+pt too wide\).*\n(.*)", log)
    lost = re.findall(r"[Rr]eference `([^']+)' on page \S+ undefined", log.replace("\n", ""))
    return [
        *(f"the PDF's fonts lack the character {character}" for character in absent),
        *(f"a line of the PDF is {pt} pt too wide: {text}" for pt, text in wide if int(pt) >= 20),
        *(f"a link in the PDF leads nowhere: {label}" for label in sorted(set(lost))),
    ]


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
    plain = re.sub(r"\x1b\[[0-9;]*m", "", output).split("Output Path:")[-1].partition("\n")[2]
    return plain.split("Traceback (most recent call last)")[0].strip() or output[-3000:]


def _stage(source_root: Path, records: Sequence[Record], stage: Path, **settings: str) -> None:
    for name in ("chapters", "docs"):
        if (source_root / name).is_dir():
            shutil.copytree(source_root / name, stage / name, ignore=shutil.ignore_patterns(".*"))
    for name in ("_toc.yml", "CHANGELOG.md"):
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


def run(command: list[str], cwd: Path | None = None, **env: str) -> subprocess.CompletedProcess:
    """Run a tool to its end, with all that it prints in ``stdout``."""
    return subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {"PYTHONUTF8": "1", **env},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
