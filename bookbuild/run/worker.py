"""The process that runs one notebook with papermill: ``python -m bookbuild.run.worker FOLDER``.

It talks to the build through files in FOLDER:

- ``input.ipynb`` and ``parameters.json`` say what to run.
- ``cell`` has the number of the running cell, and ``replicates`` that cell's progress bars.
- ``run/`` receives the executed notebook, the figures and the record.

When its standard input closes, as it does however the build ends, it stops its kernel and
everything that the kernel started.
"""

import contextlib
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
# POT's switches for array libraries that no chapter hands it. It would import each for seconds.
_POT_WITHOUT = (
    "POT_BACKEND_DISABLE_JAX",
    "POT_BACKEND_DISABLE_PYTORCH",
    "POT_BACKEND_DISABLE_TENSORFLOW",
    "POT_BACKEND_DISABLE_CUPY",
)
# glibc's settings for keeping freed memory, in bytes; other systems ignore them. By default it
# returns large arrays to the system, and the next ones then cost a page fault for every 4 KB.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
# Seconds to wait for the kernel to start, or for the output of a cell that has finished. A busy
# machine can exceed papermill's 60 and 4. A kernel that has died is noticed at once regardless.
_PATIENCE = 300
# Bytes in the name of the folder for the kernel's sockets, whose whole path may have about 104.
_LONGEST_SOCKET_FOLDER = 90
_GRACE = 2  # seconds that a process has to end, before it is killed


class Worker:
    """Runs the notebook in ``folder``, and leaves no process behind."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._private = Path(tempfile.mkdtemp(prefix="book"))  # for IPython's files and sockets
        self._kernels: list[psutil.Process] = []
        self._cells_started = 0

    def run(self) -> None:
        """Run the notebook. A failing cell is left in the notebook for the build to report."""
        threading.Thread(target=self._end_with_the_build, daemon=True).start()
        self._prepare_environment()
        notebook = nbformat.read(self._folder / "input.ipynb", as_version=4)
        parameters = json.loads((self._folder / "parameters.json").read_text(encoding="utf-8"))
        # papermill treats this path as a format string.
        output = str(self._folder / "run" / "notebook.ipynb").replace("{", "{{").replace("}", "}}")
        try:
            papermill.execute_notebook(
                notebook,
                output,
                parameters=parameters,
                kernel_name="python3",
                progress_bar=False,
                request_save_on_cell_execute=False,
                start_timeout=_PATIENCE,
                iopub_timeout=_PATIENCE,
                record_timing=False,
                config=self._kernel_config(),
                on_cell_execute=self._note_cell,
            )
        except papermill.PapermillExecutionError:
            pass
        finally:
            self._clean_up()

    def _prepare_environment(self) -> None:
        """Make the kernel, which inherits our environment, behave alike on every machine."""
        startup = self._private / "profile_default" / "startup"
        startup.mkdir(parents=True)
        (startup / "book.py").write_text("import bookbuild.startup")

        os.environ.pop("MPLBACKEND", None)
        os.environ.update(dict.fromkeys(_ONE_THREAD, "1"))
        os.environ.update(dict.fromkeys(_POT_WITHOUT, "1"))
        os.environ.update(_KEEP_MEMORY)
        os.environ.update(
            {
                OUTPUT_VARIABLE: str(self._folder / "run"),
                "MFCORE_PROGRESS": str(self._folder / "replicates"),
                "JUPYTER_PATH": str(Path(sys.prefix, "share", "jupyter")),  # this Python's kernel
                "IPYTHONDIR": str(self._private),  # without the reader's start-up files
                "MATPLOTLIBRC": os.devnull,  # and without their style
                "JAX_PLATFORMS": "cpu",
                "PYTHONHASHSEED": "0",
            }
        )

    def _kernel_config(self) -> Config:
        config = Config({"KernelManager": {"connection_file": str(self._private / "kernel.json")}})
        is_short = len(os.fsencode(self._private)) < _LONGEST_SOCKET_FOLDER
        if sys.platform != "win32" and is_short:
            # Kernels that start together can pick the same TCP port; socket files cannot collide.
            config.KernelManager.update(transport="ipc", ip=str(self._private / "k"))
        return config

    def _note_cell(self, cell: nbformat.NotebookNode, **_: Any) -> None:
        """papermill calls this before each code cell."""
        if not self._kernels:
            self._kernels = psutil.Process().children()
        (self._folder / "replicates").write_text("")
        if "injected-parameters" not in cell.metadata.get("tags", []):
            self._cells_started += 1
            (self._folder / "cell").write_text(str(self._cells_started))

    def _end_with_the_build(self) -> None:
        os.read(0, 1)  # returns when standard input closes
        self._clean_up()
        os._exit(1)

    def _clean_up(self) -> None:
        _stop(self._kernels)
        shutil.rmtree(self._private, ignore_errors=True)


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
    _, survivors = psutil.wait_procs(processes, timeout=_GRACE)
    for process in survivors:
        with contextlib.suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    try:
        Worker(Path(sys.argv[1])).run()
    except OSError as error:
        # The log may be what cannot be written, so the status carries the cause too.
        with contextlib.suppress(OSError):
            print(error, file=sys.stderr, flush=True)
        os._exit(error.errno or 1)
