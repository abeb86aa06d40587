"""The command line."""

import argparse
import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from bookbuild import identity, lab, render
from bookbuild.errors import BookError, ParameterError
from bookbuild.parameters import PROFILES
from bookbuild.record import Record
from bookbuild.run.build import Build, Plan
from bookbuild.run.execute import in_ci
from bookbuild.run.spec import find_source_root
from bookbuild.run.store import Store, claim, shown
from bookbuild.verify import published

_HELP = """\
Run the chapters and build the book.

commands:
  html        run the chapters that changed, and render the pages (the default)
  pdf         the same, as one PDF
  parameters  list the chapters' parameters
  verify      run the chapters again, and compare their data with the published values
  lab         open copies of the chapters in JupyterLab
  publish     make the data of the full run the published values

examples:
  python -m bookbuild --chapter 04-holder -p seed 7
  python -m bookbuild --profile quick
  python -m bookbuild parameters --chapter 04-holder
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return 0, 1 if it failed, 2 if it was refused or 130 if interrupted."""
    options = _parse(argv)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run(options)
    except (BookError, OSError) as error:
        print(f"\nerror: {error}", file=sys.stderr)
        return 2 if isinstance(error, ParameterError) else 1
    except KeyboardInterrupt:
        print("\nStopped. The next build resumes from the chapters that finished.", file=sys.stderr)
        return 130
    return 0


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bookbuild",
        description=_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    # Before Python 3.14, argparse takes a value such as -1e-3 or -1,2 for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    add = parser.add_argument
    commands = ["html", "pdf", "parameters", "verify", "lab", "publish"]
    add("command", nargs="?", default="html", choices=commands, metavar="COMMAND")
    add("--chapter", action="append", default=[], help="only this one (name or number); repeatable")
    add(
        "-p",
        "--parameter",
        action="append",
        default=[],
        nargs=2,
        metavar=("NAME", "VALUE"),
        help="set a parameter in the chapters that have it; repeatable",
    )
    add("--profile", choices=PROFILES, help="quick uses small sizes, for a smoke run")
    add("-j", "--jobs", type=int, metavar="N", help="cores to use (default: all)")
    add("--build-dir", type=Path, metavar="DIR", help="where results go (default: _build)")
    add("--force", action="store_true", help="run and render even what is up to date")
    add("--keep-going", action="store_true", help="when a chapter fails, finish the others")
    add("--reuse", action="store_true", help="verify the last full build, and run nothing")
    options = parser.parse_args(argv)

    options.given = {}
    for name, value in options.parameter + [("profile", options.profile)] * bool(options.profile):
        if options.given.setdefault(name, value) != value:
            parser.error(f"{name} is given twice, with different values")
    if options.jobs is not None and options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if options.reuse and (options.command != "verify" or options.force):
        parser.error("--reuse goes only with verify, and not with --force")
    if options.command not in ("html", "pdf") and options.given not in ({}, {"profile": "full"}):
        parser.error(f"{options.command} is about the published run, and takes no -p or --profile")
    return options


def _run(options: argparse.Namespace) -> None:
    source_root = find_source_root()
    plan = Plan.make(source_root, options.chapter, options.given)
    if options.command == "parameters":
        return print("\n\n".join(spec.usage() for spec, _ in plan.runs))
    if options.command in ("html", "pdf", "lab") and (source_root / "_config.yml").exists():
        identity.Site.load(source_root)  # a wrong address is refused before anything runs
    root = (options.build_dir or source_root / "_build").expanduser().absolute()
    if options.command == "lab":
        return _lab(source_root, plan, Build(source_root, Store(root)).current(plan))
    if options.command == "pdf":
        render.require_tex()
    if options.command == "verify" and not published.read_index(source_root):
        raise BookError("There are no published values. `python -m bookbuild publish` writes them.")

    claim(root)
    rerun = options.command == "verify" and not options.reuse
    store = Store(root / ("verify" if rerun else "" if plan.kind == "full" else plan.kind))
    build = Build(source_root, store)
    with store.locked():
        if options.reuse:
            records = _last_build(build, plan)
        else:
            records = build.update(
                plan,
                jobs=options.jobs or _default_jobs(),
                force=options.force or rerun,
                keep_going=options.keep_going,
            )
        if options.command == "verify":
            _verify(source_root, records, whole_book=not options.chapter)
        elif options.command == "publish":
            published.write(source_root, records, whole_book=not options.chapter)
            count = sum(len(record.figures) + len(record.tables) for record in records)
            what = f"the data of {count} figures and tables, and the quoted values,"
            print(f"Wrote {what} to {shown(source_root / 'published')}")
        elif options.command == "pdf":
            _summarise(records, build.pdf(plan))
        else:
            build.html(plan, force=options.force)
            page = f"chapters/{plan.chapters[0]}.html" if len(records) == 1 else "index.html"
            _summarise(records, store.html / page)


def _default_jobs() -> int:
    from joblib import cpu_count  # it knows the limits of a container

    wanted = os.environ.get("MFCORE_WORKERS", "")
    return int(wanted) if wanted.isdigit() and int(wanted) > 0 else cpu_count()


def _summarise(records: list[Record], result: Path) -> None:
    ran = [record for record in records if record.status != "skipped"]
    checks = [check.passed for record in ran for check in record.checks]
    print(
        f"\nChapters: {len(ran)} of {len(records)}. Figures: {sum(len(r.figures) for r in ran)}. "
        f"Checks passed: {sum(checks)} of {len(checks)}."
    )
    for label in dict.fromkeys(record.label for record in records if record.label):
        print(f"Not the published book. {label}")
    skipped = [f"{r.chapter} did not run: {r.reason}" for r in records if r.status == "skipped"]
    print(*skipped, f"Open {shown(result)}", sep="\n")

    problems = [record.failed_claims() for record in ran if record.status == "failed-checks"]
    if problems:
        problems.append("The figures and the page were written all the same.")
    if skipped and in_ci():
        problems += [*skipped, "In CI every chapter must run."]
    if problems:
        raise BookError("\n".join(problems))


def _last_build(build: Build, plan: Plan) -> list[Record]:
    found = build.current(plan)
    if stale := [name for name in plan.chapters if name not in found]:
        raise BookError(
            f"The last full build has no current result for {', '.join(stale)}. "
            "Build the book first, or leave out --reuse."
        )
    return list(found.values())


def _verify(source_root: Path, records: list[Record], *, whole_book: bool) -> None:
    verdicts = list(published.compare(source_root, records, whole_book=whole_book))
    width = max((len(verdict.id) for verdict in verdicts), default=0)
    for verdict in verdicts:
        print(f"{verdict.status:8}{verdict.id:{width}}  {verdict.detail}")
    if wrong := sum(verdict.status != "ok" for verdict in verdicts):
        raise BookError(f"{wrong} of {len(verdicts)} results do not match the published values.")
    print(f"\nResults that match the published values: {len(verdicts)} of {len(verdicts)}.")


def _lab(source_root: Path, plan: Plan, records: dict[str, Record]) -> None:
    values = {name: record.values for name, record in records.items()}
    for path in lab.prepare(source_root, [spec for spec, _ in plan.runs], values):
        print(f"Keeping your {shown(path)}. Delete it to get a fresh copy.")
    command = [sys.executable, "-m", "jupyterlab", f"{plan.chapters[0]}.ipynb"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in a container
        command.append("--allow-root")
    kernels = {"JUPYTER_PATH": str(Path(sys.prefix, "share", "jupyter"))}
    with subprocess.Popen(command, cwd=source_root / "lab", env=os.environ | kernels) as server:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # JupyterLab asks before it shuts down
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
    if server.returncode:
        raise BookError(f"JupyterLab stopped with status {server.returncode}.")
