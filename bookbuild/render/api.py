"""The API reference, and links to it from names in code and in the text.

``book_imports`` holds the imports that the text takes for granted, such as ``import mfcore as mf``.
"""

import ast
import html
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.domains.python import ObjectEntry
from sphinx.environment import BuildEnvironment
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.nodes import make_refnode, traverse_parent

from bookbuild.cells import parsed
from bookbuild.render.tree import may_link, page_of

# Code as Pygments writes it in HTML.
_NAME = r'<span class="n">(\w+)</span>'
_DOT = r'<span class="o">\.</span>'
# A name after a dot is an attribute, and one before "=" is being bound.
_DOTTED_IN_CODE = re.compile(rf'(?<!{_DOT}){_NAME}(?:{_DOT}{_NAME})*(?!<span class="o">=<)')
_LINK_BACK = re.compile(r'<a class="viewcode-back".*?</a>\n')
_NAME_OR_CALL = re.compile(r"(?P<name>[\w.]+)(\(.*\))?")


def setup(app: Sphinx) -> None:
    app.add_config_value("book_imports", "", "env")
    app.add_config_value("book_notation", "", "env")
    app.connect("autodoc-skip-member", _skip_tuple_field)
    app.connect("doctree-read", _note_imports)
    app.connect("html-page-context", _link_code)
    app.add_post_transform(LinkNames)


def aliases(sources: Iterable[str]) -> dict[str, str]:
    """The full name of everything that these pieces of code import."""
    found: dict[str, str] = {}
    for source in sources:
        if "import " not in source:
            continue
        for statement in parsed(source).body:  # which is empty for a block in another language
            if isinstance(statement, ast.Import):
                for name in statement.names:
                    if name.asname:
                        found[name.asname] = name.name
            elif isinstance(statement, ast.ImportFrom):
                for name in statement.names:
                    found[name.asname or name.name] = f"{statement.module}.{name.name}"
    return found


def _skip_tuple_field(app: Sphinx, what: str, name: str, member: Any, *rest: Any) -> bool | None:
    """A named tuple describes its fields under "Attributes", where Python only numbers them."""
    docstring = getattr(member, "__doc__", None) or ""
    if docstring.startswith("Alias for field number"):
        return True
    return None  # which leaves the choice to autodoc


def _note_imports(app: Sphinx, doctree: nodes.document) -> None:
    blocks = [block.astext() for block in doctree.findall(nodes.literal_block)]
    app.env.metadata[app.env.docname]["aliases"] = aliases([app.config.book_imports, *blocks])


def _entry(env: BuildEnvironment, page: str, dotted: str) -> ObjectEntry | None:
    """Sphinx's entry for a Python name, as a page with its own imports writes it."""
    first, dot, rest = dotted.partition(".")
    imported = env.metadata[page]["aliases"].get(first, first)
    return env.domaindata["py"]["objects"].get(imported + dot + rest)


def _link_code(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    if tree is not None:
        context["body"] = _DOTTED_IN_CODE.sub(partial(_linked, app, page), context["body"])
    elif page.startswith("_modules/"):  # Sphinx gets the way back wrong for re-exported names
        context["body"] = _LINK_BACK.sub("", context["body"])


def _linked(app: Sphinx, page: str, dotted: re.Match[str]) -> str:
    """The HTML of a dotted name, with a link around its longest beginning that has an entry."""
    markup = dotted[0]
    parts = list(re.finditer(_NAME, markup))
    while parts:
        entry = _entry(app.env, page, ".".join(part[1] for part in parts))
        if entry and entry.objtype != "module":
            url = f"{app.builder.get_relative_uri(page, entry.docname)}#{entry.node_id}"
            # Not a tab stop: a chapter has hundreds, and search leads to the same entry.
            tag = f'<a class="book-api" href="{html.escape(url)}" tabindex="-1">'
            end = parts[-1].end()
            return f"{tag}{markup[:end]}</a>{markup[end:]}"
        parts.pop()
    return markup


class LinkNames(SphinxPostTransform):
    """Link ``mf.w1`` anywhere, and a bare ``w1`` or ``sample`` in the tables of notation."""

    default_priority = 400

    def run(self, **kwargs: Any) -> None:
        for literal in list(self.document.findall(nodes.literal)):
            match = _NAME_OR_CALL.fullmatch(literal.astext())
            if match is None or not may_link(literal):
                continue
            name = match["name"]
            page = page_of(literal, self.env)
            entry = _entry(self.env, page, name) if "." in name else None
            in_table = any(traverse_parent(literal, nodes.row))
            if entry is None and in_table and page == self.config.book_notation:
                entry = self._by_ending(name)
            if entry is not None:
                link = make_refnode(self.app.builder, page, entry.docname, entry.node_id, [])
                literal.parent.replace(literal, link)
                link += literal

    def _by_ending(self, name: str) -> ObjectEntry | None:
        """Of the names that end so, the least nested, and then the first in the reference."""
        entries = self.env.domaindata["py"]["objects"]
        originals = [full for full, entry in entries.items() if not entry.aliased]
        candidates = [full for full in originals if full.endswith(f".{name}")]
        if not candidates:
            return None
        least_nested = min(candidates, key=lambda full: full.count("."))
        return entries[least_nested]
