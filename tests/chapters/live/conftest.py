"""Open a chapter's live figure in Chromium, and work it as a reader would.

`live("04-holder", "holder-live")` runs that chapter in the quick profile, as far as the figure
and once for the session, and returns a `Chart`.
"""

import os
import re
import shutil
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

import bookbuild.notebook.display
import bookbuild.notebook.live
from bookbuild import chapter
from bookbuild.notebook import screen
from bookbuild.render import check
from bookbuild.run.spec import Spec, code_cells

CHAPTERS = Path(__file__).parents[3] / "chapters"

MARKS = """root => {
  const found = [];
  const visit = (mark) => mark.items.forEach((item) => {
    if (mark.role === "mark" && mark.marktype !== "group") {
      found.push({...item.datum, mark: mark.marktype, mark_text: item.text,
                  mark_x: item.x, mark_y: item.y});
    }
    item.items?.forEach(visit);
  });
  visit(root.view.scenegraph().root);
  return found;
}"""


class Chart:
    """A live figure in a browser's tab. `names` holds the variables of the notebook."""

    def __init__(self, tab, names):
        self.tab, self.names, self.root = tab, names, tab.locator(".book-chart")

    def controls(self):
        """The names of the parameters that have a control."""
        names = self.root.locator("input").evaluate_all("all => all.map(input => input.name)")
        return list(dict.fromkeys(names))

    def value(self, name):
        """The value of a parameter, as the chart has it once it is drawn."""
        return self.root.evaluate("(r, name) => r.drawn.then(() => r.view.signal(name))", name)

    def set(self, **values):
        """Move each control to a value, with the keyboard alone."""
        for name, wanted in values.items():
            inputs = self.root.locator(f'input[name="{name}"]')
            slider = inputs.first.get_attribute("type") == "range"
            (inputs if slider else self.root.locator(f'input[name="{name}"]:checked')).focus()
            seen = [self.value(name)]
            while seen[-1] != (pytest.approx(wanted) if isinstance(wanted, float) else wanted):
                assert seen[-1] not in seen[:-1], f"{name} goes through {seen}, never {wanted}"
                lower = slider and wanted < seen[-1]
                self.tab.keyboard.press("ArrowLeft" if lower else "ArrowRight")
                seen.append(self.value(name))
        return self

    def marks(self, kind=None):
        """A row for each item drawn, with the fields of its datum after all transforms.

        `kind` is Vega's: symbol, line, area, rule, rect or text. Each row also has `mark` (the
        kind), `mark_text`, and `mark_x` and `mark_y` in pixels.
        """
        self.root.evaluate("root => root.drawn")
        rows = pd.DataFrame(self.root.evaluate(MARKS))
        return rows if kind is None else rows[rows["mark"] == kind].dropna(axis=1, how="all")

    def text(self):
        """All the words and numbers in the picture, and the readout under it."""
        self.root.evaluate("root => root.drawn")
        return "\n".join(self.root.locator("svg text, output").all_text_contents())


@cache
def run_as_far_as(name, id):
    """The HTML that a notebook shows for a live figure, and its variables at that point."""
    shown = {}
    names = {"_ih": [""], "__name__": "__main__"}

    def show(data, metadata):
        if "text/html" in data:
            shown[metadata["bookbuild"]["id"]] = data["text/html"]

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(chapter.OUTPUT_VARIABLE, raising=False)
        patch.setattr(bookbuild.notebook.display, "show", show)
        patch.setattr(screen, "_png", lambda *_: b"")  # no static picture is needed
        for cell in code_cells(Spec.read(CHAPTERS / f"{name}.ipynb").notebook):
            names["_ih"].append(cell.source)
            exec(cell.source, names)
            if "parameters" in cell.metadata.get("tags", []):
                names["profile"] = "quick"
            if id in shown:
                return shown[id], names
    raise LookupError(f"{name} has no live figure {id!r}")


@pytest.fixture(scope="module")
def browser(pytestconfig):
    if not any(map(shutil.which, check.BROWSERS)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium")
    script = bookbuild.notebook.live.library_file(pytestconfig.cache.mkdir("vega")).read_text(
        "utf-8"
    )
    with pytest.MonkeyPatch.context() as patch, check.open_browser() as browser:
        patch.setattr(bookbuild.notebook.live, "library", lambda: script)
        yield browser


@pytest.fixture(scope="module")
def context_with(browser):
    """A context with no network, shared by the tests that ask for the same options."""
    return cache(lambda **options: browser.new_context(offline=True, **options))


@pytest.fixture
def show(context_with):
    """Opens a notebook's HTML output with no network. Any error or NaN on it fails the test."""
    opened, errors = [], []

    def show(html, names=None, *, width=760, **options):
        tab = context_with(**options).new_page()
        tab.set_viewport_size({"width": width, "height": 800})
        tab.on("pageerror", lambda error: errors.append(error.message))
        tab.set_content(f'<!doctype html><body style="margin: 0 16px">{html}')
        opened.append(Chart(tab, names))
        opened[-1].root.evaluate("root => root.drawn")
        return opened[-1]

    yield show
    for chart in opened:
        errors += re.findall(r".{0,40}(?:NaN|undefined)", chart.text())
        chart.tab.close()
    assert not errors


@pytest.fixture
def live(show):
    return lambda name, id, **options: show(*run_as_far_as(name, id), **options)
