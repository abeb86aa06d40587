"""The bibliography's style, and citations as plain text for the downloaded notebooks."""

from pathlib import Path
from typing import Any

from pybtex.backends import plaintext
from pybtex.database import Entry, parse_file
from pybtex.plugin import register_plugin
from pybtex.richtext import Text
from pybtex.style.formatting import plain
from pybtex.style.template import field, sentence
from sphinx.application import Sphinx
from sphinxcontrib.bibtex.plugin import register_plugin as register_bibtex_plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle

from bookbuild.errors import BookError


class Style(plain.Style):
    """BibTeX's ``plain``, except that titles keep their capitals and an arXiv id appears once."""

    def format_title(self, e: Entry, which_field: str, as_sentence: bool = True) -> Any:
        return sentence[field(which_field)] if as_sentence else field(which_field)

    def format_entry(self, label: str, entry: Entry, bib_data: Any = None) -> Any:
        if entry.fields.get("howpublished") == f"arXiv:{entry.fields.get('eprint')}":
            del entry.fields["howpublished"]
        return super().format_entry(label, entry, bib_data)


def _author_year() -> AuthorYearReferenceStyle:
    """Citations in the text, with round brackets."""
    return AuthorYearReferenceStyle(
        bracket_textual=BracketStyle("(", ")"),
        bracket_parenthetical=BracketStyle("(", ")", sep="; "),
    )


def setup(app: Sphinx) -> None:
    register_plugin("pybtex.style.formatting", "book", Style)
    # Or pybtex searches every installed package for it, at each citation.
    register_plugin("pybtex.backends", "text", plaintext.Backend, force=True)
    author_year: Any = _author_year  # typed as a class, but it is only called
    register_bibtex_plugin("sphinxcontrib.bibtex.style.referencing", "book", author_year)
    app.connect("html-page-context", _mend_roles)


def _mend_roles(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Docutils gives each reference a role that ARIA has withdrawn."""
    if "body" in context:
        context["body"] = context["body"].replace('role="doc-biblioentry"', 'role="listitem"')


_STYLE = Style()  # slow to make, since pybtex searches every installed package for its parts


class Citations:
    """Formats citations, and remembers them for a list of references."""

    def __init__(self, bib_file: Path) -> None:
        self._entries = parse_file(str(bib_file)).entries
        self._cited: dict[str, Entry] = {}

    def cite(self, keys: str, *, textual: bool) -> str:
        """Comma-separated keys as "Cole et al. (2026)" or "(Cole et al., 2026)"."""
        works = []
        for key in map(str.strip, keys.split(",")):
            if key not in self._entries:
                raise BookError(f"references.bib has no entry {key!r}")
            entry = self._entries[key]
            self._cited[key] = entry
            works.append((_authors(entry), entry.fields.get("year", "n.d.")))
        if textual:
            return ", ".join(f"{who} ({year})" for who, year in works)
        listed = "; ".join(f"{who}, {year}" for who, year in works)
        return f"({listed})"

    def references(self) -> list[str]:
        """The works cited so far, in alphabetical order."""
        formatted = _STYLE.format_entries(list(self._cited.values()))
        return [entry.text.render_as("text") for entry in formatted]


def _authors(entry: Entry) -> str:
    people = entry.persons.get("author") or entry.persons.get("editor") or []
    names = [" ".join(person.prelast_names + person.last_names) for person in people]
    names = [Text.from_latex(name).render_as("text") for name in names]
    if len(names) > 2:
        return f"{names[0]} et al."
    return " and ".join(names)
