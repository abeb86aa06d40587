"""What the directives that show a figure share: its picture, its live chart, and its card."""

import html
import os
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.util.docutils import SphinxDirective

from bookbuild.notebook import live
from bookbuild.record import Figure, Record
from bookbuild.render.runs import Runs
from bookbuild.text import spans

PREVIEW = "book-preview"  # the style of a card that is as wide as the page
THUMBNAIL = "book-thumbnail"  # and of one in the gallery


class RunDirective(SphinxDirective):
    """A directive that shows something from the chapters' runs."""

    @property
    def runs(self) -> Runs:
        return Runs.of(self.env)

    def image(self, record: Record, figure: Figure) -> nodes.image:
        """The SVG for the site and the PDF for the book. Plain Jupyter Book has only the PNG."""
        if not self.runs.staged:
            kind = "png"
        elif self.env.app.builder.format == "latex":
            kind = "pdf"
        else:
            kind = "svg"
        file = record.folder / f"{figure.id}.{kind}"
        path = Path(os.path.relpath(file, self.env.srcdir)).as_posix()
        return nodes.image(uri=f"/{path}", alt=figure.alt, classes=["book-image", "dark-light"])

    def add_chart(self, holder: nodes.Element, record: Record, figure: Figure) -> None:
        """Add the figure's live chart, if it has one, to the element that holds its picture."""
        if not figure.live or self.env.app.builder.format != "html":
            return
        spec = (record.folder / f"{figure.id}-chart.json").read_text(encoding="utf-8")
        holder["classes"].append("book-live")
        holder += raw_html(live.markup(spec, figure.alt))
        holder += nodes.paragraph("", "", *inline(figure.prompt), classes=["book-prompt"])
        self.env.metadata[self.env.docname]["live"] = True  # so that the page loads the scripts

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
        image = self.image(record, figure)
        url = html.escape(f"../{record.permalink(figure)}")
        picture = nodes.container(classes=["book-card-picture"])
        picture += [raw_html(f'<a href="{url}">'), image, raw_html("</a>")]
        if style == THUMBNAIL:
            image["loading"] = "lazy"
        else:
            self.add_chart(picture, record, figure)

        line = nodes.paragraph()
        line += self.link("numref", f"fig-{figure.id}", nodes.Text("Figure %s"))
        line += inline(f". {sentence(figure.title)} ")
        line += nodes.emphasis("", "", *inline(figure.result), classes=["book-result"])
        return nodes.container("", picture, line, classes=["book-card", style])


def absence(record: Record | None) -> nodes.paragraph:
    """What stands in for the figures of a chapter that was skipped, or has no record."""
    if record is None:
        text = inline("Not in this build: `make book` adds it.")
    else:
        text = [nodes.Text(f"The chapter did not run: {record.reason}")]
    return nodes.paragraph("", "", nodes.emphasis("", "", *text), classes=["book-absent"])


def inline(text: str) -> list[nodes.Node]:
    """Plain text, with any ``$maths$`` or backquoted code in it."""
    made: list[nodes.Node] = []
    for kind, part in spans(text):
        if kind == "math":
            made.append(nodes.math("", part))
        elif kind == "code":
            made.append(nodes.literal("", part))
        else:
            made.append(nodes.Text(part))
    return made


def sentence(text: str) -> str:
    """The text, with a full stop if it lacks one."""
    return text if text.endswith((".", "?", "!")) else f"{text}."


def raw_html(markup: str) -> nodes.raw:
    """Markup that only the site gets."""
    return nodes.raw("", markup, format="html")
