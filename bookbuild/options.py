"""The options of the command line, checked before anything is read or run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from bookbuild.parameters import PROFILES

_COMMANDS = ["html", "pdf", "parameters", "verify", "lab", "publish"]

# To click, \b means that the paragraph keeps its line breaks.
_HELP = """\
Run the chapters and build the book.

\b
Commands:
  html        run the chapters that changed, and render the pages (the default)
  pdf         the same, as one PDF
  parameters  list the chapters' parameters
  verify      run the chapters again, and compare their data with the published values
  lab         open copies of the chapters in JupyterLab
  publish     make the data of the full run the published values

\b
Examples:
  python -m bookbuild --chapter 04-holder -p seed 7
  python -m bookbuild --profile quick
  python -m bookbuild parameters --chapter 04-holder
"""


@dataclass(frozen=True)
class Options:
    """What the reader asked for."""

    command: str
    chapters: tuple[str, ...]  # empty for the whole book
    given: dict[str, str]  # the parameters that were set, the profile among them, still as text
    jobs: int | None
    build_dir: Path | None
    force: bool
    keep_going: bool
    reuse: bool


def parse(argv: Sequence[str] | None) -> Options | None:
    """The options; None if the help was shown instead. A wrong one raises `click.UsageError`."""
    result = _read.main(argv, prog_name="python -m bookbuild", standalone_mode=False)
    return result if isinstance(result, Options) else None


# This is click and not argparse, which takes a value such as -1e-3 or -1,2 for an option.
@click.command(help=_HELP, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("command", type=click.Choice(_COMMANDS), default="html", metavar="[COMMAND]")
@click.option(
    "--chapter",
    "chapters",
    multiple=True,
    metavar="NAME",
    help="Only this one, by name or number. Repeatable.",
)
@click.option(
    "-p",
    "--parameter",
    "parameters",
    multiple=True,
    nargs=2,
    metavar="NAME VALUE",
    help="Set a parameter in the chapters that have it. Repeatable.",
)
@click.option("--profile", type=click.Choice(PROFILES), help="quick uses small sizes.")
@click.option(
    "-j",
    "--jobs",
    type=int,
    metavar="N",
    help="Cores to use (default: MFCORE_WORKERS, or else all).",
)
@click.option(
    "--build-dir",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where results go (default: _build).",
)
@click.option("--force", is_flag=True, help="Run and render even what is up to date.")
@click.option("--keep-going", is_flag=True, help="When a chapter fails, finish the others.")
@click.option("--reuse", is_flag=True, help="Verify the last full build, and run nothing.")
def _read(
    command: str,
    chapters: tuple[str, ...],
    parameters: tuple[tuple[str, str], ...],
    profile: str | None,
    jobs: int | None,
    build_dir: Path | None,
    force: bool,
    keep_going: bool,
    reuse: bool,
) -> Options:
    pairs = list(parameters)
    if profile is not None:
        pairs.append(("profile", profile))
    given: dict[str, str] = {}
    for name, value in pairs:
        if name in given and given[name] != value:
            raise click.UsageError(f"{name} is given twice, with different values")
        given[name] = value

    if jobs is not None and jobs < 1:
        raise click.UsageError("--jobs must be at least 1")
    if reuse and (command != "verify" or force):
        raise click.UsageError("--reuse goes only with verify, and not with --force")
    changes_the_run = given not in ({}, {"profile": "full"})
    if changes_the_run and command not in ("html", "pdf"):
        raise click.UsageError(
            f"{command} is about the published run, and takes no -p or --profile"
        )
    return Options(command, chapters, given, jobs, build_dir, force, keep_going, reuse)
