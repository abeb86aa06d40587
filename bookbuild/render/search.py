"""The data of the search page: for each page, the names that it defines and its passages.

``search.js`` puts first the place that has the name asked for: a chapter, a statement, its proof, a
figure, a symbol or a Python object. Then MiniSearch ranks the passages. Sphinx's own index is left
empty, since it knows only whole pages, drops digits, and reads the code that the pages fold away.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from docutils import nodes
from docutils.utils.math import tex2unichar
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import traverse_parent

from bookbuild.render import api, statements
from bookbuild.render.boxes import box
from bookbuild.render.page import FOLDED_TAG
from bookbuild.render.tree import figure_number

_DATA = "search-places.js"
_PROOF = "s proof"  # in the heading "The paper's proof", with either apostrophe
_SYMBOLS = tex2unichar.mathalpha | tex2unichar.mathord | tex2unichar.mathbin
_FONTS = re.compile(r"\\(?:math[a-z]+|operatorname|text)\b")
_END_OF_AUTHORS = re.compile(r"(?<![A-Z])\. ")  # a full stop that is not after an initial
_SEARCHED = (nodes.paragraph, nodes.caption, nodes.math_block, nodes.literal_block)
_UNSPOKEN = (nodes.raw, nodes.image, nodes.comment, nodes.literal_block, nodes.system_message)
# Folded code and tables are much alike in every chapter, and the gallery repeats the figures.
_UNSEARCHED_CLASSES = {f"tag_{FOLDED_TAG}", "screen-only", "book-shelf", "book-gallery-contents"}


@dataclass
class Definition:
    """A place that a name leads to. A match with an earlier name ranks higher."""

    names: list[str]
    anchor: str
    title: str
    text: str
    kind: Literal["function", "member", "other"] = "other"  # a class counts as a function


@dataclass
class Passage:
    """The words of a section, a box, a figure, a row or an API entry, but for those inside it."""

    anchor: str
    title: str
    text: str = ""
    code: str = ""


def setup(app: Sphinx) -> None:
    pages: dict[str, Any] = {}
    app.connect("doctree-read", _keep_from_sphinx_index)
    app.connect("doctree-resolved", partial(_collect, pages))
    app.connect("html-page-context", _add_scripts)
    app.connect("build-finished", partial(_write, pages))


def _keep_from_sphinx_index(app: Sphinx, doctree: nodes.document) -> None:
    app.env.metadata[app.env.docname]["nosearch"] = True


def _add_scripts(app: Sphinx, page: str, *rest: Any) -> None:
    if page == "search":
        libraries = (app.config.mathjax_path, app.config.book_minisearch_path)
        for name in (*libraries, "words.js", _DATA, "search.js"):
            app.add_js_file(name, loading_method="defer")


def _collect(pages: dict[str, Any], app: Sphinx, doctree: nodes.document, page: str) -> None:
    if app.builder.format != "html":
        return
    title = _words(app.env.titles[page])
    definitions = [
        _whole_page(doctree, page, title),
        *_statements(app, doctree, page),
        *_boxes(doctree),
        *_python_names(app, doctree),
        *_figures(app, doctree, page),
    ]
    if page == app.config.book_notation:
        definitions += _symbols(doctree)
    pages[page] = {
        "title": title,
        "definitions": [asdict(definition) for definition in definitions],
        "passages": [asdict(passage) for passage in _passages(doctree)],
    }


def _write(pages: dict[str, Any], app: Sphinx, error: Exception | None) -> None:
    """The data are a script, since a page that is opened from a folder can load nothing else."""
    if error is None and app.builder.format == "html":
        data = json.dumps(pages, ensure_ascii=False, separators=(",", ":"))
        file = Path(app.outdir) / "_static" / _DATA
        file.write_text(f"window.BOOK_PAGES = {data};\n", encoding="utf-8")


def _whole_page(doctree: nodes.document, page: str, title: str) -> Definition:
    """A page goes by its title, and a chapter also by its number."""
    names = [title]
    chapter = re.match(r"chapters/(\d\d)-", page)
    if chapter:
        for number in (int(chapter[1]), chapter[1]):
            names += [f"Chapter {number}", f"Ch. {number}", f"Ch {number}"]
    top = doctree.next_node(nodes.section)
    return Definition(names, top["ids"][0], title, _first_paragraph(top))


def _statements(app: Sphinx, doctree: nodes.document, page: str) -> Iterator[Definition]:
    """Each statement whose place is in this page, and the section that proves it."""
    places = {id: node for node in doctree.findall(nodes.Element) for id in node["ids"]}
    proof = doctree.next_node(_is_proof)
    for anchor, its_page in statements.pages(app.env).items():
        if its_page != page:
            continue
        name = app.env.metadata[page]["statements"][anchor]
        number = name.split()[-1]
        place = places[anchor]
        if isinstance(place, nodes.entry):
            place = place.parent  # a row of the ledger
        title, *body = place
        text = " ".join(map(_words, body))
        yield Definition([name, number], place["ids"][0], _words(title), text)
        if proof is not None:
            text = _first_paragraph(proof)
            yield Definition([f"Proof {number}"], proof["ids"][0], f"Proof of {name}", text)


def _is_proof(node: nodes.Node) -> bool:
    return isinstance(node, nodes.section) and _PROOF in node[0].astext()


def _figures(app: Sphinx, doctree: nodes.document, page: str) -> Iterator[Definition]:
    for figure in doctree.findall(nodes.figure):
        if "figure_id" not in figure:
            continue
        anchor = figure["ids"][0]
        name = f"Figure {figure_number(app.env, page, anchor)}"
        title = figure.next_node(nodes.strong)
        names = [name, anchor, figure["figure_id"], title.astext().rstrip(".")]
        caption = _words(figure.next_node(nodes.caption)).removeprefix(_words(title))
        yield Definition(names, anchor, f"{name}. {_words(title)}", caption)


def _boxes(doctree: nodes.document) -> Iterator[Definition]:
    """The boxes that have a name of their own."""
    for node in doctree.findall(box):
        if not node["ids"] or statements.is_anchor(node["ids"][0]):
            continue
        anchor = node["ids"][0]
        title, *body = map(_words, node)
        yield Definition([title, anchor], anchor, title, " ".join(body))


def _python_names(app: Sphinx, doctree: nodes.document) -> Iterator[Definition]:
    imports = api.aliases([app.config.book_imports])
    for signature in doctree.findall(addnodes.desc_signature):
        if not signature["ids"]:
            continue
        full = signature["ids"][0]
        entry = signature.parent
        # "mfcore.Slope.agrees", "Slope.agrees", "agrees": a longer ending ranks higher.
        parts = full.split(".")
        endings = [".".join(parts[start:]) for start in range(len(parts))]
        if entry["objtype"] in ("attribute", "property"):
            endings.pop()  # "mean" or "size" alone is more likely meant as a word
        as_imported = [
            alias + full.removeprefix(module)
            for alias, module in imports.items()
            if full.startswith(f"{module}.")
        ]
        yield Definition(
            names=[*endings, *as_imported],
            anchor=full,
            title=as_imported[0] if as_imported else full,
            text=_first_paragraph(entry),
            kind="function" if entry["objtype"] in ("function", "class") else "member",
        )


def _symbols(doctree: nodes.document) -> Iterator[Definition]:
    """Each row of a table of notation. It gets an id here."""
    taken = set()
    for body in doctree.findall(nodes.tbody):
        for row in body.findall(nodes.row):
            symbol, meaning, *_ = row
            formulas = [_FONTS.sub("", node.astext()) for node in symbol.findall(nodes.math)]
            names = formulas or [symbol.astext()]
            id = nodes.make_id("symbol " + names[0].replace("\\var", "\\"))
            while id in taken:
                id += "-2"
            taken.add(id)
            row["ids"].insert(0, id)
            spellings = [form for tex in [*names, *_parts(formulas)] for form in _spellings(tex)]
            yield Definition(list(dict.fromkeys(spellings)), id, _words(symbol), _words(meaning))


def _parts(formulas: list[str]) -> list[str]:
    """The Z of Z(t), and the SG and the two Greek letters of SG_{alpha,beta}."""
    heads = [re.split(r"\(|_\{", tex)[0] for tex in formulas]
    subscripts = re.findall(r"(?<=[{,])\\[A-Za-z]+", " ".join(formulas))
    return heads + subscripts


def _spellings(tex: str) -> list[str]:
    """How a reader might type a formula: with its symbols, or with their names."""
    drawn = re.sub(r"\\([A-Za-z]+)", lambda command: _SYMBOLS.get(command[1], command[1]), tex)
    return [drawn, tex.replace("\\var", "\\"), tex]


def _passages(doctree: nodes.document) -> list[Passage]:
    passages: dict[str, Passage] = {}
    for node in doctree.findall(_is_searched):
        anchor, title = _place_of(node)
        passage = passages.setdefault(anchor, Passage(anchor, title))
        if isinstance(node, nodes.literal_block):
            passage.code += " ".join(node.astext().split()) + " "
        else:
            passage.text += f"{_words(node)} "
    return list(passages.values())


def _is_searched(node: nodes.Node) -> bool:
    if not isinstance(node, _SEARCHED):
        return False
    for outer in traverse_parent(node.parent):
        if isinstance(outer, nodes.paragraph):  # whose words include this node's
            return False
        if _UNSEARCHED_CLASSES.intersection(outer["classes"]):
            return False
    return True


def _place_of(node: nodes.Node) -> tuple[str, str]:
    """The anchor and the title of the smallest named thing around a node."""
    for outer in traverse_parent(node.parent):
        if isinstance(outer, addnodes.desc) and outer[0]["ids"]:
            full_name = outer[0]["ids"][0]
            return full_name, full_name
        if not outer["ids"]:
            continue
        anchor = outer["ids"][0]
        if isinstance(outer, nodes.figure):
            title = outer.next_node(nodes.strong)
            return anchor, _words(title) if title else "Figure"
        if isinstance(outer, nodes.citation):
            authors = _END_OF_AUTHORS.split(_first_paragraph(outer))[0]
            return anchor, authors
        if isinstance(outer, box | nodes.row | nodes.section):
            return anchor, _words(outer[0])
    return "", ""


def _first_paragraph(node: nodes.Element) -> str:
    paragraph = node.next_node(nodes.paragraph)
    return _words(paragraph) if paragraph else ""


def _words(node: nodes.Node) -> str:
    """The text on one line, with its formulas between the delimiters that MathJax looks for."""
    return " ".join(_text(node).split())


def _text(node: nodes.Node) -> str:
    if isinstance(node, nodes.Text):
        return node.astext()
    if isinstance(node, nodes.math):
        return rf"\({node.astext().strip()}\)"
    if isinstance(node, nodes.math_block):
        tex = node.astext().strip()
        fits_a_line = r"\begin" not in tex and r"\tag" not in tex
        return rf" \({tex}\) " if fits_a_line else " … "
    inner = "" if isinstance(node, _UNSPOKEN) else "".join(map(_text, node.children))
    return inner if isinstance(node, nodes.Inline) else f" {inner} "
