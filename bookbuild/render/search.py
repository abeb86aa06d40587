"""What the search page knows beyond Sphinx's index: definitions, and text to quote.

Sphinx finds pages by their words. ``search.js`` puts first the place that gives a statement, its
proof, a figure, a symbol or a Python name, and opens every other hit at the passage that has the
words.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.utils.math import tex2unichar
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import traverse_parent

from bookbuild.render import api, statements
from bookbuild.render.boxes import box

_DATA = "search-places.js"
_PROOF = "s proof"  # in the heading "The paper's proof", with either apostrophe
_SYMBOLS = tex2unichar.mathalpha | tex2unichar.mathord | tex2unichar.mathbin
_FONTS = r"\\(?:math[a-z]+|operatorname|text)\b"
_PROSE = (nodes.paragraph, nodes.caption, nodes.math_block)
_UNSPOKEN = (nodes.raw, nodes.image, nodes.comment, nodes.literal_block, nodes.system_message)

Definition = tuple[list[str], nodes.Element, str, str]  # its names, place, title and summary


def setup(app: Sphinx) -> None:
    pages: dict[str, Any] = {}

    def collect(app: Sphinx, doctree: nodes.document, page: str) -> None:
        if app.builder.format == "html":
            pages[page] = _describe(app, doctree, page)

    def write(app: Sphinx, error: Exception | None) -> None:
        if error is None and app.builder.format == "html":
            data = json.dumps(pages, ensure_ascii=False, separators=(",", ":"))
            file = Path(app.outdir) / "_static" / _DATA
            file.write_text(f"window.BOOK_PAGES = {data};\n", encoding="utf-8")

    app.connect("doctree-resolved", collect)
    app.connect("html-page-context", _add_scripts)
    app.connect("build-finished", write)


def _add_scripts(app: Sphinx, page: str, *rest: Any) -> None:
    if page == "search":
        for name in (app.config.mathjax_path, _DATA, "search.js"):
            app.add_js_file(name, loading_method="defer")


def _describe(app: Sphinx, doctree: nodes.document, page: str) -> dict[str, Any]:
    found = [*_statements(app, doctree, page), *_boxes(doctree), *_python_names(app, doctree)]
    found += _figures(app, doctree, page)
    if page == app.config.book_notation:
        found += _symbols(doctree)
    passages: dict[str, dict[str, str]] = {}
    for paragraph in doctree.findall(lambda n: isinstance(n, _PROSE)):
        if not any(traverse_parent(paragraph.parent, nodes.paragraph)):
            anchor, title = _place_of(paragraph)
            passage = passages.setdefault(anchor, {"anchor": anchor, "title": title, "text": ""})
            passage["text"] += f"{_words(paragraph)} "
    return {
        "title": _words(app.env.titles[page]),
        "definitions": [
            {"names": names, "anchor": place["ids"][0], "title": title, "text": text}
            for names, place, title, text in found
        ],
        "passages": list(passages.values()),
    }


def _statements(app: Sphinx, doctree: nodes.document, page: str) -> Iterator[Definition]:
    places = {id: node for node in doctree.findall(nodes.Element) for id in node["ids"]}
    proof = doctree.next_node(lambda n: isinstance(n, nodes.section) and _PROOF in n[0].astext())
    for anchor, there in statements.pages(app.env).items():
        if there == page:
            name = app.env.metadata[page]["statements"][anchor]
            place, number = places[anchor], name.split()[-1]
            place = place if isinstance(place, box) else place.parent  # a cell's row
            title, *body = place
            yield [name, number], place, _words(title), " ".join(map(_words, body))
            if proof is not None:
                text = _words(proof.next_node(nodes.paragraph))
                yield [f"Proof {number}"], proof, f"Proof of {name}", text


def _figures(app: Sphinx, doctree: nodes.document, page: str) -> Iterator[Definition]:
    numbers = app.env.toc_fignumbers.get(page, {}).get("figure", {})
    for figure in doctree.findall(nodes.figure):
        if "figure_id" in figure:
            name = "Figure " + ".".join(map(str, numbers[figure["ids"][0]]))
            title = figure.next_node(nodes.strong)
            names = [name, figure["ids"][0], figure["figure_id"], title.astext().rstrip(".")]
            text = _words(figure.next_node(nodes.caption)).removeprefix(_words(title))
            yield names, figure, f"{name}. {_words(title)}", text


def _boxes(doctree: nodes.document) -> Iterator[Definition]:
    for node in doctree.findall(box):
        if node["ids"] and not statements.is_anchor(node["ids"][0]):
            title = _words(node[0])
            yield [title, node["ids"][0]], node, title, " ".join(map(_words, node[1:]))


def _python_names(app: Sphinx, doctree: nodes.document) -> Iterator[Definition]:
    imports = api.aliases([app.config.book_imports])
    for signature in doctree.findall(addnodes.desc_signature):
        if signature["ids"]:
            full = signature["ids"][0]
            short = [
                alias + full.removeprefix(module)
                for alias, module in imports.items()
                if full.startswith(f"{module}.")
            ]
            endings = [full.split(".", n)[-1] for n in range(full.count(".") + 1)]
            summary = signature.parent[-1].next_node(nodes.paragraph)
            yield (
                [*endings, *short],  # an ending ranks by how much it leaves out
                signature,
                [*short, full][0],
                _words(summary) if summary else "",
            )


def _symbols(doctree: nodes.document) -> Iterator[Definition]:
    """Each row of a table of notation. It gets an id here."""
    taken = set()
    for body in doctree.findall(nodes.tbody):
        for row in body.findall(nodes.row):
            formulas = [re.sub(_FONTS, "", node.astext()) for node in row[0].findall(nodes.math)]
            names = formulas or [row[0].astext()]
            id = nodes.make_id("symbol " + names[0].replace("\\var", "\\"))
            while id in taken:
                id += "-2"
            taken.add(id)
            row["ids"].insert(0, id)
            # The Z of Z(t), and the SG and the two letters of SG_{a,b}
            parts = [re.split(r"\(|_\{", tex)[0] for tex in formulas]
            parts += re.findall(r"(?<=[{,])\\[A-Za-z]+", " ".join(formulas))
            spellings = [form for tex in [*names, *parts] for form in _spellings(tex)]
            yield list(dict.fromkeys(spellings)), row, _words(row[0]), _words(row[1])


def _spellings(tex: str) -> list[str]:
    """How a reader might type a formula: with its symbols, or with their names."""
    drawn = re.sub(r"\\([A-Za-z]+)", lambda command: _SYMBOLS.get(command[1], command[1]), tex)
    return [drawn, tex.replace("\\var", "\\"), tex]


def _place_of(node: nodes.Node) -> tuple[str, str]:
    """The anchor and the title of the smallest named thing around a node."""
    for outer in traverse_parent(node.parent):
        if isinstance(outer, addnodes.desc) and outer[0]["ids"]:
            return outer[0]["ids"][0], outer[0]["ids"][0]
        if isinstance(outer, nodes.figure) and outer["ids"]:
            return outer["ids"][0], _words(outer.next_node(nodes.strong) or nodes.Text("Figure"))
        if isinstance(outer, box | nodes.row | nodes.section) and outer["ids"]:
            return outer["ids"][0], _words(outer[0])
    return "", ""


def _words(node: nodes.Node) -> str:
    """The text on one line, with its formulas between the delimiters that MathJax looks for."""

    def text(node: nodes.Node) -> str:
        if isinstance(node, nodes.math | nodes.math_block):
            formula = rf"\({node.astext().strip()}\)"
            if isinstance(node, nodes.math):
                return formula
            return " … " if r"\begin" in formula or r"\tag" in formula else f" {formula} "
        if isinstance(node, nodes.Text):
            return node.astext()
        inner = "" if isinstance(node, _UNSPOKEN) else "".join(map(text, node.children))
        return inner if isinstance(node, nodes.Inline) else f" {inner} "

    return " ".join(text(node).split())
