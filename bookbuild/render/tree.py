"""A node's place in Sphinx's document tree, and links from it to another place."""

from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.nodes import make_refnode, traverse_parent

from bookbuild.render.boxes import box_title
from bookbuild.render.runs import Runs

_NO_LINKS = (
    nodes.title,
    nodes.rubric,
    nodes.reference,
    nodes.citation,
    nodes.literal,
    nodes.math,
    nodes.FixedTextElement,
    addnodes.pending_xref,
    addnodes.desc_signature,
)


def page_of(node: nodes.Node, env: BuildEnvironment) -> str:
    """The page that a node came from. For the PDF, one tree holds all the pages."""
    for start in traverse_parent(node.parent, addnodes.start_of_file):
        return start["docname"]
    return env.docname


def figure_number(env: BuildEnvironment, page: str, anchor: str) -> str | None:
    """The number of the figure at this place, such as "4.2"."""
    numbers = env.toc_fignumbers.get(page, {}).get("figure", {})
    if anchor not in numbers:
        return None
    return ".".join(map(str, numbers[anchor]))


def may_link(node: nodes.Node) -> bool:
    """Whether it is outside headings, code, other links and the titles that unfold a box."""
    for outer in traverse_parent(node.parent):
        if isinstance(outer, _NO_LINKS):
            return False
        if isinstance(outer, box_title) and outer.parent["folded"]:
            return False
    return True


def raw_tex(code: str) -> nodes.raw:
    """LaTeX on a line of its own, which only the PDF gets."""
    return nodes.raw("", f"\n{code}\n", format="latex")


def link_to(app: Sphinx, here: str, page: str, anchor: str, text: nodes.Node) -> nodes.reference:
    """A link from the page ``here`` to a place in ``page``.

    If this build lacks that chapter, the link leads to the published book. If that has no address
    either, it leads to the page which says that the chapter was not run.
    """
    runs = Runs.of(app.env)
    if not runs.absent(Path(page).name):
        return make_refnode(app.builder, here, page, anchor, text)
    path = f"{page}.html#{anchor}" if anchor else f"{page}.html"
    url = runs.site.url(path)
    if url:
        return nodes.reference("", "", text, refuri=url)
    return make_refnode(app.builder, here, page, "", text)
