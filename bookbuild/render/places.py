"""Where a link leads from a plain notebook, which has none of the site's cross-references."""

import json
import posixpath
import re
from pathlib import Path
from urllib.parse import quote

import yaml

from bookbuild.identity import Site
from bookbuild.render.boxes import STATEMENT

_LINK_TEXT = r"\[(?P<text>(?:[^\[\]]|\[[^\[\]]*\])+)\]"  # which may hold one level of brackets
_PAGE_OR_NONE = r"(?:(?P<page>[\w./-]+)\.(?:ipynb|md)|(?=#))"
_LINK = re.compile(rf"{_LINK_TEXT}\({_PAGE_OR_NONE}(?:#(?P<anchor>[\w-]+))?\)")
LABEL = re.compile(r"^\((?P<id>[\w-]+)\)=$", re.MULTILINE)  # names the heading under it
_HEADING = re.compile(r"^#+ (.*\S)", re.MULTILINE)
_BOX_HEAD = re.compile(r"\{admonition\}(.*)\n((?::\w+:.*\n)*)")  # its title, and its options
_FIGURE_ID = re.compile(r'book\.figure\(\s*[^"]+?,\s*"([\w-]+)"')
_TOUR = "00"
_STATEMENT = rf"({STATEMENT}) ([A-Z]|\d+)\.(\d+)"


def box_anchors(title: str, options: str) -> list[str]:
    """The ids that the site gives a box: its name, and the paper's statement that it gives."""
    anchors = re.findall(r"^:name: *(\S+)", options, re.MULTILINE)
    statement = re.match(_STATEMENT, title.strip())
    is_the_papers = re.search(r"^:class:.*\bpaper\b", options, re.MULTILINE)
    if statement and is_the_papers:
        anchors.append("-".join(statement.groups()).lower())
    return anchors


def places(notebook: dict) -> dict[str, str]:
    """For each anchor of a chapter's page, the one that Jupyter has for the same place."""
    found: dict[str, str] = {}
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code":
            found |= {anchor: anchor for anchor in figure_anchors(source)}
            continue
        for heading in _HEADING.findall(source):
            in_jupyter = heading.replace(" ", "-")
            on_the_site = re.sub(r"[^\w-]", "", in_jupyter.lower())
            found[on_the_site] = quote(in_jupyter)
        found |= {label: label for label in LABEL.findall(source)}
        for title, options in _BOX_HEAD.findall(source):
            found |= {anchor: anchor for anchor in box_anchors(title, options)}
    return found


def figure_anchors(code: str) -> list[str]:
    """The ids that the site gives the figures of a cell."""
    return [f"fig-{id}" for id in _FIGURE_ID.findall(code)]


class Links:
    """Rewrites one chapter's links. With ``alone``, no other chapter will be beside it."""

    def __init__(self, source_root: Path, notebook: dict, *, alone: bool) -> None:
        self._site = Site.load(source_root)
        self._alone = alone
        self._own = places(notebook)
        self._chapters = {
            path.stem: places(json.loads(path.read_text("utf-8")))
            for path in sorted((source_root / "chapters").glob("[0-9][0-9]-*.ipynb"))
        }
        config = yaml.safe_load((source_root / "_config.yml").read_text(encoding="utf-8"))
        self._ledger = config.get("sphinx", {}).get("config", {}).get("book_ledger", "")

    def rewrite(self, text: str) -> str:
        """The Markdown with each link to a page of the book made to work, or turned into words."""
        return _LINK.sub(self._link, text)

    def _link(self, match: re.Match[str]) -> str:
        text = match["text"]
        anchor = match["anchor"] or ""
        if not match["page"] and anchor in self._own:
            return f"[{text}](#{self._own[anchor]})"
        page = match["page"] or self._page_with(anchor)
        target = self._beside(page, anchor) or self._on_the_site(page, anchor)
        if target:
            return f"[{text}]({target})"
        is_numbered = page in self._chapters and not page.startswith(_TOUR)
        if is_numbered and "chapter" not in text.lower():
            return f"{text} (chapter {int(page[:2])})"
        return text

    def _beside(self, page: str, anchor: str) -> str | None:
        """The place in a notebook in the same folder, if there will be one."""
        if self._alone or page not in self._chapters:
            return None
        place = self._chapters[page].get(anchor)
        return f"{page}.ipynb#{place}" if place else f"{page}.ipynb"

    def _on_the_site(self, page: str, anchor: str) -> str | None:
        """The place in the published book, if that has an address."""
        if not page:
            return None
        path = posixpath.normpath(f"chapters/{page}.html")
        return self._site.url(f"{path}#{anchor}" if anchor else path)

    def _page_with(self, anchor: str) -> str:
        """As on the site, the tour yields to the chapters, and the ledger has every statement."""
        pages = [page for page, found in self._chapters.items() if anchor in found]
        pages.sort(key=lambda page: page.startswith(_TOUR))
        return pages[0] if pages else posixpath.basename(self._ledger)
