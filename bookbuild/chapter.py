"""What a chapter's notebook calls: parameters, figures, tables, quoted numbers and checks.

It behaves the same under bookbuild, papermill, Jupyter Book and JupyterLab, except that only
bookbuild has it write every figure's files, to the folder named in ``BOOKBUILD_OUTPUT``.
"""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from pandas import DataFrame

from bookbuild import prose, record
from bookbuild.errors import BookError, ChapterSkipped, ChecksFailed
from bookbuild.notebook import display, outputs, tables
from bookbuild.notebook.publisher import Publisher
from bookbuild.notebook.screen import Screen
from bookbuild.notebook.session import Session
from bookbuild.record import OUTPUT_VARIABLE
from bookbuild.text import literal, one_line

if TYPE_CHECKING:
    from altair import TopLevelMixin

__all__ = ["Chapter"]


class Chapter:
    """One run of a chapter. Create it in the cell after the parameters.

    Args:
        name: The notebook's file name without ``.ipynb``.
        namespace: The notebook's ``globals()``. Parameters are checked and rebound there.
        limits: For each parameter, a closed range ``(low, high)`` or a list of choices. It
            applies to each item of a list.
        quick: The values that ``profile = "quick"`` puts in place of the defaults.
        result: The statement of the paper that its figures illustrate, unless they name another.
        published: The defaults of the published run. The book adds this to the notebooks that it
            offers for download, so that an edit to their parameters is recognised.
        cells: Likewise, a fingerprint of each published cell, so that edited code is recognised.
    """

    def __init__(
        self,
        name: str,
        namespace: dict[str, Any],
        *,
        limits: Mapping[str, Any] | None = None,
        quick: Mapping[str, Any] | None = None,
        result: str = "",
        published: Mapping[str, Any] | None = None,
        cells: str = "",
    ) -> None:
        self._session, is_new = Session.open(
            name, namespace, limits or {}, quick or {}, published, cells
        )
        settings = self._session.settings
        output = os.environ.get(OUTPUT_VARIABLE, "")
        folder = Path(output)
        # A build runs each cell once, in order, and wants files. Anywhere else, a cell may run
        # again and nothing is written.
        self._in_build = bool(output)
        self._result = result
        self._screen = Screen(self._session)
        self._outlet = Publisher(folder, self._session) if self._in_build else self._screen
        self._record = record.Record(
            name,
            kind=settings.kind,
            label=settings.label,
            parameters=settings.values,
            changed=settings.changed,
            folder=folder,
        )
        if is_new:
            prose.start()
        if settings.label and not self._in_build:
            display.markdown(f"**Not the published run.** {literal(settings.label)}", kind="notice")

    def value(
        self, name: str, x: Any, spec: str = "", *, rtol: float = 1e-6, atol: float = 0.0
    ) -> None:
        """Make ``format(x, spec)`` available to the text as ``{glue:text}`name```.

        ``make verify`` accepts the published text, or numbers within ``rtol`` and ``atol`` of it.
        """
        self._quote(name, _printed(x, spec), x, rtol, atol)

    def count(
        self,
        name: str,
        n: Any,
        singular: str,
        plural: str,
        spec: str = ",.0f",
        *,
        rtol: float = 1e-6,
        atol: float = 0.0,
    ) -> None:
        """As `value`, followed by a noun that agrees with the number as it is printed."""
        number = _printed(n, spec)
        noun = singular if number == "1" else plural
        self._quote(name, f"{number} {noun}", n, rtol, atol)

    def figure(
        self,
        figure: Figure,
        id: str,
        *,
        data: DataFrame,
        title: str,
        caption: str,
        alt: str,
        result: str = "",
        columns: Mapping[str, str] | None = None,
        live: "TopLevelMixin | None" = None,
        prompt: str = "",
        slide: Figure | None = None,
        rtol: float = 1e-6,
        atol: float = 0.0,
    ) -> None:
        """Show a figure with its caption, or with a notice if the reader's code has changed it.

        Until its cell ends it is pyplot's current figure, so ``plt.savefig`` saves it.

        Args:
            figure: The Matplotlib figure.
            id: Its permanent name: lower-case words joined by hyphens.
            data: Everything that is plotted, as a tidy table. Each point drawn must be in a row,
                unless its artist has ``gid="decoration"``.
            title: A few words.
            caption: Plain text with ``$maths$``, which stands alone.
            alt: What the picture shows, for someone who cannot see it.
            result: The statement of the paper that it illustrates, if not the chapter's.
            columns: The meaning of every column of ``data``, in the order that its CSV has them.
                A table from `mfcore.figures.tidy` carries its own, and any other needs this.
            live: An Altair chart that takes the figure's place on a screen.
            prompt: What the reader should try with that chart.
            slide: A single panel of the same data, for talks.
            rtol: With ``atol``, how far ``make verify`` lets a value move on another machine.
            atol: See ``rtol``.
        """
        # First of all, or Jupyter would show a figure that we refuse.
        if slide is not None:
            plt.close(slide)
        display.take_over(figure)

        try:
            self._outlet.require_current()
        except BookError:  # Matplotlib would still save it
            outputs.mark(figure, "Drawn from out-of-date results: not the published figure.")
            raise

        what = f"figure {id!r}"
        self._check_id(id)
        _check_tolerance(what, rtol, atol)
        if not isinstance(data, DataFrame) or data.empty:
            raise ValueError(f"{what}: data must be a DataFrame with at least one row")
        table, meanings = self._outlet.described(tables.with_index(data), columns, what)
        entry = record.Figure(
            id,
            title=_required(what, "title", title),
            caption=_required(what, "caption", caption),
            alt=_required(what, "alt", alt),
            result=_required(what, "result", result or self._result),
            rtol=rtol,
            atol=atol,
            columns=meanings,
            live=live is not None,
            prompt=one_line(prompt),
            slide=slide is not None,
        )
        if entry.live != bool(entry.prompt):
            raise ValueError(f"{what}: live needs a prompt, and prompt a live chart")

        self._outlet.figure(entry, table, figure, slide, live)
        self._record.figures.append(entry)

    def save(
        self,
        id: str,
        path: str | os.PathLike[str],
        *,
        width: float | None = None,
        dpi: float = 300,
    ) -> None:
        """Write a figure to a PDF, SVG or PNG file, with its fonts in it.

        If it is not the published figure, a small line under it says so. If its cell has failed or
        its table has changed since it was drawn, nothing is written.

        Args:
            id: The figure's id, or ``ID-slide`` for its slide.
            path: The file, whose suffix gives the format.
            width: Of the page, from 3 to 20 inches. In a narrow one, panels are stacked.
            dpi: The dots per inch of a PNG, and of any image inside a PDF or SVG.
        """
        self._screen.save(id, path, width, dpi)

    def table(
        self,
        frame: DataFrame,
        *,
        caption: str = "",
        id: str | None = None,
        columns: Mapping[str, str] | None = None,
        show: Sequence[str] | None = None,
        verbatim: Sequence[str] = (),
        rtol: float = 1e-6,
        atol: float = 0.0,
    ) -> None:
        """Show a table, with floats to three digits.

        Args:
            frame: The table.
            caption: Plain text with ``$maths$``.
            id: Its permanent name. With one, it is offered as a CSV too.
            columns: The meaning of every column, as for `figure`. A table with an id needs them.
            show: The columns to show, if not all. The CSV has them all.
            verbatim: The columns that hold a reader's own text, which is shown as it is.
            rtol: With ``atol``, how far ``make verify`` lets a value move on another machine.
            atol: See ``rtol``.
        """
        what = f"table {id!r}" if id else "table"
        self._outlet.require_current()
        _check_tolerance(what, rtol, atol)
        frame = tables.with_index(frame)
        caption = one_line(caption)
        meanings: dict[str, str] = {}
        if id or columns:
            frame, meanings = self._outlet.described(frame, columns, what)

        shown = frame.assign(**{name: frame[name].map(literal) for name in verbatim})
        if show is not None:
            shown = shown[list(show)]
        if id is not None:
            self._check_id(id)
            self._record.tables.append(record.Table(id, caption, meanings, rtol, atol))
        self._outlet.table(id, frame, tables.markdown(shown), caption)

    @contextmanager
    def claims(self) -> Iterator[None]:
        """Enclose a cell's values and checks, which are about the book's own experiment.

        A reader's edit may remove a case that they name. The cell then says so in words, and the
        notebook goes on. Without an edit, an error is raised as usual.
        """
        self._outlet.require_current()
        try:
            yield
        except BookError:
            raise
        except Exception as error:
            if not self._session.edits.found():
                raise
            cause = literal(f"{type(error).__name__}: {error}")
            self.check("The experiments still have all that the text quotes", False, cause)
            display.markdown(
                "**The text quotes something that your experiment no longer has** "
                f"({cause}). Its numbers here do not follow your run. No figure depends on them.",
                kind="notice",
            )

    def check(self, claim: str, passed: Any, detail: str = "") -> None:
        """Record whether the run supports a claim of the text. `finish` reports it."""
        self._outlet.require_current()
        checklist = self._session.checklist
        if not self._in_build:
            checklist.drop_earlier_version(claim)
        checklist.add(record.Check(claim, bool(passed), detail))

    def skip(self, reason: str) -> NoReturn:
        """Stop here: the chapter cannot run on this machine, for the given reason."""
        self._record.status = "skipped"
        self._record.reason = reason
        if self._in_build:
            self._record.save()
        display.markdown(f"**This chapter did not run.** {reason}", kind="skip")
        raise ChapterSkipped(f"{self._record.chapter} did not run: {reason}")

    def finish(self) -> None:
        """List the checks, and fail if any did. Call it after the last check."""
        self._record.checks = self._session.checklist.current()
        display.checks(self._record.checks)

        # In a chapter's source, as opposed to its download, nothing fills in the text's numbers.
        text_follows_run = self._in_build or prose.is_followed()
        if self._record.label and prose.values and not text_follows_run:
            quoted = ", ".join(f"`{name}` {text}" for name, text in prose.values.items())
            display.markdown(f"In this run the text's numbers are: {quoted}.", kind="notice")

        all_passed = all(check.passed for check in self._record.checks)
        self._record.status = "ok" if all_passed else "failed-checks"
        if self._in_build:
            self._record.save()  # bookbuild reports the failures, and still keeps the figures
        elif not all_passed:
            raise ChecksFailed(self._record.failed_claims())

    def _quote(self, name: str, text: str, x: Any, rtol: float, atol: float) -> None:
        """Record a value for the text: ``text`` as it is printed, and ``x`` before rounding."""
        self._outlet.require_current()
        _check_tolerance(f"value {name!r}", rtol, atol)
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise ValueError(f"name must be letters, digits and underscores; got {name!r}")
        if self._in_build and name in self._record.values:
            raise ValueError(f"the value {name!r} is set twice")
        self._record.values[name] = text
        self._record.quoted[name] = record.Quoted(_as_float(x), rtol, atol)
        prose.note(name, text)
        display.value(name, text)

    def _check_id(self, id: str) -> None:
        """Refuse an id that could not name the files of a figure or a table."""
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", id):
            raise ValueError(f"id must be lower-case words joined by hyphens; got {id!r}")
        if id.endswith("-slide"):
            raise ValueError(f'id must not end in "-slide", as the files of a slide do; got {id!r}')
        if self._in_build and (self._record.folder / f"{id}.csv").exists():
            raise ValueError(f"the id {id!r} is used twice")


def _required(what: str, argument: str, text: str) -> str:
    """The text on one line; it must not be empty."""
    if not text.strip():
        raise ValueError(f"{what}: {argument} is empty")
    return one_line(text)


def _check_tolerance(what: str, rtol: float, atol: float) -> None:
    if not (0 <= rtol < 1 and 0 <= atol < math.inf):
        raise ValueError(f"{what}: rtol must be in [0, 1), and atol finite and >= 0")


def _printed(x: Any, spec: str) -> str:
    """Text as it is, or a number in the given format, with a true minus sign."""
    if isinstance(x, str):
        return x
    if isinstance(x, float) and math.isnan(x):
        return "(unknown)"  # as a proved limit is, once an edit has left its hypotheses
    text = re.sub(r"^-(?=0\.?0*%?$)", "", format(x, spec))  # what rounds to zero has no sign
    return re.sub(r"^-(?=\d)", "−", text)


def _as_float(x: Any) -> float | None:
    """A number as a float; None for text, and for what a float cannot hold."""
    if isinstance(x, str):
        return None
    try:
        number = float(x)
    except (TypeError, OverflowError):
        return None
    has_underflowed = number == 0 and x != 0
    if has_underflowed or not math.isfinite(number):
        return None
    return number
