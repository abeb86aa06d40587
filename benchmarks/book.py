"""The whole book, from an empty build directory."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

from .measure import Case, Measurement


@dataclass(frozen=True)
class ColdBook(Case):
    """The wall-clock time of `python -m bookbuild`, in the current directory."""

    profile: str
    one_core = False

    def measure(self, with_peers: bool) -> Measurement:
        with tempfile.TemporaryDirectory() as folder:
            options = ["--profile", self.profile, "--build-dir", folder]
            start = time.perf_counter()
            subprocess.run([sys.executable, "-m", "bookbuild", *options], check=True)
            seconds = time.perf_counter() - start
        return Measurement(f"The book from nothing, {self.profile} profile, every core", seconds)
