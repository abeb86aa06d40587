"""What test_editing.py runs inside a chapter's kernel, out of the sight of its history."""

import contextlib
import hashlib
import io
import re
import traceback
from dataclasses import dataclass
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython import get_ipython
from matplotlib.lines import Line2D
from matplotlib.text import Text

import bookbuild.startup  # noqa: F401
from bookbuild.chapter import Chapter
from bookbuild.notebook import drift, live, marks, screen

published = {}  # each figure as the book's own code last drew it, by its id


@dataclass
class Drawn:
    figure: plt.Figure
    table: pd.DataFrame

    def words(self):
        return "\n".join(
            text.get_text() for text in self.figure.findobj(Text) if text.get_visible()
        )

    def points(self):
        """Every point that stands for data, with whether it lies within its panel's limits."""
        found = []
        for _, ax in marks.panels(self.figure):
            corners = np.sort([ax.get_xlim(), ax.get_ylim()]).T
            for _, drawn in marks.on(ax):
                for point in drawn.readings[0]:
                    is_cut = drawn.placed and ((point < corners[0]) | (point > corners[1])).any()
                    if not np.isnan(point).all():
                        found.append((repr(point.tolist()), not is_cut))
        return found

    def share_in_view(self):
        return np.mean([is_in_view for _, is_in_view in self.points()] or [True])


def start():
    """Rendering is slow, so a figure shows a digest of its contents until it is saved."""
    real = Chapter.figure

    def figure(book, fig, id, **options):
        published[id] = Drawn(fig, options["data"])
        real(book, fig, id, **options)

    def digest(fig, notice):
        lines = [(line.get_xydata().tolist(), line.get_color()) for line in fig.findobj(Line2D)]
        tables = [drawn.table.to_csv() for drawn in published.values() if drawn.figure is fig]
        return hashlib.sha256(f"{tables}{lines}{notice}".encode()).digest()

    Chapter.figure = figure
    screen._png = digest
    live.standalone = lambda *_: ""


def try_edit(edit, sources, originals, picture):
    """Run edited cells, list what goes wrong, and put the notebook's variables back.

    `originals` is the same cells without the edit. They run only if the edit names no figure.
    """
    try:
        drawn, shown = _run(sources)
    except Exception as error:
        if "refused" in edit and re.search(edit["refused"], str(error)):
            return []
        return ["".join(traceback.format_exception(error)[-4:])]
    if "refused" in edit:
        return ["it is not refused"]

    faults = []
    if "figure" in edit:
        if edit["figure"] not in drawn:
            return ["the figure does not depend on the edited cell"]
        new = drawn[edit["figure"]]
        new.figure.savefig(picture, dpi=80)
        faults += _compare(published[edit["figure"]], new, edit)
        shown = new.words()
    elif shown == _run(originals)[1]:
        faults.append("it changes no table, and nothing that is printed")
    faults += [
        f"it does not show {words!r}" for words in edit.get("shows", []) if words not in shown
    ]
    faults += [f"it still shows {words!r}" for words in edit.get("hides", []) if words in shown]
    return faults


def _run(sources):
    """The figures that these cells draw, by id, and the text of their tables and printing."""
    drawn = {}
    printed = io.StringIO()

    def figure(fig, id, *, data, slide=None, **_):
        for picture in filter(None, [fig, slide]):
            drift.compare(picture, data, id)
        drawn[id] = Drawn(fig, data)

    book = mock.Mock(figure=figure, table=lambda frame, **_: print(frame.to_csv()))
    names = get_ipython().user_ns
    saved = dict(names)
    try:
        names["book"] = book
        with contextlib.redirect_stdout(printed):
            for source in sources:
                exec(source, names)
    finally:
        names.update(saved)
        plt.close("all")
    return drawn, printed.getvalue()


def _compare(old, new, edit):
    if new.table.equals(old.table):
        return ["the table is the same"]
    faults = []
    if new.points() and new.points() == old.points():
        faults.append("the same points are drawn")
    if edit.get("adds") and len(new.points()) <= len(old.points()):
        faults.append("no more points are drawn")
    if new.share_in_view() < old.share_in_view() - 0.05:
        faults.append(f"only {new.share_in_view():.0%} of the points are within the axes")
    return faults
