"""From a request to a book: choose what to run, reuse what is current, and render."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import nbformat

from bookbuild import render
from bookbuild.errors import BookError, unknown_name
from bookbuild.files import listing, write_atomically
from bookbuild.parameters import Settings
from bookbuild.record import Kind, Record
from bookbuild.run import execute, keys, notebooks, provenance
from bookbuild.run.spec import Spec, chapter_paths
from bookbuild.run.store import Store, shown, swap
from bookbuild.verify import published


@dataclass(frozen=True)
class Plan:
    """The chapters that the reader asked for, each with checked parameters."""

    runs: list[tuple[Spec, Settings]]

    @classmethod
    def make(cls, source_root: Path, chapters: Sequence[str], given: Mapping[str, str]) -> Self:
        """Give each parameter to the chapters that have it; refuse any that is wrong."""
        specs = [Spec.read(path) for path in chapter_paths(source_root, chapters)]
        known = dict.fromkeys(name for spec in specs for name in spec.schema.defaults)
        for name in given:
            if name not in known:
                raise unknown_name(name, known, specs[0].name if len(specs) == 1 else "The book")
        runs = []
        for spec in specs:
            own = {name: value for name, value in given.items() if name in spec.schema.defaults}
            runs.append((spec, spec.schema.settle(own)))
        # Chapters that the changes do not touch have no place in a changed run.
        return cls([run for run in runs if run[1].changed] or runs)

    @property
    def kind(self) -> Kind:
        return self.runs[0][1].kind

    @property
    def chapters(self) -> list[str]:
        return [spec.name for spec, _ in self.runs]


@dataclass
class Build:
    """The steps of a build. Call them while holding the store's lock."""

    source_root: Path
    store: Store

    def current(self, plan: Plan) -> dict[str, Record]:
        """The stored results for which a new run would have the same inputs, by chapter."""
        found = (self.store.current(run[0].name, keys.run_key(*run)) for run in plan.runs)
        return {record.chapter: record for record in found if record}

    def update(self, plan: Plan, *, jobs: int, force: bool, keep_going: bool) -> list[Record]:
        """Run the planned chapters that are not current, and return the record of each."""
        commit = provenance.commit(self.source_root)
        seconds = published.seconds(self.source_root)
        tasks = []
        for spec, settings in plan.runs:
            key = keys.run_key(spec, settings)
            if not force and self._reuse(spec, key, commit):
                print(f"{spec.name}: up to date")
                continue
            last = self.store.load(spec.name)
            cost = seconds.get(spec.name) or (last.seconds if last else 60.0)
            tasks.append(execute.Task(spec, settings, key, cost))
        fresh = execute.run(tasks, self.store, commit=commit, jobs=jobs, keep_going=keep_going)
        runs = self.store.root / "runs"
        records = [fresh.get(name) or Record.load(runs / name) for name in plan.chapters]
        _check_ids(records)
        return records

    def html(self, plan: Plan, *, force: bool) -> None:
        """Render every stored chapter, and put the result in the place of the last book."""
        records, label = self._contents(plan)
        key = keys.render_key(self.source_root, records, label)
        pdf = self.store.root / "book.pdf"
        current = _is_stamped(pdf, key)  # or the site does not offer it
        key += " with the PDF" * current
        if not force and _is_stamped(self.store.html, key):
            return print("The pages are up to date.")
        print("Rendering the pages.")
        fresh = self.store.scratch() / "html"
        render.html(self.source_root, records, fresh, label, pdf if current else None)
        swap(fresh, self.store.html)
        _stamp(self.store.html, key)

    def pdf(self, plan: Plan) -> Path:
        """Typeset every stored chapter, and return the file."""
        records, label = self._contents(plan)
        print("Typesetting the PDF.")
        fresh = self.store.scratch() / "book.pdf"
        key = keys.render_key(self.source_root, records, label)
        render.pdf(self.source_root, records, fresh, label)
        _stamp(pdf := fresh.replace(self.store.root / "book.pdf"), key)
        return pdf

    def _reuse(self, spec: Spec, key: str, commit: str | None) -> bool:
        """Bring a current result up to date with the chapter's text; False if there is none."""
        record = self.store.current(spec.name, key)
        if record is None:
            return False
        try:
            notebooks.stage(spec, nbformat.read(record.notebook, as_version=4), record)
        except ValueError:  # the stored notebook is damaged
            return False
        if record.commit is None or record.commit.endswith("-dirty"):
            record.commit = commit  # the code that ran may have been committed since
        record.save()
        self.store.show(record)
        return True

    def _contents(self, plan: Plan) -> tuple[list[Record], str]:
        """The chapters to show, among them those of earlier builds, and the banner over them."""
        stored = {p.stem: self.store.load(p.stem) for p in chapter_paths(self.source_root)}
        records = [record for record in stored.values() if record]
        _check_ids(records)
        if earlier := [r.chapter for r in records if r.chapter not in plan.chapters]:
            print(f"Shown as they were last run: {', '.join(earlier)}")
        labels = {
            "full": "",
            "quick": "This is a quick run at small sizes, not the published book.",
            "custom": "This is a run with changed parameters, not the published book.",
        }
        return records, labels[plan.kind]


def _stamp(made: Path, key: str) -> None:
    """Note the sources and runs that the pages or the PDF were made of."""
    write_atomically(made.with_name(f".{made.name}.stamp"), f"{key} {listing(made)}".encode())


def _is_stamped(made: Path, key: str) -> bool:
    """The listing shows whether something else, such as Jupyter Book, has written there since."""
    stamp = made.with_name(f".{made.name}.stamp")
    return stamp.exists() and stamp.read_text() == f"{key} {listing(made)}"


def _check_ids(records: list[Record]) -> None:
    owners: dict[str, Record] = {}
    for record in records:
        for id in [f.id for f in record.figures] + [t.id for t in record.tables]:
            if (first := owners.setdefault(id, record)) is not record:
                raise BookError(
                    f"{first.chapter} and {record.chapter} both use the id {id!r} "
                    f"(see {shown(record.folder.parent)})."
                )
