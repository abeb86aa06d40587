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

# Without the url package, plainnat's own \url stops at _ and %, and prints ~ as a space.
_URL_PREAMBLE = (
    r'@preamble{"\providecommand{\url}'
    r'{\bgroup\ttfamily\catcode95=12\catcode37=12\catcode126=12\let\next=}"}'
)

_TEX_ESCAPES = {character: "\\" + character for character in "&%#_"} | {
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
    id, version, page = figure.id, record.versions["mfcore"], record.permalink(figure)
    edition = f"version {version}" + (f", commit {record.short_commit}" if record.commit else "")
    about = f"{_tex(figure.result.rstrip('.'))}; see {PAPER}"
    fields = {
        "title": f"{{{_tex(figure.title.rstrip('.'))}}}",
        "howpublished": rf"Figure \texttt{{{id}}} in \emph{{{_tex(site.title)}}}, {edition}",
        "note": ". ".join([*_whereabouts(site, site.url(page)), about]),
        "url": site.url(page.partition("#")[0]) or site.repository,
    }
    return _entry(f"mfcore-{version}-{id}", site, fields)


def _entry(key: str, site: Site, fields: dict[str, str]) -> str:
    fields = {"author": f"{{{_tex(site.author)}}}", **fields, "doi": site.doi, "year": site.year}
    body = "".join(f"  {name:<12} = {{{text}}},\n" for name, text in fields.items() if text)
    preamble = f"{_URL_PREAMBLE}\n" if re.search("[_~%]", fields["url"]) else ""
    return f"{preamble}@misc{{{key},\n{body}}}\n"


def _whereabouts(site: Site, url: str | None) -> list[str]:
    places = {"At": url, "Source at": site.repository, "DOI": site.doi}
    return [f"{words} {_address(place)}" for words, place in places.items() if place]


def _address(text: str) -> str:
    """In typewriter type, where a line may break after a slash and no hyphens join into a dash."""
    text = re.sub(r"[_~%]", lambda m: rf"\symbol{{{ord(m[0])}}}", text).replace("#", r"\#")
    text = re.sub(r"(?<=[^/:]/)|(?<=-)(?=-)|(?=\\#)", lambda _: r"\allowbreak{}", text)
    return rf"\texttt{{{text}}}"


def _tex(text: str) -> str:
    """Plain text with ``$maths$`` as LaTeX that needs no packages."""
    parts = re.split(r"(\$[^$]+\$)", text)
    parts[::2] = ["".join(map(_tex_character, part)) for part in parts[::2]]
    return "".join(parts)


def _tex_character(character: str) -> str:
    if character in _TEX_ESCAPES:
        return _TEX_ESCAPES[character]
    if character.isascii():
        return r"\$" if character == "$" else character
    try:
        return "{" + character.encode("latex").decode("ascii").strip() + "}"
    except UnicodeError:
        return unicodedata.normalize("NFKC", character)  # subscript digits and the like
