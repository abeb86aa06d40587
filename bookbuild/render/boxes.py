"""Theorem, proof and exercise boxes, each with a word that says which kind it is."""

from collections.abc import Sequence
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging

logger = logging.getLogger(__name__)

FOLDED_CLASS = "dropdown"  # of a box that shows only its title until it is opened
STATEMENT = "Theorem|Proposition|Lemma|Corollary"  # how the title of a paper's statement begins
LABELS = {  # the kinds of box that a chapter may use, by their ``:class:``
    "paper": "Paper",
    "proved": "Proved here",
    "evidence": "Numerical evidence",
    "conjecture": "Conjecture",
    "correction": "Correction",
    "exercise": "Exercise",
    FOLDED_CLASS: "Details",
}
_KEPT_CLASSES = ("screen-only", "book-not-run")  # which the style sheets and the checks look for


def kind_of(classes: Sequence[str]) -> str | None:
    """The first kind among the classes of a box."""
    return next((kind for kind in LABELS if kind in classes), None)


def label_for(classes: Sequence[str], title: str) -> str:
    """The words that name the kind of box, unless its title already begins with them."""
    kind = kind_of(classes)
    if kind is None:
        return ""
    label = LABELS[kind]
    if title.startswith(label):
        return ""
    if kind == FOLDED_CLASS and title.startswith(("Proof", "Solution")):
        return ""
    return label


class box(nodes.General, nodes.Element):
    """A box, whose first child is its `box_title`."""


class box_title(nodes.General, nodes.TextElement):
    """The title of a box."""


def setup(app: Sphinx) -> None:
    app.add_node(box, html=(_open_html, _close_html), latex=(_open_tex, _close_tex))
    app.add_node(
        box_title,
        html=(_open_title, _close_title_html),
        latex=(_open_title, _close_title_tex),
    )
    app.connect("doctree-read", _make_boxes)
    app.connect("doctree-read", _colour_marks)


def _make_boxes(app: Sphinx, doctree: nodes.document) -> None:
    innermost_first = reversed(list(doctree.findall(nodes.admonition)))
    for admonition in innermost_first:
        classes = admonition["classes"]
        kind = kind_of(classes)
        if kind is None and "warning" in classes:
            kind = "warning"
        if kind is not None:
            _check_names(admonition)
            admonition.parent.replace(admonition, _box_from(admonition, kind))


def _check_names(admonition: nodes.admonition) -> None:
    """A name that docutils had to change to make an id would not work as a link."""
    changed = set(admonition["names"]) - set(admonition["ids"])
    if changed:
        message = f"a box's name must be in lower case with hyphens, and no heading's: {changed}"
        logger.warning(message, location=admonition)


def _box_from(admonition: nodes.admonition, kind: str) -> box:
    classes = admonition["classes"]
    title, *body = admonition.children
    return box(
        "",
        box_title("", "", *title.children),
        *body,
        kind=kind,
        label=label_for(classes, title.astext()),
        folded=FOLDED_CLASS in classes,
        ids=admonition["ids"],
        classes=[name for name in classes if name in _KEPT_CLASSES],
    )


def _colour_marks(app: Sphinx, doctree: nodes.document) -> None:
    """A mark such as **Proved here.** in running text takes the colour of its box."""
    kinds = {label: kind for kind, label in LABELS.items()}
    for mark in doctree.findall(nodes.strong):
        label = mark.astext().rstrip(".")
        if label in kinds:
            mark["classes"].append(f"book-{kinds[label]}")


def _open_title(writer: Any, node: box_title) -> None:
    """Nothing is written, since a box opens its own title."""


def _open_html(writer: Any, node: box) -> None:
    tag = "details" if node["folded"] else "div"
    title_tag = "summary" if node["folded"] else "p"
    writer.body.append(writer.starttag(node, tag, CLASS=f"book-box book-{node['kind']}"))
    writer.body.append(f'<{title_tag} class="book-box-title">')
    if node["label"]:
        writer.body.append(f'<span class="book-box-label">{node["label"]}</span> ')


def _close_html(writer: Any, node: box) -> None:
    writer.body.append("</div></details>\n" if node["folded"] else "</div></div>\n")


def _close_title_html(writer: Any, node: box_title) -> None:
    link = ""
    if node.parent["ids"]:
        id = node.parent["ids"][0]
        link = f' <a class="book-permalink" href="#{id}" title="Permanent link">#{id}</a>'
    if node.parent["folded"]:  # a summary is a button, which may not hold a link
        writer.body.append(f'</summary>\n<div class="book-box-body">{link}\n')
    else:
        writer.body.append(f'{link}</p>\n<div class="book-box-body">\n')


def _open_tex(writer: Any, node: box) -> None:
    writer.body.append(f"\n\\begin{{bookbox}}{{{node['kind']}}}{{{node['label']}}}{{")
    writer.no_latex_floats += 1


def _close_tex(writer: Any, node: box) -> None:
    writer.body.append("\\end{bookbox}\n")
    writer.no_latex_floats -= 1


def _close_title_tex(writer: Any, node: box_title) -> None:
    writer.body.append("}" + writer.hypertarget_to(node.parent, anchor=True))
