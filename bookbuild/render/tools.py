"""The rows of links under a figure, a table and a chapter's title, as HTML."""

import html
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from docutils import nodes

from bookbuild.identity import Site
from bookbuild.record import Figure, Record, Table
from bookbuild.render import bibtex, catalogue, sources
from bookbuild.text import spans

_GITHUB = "https://github.com/"
_INLINE_HTML = {
    "text": "{}",
    "code": "<code>{}</code>",
    "math": r'<span class="math">\({}\)</span>',
}


def row(items: Sequence[str], style: str = "") -> nodes.raw:
    """The row itself, which only the site shows. ``style`` is a further CSS class."""
    classes = f"book-tools {style}".strip()
    return nodes.raw("", f'<div class="{classes}">{" ".join(items)}</div>', format="html")


def download(path: str, text: str) -> str:
    """A link that saves a file of the site. Its page must be one folder below the top."""
    return f'<a href="../{html.escape(path)}" download>{text}</a>'


def repository(site: Site) -> list[str]:
    """A link to the repository, if the book has one."""
    return [_link(site.repository, "Repository")] if site.repository else []


def address_notice(site: Site) -> str:
    """What to say beside a BibTeX entry that has no address of its own, or else nothing."""
    if site.base_url:
        return ""
    if site.repository or site.doi:
        return "This copy of the book has no web address, so the entry does not lead to a page."
    return "This copy of the book has no web address, repository or DOI, so the entry gives none."


def of_figure(site: Site, record: Record, figure: Figure, *, staged: bool) -> list[str]:
    """The links under a figure. Without ``staged`` (see `Runs`) there are no files to offer."""
    id = figure.id
    permanent = f'<a class="book-id" href="#fig-{id}" title="Permanent link">#fig-{id}</a>'
    code = f'<a href="#code-{id}" title="The cell that made this figure">Code</a>'
    if not staged:
        return [permanent, code]
    files = {kind: f"figures/{name}" for kind, name in catalogue.files(figure).items()}
    links = [permanent]
    links += [download(files[kind], kind.upper()) for kind in ("pdf", "svg", "png", "csv")]
    links += _columns(figure.columns)
    if figure.slide:
        links.append(_slide(files))
    return [*links, code, _restyle(figure), _citation(site, record, figure)]


def _slide(files: Mapping[str, str]) -> str:
    links = [download(files[f"slide-{kind}"], kind.upper()) for kind in ("pdf", "svg", "png")]
    return _fold("Slide", f"<p>One panel, for a talk: {' '.join(links)}</p>")


def _restyle(figure: Figure) -> str:
    call = html.escape(f'book.save("{figure.id}", "figure.pdf", width=3.3)')
    advice = (
        "<p>In the notebook, edit the figure's experiment or its drawing, and run them. "
        f"Then <code>{call}</code> saves it 3.3 inches wide.</p>"
    )
    return _fold("Restyle", advice)


def _citation(site: Site, record: Record, figure: Figure) -> str:
    entry = bibtex.figure(site, record, figure)
    if entry is None:
        return "<span>No BibTeX: not the published figure</span>"
    link = download(f"figures/{figure.id}.bib", "Download .bib")
    body = f"{_copyable(entry)} {link}"
    if address_notice(site):
        body += f"<p>{address_notice(site)}</p>"
    return _fold("BibTeX", body, "book-cite")


def of_table(table: Table) -> list[str]:
    """The links under a table."""
    return [download(f"figures/{table.id}.csv", "CSV"), *_columns(table.columns)]


def how_to_run(site: Site, chapter: str, commit: str | None, offers: Sequence[str]) -> str:
    """A fold that says how to run a chapter. ``offers`` are the links to the code."""
    saved = "the notebook" if site.base_url else "the notebook and the wheel in one folder"
    commands = f"{sources.install_command(site)}\npython -m jupyterlab {chapter}.ipynb\n"
    body = (
        f"<p>Save {saved}. Then, with Python 3.11 or later:</p>"
        f"{_copyable(commands)} {' '.join([*offers, *repository(site)])}"
    )
    return _fold("Run it", body + _hosted(site, chapter, commit))


def _hosted(site: Site, chapter: str, commit: str | None) -> str:
    """Binder reads any git repository, and Colab only those on GitHub."""
    if not site.repository:
        return ""
    ref = "HEAD"
    if commit and not commit.endswith("-dirty"):
        ref = commit
    if not site.repository.startswith(_GITHUB):
        binder = _binder(f"git/{quote(site.repository, safe='')}", ref, chapter)
        return f"<p>Or in a browser (untested): {binder}</p>"
    name = site.repository.removeprefix(_GITHUB)
    binder = _binder(f"gh/{name}", ref, chapter)
    colab = f"https://colab.research.google.com/github/{name}/blob/{ref}/chapters/{chapter}.ipynb"
    install = f'%pip install "mfcore[notebooks] @ git+{site.repository}@{ref}"'
    return (
        f"<p>Or in a browser (both untested): {binder} {_link(colab, 'Colab')} "
        "Colab opens the chapter's source, whose text has no numbers filled in. Run "
        f"<code>{html.escape(install)}</code> there first, and then choose "
        "<i>Runtime, Restart session</i>, since it may upgrade a NumPy that Colab has loaded.</p>"
    )


def _binder(source: str, ref: str, chapter: str) -> str:
    return _link(f"https://mybinder.org/v2/{source}/{ref}?labpath=lab%2F{chapter}.ipynb", "Binder")


def _columns(columns: Mapping[str, str]) -> list[str]:
    if not columns:
        return []
    rows = "".join(
        f"<dt><code>{html.escape(name)}</code></dt><dd>{_inline(meaning)}</dd>"
        for name, meaning in columns.items()
    )
    return [_fold("Columns", f"<dl>{rows}</dl>", "book-columns")]


def _inline(text: str) -> str:
    return "".join(_INLINE_HTML[kind].format(html.escape(part)) for kind, part in spans(text))


def _fold(summary: str, body: str, style: str = "") -> str:
    classes = f"book-more {style}".strip()
    return f'<details class="{classes}"><summary>{summary}</summary>{body}</details>'


def _copyable(text: str) -> str:
    return f'<pre>{html.escape(text)}</pre><button type="button" class="book-copy">Copy</button>'


def _link(url: str, text: str) -> str:
    return f'<a href="{html.escape(url)}">{text}</a>'
