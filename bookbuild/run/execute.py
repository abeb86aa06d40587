"""Run chapters side by side, each in its own process, and keep the ones that succeed."""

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

import nbformat
from tqdm import tqdm

from bookbuild.errors import BookError
from bookbuild.parameters import Settings
from bookbuild.record import Record
from bookbuild.run import keys, notebooks, provenance
from bookbuild.run.spec import Spec, code_cells
from bookbuild.run.store import Store, shown

_HEARTBEAT = 30.0  # seconds between progress lines in a log


def share(cost: float, total: float, jobs: int, free: int, last: bool) -> int:
    """The cores for the next chapter: in proportion to its cost, and all that are left if last."""
    return free if last else min(free, max(1, int(jobs * cost / total)))


def in_ci() -> bool:
    """Whether this is continuous integration, where a warning or a skipped chapter is an error."""
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def _cause(status: int, log: str) -> str:
    """Why a worker ended early, as far as its exit status and the end of its log tell."""
    if status in (errno.EFBIG, errno.ENOSPC, errno.EDQUOT):
        return f"It could not write a file: {os.strerror(status)}."
    return "Out of memory?" if status < 0 or "DeadKernelError" in log else ""


@dataclass
class Task:
    """A chapter to run, and then the worker that is running it."""

    spec: Spec
    settings: Settings
    key: str
    cost: float  # a guess at its time on one core, for the order of work

    def start(self, folder: Path, cores: int) -> None:
        # On a new machine this builds the font cache, about which a kernel would warn.
        import matplotlib.font_manager  # noqa: F401

        self.folder, self.cores, settings = folder, cores, self.settings
        given = {"profile": "quick"} if settings.values["profile"] == "quick" else {}
        given |= {name: settings.values[name] for name in settings.changed}
        (folder / "run").mkdir()
        (folder / "parameters.json").write_text(json.dumps(given), encoding="utf-8")
        nbformat.write(self.spec.notebook, folder / "input.ipynb")
        self._start = time.monotonic()
        with (folder / "run" / "kernel.log").open("wb") as log:
            self.worker = subprocess.Popen(
                [sys.executable, "-m", "bookbuild.run.worker", str(folder)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | {"MFCORE_WORKERS": str(cores)},
                start_new_session=True,  # so that it outlives a killed build and can clean up
            )

    def age(self) -> float:
        return time.monotonic() - self._start

    def stop(self) -> None:
        self.worker.communicate()  # closes its input, which tells it to stop

    def status(self) -> str:
        text = f"{self.spec.name} {self.age():.0f} s"
        if cell := self._cell():
            text += f", cell {cell}/{len(code_cells(self.spec.notebook))}"
            if counts := re.findall(r"\b\d+/\d+\b", self._read("replicates")[-400:]):
                text += f", replicate {counts[-1]}"
        return text

    def collect(self, store: Store, commit: str | None) -> Record:
        """Store the run and return its record, or set it aside and raise."""
        self.stop()
        name, folder = self.spec.name, self.folder / "run"
        try:
            record = self._record()
        except BookError as error:
            kept = shown(store.set_aside(name, folder))
            raise BookError(f"{error}\n\nWhat this run wrote is in {kept}") from None
        (folder / "kernel.log").unlink()
        record.commit, record.versions = commit, provenance.versions()
        record.seconds = round(self.age() * self.cores, 1)
        # If a module or an input changed meanwhile, nobody knows which version ran.
        if keys.run_key(self.spec, self.settings) == self.key:
            record.key = self.key
        if record.status == "skipped" and store.current(name, self.key):
            record.reason += " Its last result is still current, and is kept."
        else:
            store.keep(record)
        return record

    def _record(self) -> Record:
        name, folder = self.spec.name, self.folder / "run"
        if self.worker.returncode:
            where = f"in code cell {cell}" if (cell := self._cell()) else "before the first cell"
            log = "\n".join(self._read("run/kernel.log").strip().splitlines()[-3:])
            cause = _cause(self.worker.returncode, log)
            raise BookError(f"{name}: the kernel stopped {where}. {cause}\n{log}")
        executed = nbformat.read(folder / "notebook.ipynb", as_version=4)
        record = Record.load(folder) if (folder / "record.json").exists() else None
        if not (record and record.status == "skipped") and (error := notebooks.failure(executed)):
            raise BookError(f"{name}: {error}")
        if record is None:
            raise BookError(f"{name}: the chapter must call book.finish()")
        if record.status == "failed-checks" and record.kind != "custom":
            raise BookError(record.failed_claims())
        if warnings := notebooks.take_stderr(executed):
            message = f"{name} wrote to stderr:\n{textwrap.indent(warnings, '  ')}"
            if in_ci():
                raise BookError(message)
            tqdm.write(message)
        notebooks.stage(self.spec, executed, record)
        return record

    def _cell(self) -> int:
        """The number of the code cell that is running; 0 before the first."""
        return int(self._read("cell") or 0)

    def _read(self, name: str) -> str:
        path = self.folder / name
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def run(
    tasks: list[Task], store: Store, *, commit: str | None, jobs: int, keep_going: bool
) -> dict[str, Record]:
    """Run the tasks, longest first, on ``jobs`` cores. Each is stored as soon as it succeeds."""
    waiting = sorted(tasks, key=lambda task: -task.cost)
    total = sum(task.cost for task in tasks)
    running: list[Task] = []
    errors: list[str] = []
    records: dict[str, Record] = {}
    # A line that a terminal redraws in place. It is disabled in a log.
    line = tqdm(bar_format="{desc}", file=sys.stdout, leave=False, dynamic_ncols=True, disable=None)
    logged = time.monotonic()
    try:
        while waiting or running:
            while waiting and (free := jobs - sum(task.cores for task in running)):
                task = waiting.pop(0)
                cores = share(task.cost, total, jobs, free, last=not waiting)
                task.start(store.scratch(), cores)
                running.append(task)
                tqdm.write(f"{task.spec.name}: running")
            time.sleep(0.2)
            for task in [task for task in running if task.worker.poll() is not None]:
                running.remove(task)
                done = f"[{len(tasks) - len(waiting) - len(running)}/{len(tasks)}]"
                try:
                    record = task.collect(store, commit)
                except BookError as error:
                    errors.append(str(error))
                    tqdm.write(f"{task.spec.name}: FAILED {done}")
                else:
                    records[record.chapter] = record
                    verdict = "did not run" if record.status == "skipped" else "done"
                    tqdm.write(f"{record.chapter}: {verdict} after {task.age():.0f} s {done}")
            if errors and not keep_going:
                break
            status = "  " + " | ".join(task.status() for task in running)
            line.set_description_str(status)
            if running and line.disable and time.monotonic() - logged > _HEARTBEAT:
                print(status)
                logged = time.monotonic()
    finally:
        line.close()
        for task in running:
            task.stop()
    if errors:
        raise BookError("\n\n".join(errors))
    return records
