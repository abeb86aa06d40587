"""The keys of the cache: digests of everything that a run, or the rendered book, depends on."""

import importlib.util
import os
import platform
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bookbuild.files import contents, digest, is_source, sha256, under
from bookbuild.parameters import Settings
from bookbuild.record import Record
from bookbuild.run import provenance
from bookbuild.run.spec import Spec, code_cells

# The site's stylesheets and scripts. They hold no Python, and only the renderer reads them.
_SITE_ASSETS = "bookbuild/render/static/"
# What the renderer reads, besides the packages and the top-level files. The tests count, since the
# site offers its source.
_RENDERED_FOLDERS = (
    "chapters",
    "docs",
    "tests",
    "benchmarks",
    "published",
    "_static",
    "_templates",
)


def run_key(spec: Spec, settings: Settings) -> str:
    """A digest of the chapter's code, parameters and input files, our packages and the environment.

    Every file of the packages counts, whether or not the chapter seems to import it. An edit then
    reruns some chapters needlessly, but it can never leave a stale figure in the book.
    """
    code = [cell.source for cell in code_cells(spec.notebook)]
    files = _package_files()
    runnable = {name: files[name] for name in files if not name.startswith(_SITE_ASSETS)}
    return digest(code, settings.values, _input_files(spec, settings), runnable, _environment())


def render_key(source_root: Path, records: Iterable[Record], banner: str) -> str:
    """A digest of everything that the renderer reads."""
    sources = [source_root / name for name in _RENDERED_FOLDERS]
    for path in sorted(source_root.iterdir()):
        if path.is_file() and is_source(path.name):
            sources.append(path)
    settings = {name: value for name, value in os.environ.items() if name.startswith("BOOK_")}
    can_fetch_mathjax = shutil.which("npm") is not None
    return digest(
        {path.name: contents(path) for path in sources},
        _package_files(),
        [_shown_of(record) for record in records],
        banner,
        _environment(),
        can_fetch_mathjax,
        settings,
    )


def _package_files() -> dict[str, str]:
    """A digest of each file of our packages, under a name such as ``mfcore/bounds.py``."""
    found = {}
    for package in provenance.PACKAGES:
        folder = _package_folder(package)
        for file in under(folder, follow_links=True):
            name = Path(package, file.relative_to(folder)).as_posix()
            found[name] = sha256(file)
    return found


def _package_folder(package: str) -> Path:
    """The copy of the package that a kernel started in the current folder will import."""
    local = Path(package)
    if (local / "__init__.py").exists():
        return local
    installed = importlib.util.find_spec(package)
    if installed is None or installed.origin is None:
        return local
    return Path(installed.origin).parent


def _input_files(spec: Spec, settings: Settings) -> dict[str, str]:
    """A digest of each file or folder that a parameter names."""
    found = {}
    for name, value in settings.values.items():
        if spec.schema.limit(name) is not None:  # it is a number, or one of a list of words
            continue
        items = value if isinstance(value, list | tuple) else [value]
        for item in items:
            if not isinstance(item, str):
                continue
            path = os.path.expanduser(item)
            if os.path.exists(path):
                found[item] = contents(Path(path))
    return found


def _shown_of(record: Record) -> list[Any]:
    """All of a run that can reach a page: not how long it took, nor where it is stored."""
    fields = asdict(record)
    del fields["seconds"]
    del fields["folder"]
    return [fields, contents(record.folder, but=["record.json"])]


def _environment() -> list[Any]:
    system = [platform.python_version(), platform.system(), platform.machine()]
    return [system, provenance.installed()]
