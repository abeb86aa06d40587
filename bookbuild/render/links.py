"""Links to a place in a page, ``[text](04-name.ipynb#place)``, for any place that has an id.

MyST knows only headings. Here a place is also a named box, a figure or a statement, and it may be
in a chapter that is not part of this build.
"""

from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform

from bookbuild.render import statements
from bookbuild.render.runs import Runs
from bookbuild.render.tree import figure_number, link_to


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", _note_anchors, priority=900)
    app.connect("doctree-resolved", _name_formula_links)
    app.add_post_transform(ResolvePlaces)


def _note_anchors(app: Sphinx, doctree: nodes.document) -> None:
    metadata = app.env.metadata[app.env.docname]
    # MyST's slug of a heading can differ from its id, and links from notebooks use the slug.
    for slug, (_line, id, _title) in metadata.get("myst_slugs", {}).items():
        if slug and slug not in doctree.ids:
            doctree.ids[id]["ids"].append(slug)
    metadata["anchors"] = {id for node in doctree.findall(nodes.Element) for id in node["ids"]}


def _name_formula_links(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """A link that is only a formula has no words for a screen reader to say."""
    for link in doctree.findall(nodes.reference):
        formula = link.next_node(nodes.math)
        if formula is not None and formula.astext() == link.astext():
            words = formula.astext().replace("\\", " ").split()
            link["reftitle"] = " ".join(words)


class ResolvePlaces(SphinxPostTransform):
    """Resolve what MyST cannot. The rest is left to MyST, which reports an unknown place."""

    default_priority = 8  # before MyST's own resolver

    def run(self, **kwargs: Any) -> None:
        for link in list(self.document.findall(addnodes.pending_xref)):
            resolved = self._resolve(link)
            if resolved is not None:
                link.replace_self(resolved)

    def _resolve(self, link: nodes.Element) -> nodes.Node | None:
        if link["reftype"] == "numref" and self.app.builder.format == "html":
            return self._to_figure(link)
        if link["reftype"] != "myst":
            return None
        if link["refdomain"] == "doc":
            return self._in_page(link, link["reftarget"], link["reftargetid"] or "")
        return self._anywhere(link, link["reftarget"])

    def _to_figure(self, link: nodes.Element) -> nodes.Node | None:
        """As Sphinx would, but without loading the figure's whole page again for each link."""
        labels = self.env.domaindata["std"]["anonlabels"]
        if link["reftarget"] not in labels or "%s" not in link.astext():
            return None
        page, anchor = labels[link["reftarget"]]
        number = figure_number(self.env, page, anchor)
        if number is None:
            return None
        text = nodes.inline("", link.astext().replace("%s", number))
        return link_to(self.app, link["refdoc"], page, anchor, text)

    def _in_page(self, link: nodes.Element, page: str, place: str) -> nodes.Node | None:
        """A link that names its page."""
        if Runs.of(self.env).absent(Path(page).name):
            return self._reference(link, page, place)
        metadata = self.env.metadata.get(page, {})
        known_to_myst = not place or place in metadata.get("myst_slugs", {})
        if known_to_myst:
            return None
        if place in metadata.get("anchors", ()):
            return self._reference(link, page, place)
        if statements.is_anchor(place):
            return self._anywhere(link, place)
        return None

    def _anywhere(self, link: nodes.Element, place: str) -> nodes.Node | None:
        """A link that names only a place."""
        page = None
        if statements.is_anchor(place):
            page = statements.page_with(self.env, place)
        known_to_myst = place in self.env.domaindata["std"]["anonlabels"]
        if page is None and not known_to_myst:
            page = self._absent_page_with(place)
        if page is None:
            return None
        return self._reference(link, page, place)

    def _absent_page_with(self, place: str) -> str | None:
        """The chapter that did not run, but whose source makes this figure or names this box."""
        # The source is JSON, so its quotation marks and line ends are escaped.
        if place.startswith("fig-"):
            id = place.removeprefix("fig-")
            made_by = rf"\"{id}\""
        else:
            made_by = rf":name: {place}\n"
        runs = Runs.of(self.env)
        for chapter in filter(runs.absent, runs.titles):
            page = f"chapters/{chapter}"
            if made_by in Path(self.env.doc2path(page)).read_text(encoding="utf-8"):
                return page
        return None

    def _reference(self, link: nodes.Element, page: str, anchor: str) -> nodes.reference:
        words = link.children[0].children
        if not words:
            default = f"#{anchor}" if anchor else self.env.titles[page].astext()
            words = [nodes.Text(default)]
        return link_to(self.app, link["refdoc"], page, anchor, nodes.inline("", "", *words))
