"""The commands of ``python -m bookbuild``, and what they print."""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from bookbuild import identity, lab, render
from bookbuild.build import Build
from bookbuild.errors import BookError, ParameterError, UnknownChapter
from bookbuild.options import Options, parse
from bookbuild.record import Record
from bookbuild.run.plan import Plan
from bookbuild.run.spec import find_source_root
from bookbuild.run.store import Store, claim, shown
from bookbuild.run.task import in_ci
from bookbuild.verify import comparison, published

# The exit statuses, as docs/rerunning.md lists them.
_SUCCEEDED = 0
_FAILED = 1
_REFUSED = 2
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        options = parse(argv)
    except click.UsageError as error:
        error.show()
        return _REFUSED
    if options is None:  # the help was shown
        return _SUCCEEDED

    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    try:
        source_root = find_source_root()
        plan = Plan.make(source_root, options.chapters, options.given)
        _COMMANDS[options.command](_Request(options, source_root, plan))
    except (BookError, OSError) as error:
        print(f"\nerror: {error}", file=sys.stderr)
        return _REFUSED if isinstance(error, ParameterError | UnknownChapter) else _FAILED
    except KeyboardInterrupt:
        print("\nStopped. The next build resumes from the chapters that finished.", file=sys.stderr)
        return _INTERRUPTED
    return _SUCCEEDED


@dataclass(frozen=True)
class _Request:
    """What every command starts from, and the steps that they share."""

    options: Options
    source_root: Path
    plan: Plan

    @property
    def build_dir(self) -> Path:
        folder = self.options.build_dir or self.source_root / "_build"
        return folder.expanduser().absolute()

    @property
    def whole_book(self) -> bool:
        return not self.options.chapters

    def check_site(self) -> None:
        """Refuse a wrong address in the settings now, and not after the chapters have run."""
        if (self.source_root / "_config.yml").exists():
            identity.Site.load(self.source_root)

    @contextmanager
    def locked(self, kind: str) -> Iterator[Build]:
        """A build in the folder for this kind of run, which no other build uses meanwhile.

        A "full" run takes the build folder itself. "quick", "custom" and "verify" are subfolders.
        """
        claim(self.build_dir)
        store = Store(self.build_dir if kind == "full" else self.build_dir / kind)
        with store.locked():
            yield Build(self.source_root, store)

    def update(self, build: Build, *, afresh: bool = False) -> list[Record]:
        """Run the chapters that are not current, or all of them if ``afresh``."""
        return build.update(
            self.plan,
            jobs=self.options.jobs or _default_jobs(),
            force=self.options.force or afresh,
            keep_going=self.options.keep_going,
        )


def _html(request: _Request) -> None:
    request.check_site()
    with request.locked(request.plan.kind) as build:
        records = request.update(build)
        build.html(request.plan, force=request.options.force)
    page = f"chapters/{records[0].chapter}.html" if len(records) == 1 else "index.html"
    _summarise(records, build.store.html / page)


def _pdf(request: _Request) -> None:
    request.check_site()
    render.require_tex()
    with request.locked(request.plan.kind) as build:
        records = request.update(build)
        pdf = build.pdf(request.plan)
    _summarise(records, pdf)


def _parameters(request: _Request) -> None:
    print("\n\n".join(spec.usage() for spec in request.plan.specs))


def _verify(request: _Request) -> None:
    if not published.read_index(request.source_root):
        raise BookError("There are no published values. `python -m bookbuild publish` writes them.")
    reuse = request.options.reuse
    with request.locked("full" if reuse else "verify") as build:
        records = _last_build(build, request.plan) if reuse else request.update(build, afresh=True)
        verdicts = comparison.compare(request.source_root, records, whole_book=request.whole_book)

    width = max((len(verdict.id) for verdict in verdicts), default=0)
    for verdict in verdicts:
        print(f"{verdict.status:8}{verdict.id:{width}}  {verdict.detail}")
    wrong = [verdict for verdict in verdicts if verdict.status != "ok"]
    if wrong:
        raise BookError(
            f"{len(wrong)} of {len(verdicts)} results do not match the published values."
        )
    print(f"\nResults that match the published values: {len(verdicts)} of {len(verdicts)}.")


def _lab(request: _Request) -> None:
    request.check_site()
    build = Build(request.source_root, Store(request.build_dir))
    values = {name: record.values for name, record in build.current(request.plan).items()}
    for path in lab.prepare(request.source_root, request.plan.specs, values):
        print(f"Keeping your {shown(path)}. Delete it to get a fresh copy.")
    lab.serve(request.source_root, request.plan.chapters[0])


def _publish(request: _Request) -> None:
    with request.locked("full") as build:
        records = request.update(build)
        published.write(request.source_root, records, whole_book=request.whole_book)
    count = sum(len(record.downloads) for record in records)
    folder = shown(request.source_root / "published")
    print(f"Wrote the data of {count} figures and tables, and the quoted values, to {folder}")


# `bookbuild.options` lists these too, and describes them in its help.
_COMMANDS = {
    "html": _html,
    "pdf": _pdf,
    "parameters": _parameters,
    "verify": _verify,
    "lab": _lab,
    "publish": _publish,
}


def _default_jobs() -> int:
    from joblib import cpu_count  # it knows the limits of a container

    wanted = os.environ.get("MFCORE_WORKERS", "")
    if wanted.isdigit() and int(wanted) > 0:
        return int(wanted)
    return cpu_count()


def _last_build(build: Build, plan: Plan) -> list[Record]:
    """The stored result of each planned chapter, all of which must be current."""
    found = build.current(plan)
    stale = [name for name in plan.chapters if name not in found]
    if stale:
        raise BookError(
            f"The last full build has no current result for {', '.join(stale)}. "
            "Build the book first, or leave out --reuse."
        )
    return list(found.values())


def _summarise(records: list[Record], result: Path) -> None:
    """Say what was built and where it is, and then fail if a claim or a chapter did."""
    ran = [record for record in records if record.status != "skipped"]
    figures = [figure for record in ran for figure in record.figures]
    checks = [check for record in ran for check in record.checks]
    passed = [check for check in checks if check.passed]
    print(
        f"\nChapters: {len(ran)} of {len(records)}. Figures: {len(figures)}. "
        f"Checks passed: {len(passed)} of {len(checks)}."
    )
    labels = dict.fromkeys(record.label for record in records if record.label)
    for label in labels:
        print(f"Not the published book. {label}")
    skipped = [f"{r.chapter} did not run: {r.reason}" for r in records if r.status == "skipped"]
    for line in skipped:
        print(line)
    print(f"Open {shown(result)}")

    problems = [record.failed_claims() for record in ran if record.status == "failed-checks"]
    if problems:
        problems.append("The figures and the page were written all the same.")
    if skipped and in_ci():
        problems += [*skipped, "In CI every chapter must run."]
    if problems:
        raise BookError("\n".join(problems))
