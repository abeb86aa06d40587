"""What a chapter's notebook calls: parameters, figures, tables, quoted numbers and checks.

It behaves the same under bookbuild, papermill, Jupyter Book and JupyterLab, except that only
bookbuild has it write every figure's files, to the folder named in ``BOOKBUILD_OUTPUT``.
"""

import base64
import copy
import math
import numbers
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure
from pandas import DataFrame

from bookbuild import prose, record
from bookbuild.errors import ChapterSkipped, ChecksFailed, FigureError
from bookbuild.notebook import column, drift, outputs
from bookbuild.notebook import live as charts
from bookbuild.notebook.session import Session
from bookbuild.record import OUTPUT_VARIABLE
from bookbuild.text import literal

if TYPE_CHECKING:
    from altair import TopLevelMixin

__all__ = ["Chapter"]

_HIDDEN = "application/papermill.record/"  # the prefix under which MyST-NB glues without showing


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
        cells: Likewise, a mark of each published code cell, so that edited code is recognised.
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
        self._session, new = Session.open(
            name, namespace, limits or {}, quick or {}, published, cells
        )
        settings = self._session.settings
        folder = os.environ.get(OUTPUT_VARIABLE)
        self._writes, self._result = bool(folder), result
        self._chart_sizes: dict[str, int] = {}
        self._record = record.Record(
            name,
            kind=settings.kind,
            label=settings.label,
            parameters=settings.values,
            changed=settings.changed,
            folder=Path(folder or ""),
        )
        if new:
            prose.start()
        if settings.label and not self._writes:
            _show_markdown(f"**Not the published run.** {literal(settings.label)}", kind="notice")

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
        self._quote(name, f"{number} {singular if number == '1' else plural}", n, rtol, atol)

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
        """Show a figure with its caption, and close it. `save` writes it to a file.

        Args:
            figure: The Matplotlib figure.
            id: Its permanent name: lower-case words joined by hyphens.
            data: Everything that is plotted, as a tidy table.
            title: A few words.
            caption: Plain text with ``$maths$``, which stands alone.
            alt: What the picture shows, for someone who cannot see it.
            result: The statement of the paper that it illustrates, if not the chapter's.
            columns: The meaning of every column of ``data``. With it, each point drawn must be in
                a row of ``data``, unless its artist has ``gid="decoration"``. The default is
                the meanings that a table from `mfcore.figures.tidy` carries.
            live: An Altair chart that takes the figure's place on a screen.
            prompt: What the reader should try with that chart.
            slide: A single panel of the same data, for talks.
            rtol: With ``atol``, how far ``make verify`` lets a value move on another machine.
            atol: See ``rtol``.
        """
        self._session.require_current()
        self._claim(id)
        texts = {"title": title, "caption": caption, "alt": alt, "result": result or self._result}
        texts = {key: " ".join(text.split()) for key, text in texts.items()}
        for key, text in texts.items():
            if not text:
                raise ValueError(f"figure {id!r}: {key} is empty")
        if not hasattr(data, "to_csv") or data.empty:
            raise ValueError(f"figure {id!r}: data must be a DataFrame with at least one row")
        _check_tolerance(f"figure {id!r}", rtol, atol)
        prompt = " ".join(prompt.split())
        if bool(prompt) != (live is not None):
            raise ValueError(f"figure {id!r}: live needs a prompt, and prompt a live chart")

        pictures = {id: figure} | ({} if slide is None else {f"{id}-slide": slide})
        for picture in pictures.values():
            plt.close(picture)  # or a notebook would show it again
        table = outputs.with_index(data)
        if meanings := drift.described(table, columns, f"figure {id!r}"):
            for name, picture in pictures.items():
                drift.compare(picture, table, f"figure {name!r}")
        chart = "" if live is None else self._chart(live, id)

        self._session.figures |= pictures
        png = self._draw(figure, id)
        if self._writes:
            outputs.write_csv(data, self._record.folder / f"{id}.csv")
            if slide is not None:
                self._draw(slide, f"{id}-slide")
            if chart:
                (self._record.folder / f"{id}-chart.json").write_text(chart, "utf-8")
        self._record.figures.append(
            record.Figure(
                id,
                **texts,
                rtol=rtol,
                atol=atol,
                columns=meanings,
                live=live is not None,
                prompt=prompt,
                slide=slide is not None,
            )
        )
        shown = {"image/png": base64.b64encode(png).decode(), "text/plain": texts["alt"]}
        if chart and not self._writes:
            shown["text/html"] = charts.standalone(chart, texts["alt"], png)
        _show(
            shown,
            {
                "bookbuild": {"kind": "figure", "id": id, **texts},
                "scrapbook": {"name": id, "mime_prefix": ""},
                "image/png": {"width": int.from_bytes(png[16:20]) // 2, "alt": texts["alt"]},
            },
        )
        heading = texts["title"].rstrip(".")
        _show_markdown(f"**{heading}.** {texts['caption']} {prompt}".strip(), kind="caption", id=id)

    def save(self, id: str, path: str | os.PathLike[str], *, width: float | None = None) -> None:
        """Write a figure, as last drawn, to a PDF, SVG or PNG file.

        One made with other parameters is stamped, and one that other code may have changed has a
        line under it which says so.

        Args:
            id: The figure's id, or ``ID-slide`` for its slide.
            path: The file, whose suffix gives the format.
            width: Of the page, from 3 to 20 inches. In a narrow one, panels are stacked.
        """
        file, drawn = Path(path).expanduser(), self._session.figures
        if id not in drawn:
            raise FigureError(f"no figure {id!r} is drawn yet. Drawn so far: {', '.join(drawn)}")
        if (kind := file.suffix[1:].lower()) not in ("pdf", "svg", "png"):
            raise FigureError(f"the path must end in .pdf, .svg or .png; got {file.name!r}")
        if not (width is None or isinstance(width, numbers.Real) and 3 <= width <= 20):
            raise FigureError(f"width must be a number of inches from 3 to 20; got {width!r}")
        edited = self._session.edited()
        adapted = id if edited is None or edited and self._adapted(drawn[id], id) else ""
        file.write_bytes(column.render(drawn[id], kind, width, self._record.label, adapted))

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
            columns: The meaning of every column, with the default of `figure`.
            show: The columns to show, if not all. The CSV has them all.
            verbatim: The columns that hold a reader's own text, which is shown as it is.
            rtol: With ``atol``, how far ``make verify`` lets a value move on another machine.
            atol: See ``rtol``.
        """
        what = f"table {id!r}" if id else "table"
        _check_tolerance(what, rtol, atol)
        frame = outputs.with_index(frame)
        meanings = drift.described(frame, columns, what) if id or columns else {}
        shown = frame.assign(**{name: frame[name].map(literal) for name in verbatim})
        shown = shown if show is None else shown[list(show)]
        caption = " ".join(caption.split())
        if id is not None:
            self._claim(id)
            self._record.tables.append(record.Table(id, caption, meanings, rtol, atol))
            if self._writes:
                outputs.write_csv(frame, self._record.folder / f"{id}.csv")
        text = f"{caption}\n\n{outputs.markdown_table(shown)}".strip()
        _show_markdown(text, kind="table", id=id, caption=caption)

    def check(self, claim: str, passed: Any, detail: str = "") -> None:
        """Record whether the run supports a claim of the text. `finish` reports it."""
        if not self._writes:
            self._session.forget(claim)
        self._session.own_checks().append(record.Check(claim, bool(passed), detail))

    def skip(self, reason: str) -> NoReturn:
        """Stop here: the chapter cannot run on this machine, for the given reason."""
        self._record.status, self._record.reason = "skipped", reason
        if self._writes:
            self._record.save()
        _show_markdown(f"**This chapter did not run.** {reason}", kind="skip")
        raise ChapterSkipped(f"{self._record.chapter} did not run: {reason}")

    def finish(self) -> None:
        """List the checks, and fail if any did. Call it after the last check."""
        checks = self._record.checks = self._session.checks()
        lines = [
            f"- **{'Passed' if c.passed else 'FAILED'}.** {c.claim.rstrip('.')}"
            + (f" ({c.detail})." if c.detail else ".")
            for c in checks
        ]
        _show_markdown("\n".join(lines) or "This chapter has no checks.", kind="checks")
        stale = self._record.label and not (self._writes or prose.is_followed())
        if stale and prose.values:
            quoted = ", ".join(f"`{name}` {text}" for name, text in prose.values.items())
            _show_markdown(f"In this run the text's numbers are: {quoted}.", kind="notice")

        failed = not all(check.passed for check in checks)
        self._record.status = "failed-checks" if failed else "ok"
        if self._writes:
            self._record.save()  # bookbuild reports the failures, and still keeps the figures
        elif failed:
            raise ChecksFailed(self._record.failed_claims())

    def _quote(self, name: str, text: str, x: Any, rtol: float, atol: float) -> None:
        _check_tolerance(f"value {name!r}", rtol, atol)
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise ValueError(f"name must be letters, digits and underscores; got {name!r}")
        if self._writes and name in self._record.values:
            raise ValueError(f"the value {name!r} is set twice")
        self._record.values[name] = text
        self._record.quoted[name] = record.Quoted(_finite(x), rtol, atol)
        prose.note(name, text)
        glue = {"name": name, "mime_prefix": _HIDDEN}
        _show({_HIDDEN + "text/plain": repr(text)}, {"scrapbook": glue})

    def _chart(self, chart: "TopLevelMixin", id: str) -> str:
        stamp = self._record.label and f"{outputs.STAMP} {self._record.label}"
        spec = charts.specification(chart, f"figure {id!r}", stamp)
        if self._session.adapted(f"{id}-chart", spec) and not stamp:
            spec = charts.specification(chart, f"figure {id!r}", outputs.ADAPTED.format(id))
        self._chart_sizes[id] = len(spec)
        total = sum(self._chart_sizes.values())
        if total > charts.PAGE_BUDGET and self._writes and not self._record.changed:
            raise FigureError(
                f"figure {id!r}: the page's charts take {total:,} bytes, "
                f"and may take {charts.PAGE_BUDGET:,}. Use fewer rows or shorter column names."
            )
        return spec

    def _draw(self, figure: Figure, name: str) -> bytes:
        """Stamp the figure if need be, write its files, and return the PNG."""
        outputs.stamp(figure, self._record.label)
        page = outputs.lay_out(figure)
        png = outputs.image(figure, "png", page)
        if self._writes:
            for kind in ("png", "pdf", "svg"):
                content = png if kind == "png" else outputs.image(figure, kind, page)
                (self._record.folder / f"{name}.{kind}").write_bytes(content)
        elif self._session.adapted(name, png):
            outputs.stamp(figure, self._record.label, name)
            return outputs.image(figure, "png", outputs.lay_out(figure))
        return png

    def _adapted(self, figure: Figure, name: str) -> bool:
        """Whether the figure, which a later cell may have restyled, is no longer the book's."""
        outputs.stamp(figure := copy.deepcopy(figure), self._record.label)
        return self._session.adapted(name, outputs.image(figure, "png", outputs.lay_out(figure)))

    def _claim(self, id: str) -> None:
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", id):
            raise ValueError(f"id must be lower-case words joined by hyphens; got {id!r}")
        if self._writes and (self._record.folder / f"{id}.csv").exists():
            raise ValueError(f"the id {id!r} is used twice")


def _check_tolerance(what: str, rtol: float, atol: float) -> None:
    if not (0 <= rtol < 1 and 0 <= atol < math.inf):
        raise ValueError(f"{what}: rtol must be in [0, 1), and atol finite and >= 0")


def _printed(x: Any, spec: str) -> str:
    return x if isinstance(x, str) else re.sub(r"^-(?=\d)", "−", format(x, spec))


def _finite(x: Any) -> float | None:
    """A number as a float; None for text, and for what a float cannot hold."""
    try:
        number = math.nan if isinstance(x, str) else float(x)
    except (TypeError, OverflowError):
        return None
    return number if math.isfinite(number) and (number or not x) else None


def _show(data: dict[str, str], metadata: dict[str, Any]) -> None:
    display(data, metadata=metadata, raw=True)


def _show_markdown(text: str, **role: Any) -> None:
    """Show Markdown; ``role`` tells the renderer what it is."""
    _show({"text/markdown": text, "text/plain": text}, {"bookbuild": role})
