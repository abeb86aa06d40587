"""Theorem, proof and exercise boxes, each with a word that says which kind it is."""

from collections.abc import Sequence
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging

logger = logging.getLogger(__name__)

FOLDED = "dropdown"
STATEMENT = "Theorem|Proposition|Lemma|Corollary"  # how the title of a paper's statement begins
LABELS = {  # the kinds of box that a chapter may use, by their ``:class:``
    "paper": "Paper",
    "proved": "Proved here",
    "evidence": "Numerical evidence",
    "conjecture": "Conjecture",
    "correction": "Correction",
    "exercise": "Exercise",
    FOLDED: "Details",
}


def kind_of(classes: Sequence[str]) -> str | None:
    """The first kind among the classes of a box."""
    return next((kind for kind in LABELS if kind in classes), None)


def label_for(classes: Sequence[str], title: str) -> str:
    """The words that name the kind of box, unless its title already begins with them."""
    kind = kind_of(classes)
    if kind is None:
        return ""
    words = (LABELS[kind], "Proof", "Solution") if kind == FOLDED else (LABELS[kind],)
    return "" if title.startswith(words) else LABELS[kind]


class box(nodes.General, nodes.Element):
    """A box, whose first child is its `box_title`."""


class box_title(nodes.General, nodes.TextElement):
    """The title of a box."""


def setup(app: Sphinx) -> None:
    app.add_node(box, html=(_open_html, _close_html), latex=(_open_tex, _close_tex))
    app.add_node(  # a box opens its own title
        box_title,
        html=(lambda *_: None, _close_title_html),
        latex=(lambda *_: None, _close_title_tex),
    )
    app.connect("doctree-read", _make_boxes)
    app.connect("doctree-read", _colour_marks)


def _make_boxes(app: Sphinx, doctree: nodes.document) -> None:
    for admonition in reversed(list(doctree.findall(nodes.admonition))):
        classes = admonition["classes"]
        kind = kind_of(classes) or ("warning" if "warning" in classes else None)
        if kind is not None:
            if taken := set(admonition["names"]) - set(admonition["ids"]):
                message = (
                    f"a box's name must be in lower case with hyphens, and no heading's: {taken}"
                )
                logger.warning(message, location=admonition)
            title, *body = admonition.children
            label = label_for(classes, title.astext())
            new = box(kind=kind, label=label, folded=FOLDED in classes, ids=admonition["ids"])
            new["classes"] += [name for name in classes if name in ("screen-only", "book-not-run")]
            new += [box_title("", "", *title.children), *body]
            admonition.parent.replace(admonition, new)


def _colour_marks(app: Sphinx, doctree: nodes.document) -> None:
    """A mark such as **Proved here.** in running text takes the colour of its box."""
    kinds = {label: kind for kind, label in LABELS.items()}
    for mark in doctree.findall(nodes.strong):
        if kind := kinds.get(mark.astext().rstrip(".")):
            mark["classes"].append(f"book-{kind}")


def _open_html(writer: Any, node: box) -> None:
    tag, title = ("details", "summary") if node["folded"] else ("div", "p")
    writer.body.append(writer.starttag(node, tag, CLASS=f"book-box book-{node['kind']}"))
    label = node["label"] and f'<span class="book-box-label">{node["label"]}</span> '
    writer.body.append(f'<{title} class="book-box-title">{label}')


def _close_html(writer: Any, node: box) -> None:
    writer.body.append("</div></details>\n" if node["folded"] else "</div></div>\n")


def _close_title_html(writer: Any, node: box_title) -> None:
    tag = "summary" if node.parent["folded"] else "p"
    link = "".join(
        f' <a class="book-permalink" href="#{id}" title="Permanent link">#{id}</a>'
        for id in node.parent["ids"][:1]
    )
    inside, below = ("", link) if node.parent["folded"] else (link, "")  # a summary is a button
    writer.body.append(f'{inside}</{tag}>\n<div class="book-box-body">{below}\n')


def _open_tex(writer: Any, node: box) -> None:
    writer.body.append(f"\n\\begin{{bookbox}}{{{node['kind']}}}{{{node['label']}}}{{")
    writer.no_latex_floats += 1


def _close_tex(writer: Any, node: box) -> None:
    writer.body.append("\\end{bookbox}\n")
    writer.no_latex_floats -= 1


def _close_title_tex(writer: Any, node: box_title) -> None:
    writer.body.append("}" + writer.hypertarget_to(node.parent, anchor=True))
