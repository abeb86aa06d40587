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
from bookbuild.render.tree import link_to


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", _note_anchors, priority=900)
    app.connect("doctree-resolved", _name_formula_links)
    app.add_post_transform(ResolvePlaces)


def _note_anchors(app: Sphinx, doctree: nodes.document) -> None:
    metadata = app.env.metadata[app.env.docname]
    # MyST's slug of a heading can differ from its id, and links from notebooks use the slug.
    for slug, (_, id, _) in metadata.get("myst_slugs", {}).items():
        if slug and slug not in doctree.ids:
            doctree.ids[id]["ids"].append(slug)
    metadata["anchors"] = {id for node in doctree.findall(nodes.Element) for id in node["ids"]}


def _name_formula_links(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """A link that is only a formula has no words for a screen reader to say."""
    for link in doctree.findall(nodes.reference):
        formula = link.next_node(nodes.math)
        if formula is not None and formula.astext() == link.astext():
            link["reftitle"] = " ".join(formula.astext().replace("\\", " ").split())


class ResolvePlaces(SphinxPostTransform):
    """Resolve what MyST cannot. The rest is left to MyST, which reports an unknown place."""

    default_priority = 8

    def run(self, **kwargs: Any) -> None:
        for link in list(self.document.findall(addnodes.pending_xref)):
            if link["reftype"] == "numref" and self.app.builder.format == "html":
                new = self._to_figure(link)
            elif link["reftype"] != "myst":
                continue
            elif link["refdomain"] == "doc":
                new = self._in_page(link, link["reftarget"], link["reftargetid"] or "")
            else:
                new = self._anywhere(link, link["reftarget"])
            if new is not None:
                link.replace_self(new)

    def _to_figure(self, link: nodes.Element) -> nodes.Node | None:
        """As Sphinx would, but without loading the figure's whole page again for each link."""
        page, anchor = self.env.domaindata["std"]["anonlabels"].get(link["reftarget"], ("", ""))
        number = self.env.toc_fignumbers.get(page, {}).get("figure", {}).get(anchor)
        if number is None or "%s" not in link.astext():
            return None
        text = nodes.inline("", link.astext().replace("%s", ".".join(map(str, number))))
        return link_to(self.app, link["refdoc"], page, anchor, text)

    def _in_page(self, link: nodes.Element, page: str, place: str) -> nodes.Node | None:
        runs, metadata = Runs.of(self.env), self.env.metadata.get(page, {})
        if runs.absent(Path(page).name):
            return self._reference(link, page, place)
        if not place or place in metadata.get("myst_slugs", {}):
            return None
        if place in metadata.get("anchors", ()):
            return self._reference(link, page, place)
        return self._anywhere(link, place) if statements.is_anchor(place) else None

    def _anywhere(self, link: nodes.Element, place: str) -> nodes.Node | None:
        if statements.is_anchor(place) and (page := statements.page_with(self.env, place)):
            return self._reference(link, page, place)
        if place in self.env.domaindata["std"]["anonlabels"]:
            return None
        runs = Runs.of(self.env)
        for chapter in filter(runs.absent, runs.titles):
            page = f"chapters/{chapter}"
            source = Path(self.env.doc2path(page)).read_text(encoding="utf-8")
            made_by = f'\\"{place[4:]}\\"' if place.startswith("fig-") else f":name: {place}\\n"
            if made_by in source:  # which is JSON
                return self._reference(link, page, place)
        return None

    def _reference(self, link: nodes.Element, page: str, anchor: str) -> nodes.reference:
        default = f"#{anchor}" if anchor else self.env.titles[page].astext()
        text = nodes.inline("", "", *(link.children[0].children or [nodes.Text(default)]))
        return link_to(self.app, link["refdoc"], page, anchor, text)
