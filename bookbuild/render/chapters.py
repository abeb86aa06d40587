"""As Sphinx reads a chapter, give it the chapter's run in place of its source.

Under bookbuild, ``book_runs`` names a folder of finished runs. Under plain Jupyter Book it is
empty, and each chapter is executed when it is read.
"""

import re
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

from bookbuild.identity import Site
from bookbuild.prose import with_values
from bookbuild.record import Record
from bookbuild.render import download, page, plain
from bookbuild.render.runs import Runs
from bookbuild.run.spec import title
from bookbuild.verify import published

logger = logging.getLogger(__name__)

_CHAPTER = re.compile(r"chapters/(\d\d-[\w-]+)")


def setup(app: Sphinx) -> None:
    app.add_config_value("book_runs", "", "env")
    app.connect("builder-inited", _load_runs)
    app.connect("env-get-outdated", _every_page)
    app.connect("env-before-read-docs", _chapters_first)
    app.connect("source-read", _read)


def _load_runs(app: Sphinx) -> None:
    runs = Runs(Site.load(Path(app.srcdir)), staged=bool(app.config.book_runs))
    runs.published = published.values(Path(app.config.book_source))
    if runs.staged:
        for folder in sorted((Path(app.srcdir) / app.config.book_runs).iterdir()):
            runs.records[folder.name] = Record.load(folder)
    runs.attach(app.env)


def _every_page(app: Sphinx, env: BuildEnvironment, *changes: Any) -> list[str]:
    """Any page may show the numbers or the figures of any chapter, so all are read each time."""
    return sorted(env.found_docs)


def _chapters_first(app: Sphinx, env: BuildEnvironment, docnames: list[str]) -> None:
    """Read the chapters, then the landing page, which names the headline figures, then the rest."""

    def order(name: str) -> tuple[int, str]:
        if _CHAPTER.fullmatch(name):
            return 0, name
        if name == app.config.root_doc:
            return 1, name
        return 2, name

    docnames.sort(key=order)


def _read(app: Sphinx, docname: str, source: list[str]) -> None:
    """Sphinx lets this replace the one item of ``source``, which is the text of the file."""
    chapter = _CHAPTER.fullmatch(docname)
    if chapter:
        notebook = nbformat.reads(source[0], as_version=4)
        source[0] = nbformat.writes(_chapter_page(app, chapter[1], notebook))
    elif docname.startswith("chapters/"):
        source[0] = with_values(source[0], partial(_value, app))


def _chapter_page(
    app: Sphinx, chapter: str, source: nbformat.NotebookNode
) -> nbformat.NotebookNode:
    runs = Runs.of(app.env)
    runs.titles[chapter] = title(source)
    runs.openings[chapter] = source.cells[0].source
    if not runs.staged:
        runs.records[chapter] = plain.execute(app, chapter)
    if not runs.ran(chapter):
        _offer_notebook(app, chapter, source, None)
        url = runs.site.url(f"chapters/{chapter}.html")
        return page.absent_page(source, runs.records.get(chapter), url)
    record = runs.records[chapter]
    executed = nbformat.read(record.notebook, as_version=4)
    _offer_notebook(app, chapter, executed, record)
    return page.chapter_page(executed, record, partial(_value, app))


def _offer_notebook(
    app: Sphinx, chapter: str, notebook: nbformat.NotebookNode, record: Record | None
) -> None:
    """Write the notebook that the chapter's page offers for download."""
    if app.builder.format != "html":
        return
    folder = Path(app.outdir) / "notebooks"
    folder.mkdir(parents=True, exist_ok=True)
    offered = download.for_page(notebook, Path(app.srcdir), record, partial(_value, app))
    nbformat.write(offered, folder / f"{chapter}.ipynb")


def _value(app: Sphinx, reference: str) -> str:
    """A quoted number: ``name`` in its own chapter, or ``NN-chapter.ipynb::name`` anywhere."""
    runs = Runs.of(app.env)
    owner, _, name = reference.rpartition("::")
    chapter = Path(owner or app.env.docname).stem
    if runs.absent(chapter):
        text = runs.published.get(chapter, {}).get(name)
        return "(not run)" if text is None else f"{text} (published value)"
    if chapter in runs.records and name in runs.records[chapter].values:
        return runs.records[chapter].values[name]
    logger.warning(f"no chapter sets the value {reference!r}", location=app.env.docname)
    return "??"
