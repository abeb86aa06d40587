"""Run chapters side by side, longest first, and keep each one as soon as it succeeds."""

import sys
import time

from tqdm import tqdm

from bookbuild.errors import BookError
from bookbuild.record import Record
from bookbuild.run.store import Store
from bookbuild.run.task import Run, Task

_POLL = 0.2  # seconds between looks at the workers
_HEARTBEAT = 30.0  # seconds between progress lines in a log


def share(cost: float, total: float, jobs: int, free: int, last: bool) -> int:
    """The cores for the next chapter: in proportion to its cost, and all that are left if last.

    ``total`` is the cost of all the chapters. Of the build's ``jobs`` cores, ``free`` are idle.
    """
    if last:
        return free
    proportional = int(jobs * cost / total)
    return min(free, max(1, proportional))


class Schedule:
    """Runs the tasks on ``jobs`` cores, and puts their results in the store."""

    def __init__(self, tasks: list[Task], store: Store, commit: str | None, jobs: int) -> None:
        self._tasks = tasks
        self._store = store
        self._commit = commit
        self._jobs = jobs
        self._waiting = sorted(tasks, key=lambda task: task.cost, reverse=True)
        self._running: list[Run] = []
        self._records: dict[str, Record] = {}
        self._errors: list[str] = []

    def run(self, *, keep_going: bool) -> dict[str, Record]:
        """The record of each chapter. If any fail, their errors are raised together."""
        progress = _Progress()
        try:
            while self._waiting or self._running:
                self._start_what_fits()
                time.sleep(_POLL)
                for run in list(self._running):
                    if run.has_ended():
                        self._collect(run)
                if self._errors and not keep_going:
                    break
                progress.show(self._running)
        finally:
            progress.close()
            for run in self._running:
                run.stop()
        if self._errors:
            raise BookError("\n\n".join(self._errors))
        return self._records

    def _start_what_fits(self) -> None:
        total = sum(task.cost for task in self._tasks)
        free = self._jobs - sum(run.cores for run in self._running)
        while self._waiting and free > 0:
            task = self._waiting.pop(0)
            cores = share(task.cost, total, self._jobs, free, last=not self._waiting)
            self._running.append(Run(task, self._store.scratch(), cores))
            free -= cores
            tqdm.write(f"{task.spec.name}: running")

    def _collect(self, run: Run) -> None:
        self._running.remove(run)
        ended = len(self._tasks) - len(self._waiting) - len(self._running)
        count = f"[{ended}/{len(self._tasks)}]"
        try:
            record = run.collect(self._store, self._commit)
        except BookError as error:
            self._errors.append(str(error))
            tqdm.write(f"{run.name}: FAILED {count}")
            return
        self._records[run.name] = record
        verdict = "did not run" if record.status == "skipped" else "done"
        tqdm.write(f"{run.name}: {verdict} after {run.age():.0f} s {count}")


class _Progress:
    """What is running: one line that a terminal redraws, or a line now and then in a log."""

    def __init__(self) -> None:
        # With disable=None, tqdm turns itself off when the output is not a terminal.
        self._line = tqdm(
            bar_format="{desc}", file=sys.stdout, leave=False, dynamic_ncols=True, disable=None
        )
        self._last_logged = time.monotonic()

    def show(self, running: list[Run]) -> None:
        status = "  " + " | ".join(run.status() for run in running)
        self._line.set_description_str(status)
        is_log = self._line.disable
        if is_log and running and time.monotonic() - self._last_logged > _HEARTBEAT:
            print(status)
            self._last_logged = time.monotonic()

    def close(self) -> None:
        self._line.close()
