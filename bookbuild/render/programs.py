"""Run another program, such as Jupyter Book, setuptools or LaTeX."""

import os
import subprocess
from pathlib import Path


def run(command: list[str], cwd: Path | None = None, **env: str) -> subprocess.CompletedProcess:
    """Run a program to its end, with all that it prints in ``stdout``."""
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
