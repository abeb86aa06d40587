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
from bookbuild.render.build import run
from bookbuild.run import provenance
from mfcore import __version__

FOLDER = "downloads"  # of the site

# Only these go in the archive, so that data which a reader keeps in the checkout are not published.
_FOLDERS = ".binder .ci .github benchmarks bookbuild chapters docs mfcore mfstudies published tests"
_AT_THE_TOP = (
    ".gitattributes .gitignore CHANGELOG.md CITATION.cff LICENSE Makefile README.md _config.yml "
    "_toc.yml eslint.config.* package*.json pyproject.toml requirements*.txt"
)
_SUFFIXES = {
    ".py",
    ".typed",
    ".ipynb",
    ".md",
    ".bib",
    ".js",
    ".mjs",
    ".css",
    ".html",
    ".sty",
    ".yml",
}
_WHOLE = (".binder/", ".ci/", "docs/images/", "mfstudies/stored/", "published/", "tests/")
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
    wheel = url or f"./{wheel_name(__version__)}"
    extras = f"mfcore[notebooks] @ {url}" if url else f"{wheel}[notebooks]"
    return (
        f'python -m pip install --force-reinstall --no-deps --no-cache-dir "{wheel}"\n'
        f'python -m pip install "{extras}" jupyterlab'
    )


def listing(source_root: Path) -> list[Path]:
    """The project's files, relative to its top."""
    found = [path for pattern in _AT_THE_TOP.split() for path in source_root.glob(pattern)]
    for path in (path for top in _FOLDERS.split() for path in under(source_root / top)):
        if path.suffix in _SUFFIXES or path.relative_to(source_root).as_posix().startswith(_WHOLE):
            found.append(path)
    return sorted(path.relative_to(source_root) for path in found if path.is_file())


def write(source_root: Path, version: str, folder: Path) -> None:
    """Put the archive, and the wheel that is built from it, in ``folder``. No network is used."""
    files = {path.as_posix(): (source_root / path).read_bytes() for path in listing(source_root)}
    commit = provenance.commit(source_root)
    if commit and not commit.endswith("-dirty"):
        files[".git_archival.txt"] = f"node: {commit}\n".encode()

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"mfcore-{version}/{name}")
            member.size, member.mtime = len(content), _EPOCH
            member.mode = 0o755 if content.startswith(b"#!") else 0o644
            archive.addfile(member, io.BytesIO(content))
    write_atomically(folder / archive_name(version), gzip.compress(buffer.getvalue(), 6, mtime=0))
    _build_wheel(files, folder.absolute() / wheel_name(version))


def _build_wheel(files: dict[str, bytes], wheel: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:  # setuptools litters the folder it builds in
        for name, content in files.items():
            write_atomically(Path(scratch, name), content)
        code = f"from setuptools import build_meta as b; b.build_wheel({str(wheel.parent)!r})"
        result = run([sys.executable, "-c", code], Path(scratch), SOURCE_DATE_EPOCH=str(_EPOCH))
        if result.returncode or not wheel.exists():
            raise BookError(f"setuptools did not build {wheel.name}:\n{result.stdout[-2000:]}")
