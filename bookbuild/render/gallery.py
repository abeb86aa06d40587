"""The gallery of all figures, and the words by which ``gallery.js`` finds each."""

import html
import json
import re

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from bookbuild.prose import with_values
from bookbuild.record import Figure, Record
from bookbuild.render.cards import THUMBNAIL, RunDirective, absence, inline, raw_html

_LINK_TARGET = re.compile(r"(?<=\])\([^)]*\)")
_CITATION = re.compile(r"\{cite[:\w]*\}`[^`]*`")


def setup(app: Sphinx) -> None:
    app.add_directive("figure-gallery", FigureGallery)
    app.connect("html-page-context", _add_scripts)


def _add_scripts(app: Sphinx, page: str, *rest: object) -> None:
    if app.env.metadata.get(page, {}).get("gallery"):
        for name in (app.config.book_minisearch_path, "words.js", "gallery.js"):
            app.add_js_file(name, loading_method="defer")


class FigureGallery(RunDirective):
    """Every figure, on a shelf for each chapter, after a list of the shelves."""

    def run(self) -> list[nodes.Node]:
        self.env.metadata[self.env.docname]["gallery"] = True
        contents = nodes.bullet_list(classes=["book-gallery-contents"])
        shelves = []
        for chapter in self.runs.titles:
            has_no_figures = self.runs.ran(chapter) and not self.runs.records[chapter].figures
            if has_no_figures:
                continue
            shelf = self._shelf(chapter)
            shelves.append(shelf)
            entry = nodes.reference("", "", *inline(self._name(chapter)), refid=shelf["ids"][0])
            contents += nodes.list_item("", nodes.paragraph("", "", entry))
        return [addnodes.only("", contents, expr="html"), *shelves]

    def _name(self, chapter: str) -> str:
        """The chapter's title, after its number. The tour has none."""
        number = int(chapter[:2])
        title = self.runs.titles[chapter]
        return f"{number}. {title}" if number > 0 else title

    def _shelf(self, chapter: str) -> nodes.section:
        shelf = nodes.section(ids=[f"figures-{chapter}"], classes=["book-shelf"])
        to_chapter = self.link("doc", f"/chapters/{chapter}", *inline(self._name(chapter)))
        shelf += nodes.title("", "", to_chapter)
        if self.runs.ran(chapter):
            record = self.runs.records[chapter]
            cards = [self._thumbnail(record, figure) for figure in record.figures]
            shelf += nodes.container("", *cards, classes=["book-gallery"])
        else:
            shelf += absence(self.runs.records.get(chapter))
        return shelf

    def _thumbnail(self, record: Record, figure: Figure) -> nodes.container:
        kinds = {
            "headline": figure.id in self.runs.headlines,
            "live": figure.live,
            "slide": figure.slide,
        }
        tags = "".join(f'<span class="book-kind">{kind}</span> ' for kind in kinds if kinds[kind])
        words = html.escape(json.dumps(self._words(record, figure), ensure_ascii=False))
        card = self.card(record, figure, THUMBNAIL)
        line = card[-1]
        line += raw_html(f'<span data-words="{words}">{tags}</span>')
        return card

    def _words(self, record: Record, figure: Figure) -> dict[str, str]:
        """The texts that the filter searches. gallery.js gives each its weight."""
        opening = with_values(self.runs.openings[record.chapter], lambda name: "")
        opening = _CITATION.sub("", _LINK_TARGET.sub("", opening))
        return {
            "title": f"{figure.title} {figure.id} {figure.result}",
            "chapter": f"Chapter {self._name(record.chapter)}",
            "caption": f"{figure.caption} {figure.alt}",
            "background": " ".join([opening, *figure.columns.values()]),
        }
