"""The code that built the book, as a source archive and a wheel that the site offers."""

import gzip
import io
import sys
import tarfile
import tempfile
from pathlib import Path

from bookbuild.errors import BookError
from bookbuild.files import under, write_atomically
from bookbuild.identity import Site
from bookbuild.render.programs import run
from bookbuild.run import provenance
from mfcore import __version__

FOLDER = "downloads"  # of the site

# Only these go in the archive, so that data which a reader keeps in the checkout are not published.
_FILES = (
    ".gitattributes",
    ".gitignore",
    "CHANGELOG.md",
    "CITATION.cff",
    "LICENSE",
    "Makefile",
    "README.md",
    "_config.yml",
    "_toc.yml",
    "chapters/ruff.toml",
    "eslint.config.*",
    "mfcore/figures/book.mplstyle",
    "package*.json",
    "pyproject.toml",
    "requirements*.txt",
)
_WHOLE_FOLDERS = (".binder", ".ci", "docs/images", "mfstudies/stored", "published", "tests")
# Of these folders, only the files that have one of the suffixes.
_CODE_FOLDERS = (".github", "benchmarks", "bookbuild", "chapters", "docs", "mfcore", "mfstudies")
_SUFFIXES = (".py", ".typed", ".ipynb", ".md", ".bib", ".js", ".css", ".html", ".sty", ".yml")

_EPOCH = 315532800  # 1980, the earliest date that a wheel can hold


def wheel_name(version: str) -> str:
    return f"mfcore-{version}-py3-none-any.whl"


def archive_name(version: str) -> str:
    return f"mfcore-{version}-source.tar.gz"


def install_command(site: Site) -> str:
    """The commands after which a downloaded notebook runs.

    The wheel is at the site's address, or else in the current folder. Without the first line, pip
    would keep an older build that has the same version number.
    """
    url = site.url(f"{FOLDER}/{wheel_name(__version__)}")
    if url:
        wheel = url
        with_extras = f"mfcore[notebooks] @ {url}"
    else:
        wheel = f"./{wheel_name(__version__)}"
        with_extras = f"{wheel}[notebooks]"
    return (
        f'python -m pip install --force-reinstall --no-deps --no-cache-dir "{wheel}"\n'
        f'python -m pip install "{with_extras}" jupyterlab'
    )


def listing(source_root: Path) -> list[Path]:
    """The project's files, relative to its top."""
    found: set[Path] = set()
    for pattern in _FILES:
        found.update(source_root.glob(pattern))
    for folder in _WHOLE_FOLDERS:
        found.update(under(source_root / folder))
    for folder in _CODE_FOLDERS:
        found.update(path for path in under(source_root / folder) if path.suffix in _SUFFIXES)
    return sorted(path.relative_to(source_root) for path in found if path.is_file())


def write(source_root: Path, version: str, folder: Path) -> None:
    """Put the archive, and the wheel that is built from it, in ``folder``. No network is used."""
    files = {path.as_posix(): (source_root / path).read_bytes() for path in listing(source_root)}
    commit = provenance.commit(source_root)
    if commit and not commit.endswith("-dirty"):
        files[".git_archival.txt"] = f"node: {commit}\n".encode()
    write_atomically(folder / archive_name(version), _archive(files, f"mfcore-{version}"))
    _build_wheel(files, folder.absolute() / wheel_name(version))


def _archive(files: dict[str, bytes], top: str) -> bytes:
    """A ``.tar.gz`` that holds no date or owner, so that the same files give the same bytes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size = len(content)
            member.mtime = _EPOCH
            is_script = content.startswith(b"#!")
            member.mode = 0o755 if is_script else 0o644
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), compresslevel=6, mtime=0)


def _build_wheel(files: dict[str, bytes], wheel: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:  # setuptools litters the folder it builds in
        for name, content in files.items():
            write_atomically(Path(scratch, name), content)
        code = f"from setuptools import build_meta as b; b.build_wheel({str(wheel.parent)!r})"
        result = run([sys.executable, "-c", code], Path(scratch), SOURCE_DATE_EPOCH=str(_EPOCH))
        if result.returncode or not wheel.exists():
            raise BookError(f"setuptools did not build {wheel.name}:\n{result.stdout[-2000:]}")
