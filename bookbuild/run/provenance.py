"""What a result depends on: digests for the cache, and the commit and versions for the record."""

import importlib.metadata
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from bookbuild.files import contents, digest, is_source
from bookbuild.parameters import Settings
from bookbuild.record import Record
from bookbuild.run import imports
from bookbuild.run.spec import Spec, code_cells

_PACKAGE = Path(__file__).resolve().parents[1]
_REPORTED = [
    "mfcore",
    "numpy",
    "scipy",
    "pot",
    "mpmath",
    "jax",
    "optax",
    "tokenizers",
    "pandas",
    "matplotlib",
    "papermill",
]


def run_key(spec: Spec, settings: Settings) -> str:
    """A digest of the chapter's code, parameters, input files, imports and environment."""
    inputs = {}
    for name, value in settings.values.items():
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, str) and spec.schema.limit(name) is None:
                path = os.path.expanduser(item)
                if os.path.exists(path):
                    inputs[item] = contents(Path(path))
    code = [cell.source for cell in code_cells(spec.notebook)]
    modules = imports.closure([*code, "import bookbuild.run.worker"])
    packages = [path.parent for path in modules.values() if path.name == "__init__.py"]
    return digest(
        code,
        settings.values,
        inputs,
        {name: contents(path) for name, path in modules.items()},
        {file.name: contents(file) for folder in packages for file in folder.glob("*.npz")},
        contents(_PACKAGE / "figure" / "static"),
        _environment(),
    )


def render_key(source_root: Path, records: Iterable[Record], label: str) -> str:
    """A digest of everything that the renderer reads."""
    names = ("chapters", "docs", "tests", "benchmarks", "published")  # the site offers its source
    folders = [source_root / name for name in (*names, "_static", "_templates")]
    top_level = sorted(p for p in source_root.iterdir() if p.is_file() and is_source(p.name))
    return digest(
        [contents(path) for path in (*folders, *top_level, *map(imports.folder, imports.PACKAGES))],
        [
            (asdict(r) | {"seconds": 0, "folder": ""}, contents(r.folder, but=["record.json"]))
            for r in records
        ],
        label,
        _environment(),
        shutil.which("npm") is not None,
        {name: value for name, value in os.environ.items() if name.startswith("BOOK_")},
    )


def commit(source_root: Path) -> str | None:
    """The commit of a checkout or of a ``git archive``; None if there is no telling."""
    if not (source_root / ".git").exists():
        archival = source_root / ".git_archival.txt"
        text = archival.read_text(encoding="utf-8") if archival.exists() else ""
        found = re.search(r"^node: ([0-9a-f]{40,})", text, re.MULTILINE)
        return found[1] if found else None
    try:
        head = _git(source_root, "rev-parse", "HEAD")
        edits = _git(source_root, "status", "--porcelain", "--", "chapters", *imports.PACKAGES)
    except (OSError, subprocess.CalledProcessError):
        return None
    return f"{head}-dirty" if edits else head


def versions() -> dict[str, str]:
    """The versions of Python and of the packages that shape the figures."""
    import mfcore

    # An editable install would report the version that it had when it was made.
    installed = _installed() | {"mfcore": mfcore.__version__}
    return {"python": platform.python_version()} | {
        name: installed[name] for name in _REPORTED if name in installed
    }


def _git(folder: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    return subprocess.check_output(command, stderr=subprocess.DEVNULL).decode().strip()


@cache
def _installed() -> dict[str, str]:
    found: dict[str, str] = {}
    for distribution in importlib.metadata.distributions():
        metadata = distribution.metadata
        if metadata and "Name" in metadata:
            found.setdefault(metadata["Name"].lower(), metadata["Version"])
    return found


def _environment() -> list[Any]:
    return [platform.python_version(), platform.system(), platform.machine(), _installed()]
