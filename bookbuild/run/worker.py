"""The process that runs one notebook with papermill: ``python -m bookbuild.run.worker FOLDER``.

It reads ``input.ipynb`` and ``parameters.json`` in FOLDER, and the run's files go to
``FOLDER/run``. When its standard input closes, as it does however the build ends, it stops its
kernel and everything that the kernel started.
"""

import contextlib
import itertools
import json
import os
import shutil
import signal
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import bookbuild.startup  # noqa: F401

# isort: split
import nbformat
import papermill
import psutil
from traitlets.config import Config

from bookbuild.record import OUTPUT_VARIABLE

# Sums come out the same on any number of cores only if each library keeps to one thread. Cores are
# used through MFCORE_WORKERS instead. PJRT_NPROC sizes the thread pool of JAX.
_ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "PJRT_NPROC",
    "RAYON_NUM_THREADS",
)
# Seconds to wait for the kernel to start, or for the output of a cell that has finished. A busy
# machine can exceed papermill's 60 and 4. A kernel that has died is noticed at once regardless.
_PATIENCE = 300


def main(folder: Path) -> None:
    """Run the notebook. A failing cell is left in the notebook for the build to report."""
    private = Path(tempfile.mkdtemp(prefix="book"))
    kernels: list[psutil.Process] = []
    numbers = itertools.count(1)

    def clean_up() -> None:
        _stop(kernels)
        shutil.rmtree(private, ignore_errors=True)

    def follow_the_build() -> None:
        os.read(0, 1)
        clean_up()
        os._exit(1)

    def note_cell(cell: nbformat.NotebookNode, **_: Any) -> None:
        kernels[:] = kernels or psutil.Process().children()
        (folder / "replicates").write_text("")
        if "injected-parameters" not in cell.metadata.get("tags", []):
            (folder / "cell").write_text(str(next(numbers)))

    threading.Thread(target=follow_the_build, daemon=True).start()
    (startup := private / "profile_default" / "startup").mkdir(parents=True)
    (startup / "book.py").write_text("import bookbuild.startup")  # Altair loads that grammar too
    os.environ.pop("MPLBACKEND", None)
    os.environ.update(dict.fromkeys(_ONE_THREAD, "1"))
    os.environ.update(
        {
            OUTPUT_VARIABLE: str(folder / "run"),
            "MFCORE_PROGRESS": str(folder / "replicates"),
            "JUPYTER_PATH": str(Path(sys.prefix, "share", "jupyter")),  # this interpreter's kernel
            "IPYTHONDIR": str(private),  # without the reader's start-up files
            "MATPLOTLIBRC": os.devnull,  # and without their style
            "JAX_PLATFORMS": "cpu",
            "PYTHONHASHSEED": "0",
        }
    )
    config = Config({"KernelManager": {"connection_file": str(private / "kernel.json")}})
    if sys.platform != "win32" and len(os.fsencode(private)) < 90:
        # Kernels that start together can pick the same TCP port; socket files cannot collide.
        config.KernelManager.update(transport="ipc", ip=str(private / "k"))
    try:
        papermill.execute_notebook(
            nbformat.read(folder / "input.ipynb", as_version=4),
            # papermill treats the path as a format string
            str(folder / "run" / "notebook.ipynb").replace("{", "{{").replace("}", "}}"),
            parameters=json.loads((folder / "parameters.json").read_text(encoding="utf-8")),
            kernel_name="python3",
            progress_bar=False,
            request_save_on_cell_execute=False,
            start_timeout=_PATIENCE,
            iopub_timeout=_PATIENCE,
            record_timing=False,
            config=config,
            on_cell_execute=note_cell,
        )
    except papermill.PapermillExecutionError:
        pass
    finally:
        clean_up()


def _stop(kernels: list[psutil.Process]) -> None:
    """End the kernel and its workers: gently first, so that joblib can free its shared memory."""
    processes = psutil.Process().children(recursive=True)
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.terminate()
    if sys.platform != "win32":
        for kernel in kernels:  # a kernel that died leaves its workers in its process group
            with contextlib.suppress(OSError):
                os.killpg(kernel.pid, signal.SIGTERM)
    for process in psutil.wait_procs(processes, timeout=2)[1]:
        with contextlib.suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except OSError as error:
        # The log may be what cannot be written, so the status carries the cause too.
        with contextlib.suppress(OSError):
            print(error, file=sys.stderr, flush=True)
        os._exit(error.errno or 1)
