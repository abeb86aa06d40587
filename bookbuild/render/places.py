"""Where a link leads from a plain notebook, which has none of the site's cross-references."""

import json
import posixpath
import re
from pathlib import Path
from urllib.parse import quote

import yaml

from bookbuild.identity import Site
from bookbuild.render.boxes import STATEMENT

_LINK = re.compile(
    r"\[(?P<text>(?:[^\[\]]|\[[^\[\]]*\])+)\]"
    r"\((?:(?P<page>[\w./-]+)\.(?P<type>ipynb|md)|(?=#))(?:#(?P<anchor>[\w-]+))?\)"
)
_STATEMENT = rf"({STATEMENT}) ([A-Z]|\d+)\.(\d+)"


def box_anchors(title: str, options: str) -> list[str]:
    """The ids that the site gives a box: its name, and the paper's statement that it gives."""
    anchors = re.findall(r"^:name: *(\S+)", options, re.MULTILINE)
    statement = re.match(_STATEMENT, title.strip())
    if statement and re.search(r"^:class:.*\bpaper\b", options, re.MULTILINE):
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
        for heading in re.findall(r"^#+ (.*\S)", source, re.MULTILINE):
            anchor = heading.replace(" ", "-")
            found[re.sub(r"[^\w-]", "", anchor.lower())] = quote(anchor)
        for title, options in re.findall(r"\{admonition\}(.*)\n((?::\w+:.*\n)*)", source):
            found |= {anchor: anchor for anchor in box_anchors(title, options)}
    return found


def figure_anchors(code: str) -> list[str]:
    """The ids that the site gives the figures of a cell."""
    return [f"fig-{id}" for id in re.findall(r'book\.figure\(\s*[^"]+?,\s*"([\w-]+)"', code)]


class Links:
    """Rewrites one chapter's links. With ``alone``, no other chapter will be beside it."""

    def __init__(self, source_root: Path, notebook: dict, *, alone: bool) -> None:
        self._site, self._alone = Site.load(source_root), alone
        self._own = places(notebook)
        paths = sorted((source_root / "chapters").glob("[0-9][0-9]-*.ipynb"))
        self._chapters = {p.stem: places(json.loads(p.read_text("utf-8"))) for p in paths}
        config = yaml.safe_load((source_root / "_config.yml").read_text(encoding="utf-8"))
        self._ledger = config.get("sphinx", {}).get("config", {}).get("book_ledger", "")

    def rewrite(self, text: str) -> str:
        return _LINK.sub(self._link, text)

    def _link(self, match: re.Match[str]) -> str:
        text, page, anchor = match["text"], match["page"], match["anchor"] or ""
        if not page and anchor in self._own:
            return f"[{text}](#{self._own[anchor]})"
        page = page or self._page_with(anchor)
        if page in self._chapters and not self._alone:
            place = self._chapters[page].get(anchor)
            return f"[{text}]({page}.ipynb{f'#{place}' if place else ''})"
        path = posixpath.normpath(f"chapters/{page}.html") + (f"#{anchor}" if anchor else "")
        if page and (url := self._site.url(path)):
            return f"[{text}]({url})"
        number = int(page[:2]) if page in self._chapters else 0
        return f"{text} (chapter {number})" if number and "chapter" not in text.lower() else text

    def _page_with(self, anchor: str) -> str:
        """As on the site, the tour yields to the chapters, and the ledger has every statement."""
        pages = [page for page, found in self._chapters.items() if anchor in found]
        pages.sort(key=lambda page: page.startswith("00"))
        return pages[0] if pages else posixpath.basename(self._ledger)
