"""BibTeX entries that say where a thing is under every style, and need no LaTeX package.

Reference managers read ``url`` and ``doi``, but most styles drop them, and plainnat stops at a
``#`` in one. So ``note``, which all of them print, gives the addresses too, and in full.
"""

import re
import unicodedata

import latexcodec  # noqa: F401  (registers the codec)

from bookbuild.identity import Site
from bookbuild.record import Figure, Record

PAPER = (
    "F. Cole, N. H. Nelsen and T. Furuya, "
    r"\emph{Stability of Measure-to-Measure Transformers on Sub-Gaussian Data}, "
    "arXiv:2610.07717"
)

# Without the url package, a style's own \url and \doi stop at _ and %, and print ~ as a space. In
# that case only, this replaces them by a command that reads those three as plain characters.
_TROUBLESOME = re.compile("[_~%]")
_PREAMBLE = (
    r'@preamble{"\expandafter\ifx\csname urlstyle\endcsname\relax '
    r"\def\url{\bgroup\ttfamily\catcode95=12\catcode37=12\catcode126=12\let\next=} "
    r'\ifdefined\doi\let\doi\url\fi\fi"}'
)
# After a slash, between two hyphens (which would join into a dash), and before an anchor.
_BREAK_POINT = re.compile(r"(?<=[^/:]/)|(?<=-)(?=-)|(?=\\#)")
_FORMULA = re.compile(r"(\$[^$]+\$)")

_TEX_ESCAPES = {character: "\\" + character for character in "&%#_"} | {
    "$": r"\$",
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "’": "'",
}


def book(site: Site, version: str) -> str:
    """The entry for the book as a whole."""
    fields = {
        "title": f"{{{_tex(site.title)}}}",
        "howpublished": f"Version {version}",
        "note": ". ".join(_whereabouts(site, site.url(""))),
        "url": site.url("") or site.repository,
    }
    return _entry(f"mfcore-{version}", site, fields)


def figure(site: Site, record: Record, figure: Figure) -> str | None:
    """The entry for one figure. Only the published run has one."""
    if record.kind != "full" or record.status != "ok":
        return None
    version = record.versions["mfcore"]
    edition = f"version {version}"
    if record.commit:
        edition += f", commit {record.short_commit}"
    permalink = record.permalink(figure)
    page = permalink.partition("#")[0]
    about = f"{_tex(figure.result.rstrip('.'))}; see {PAPER}"
    fields = {
        "title": f"{{{_tex(figure.title.rstrip('.'))}}}",
        "howpublished": rf"Figure \texttt{{{figure.id}}} in \emph{{{_tex(site.title)}}}, {edition}",
        "note": ". ".join([*_whereabouts(site, site.url(permalink)), about]),
        "url": site.url(page) or site.repository,
    }
    return _entry(f"mfcore-{version}-{figure.id}", site, fields)


def _entry(key: str, site: Site, fields: dict[str, str]) -> str:
    fields = {"author": f"{{{_tex(site.author)}}}", **fields, "doi": site.doi, "year": site.year}
    body = "".join(f"  {name:<12} = {{{text}}},\n" for name, text in fields.items() if text)
    entry = f"@misc{{{key},\n{body}}}\n"
    if _TROUBLESOME.search(fields["url"] + fields["doi"]):
        return f"{_PREAMBLE}\n{entry}"
    return entry


def _whereabouts(site: Site, url: str | None) -> list[str]:
    places = {"At": url, "Source at": site.repository, "DOI": site.doi}
    return [f"{words} {_address(place)}" for words, place in places.items() if place]


def _address(text: str) -> str:
    """An address in typewriter type, with places where a line may break."""
    text = _TROUBLESOME.sub(lambda character: rf"\symbol{{{ord(character[0])}}}", text)
    text = text.replace("#", r"\#")
    text = _BREAK_POINT.sub(r"\\allowbreak{}", text)
    return rf"\texttt{{{text}}}"


def _tex(text: str) -> str:
    """Plain text with ``$maths$`` as LaTeX that needs no packages."""
    pieces = []
    for part in _FORMULA.split(text):
        if _FORMULA.fullmatch(part):
            pieces.append(part)
        else:
            pieces += map(_tex_character, part)
    return "".join(pieces)


def _tex_character(character: str) -> str:
    if character in _TEX_ESCAPES:
        return _TEX_ESCAPES[character]
    if character.isascii():
        return character
    try:
        command = character.encode("latex").decode("ascii").strip()
    except UnicodeError:
        return unicodedata.normalize("NFKC", character)  # subscript digits and the like
    return f"{{{command}}}"
