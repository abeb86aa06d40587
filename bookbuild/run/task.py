"""One chapter's run, as the build sees it: start its worker, follow it, and judge the result.

`bookbuild.run.worker` describes the files through which the two processes talk.
"""

import errno
import json
import os
import re
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from tqdm import tqdm

from bookbuild.errors import BookError
from bookbuild.parameters import Settings
from bookbuild.record import Record
from bookbuild.run import keys, notebooks, provenance
from bookbuild.run.spec import Spec, code_cells
from bookbuild.run.store import Store, shown

_LOG_LINES = 3  # of a worker that died, in the error
_PROGRESS_TAIL = 400  # characters: enough to hold the last progress bar that a cell wrote


def in_ci() -> bool:
    """Whether this is continuous integration, where a warning or a skipped chapter is an error."""
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


@dataclass(frozen=True)
class Task:
    """A chapter to run."""

    spec: Spec
    settings: Settings
    key: str  # under which its result is cached
    cost: float  # a guess at its seconds on one core, for the order of work


class Run:
    """A task whose worker has been started, in the empty ``folder`` and on ``cores`` cores."""

    def __init__(self, task: Task, folder: Path, cores: int) -> None:
        # On a new machine this builds the font cache, about which a kernel would warn.
        import matplotlib.font_manager  # noqa: F401

        self.name = task.spec.name
        self.cores = cores
        self._task = task
        self._folder = folder
        self._results = folder / "run"

        self._results.mkdir()
        given = json.dumps(_to_inject(task.settings))
        (folder / "parameters.json").write_text(given, encoding="utf-8")
        nbformat.write(task.spec.notebook, folder / "input.ipynb")
        self._started = time.monotonic()
        with (self._results / "kernel.log").open("wb") as log:
            self._worker = subprocess.Popen(
                [sys.executable, "-m", "bookbuild.run.worker", str(folder)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | {"MFCORE_WORKERS": str(cores)},
                start_new_session=True,  # so that it outlives a killed build and can clean up
            )

    def age(self) -> float:
        """The seconds since it started."""
        return time.monotonic() - self._started

    def has_ended(self) -> bool:
        return self._worker.poll() is not None

    def stop(self) -> None:
        self._worker.communicate()  # closes its input, which tells it to stop

    def status(self) -> str:
        """How far it has got, in a few words."""
        text = f"{self.name} {self.age():.0f} s"
        cell = self._cell()
        if cell is None:
            return text
        text += f", cell {cell}/{len(code_cells(self._task.spec.notebook))}"
        counts = re.findall(r"\b\d+/\d+\b", self._read("replicates")[-_PROGRESS_TAIL:])
        if counts:
            text += f", replicate {counts[-1]}"
        return text

    def collect(self, store: Store, commit: str | None) -> Record:
        """Store the run and return its record, or set it aside and raise."""
        self.stop()
        try:
            record = self._accepted_record()
        except BookError as error:
            kept = store.set_aside(self.name, self._results)
            raise BookError(f"{error}\n\nWhat this run wrote is in {shown(kept)}") from None

        (self._results / "kernel.log").unlink()
        record.commit = commit
        record.versions = provenance.versions()
        record.seconds = round(self.age() * self.cores, 1)
        # If a module or an input changed meanwhile, nobody knows which version ran. The record
        # then gets no key, so that it is never reused.
        task = self._task
        if keys.run_key(task.spec, task.settings) == task.key:
            record.key = task.key

        if record.status == "skipped" and store.current(self.name, task.key):
            record.reason += " Its last result is still current, and is kept."
        else:
            store.keep(record)
        return record

    def _accepted_record(self) -> Record:
        """The run's record, with its notebook ready to render. Raises if the run has failed."""
        if self._worker.returncode != 0:
            raise BookError(self._describe_death())
        executed = nbformat.read(self._results / "notebook.ipynb", as_version=4)
        error = notebooks.failure(executed)
        if not (self._results / "record.json").exists():
            raise BookError(f"{self.name}: {error or 'the chapter must call book.finish()'}")

        record = Record.load(self._results)
        if error and record.status != "skipped":  # book.skip() stops a chapter by raising
            raise BookError(f"{self.name}: {error}")
        # With a reader's own parameters a claim may well fail, and they still want the figures.
        if record.status == "failed-checks" and record.kind != "custom":
            raise BookError(record.failed_claims())

        warnings = notebooks.take_stderr(executed)
        if warnings:
            message = f"{self.name} wrote to stderr:\n{textwrap.indent(warnings, '  ')}"
            if in_ci():
                raise BookError(message)
            tqdm.write(message)
        notebooks.stage(self._task.spec, executed, record)
        return record

    def _describe_death(self) -> str:
        """Where a worker ended early, and why, as far as its exit status and its log tell."""
        cell = self._cell()
        where = "before the first cell" if cell is None else f"in code cell {cell}"
        lines = self._read("run/kernel.log").strip().splitlines()
        log = "\n".join(lines[-_LOG_LINES:])

        status = self._worker.returncode
        was_killed = status < 0
        cause = ""
        # After an OSError, the worker exits with its errno.
        if status in (errno.EFBIG, errno.ENOSPC, errno.EDQUOT):
            cause = f"It could not write a file: {os.strerror(status)}."
        elif was_killed or "DeadKernelError" in log:
            cause = "Out of memory?"
        return f"{self.name}: the kernel stopped {where}. {cause}\n{log}"

    def _cell(self) -> int | None:
        """The number of the code cell that is running; None before the first."""
        text = self._read("cell")
        return int(text) if text else None

    def _read(self, name: str) -> str:
        path = self._folder / name
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def _to_inject(settings: Settings) -> dict[str, Any]:
    """The values for papermill to set. The notebook works out the rest from its profile."""
    given = {"profile": "quick"} if settings.is_quick else {}
    return given | {name: settings.values[name] for name in settings.changed}
