"""Where a result came from: the commit, and the versions of the packages that made it."""

import importlib.metadata
import platform
import re
import subprocess
from functools import cache
from pathlib import Path

PACKAGES = ("mfcore", "mfstudies", "bookbuild")

# The packages that shape the figures, whose versions are printed with them.
_REPORTED = (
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
)


def commit(source_root: Path) -> str | None:
    """The commit of a checkout or of a ``git archive``; None if there is no telling.

    It ends in "-dirty" if a chapter or a package has changes that are not committed.
    """
    if not (source_root / ".git").exists():
        return _archived_commit(source_root)
    try:
        head = _git(source_root, "rev-parse", "HEAD")
        edits = _git(source_root, "status", "--porcelain", "--", "chapters", *PACKAGES)
    except (OSError, subprocess.CalledProcessError):
        return None
    return f"{head}-dirty" if edits else head


def versions() -> dict[str, str]:
    """The versions of Python and of the packages that shape the figures."""
    import mfcore

    # An editable install would report the version that it had when it was made.
    known = installed() | {"mfcore": mfcore.__version__}
    reported = {name: known[name] for name in _REPORTED if name in known}
    return {"python": platform.python_version()} | reported


@cache
def installed() -> dict[str, str]:
    """The version of every installed package, by its name in lower case."""
    found: dict[str, str] = {}
    for distribution in importlib.metadata.distributions():
        metadata = distribution.metadata
        if metadata and "Name" in metadata:
            # Of two copies, the first on the path is the one that is imported.
            found.setdefault(metadata["Name"].lower(), metadata["Version"])
    return found


def _archived_commit(source_root: Path) -> str | None:
    """The commit that ``git archive`` wrote into ``.git_archival.txt``."""
    archival = source_root / ".git_archival.txt"
    if not archival.exists():
        return None
    text = archival.read_text(encoding="utf-8")
    found = re.search(r"^node: ([0-9a-f]{40,})", text, re.MULTILINE)
    return found[1] if found else None


def _git(folder: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    return subprocess.check_output(command, stderr=subprocess.DEVNULL).decode().strip()
