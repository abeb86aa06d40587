"""Make ``.venv`` from ``requirements.txt``, unless it is up to date. The Makefile runs this first.

It needs only the standard library, and starts on old Pythons so that it can say they are too old.
"""

import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path

VENV = Path(".venv")
PYTHON = str(VENV / "bin" / "python")
# This holds a digest of what was last installed.
_INSTALLED = VENV / ".installed"
# This exists while .venv is being made, so that the next attempt can tell if that was interrupted.
_UNFINISHED = Path(".venv.unfinished")
_OLDEST_PYTHON = (3, 11)


def main() -> None:
    """Set up the environment of the checkout in the current folder."""
    reason = unsupported(sys.platform, platform.machine())
    if reason:
        sys.exit(f"error: {reason}")
    import fcntl  # Windows has none

    with open("requirements.txt", "rb") as requirements:
        fcntl.flock(requirements, fcntl.LOCK_EX)  # a second make waits for the first
        # The project is installed by its path, so a checkout that has moved is installed again.
        wanted = hashlib.sha256(requirements.read() + os.getcwdb()).hexdigest()
        installed = _INSTALLED.read_text() if _INSTALLED.exists() else ""
        if installed == wanted and os.path.exists(PYTHON):
            return
        if _UNFINISHED.exists() or not _is_recent(PYTHON):
            _create()
        _install()
        _INSTALLED.write_text(wanted)


def unsupported(system: str, machine: str) -> str:
    """Why this cannot work on such a machine; empty if it can."""
    if system == "win32":
        return 'make does not work on Windows. Use WSL, or see "Without make" in docs/rerunning.md.'
    if system == "darwin" and machine == "x86_64":
        return (
            "the book needs JAX, which has no build for an Intel Mac or an Intel Python. Use Linux "
            'or Apple silicon. The library alone does install: pip install ".[plot]"'
        )
    return ""


def _create() -> None:
    if not _is_recent(sys.executable):
        sys.exit(
            f"error: this needs Python 3.11 or later, and {sys.executable} is "
            f"{platform.python_version()}. Name another, as in: make book PYTHON=python3.12"
        )
    _UNFINISHED.touch()
    if not _succeeds(sys.executable, "-m", "venv", "--clear", str(VENV)):
        sys.exit("error: could not make .venv. On Debian and Ubuntu, install python3-venv.")
    _UNFINISHED.unlink()


def _install() -> None:
    print("Installing requirements.txt into .venv. This takes a few minutes.", flush=True)
    # A .venv that the reader made, with uv for example, may have no pip.
    subprocess.call([PYTHON, "-m", "ensurepip"], stdout=subprocess.DEVNULL)
    options = ["--quiet", "--disable-pip-version-check"]
    if not _succeeds(PYTHON, "-m", "pip", "install", *options, "-r", "requirements.txt"):
        sys.exit(
            "error: pip could not install requirements.txt. Run make again to resume. "
            "If pip itself is broken, delete .venv first."
        )


def _is_recent(python: str) -> bool:
    """Whether the interpreter exists, starts, and is new enough."""
    test = f"import sys; sys.exit(sys.version_info < {_OLDEST_PYTHON})"
    return os.path.exists(python) and _succeeds(python, "-c", test)


def _succeeds(*command: str) -> bool:
    return subprocess.call(command) == 0


if __name__ == "__main__":
    main()
