"""The directives that show figures and tables, and the links that go with them."""

import html
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx

from bookbuild.files import write_atomically
from bookbuild.notebook import live
from bookbuild.record import Record
from bookbuild.render import offers, tools
from bookbuild.render.cards import PREVIEW, RunDirective, absence, inline, sentence


def setup(app: Sphinx) -> None:
    app.add_directive("book-figure", BookFigure)
    app.add_directive("book-table", BookTable)
    app.add_directive("chapter-tools", ChapterTools)
    app.add_directive("figure-preview", FigurePreview)
    app.connect("html-page-context", _add_chart_scripts)


def _add_chart_scripts(app: Sphinx, page: str, *rest: object) -> None:
    """Only to the pages that have a live figure."""
    if app.env.metadata.get(page, {}).get("live"):
        vega = live.library_file(Path(app.config.book_cache))
        write_atomically(Path(app.outdir) / "_static" / "vega.js", vega.read_bytes())
        app.add_css_file("live.css")
        for name in ("vega.js", "live.js"):
            app.add_js_file(name, loading_method="defer")


class BookFigure(RunDirective):
    """A figure in its own chapter: the picture, the caption, the downloads and the BibTeX."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        found = self.runs.find(self.arguments[0])
        if found is None:
            raise self.error(f"the run has no figure {self.arguments[0]!r}")
        record, figure = found
        caption = nodes.caption()
        caption += nodes.strong("", "", *inline(sentence(figure.title)))
        caption += inline(f" {figure.caption}")
        node = nodes.figure("", self.image(record, figure), classes=["book-figure"])
        self.add_chart(node, record, figure)
        node += caption
        node["names"].append(f"fig-{figure.id}")
        node["figure_id"] = figure.id
        self.state.document.note_explicit_target(node)
        self.set_source_info(node)
        links = tools.of_figure(self.runs.site, record, figure, staged=self.runs.staged)
        return [node, tools.row(links)]


class BookTable(RunDirective):
    """A table under its caption. The argument, if any, is the id of its CSV."""

    optional_arguments = 1
    has_content = True

    def run(self) -> list[nodes.Node]:
        node = nodes.container(classes=["book-table"])
        self.state.nested_parse(self.content, self.content_offset, node)
        for record in self.runs.records.values():
            for table in record.tables:
                if table.id in self.arguments:
                    node += tools.row(tools.of_table(table))
        return [node]


class ChapterTools(RunDirective):
    """The line under a chapter's title: its notebook, and where its numbers come from."""

    def run(self) -> list[nodes.Node]:
        chapter = Path(self.env.docname).name
        parts = [tools.download(f"notebooks/{chapter}.ipynb", "Download the notebook")]
        record = self.runs.records.get(chapter)
        if offers.has_code(self.config):
            commit = record.commit if record else None
            links = offers.links(self.config)
            parts.append(tools.how_to_run(self.runs.site, chapter, commit, links))
        if not self.runs.staged:
            parts.append("<span><code>make book</code> adds figure files, data and BibTeX</span>")
        elif record and self.runs.ran(chapter):
            parts.append(f"<span>{html.escape(_facts(record))}</span>")
        return [tools.row(parts, "book-chapter-tools")]


def _facts(record: Record) -> str:
    passed = [check for check in record.checks if check.passed]
    facts = [
        f"{len(passed)} of {len(record.checks)} checks passed",
        f"seed {record.parameters['seed']}",
        f"version {record.versions['mfcore']}",
    ]
    if record.commit:
        facts.append(f"commit {record.short_commit}")
    return " · ".join(facts)


class FigurePreview(RunDirective):
    """A figure shown outside its chapter. The arguments are the chapter and the figure's id."""

    required_arguments = 2

    def run(self) -> list[nodes.Node]:
        chapter, id = self.arguments
        if self.runs.absent(chapter):
            return [absence(self.runs.records.get(chapter))]
        record = self.runs.records.get(chapter)
        figures = {figure.id: figure for figure in record.figures} if record else {}
        if record is None or id not in figures:
            raise self.error(f"the chapter {chapter!r} makes no figure {id!r}")
        if self.env.docname == self.config.root_doc:
            self.runs.headlines.add(id)
        return [self.card(record, figures[id], PREVIEW)]
