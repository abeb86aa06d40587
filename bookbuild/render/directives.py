"""The directives that show figures and tables, and the links that go with them."""

import html
import os
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from bookbuild.files import write_atomically
from bookbuild.notebook import live
from bookbuild.record import Figure, Record
from bookbuild.render import offers, tools
from bookbuild.render.runs import Runs
from bookbuild.text import spans


def setup(app: Sphinx) -> None:
    app.add_js_file("gallery.js", loading_method="defer")
    app.add_directive("book-figure", BookFigure)
    app.add_directive("book-table", BookTable)
    app.add_directive("chapter-tools", ChapterTools)
    app.add_directive("figure-preview", FigurePreview)
    app.add_directive("figure-gallery", FigureGallery)
    app.connect("html-page-context", _add_chart_scripts)


def _add_chart_scripts(app: Sphinx, page: str, *rest: object) -> None:
    """Only to the pages that have a live figure."""
    if app.env.metadata.get(page, {}).get("live"):
        vega = live.library_file(Path(app.config.book_cache))
        write_atomically(Path(app.outdir) / "_static" / "vega.js", vega.read_bytes())
        app.add_css_file("live.css")
        for name in ("vega.js", "live.js"):
            app.add_js_file(name, loading_method="defer")


class _Directive(SphinxDirective):
    @property
    def runs(self) -> Runs:
        return Runs.of(self.env)

    def image(self, record: Record, figure: Figure) -> nodes.image:
        """The SVG for the site and the PDF for the book. Plain Jupyter Book has only the PNG."""
        vector = "pdf" if self.env.app.builder.format == "latex" else "svg"
        name = f"{figure.id}.{vector if self.runs.staged else 'png'}"
        path = Path(os.path.relpath(record.folder / name, self.env.srcdir)).as_posix()
        return nodes.image(uri=f"/{path}", alt=figure.alt, classes=["book-image", "dark-light"])

    def enliven(self, holder: nodes.Element, record: Record, figure: Figure) -> None:
        """Add the figure's chart, if it has one, to the element that holds its picture."""
        if figure.live and self.env.app.builder.format == "html":
            spec = (record.folder / f"{figure.id}-chart.json").read_text(encoding="utf-8")
            holder["classes"].append("book-live")
            self.env.metadata[self.env.docname]["live"] = True
            holder += _html(live.markup(spec, figure.alt))
            holder += nodes.paragraph("", "", *_text(figure.prompt), classes=["book-prompt"])

    def link(self, kind: str, target: str, *content: nodes.Node) -> addnodes.pending_xref:
        """A link to a label (``kind`` is "ref" or "numref") or to a page ("doc")."""
        return addnodes.pending_xref(
            "",
            nodes.inline("", "", *content),
            refdomain="std",
            reftype=kind,
            reftarget=target,
            refdoc=self.env.docname,
            refexplicit=bool(content),
            refwarn=True,
        )

    def card(self, record: Record, figure: Figure, style: str) -> nodes.container:
        """A picture and a line of text, which both lead to the figure in its chapter."""
        label = f"fig-{figure.id}"
        image = self.image(record, figure)
        if style == "book-thumbnail":
            image["loading"] = "lazy"
        url = html.escape(f"../{record.permalink(figure)}")
        picture = nodes.container("", _html(f'<a href="{url}">'), image, _html("</a>"))
        picture["classes"].append("book-card-picture")
        if style == "book-preview":
            self.enliven(picture, record, figure)
        line = nodes.paragraph()
        line += [self.link("numref", label, nodes.Text("Figure %s")), nodes.Text(". ")]
        line += [*_text(_sentence(figure.title)), nodes.Text(" ")]
        line += nodes.emphasis("", "", *_text(figure.result), classes=["book-result"])
        return nodes.container("", picture, line, classes=["book-card", style])


class BookFigure(_Directive):
    """A figure in its own chapter: the picture, the caption, the downloads and the BibTeX."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        found = self.runs.find(self.arguments[0])
        if found is None:
            raise self.error(f"the run has no figure {self.arguments[0]!r}")
        record, figure = found
        caption = nodes.caption()
        caption += nodes.strong("", "", *_text(_sentence(figure.title)))
        caption += _text(f" {figure.caption}")
        node = nodes.figure("", self.image(record, figure), classes=["book-figure"])
        self.enliven(node, record, figure)
        node += caption
        node["names"].append(f"fig-{figure.id}")
        node["figure_id"] = figure.id
        self.state.document.note_explicit_target(node)
        self.set_source_info(node)
        links = tools.of_figure(self.runs.site, record, figure, staged=self.runs.staged)
        return [node, tools.row(links)]


class BookTable(_Directive):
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


class ChapterTools(_Directive):
    """The line under a chapter's title: its notebook, and where its numbers come from."""

    def run(self) -> list[nodes.Node]:
        chapter = Path(self.env.docname).name
        parts = [tools.download(f"notebooks/{chapter}.ipynb", "Download the notebook")]
        record = self.runs.records.get(chapter)
        if offers.has_code(self.config):
            commit = record.commit if record else None
            parts.append(
                tools.how_to_run(self.runs.site, chapter, commit, offers.links(self.config))
            )
        if not self.runs.staged:
            parts.append("<span><code>make book</code> adds figure files, data and BibTeX</span>")
        elif record and self.runs.ran(chapter):
            passed = sum(check.passed for check in record.checks)
            facts = [
                f"{passed} of {len(record.checks)} checks passed",
                f"seed {record.parameters['seed']}",
                f"version {record.versions['mfcore']}",
                *([f"commit {record.short_commit}"] if record.commit else []),
            ]
            parts.append(f"<span>{html.escape(' · '.join(facts))}</span>")
        return [tools.row(parts, "book-chapter-tools")]


class FigurePreview(_Directive):
    """A figure shown outside its chapter. The arguments are the chapter and the figure's id."""

    required_arguments = 2

    def run(self) -> list[nodes.Node]:
        chapter, id = self.arguments
        if self.runs.absent(chapter):
            return [_absent(self.runs.records.get(chapter))]
        found = self.runs.find(id)
        if found is None or found[0].chapter != chapter:
            raise self.error(f"the chapter {chapter!r} makes no figure {id!r}")
        if self.env.docname == self.config.root_doc:
            self.runs.headlines.add(id)
        return [self.card(*found, "book-preview")]


class FigureGallery(_Directive):
    """Every figure, in a section for each chapter, after a list of them. gallery.js filters it."""

    def run(self) -> list[nodes.Node]:
        contents, sections = nodes.bullet_list(classes=["book-gallery-contents"]), []
        for chapter, title in self.runs.titles.items():
            record = self.runs.records.get(chapter)
            if record is None or not self.runs.ran(chapter):
                body: nodes.Element = _absent(record)
            elif record.figures:
                cards = [self.thumbnail(record, figure) for figure in record.figures]
                body = nodes.container("", *cards, classes=["book-gallery"])
            else:
                continue
            id, name = f"figures-{chapter}", f"{int(chapter[:2])}. {title}".removeprefix("0. ")
            heading = nodes.title("", "", self.link("doc", f"/chapters/{chapter}", *_text(name)))
            sections.append(nodes.section("", heading, body, ids=[id], classes=["book-shelf"]))
            entry = nodes.reference("", "", *_text(name), refid=id)
            contents += nodes.list_item("", nodes.paragraph("", "", entry))
        return [addnodes.only("", contents, expr="html"), *sections]

    def thumbnail(self, record: Record, figure: Figure) -> nodes.container:
        card = self.card(record, figure, "book-thumbnail")
        headline = figure.id in self.runs.headlines
        kinds = {"headline": headline, "live": figure.live, "slide": figure.slide}
        tags = "".join(f'<span class="book-kind">{kind}</span> ' for kind in kinds if kinds[kind])
        words = html.escape(f"{figure.id} {figure.caption}")
        card[-1] += _html(f'<span data-words="{words}">{tags}</span>')
        return card


def _absent(record: Record | None) -> nodes.paragraph:
    text: list[nodes.Node] = _text("Not in this build: `make book` adds it.")
    if record:
        text = [nodes.Text(f"The chapter did not run: {record.reason}")]
    return nodes.paragraph("", "", nodes.emphasis("", "", *text), classes=["book-absent"])


def _text(text: str) -> list[nodes.Node]:
    """Plain text, with any ``$maths$`` or backquoted code in it."""
    inline = {"math": nodes.math, "code": nodes.literal}
    return [inline[k]("", part) if k in inline else nodes.Text(part) for k, part in spans(text)]


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def _html(markup: str) -> nodes.raw:
    return nodes.raw("", markup, format="html")
