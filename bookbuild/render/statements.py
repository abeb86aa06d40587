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
_LIST = rf"(?:(?:\([a-z]+\))?(?:,?\s+(?:and|or|to)\s+|,\s+|\s*[-–]+\s*){_NUMBER})*"
_MENTION = re.compile(rf"\b(?P<kind>{STATEMENT})(?:s\s+{_NUMBER}{_LIST}|\s+{_NUMBER})")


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
    ledger = env.config.book_ledger
    order = sorted(env.metadata, key=lambda p: (p == ledger, not re.search(r"/(?!00)\d\d-", p), p))
    given = [(anchor, p) for p in order for anchor in env.metadata[p].get("statements", {})]
    return dict(reversed(given))


def page_with(env: BuildEnvironment, anchor: str) -> str | None:
    """The page of a statement. A ledger that is not part of this build is trusted to have it."""
    if page := pages(env).get(anchor):
        return page
    ledger = env.config.book_ledger
    return ledger if Runs.of(env).absent(Path(ledger).name) else None


def _note_targets(app: Sphinx, doctree: nodes.document) -> None:
    page, found = app.env.docname, {}
    for node in doctree.findall(box):
        if node["kind"] == "paper" and (name := _NAME.match(node[0].astext())):
            anchor = nodes.make_id(name[0])
            if anchor not in found:
                found[anchor] = name[0]
                node["ids"] = list(dict.fromkeys([anchor, *node["ids"]]))
    if page == app.config.book_ledger:
        for row in max(map(_named_rows, doctree.findall(nodes.tbody)), key=len, default=[]):
            text = _NAME.findall(row[0].astext())[0]
            anchor = nodes.make_id(text)
            row["ids"].append(f"row-{anchor}")
            row["classes"].append("book-statement")
            if anchor in found:
                name = row[0].next_node(nodes.paragraph)
                name[:] = [nodes.reference("", "", *name.children, refid=anchor)]
            else:  # a row's second id would be written above the table, so its first cell has it
                found[anchor] = text
                row[0]["ids"].append(anchor)
    app.env.metadata[page]["statements"] = found  # names, such as "Lemma B.6", by anchor


def _named_rows(body: nodes.tbody) -> list[nodes.row]:
    return [row for row in body.findall(nodes.row) if _NAME.match(row[0].astext())]


class LinkMentions(SphinxPostTransform):
    """Link "Theorem 3.4", and each number in "Lemmas B.10 and B.11"."""

    default_priority = 4  # while citations still have their keys

    def run(self, **kwargs: Any) -> None:
        for element in list(self.document.findall(nodes.TextElement)):
            _join_lines(element)
        for text in list(self.document.findall(nodes.Text)):
            if not _MENTION.search(text) or not may_link(text) or _in_own_title(text):
                continue
            page = page_of(text, self.env)
            pieces: list[nodes.Node] = []
            done = 0
            for start, end, anchor in self._mentions(text):
                if there := page_with(self.env, anchor):
                    words = nodes.Text(text[start:end])
                    link = link_to(self.app, page, there, anchor, words)
                    link["classes"].append("book-mention")
                    pieces += [nodes.Text(text[done:start]), link]
                    done = end
            text.parent.replace(text, [*pieces, nodes.Text(text[done:])])

    def _mentions(self, text: nodes.Text) -> Iterator[tuple[int, int, str]]:
        for mention in _MENTION.finditer(text):
            if self._of_another_work(text, mention):
                continue
            for index, number in enumerate(re.finditer(_NUMBER, mention[0])):
                start = mention.start() + (number.start() if index else 0)
                anchor = nodes.make_id(f"{mention['kind']} {number[0]}")
                yield start, mention.start() + number.end(), anchor

    def _of_another_work(self, text: nodes.Text, mention: re.Match[str]) -> bool:
        """As in "Theorem 3.4 of Villani", or beside a citation of anything but the paper."""
        before, after = text[: mention.start()], text[mention.end() :]
        if re.match(r"\s+(?:of|in)\s+(?!Chapter|Section|Appendix|Step|Figure)[A-Z][a-z]", after):
            return True
        siblings = text.parent.children
        position = next(i for i, node in enumerate(siblings) if node is text)
        beside = []
        if re.fullmatch(r"\s+(?:of|in)\s+", after):
            beside += siblings[position + 1 : position + 2]
        if re.fullmatch(r"(?:,|['’]s)\s+|\s+\(", before):
            beside += siblings[:position][-1:]
        return any(
            link["refdomain"] == "cite" and link["reftarget"] != self.config.book_paper
            for node in beside
            for link in node.findall(addnodes.pending_xref)
        )


def _join_lines(element: nodes.Element) -> None:
    """MyST starts a new piece of text at each line of the source, even within a mention."""
    children: list[nodes.Node] = []
    for is_text, run in itertools.groupby(element.children, lambda n: isinstance(n, nodes.Text)):
        pieces = list(run)
        children += [nodes.Text("".join(map(str, pieces)))] if is_text else pieces
    element[:] = children


def _in_own_title(text: nodes.Text) -> bool:
    titles = traverse_parent(text.parent, box_title)
    return any(is_anchor(id) for title in titles for id in title.parent["ids"])
