"""The API reference, and links to it from names in code and in the text.

``book_imports`` holds the imports that the text takes for granted, such as ``import mfcore as mf``.
"""

import ast
import html
import re
from collections.abc import Iterable
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.nodes import make_refnode, traverse_parent

from bookbuild.cells import parsed
from bookbuild.render.tree import may_link, page_of

_NAME = r'<span class="n">\w+</span>'
_DOT = r'<span class="o">\.</span>'
# As Pygments writes it. A name after a dot is an attribute, and one before "=" is being bound.
_DOTTED_IN_CODE = re.compile(rf'(?<!{_DOT}){_NAME}(?:{_DOT}{_NAME})*(?!<span class="o">=<)')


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
    for source in filter(lambda source: "import " in source, sources):
        for statement in parsed(source).body:  # a block may be in another language
            if isinstance(statement, ast.Import):
                found |= {name.asname: name.name for name in statement.names if name.asname}
            elif isinstance(statement, ast.ImportFrom):
                module = statement.module
                found |= {n.asname or n.name: f"{module}.{n.name}" for n in statement.names}
    return found


def _skip_tuple_field(app: Sphinx, what: str, name: str, member: Any, *rest: Any) -> bool | None:
    """A named tuple describes its fields under "Attributes", where Python only numbers them."""
    return (getattr(member, "__doc__", None) or "").startswith("Alias for field number") or None


def _note_imports(app: Sphinx, doctree: nodes.document) -> None:
    blocks = [block.astext() for block in doctree.findall(nodes.literal_block)]
    app.env.metadata[app.env.docname]["aliases"] = aliases([app.config.book_imports, *blocks])


def _entry(env: BuildEnvironment, page: str, dotted: str) -> Any:
    """Sphinx's entry for a Python name, with its ``docname`` and ``node_id``."""
    first, dot, rest = dotted.partition(".")
    full = env.metadata[page]["aliases"].get(first, first) + dot + rest
    return env.domaindata["py"]["objects"].get(full)


def _link_code(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    def link(match: re.Match[str]) -> str:
        spans = re.findall(_NAME, match[0])
        names = [re.sub("<.*?>", "", span) for span in spans]
        for count in range(len(names), 0, -1):
            entry = _entry(app.env, page, ".".join(names[:count]))
            if entry and entry.objtype != "module":
                url = f"{app.builder.get_relative_uri(page, entry.docname)}#{entry.node_id}"
                end = sum(map(len, spans[:count])) + (count - 1) * len(_DOT.replace("\\", ""))
                # Not a tab stop: a chapter has hundreds, and search leads to the same entry.
                start = f'<a class="book-api" href="{html.escape(url)}" tabindex="-1">'
                return f"{start}{match[0][:end]}</a>{match[0][end:]}"
        return match[0]

    if tree is not None:
        context["body"] = _DOTTED_IN_CODE.sub(link, context["body"])
    elif page.startswith("_modules/"):  # Sphinx gets the way back wrong for re-exported names
        context["body"] = re.sub(r'<a class="viewcode-back".*?</a>\n', "", context["body"])


class LinkNames(SphinxPostTransform):
    """Link ``mf.w1`` anywhere, and a bare ``w1`` or ``sample`` in the tables of notation."""

    default_priority = 400

    def run(self, **kwargs: Any) -> None:
        for literal in list(self.document.findall(nodes.literal)):
            name = re.fullmatch(r"([\w.]+)(\(.*\))?", literal.astext())
            if name is None or not may_link(literal):
                continue
            page = page_of(literal, self.env)
            entry = _entry(self.env, page, name[1]) if "." in name[1] else None
            in_table = any(traverse_parent(literal, nodes.row))
            if entry is None and in_table and page == self.config.book_notation:
                entry = self._by_ending(name[1])
            if entry is not None:
                link = make_refnode(self.app.builder, page, entry.docname, entry.node_id, [])
                literal.parent.replace(literal, link)
                link += literal

    def _by_ending(self, name: str) -> Any:
        """Of the names that end so, the least nested, and then the first in the reference."""
        entries = self.env.domaindata["py"]["objects"]
        found = [
            full for full in entries if full.endswith(f".{name}") and not entries[full].aliased
        ]
        return entries[min(found, key=lambda full: full.count("."))] if found else None
