"""From a plan to a book: reuse what is current, run the rest, and render."""

from dataclasses import dataclass
from pathlib import Path

import nbformat

from bookbuild import render
from bookbuild.errors import BookError
from bookbuild.files import listing, write_atomically
from bookbuild.record import Record
from bookbuild.run import keys, notebooks, provenance
from bookbuild.run.plan import Plan
from bookbuild.run.schedule import Schedule
from bookbuild.run.spec import Spec, chapter_paths
from bookbuild.run.store import Store, shown, swap
from bookbuild.run.task import Task
from bookbuild.verify import published

# Seconds: the guess at the cost of a chapter that has never run. It only orders the work.
_UNKNOWN_COST = 60.0
# What stands over every page, for each kind of run.
_BANNERS = {
    "full": "",
    "quick": "This is a quick run at small sizes, not the published book.",
    "custom": "This is a run with changed parameters, not the published book.",
}


@dataclass
class Build:
    """The steps of a build. Hold the store's lock for all of them but `current`."""

    source_root: Path
    store: Store

    def current(self, plan: Plan) -> dict[str, Record]:
        """The stored results for which a new run would have the same inputs, by chapter."""
        found = {}
        for spec, settings in plan.runs:
            record = self.store.current(spec.name, keys.run_key(spec, settings))
            if record is not None:
                found[spec.name] = record
        return found

    def update(self, plan: Plan, *, jobs: int, force: bool, keep_going: bool) -> list[Record]:
        """Run the planned chapters that are not current, and return the record of each."""
        commit = provenance.commit(self.source_root)
        records = {}
        tasks = []
        for spec, settings in plan.runs:
            key = keys.run_key(spec, settings)
            reused = None if force else self._reuse(spec, key, commit)
            if reused is None:
                tasks.append(Task(spec, settings, key, self._cost(spec.name)))
            else:
                print(f"{spec.name}: up to date")
                records[spec.name] = reused

        schedule = Schedule(tasks, self.store, commit, jobs)
        records.update(schedule.run(keep_going=keep_going))
        in_order = [records[name] for name in plan.chapters]
        _check_ids(in_order)
        return in_order

    def html(self, plan: Plan, *, force: bool) -> None:
        """Render every stored chapter, and put the result in the place of the last book."""
        records = self._stored(plan)
        banner = _BANNERS[plan.kind]
        key = keys.render_key(self.source_root, records, banner)
        offered_pdf = None
        if _is_made_from(self.store.pdf, key):  # the site offers the PDF only while it is current
            offered_pdf = self.store.pdf
            key += " with the PDF"
        if not force and _is_made_from(self.store.html, key):
            print("The pages are up to date.")
            return

        print("Rendering the pages.")
        fresh = self.store.scratch() / "html"
        render.html(self.source_root, records, fresh, banner, offered_pdf)
        swap(fresh, self.store.html)
        _note_made_from(self.store.html, key)

    def pdf(self, plan: Plan) -> Path:
        """Typeset every stored chapter, and return the file."""
        records = self._stored(plan)
        banner = _BANNERS[plan.kind]
        key = keys.render_key(self.source_root, records, banner)

        print("Typesetting the PDF.")
        fresh = self.store.scratch() / "book.pdf"
        render.pdf(self.source_root, records, fresh, banner)
        fresh.replace(self.store.pdf)
        _note_made_from(self.store.pdf, key)
        return self.store.pdf

    def _cost(self, chapter: str) -> float:
        """A guess at the chapter's seconds on one core: as published, or else as it last ran."""
        seconds = published.seconds(self.source_root).get(chapter)
        if seconds:
            return seconds
        last = self.store.load(chapter)
        return last.seconds if last else _UNKNOWN_COST

    def _reuse(self, spec: Spec, key: str, commit: str | None) -> Record | None:
        """Bring a current result up to date with the chapter's text; None if there is none."""
        record = self.store.current(spec.name, key)
        if record is None:
            return None
        try:
            notebooks.stage(spec, nbformat.read(record.notebook, as_version=4), record)
        except ValueError:  # the stored notebook is damaged
            return None
        if record.commit is None or record.commit.endswith("-dirty"):
            record.commit = commit  # the code that ran may have been committed since
        record.save()
        self.store.show(record)
        return record

    def _stored(self, plan: Plan) -> list[Record]:
        """The chapters to show: the planned ones, and any that an earlier build ran."""
        records = []
        for path in chapter_paths(self.source_root):
            record = self.store.load(path.stem)
            if record is not None:
                records.append(record)
        _check_ids(records)
        earlier = [record.chapter for record in records if record.chapter not in plan.chapters]
        if earlier:
            print(f"Shown as they were last run: {', '.join(earlier)}")
        return records


def _note_made_from(made: Path, key: str) -> None:
    """Note, in a file beside the pages or the PDF, the key of what they were made from."""
    write_atomically(_note_file(made), _note(made, key).encode())


def _is_made_from(made: Path, key: str) -> bool:
    file = _note_file(made)
    return file.exists() and file.read_text() == _note(made, key)


def _note_file(made: Path) -> Path:
    return made.with_name(f".{made.name}.stamp")


def _note(made: Path, key: str) -> str:
    """The listing shows whether something else, such as Jupyter Book, has written there since."""
    return f"{key} {listing(made)}"


def _check_ids(records: list[Record]) -> None:
    """An id names files of the whole site, so no two chapters may use the same one."""
    owners: dict[str, str] = {}
    for record in records:
        for item in record.downloads:
            owner = owners.setdefault(item.id, record.chapter)
            if owner != record.chapter:
                raise BookError(
                    f"{owner} and {record.chapter} both use the id {item.id!r} "
                    f"(see {shown(record.folder.parent)})."
                )
