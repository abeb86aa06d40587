"""The paper's numbered statements: a permanent link for each, and a link from every mention.

A statement's place is the first ``paper`` box whose title starts with its name, or else its row in
the ledger. That is the page that ``book_ledger`` names, and its own boxes come last.
"""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.nodes import traverse_parent

from bookbuild.render.boxes import STATEMENT, box, box_title
from bookbuild.render.runs import Runs
from bookbuild.render.tree import link_to, may_link, page_of

_NUMBER = r"(?<![\w.])(?:[A-Z]|\d+)\.\d+(?!\.?\d)"
_NAME = re.compile(rf"(?:{STATEMENT})\s{_NUMBER}")
_PART = r"(?:\([a-z]+\))?"  # the "(ii)" of "3.10(ii)"
_SEPARATOR = r"(?:,?\s+(?:and|or|to)\s+|,\s+|\s*[-–]+\s*)"
_SEVERAL = rf"s\s+{_NUMBER}(?:{_PART}{_SEPARATOR}{_NUMBER})*"  # "Lemma" + "s B.6, B.10 and B.11"
_MENTION = re.compile(rf"\b(?P<kind>{STATEMENT})(?:{_SEVERAL}|\s+{_NUMBER})")
_OF_AN_AUTHOR = re.compile(r"\s+(?:of|in)\s+(?!Chapter|Section|Appendix|Step|Figure)[A-Z][a-z]")
# What may stand between a mention and the citation of its work, after it or before it.
_UP_TO_CITATION = re.compile(r"\s+(?:of|in)\s+")
_FROM_CITATION = re.compile(r"(?:,|['’]s)\s+|\s+\(")
_NUMBERED_CHAPTER = re.compile(r"/(?!00)\d\d-")  # which the tour is not


def setup(app: Sphinx) -> None:
    app.add_config_value("book_ledger", "", "env")
    app.add_config_value("book_paper", "", "env")
    app.connect("doctree-read", _note_targets, priority=600)  # once the boxes are made
    app.add_post_transform(LinkMentions)


def is_anchor(text: str) -> bool:
    """Whether ``text`` has the form of a statement's anchor, as ``lemma-b-6`` has."""
    return re.fullmatch(rf"(?:{STATEMENT.lower()})-(?:[a-z]|\d+)-\d+", text) is not None


def pages(env: BuildEnvironment) -> dict[str, str]:
    """The page of each statement, by its anchor. Numbered chapters come before other pages."""

    def precedence(page: str) -> tuple[bool, bool, str]:
        is_ledger = page == env.config.book_ledger
        is_other_page = _NUMBERED_CHAPTER.search(page) is None
        return is_ledger, is_other_page, page

    found: dict[str, str] = {}
    for page in sorted(env.metadata, key=precedence):
        for anchor in env.metadata[page].get("statements", {}):
            found.setdefault(anchor, page)
    return found


def page_with(env: BuildEnvironment, anchor: str) -> str | None:
    """The page of a statement. A ledger that is not part of this build is trusted to have it."""
    page = pages(env).get(anchor)
    ledger = env.config.book_ledger
    if page is None and Runs.of(env).absent(Path(ledger).name):
        return ledger
    return page


def _note_targets(app: Sphinx, doctree: nodes.document) -> None:
    """Give each statement of the page its anchor, and note their names, such as "Lemma B.6"."""
    names: dict[str, str] = {}  # by anchor
    for node in doctree.findall(box):
        name = _NAME.match(node[0].astext())
        if node["kind"] != "paper" or name is None:
            continue
        anchor = nodes.make_id(name[0])
        if anchor not in names:
            names[anchor] = name[0]
            other_ids = [id for id in node["ids"] if id != anchor]
            node["ids"] = [anchor, *other_ids]
    if app.env.docname == app.config.book_ledger:
        tables = [_named_rows(body) for body in doctree.findall(nodes.tbody)]
        for row in max(tables, key=len, default=[]):
            _note_row(row, names)
    app.env.metadata[app.env.docname]["statements"] = names


def _note_row(row: nodes.row, names: dict[str, str]) -> None:
    """A row of the ledger links to its statement's box, or else becomes the statement's place."""
    first_cell = row[0]
    name = _NAME.findall(first_cell.astext())[0]
    anchor = nodes.make_id(name)
    row["ids"].append(f"row-{anchor}")
    row["classes"].append("book-statement")
    if anchor in names:
        paragraph = first_cell.next_node(nodes.paragraph)
        paragraph[:] = [nodes.reference("", "", *paragraph.children, refid=anchor)]
    else:  # a row's second id would be written above the table, so its first cell has it
        names[anchor] = name
        first_cell["ids"].append(anchor)


def _named_rows(body: nodes.tbody) -> list[nodes.row]:
    return [row for row in body.findall(nodes.row) if _NAME.match(row[0].astext())]


class LinkMentions(SphinxPostTransform):
    """Link "Theorem 3.4", and each number in "Lemmas B.10 and B.11"."""

    default_priority = 4  # while citations still have their keys

    def run(self, **kwargs: Any) -> None:
        for element in list(self.document.findall(nodes.TextElement)):
            _join_lines(element)
        for text in list(self.document.findall(nodes.Text)):
            if _MENTION.search(text) and may_link(text) and not _in_own_title(text):
                text.parent.replace(text, self._with_links(text))

    def _with_links(self, text: nodes.Text) -> list[nodes.Node]:
        here = page_of(text, self.env)
        pieces: list[nodes.Node] = []
        done = 0
        for start, end, anchor in self._mentions(text):
            there = page_with(self.env, anchor)
            if there is None:
                continue
            link = link_to(self.app, here, there, anchor, nodes.Text(text[start:end]))
            link["classes"].append("book-mention")
            pieces += [nodes.Text(text[done:start]), link]
            done = end
        return [*pieces, nodes.Text(text[done:])]

    def _mentions(self, text: nodes.Text) -> Iterator[tuple[int, int, str]]:
        """Where each link starts and ends in the text, and the anchor that it leads to."""
        for mention in _MENTION.finditer(text):
            if self._of_another_work(text, mention):
                continue
            for index, number in enumerate(re.finditer(_NUMBER, mention[0])):
                start = mention.start()  # the first link takes in the word "Lemmas"
                if index > 0:
                    start += number.start()
                end = mention.start() + number.end()
                yield start, end, nodes.make_id(f"{mention['kind']} {number[0]}")

    def _of_another_work(self, text: nodes.Text, mention: re.Match[str]) -> bool:
        """As in "Theorem 3.4 of Villani", or beside a citation of anything but the paper."""
        before = text[: mention.start()]
        after = text[mention.end() :]
        if _OF_AN_AUTHOR.match(after):
            return True
        siblings = text.parent.children
        position = next(index for index, node in enumerate(siblings) if node is text)
        neighbours = []
        if _UP_TO_CITATION.fullmatch(after) and position + 1 < len(siblings):
            neighbours.append(siblings[position + 1])
        if _FROM_CITATION.fullmatch(before) and position > 0:
            neighbours.append(siblings[position - 1])
        return any(self._cites_another_work(node) for node in neighbours)

    def _cites_another_work(self, node: nodes.Node) -> bool:
        return any(
            link["refdomain"] == "cite" and link["reftarget"] != self.config.book_paper
            for link in node.findall(addnodes.pending_xref)
        )


def _join_lines(element: nodes.Element) -> None:
    """MyST starts a new piece of text at each line of the source, even within a mention."""
    children: list[nodes.Node] = []
    for is_text, run in itertools.groupby(element.children, lambda n: isinstance(n, nodes.Text)):
        if is_text:
            children.append(nodes.Text("".join(map(str, run))))
        else:
            children += run
    element[:] = children


def _in_own_title(text: nodes.Text) -> bool:
    """Whether the text is in the title of a statement's box, which need not link to itself."""
    titles = traverse_parent(text.parent, box_title)
    return any(is_anchor(id) for title in titles for id in title.parent["ids"])
