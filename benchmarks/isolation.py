"""Measure a case in a fresh process, with the code of this checkout or of another commit."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .measure import Case, Measurement

CHECKOUT = Path(__file__).resolve().parents[1]

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "VECLIB_MAXIMUM_THREADS": "1"}


def export(commit: str, tree: Path) -> None:
    """Fill the folder `tree` with the files of `commit`, but with the present benchmarks."""
    archive = subprocess.check_output(["git", "archive", "--end-of-options", commit], cwd=CHECKOUT)
    subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
    shutil.copytree(CHECKOUT / "benchmarks", tree / "benchmarks", dirs_exist_ok=True)


def measure(case: Case, tree: Path, with_peers: bool) -> Measurement:
    """Measure `case` in a new process, which imports the packages in the folder `tree`."""
    environment = dict(os.environ)
    search_path = [str(tree), environment.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
    if case.one_core:
        environment |= ONE_THREAD

    with tempfile.TemporaryDirectory() as folder:
        # The request goes out in this file, and the measurement comes back in it.
        message = Path(folder) / "message.pickle"
        message.write_bytes(pickle.dumps((case, with_peers)))
        command = [sys.executable, "-m", "benchmarks.isolation", str(message)]
        subprocess.run(command, cwd=tree, env=environment, stdout=sys.stderr, check=True)
        return pickle.loads(message.read_bytes())


def _answer(message: Path) -> None:
    """What the new process does."""
    case, with_peers = pickle.loads(message.read_bytes())
    # JAX ignores the limits on threads, so the process is also pinned where the system allows it.
    if case.one_core and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    message.write_bytes(pickle.dumps(case.measure(with_peers)))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
