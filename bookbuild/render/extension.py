"""The Sphinx extension that makes pages of the chapters.

Under bookbuild, ``book_runs`` names a folder of finished runs. Under plain Jupyter Book it is
empty, and each chapter is executed here, through MyST-NB's cache.
"""

import html
import re
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
from myst_nb.core.execute import create_client
from pybtex.backends import plaintext
from pybtex.plugin import register_plugin
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.util import logging
from sphinxcontrib.bibtex.plugin import register_plugin as register_bibtex_plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle

from bookbuild.identity import Site
from bookbuild.notebook import live
from bookbuild.prose import with_values
from bookbuild.record import Record
from bookbuild.render import download, page, references, sources, tools, vendor
from bookbuild.render.runs import Runs
from bookbuild.run.spec import title
from bookbuild.verify import published
from mfcore import __version__

logger = logging.getLogger(__name__)

STATIC = Path(__file__).parent / "static"
_PARTS = "api boxes offers directives latex links numbering search statements"
_CHAPTER = re.compile(r"chapters/(\d\d-[\w-]+)")
_AUTHOR_YEAR: Any = partial(  # in round brackets
    AuthorYearReferenceStyle,
    bracket_textual=BracketStyle("(", ")"),
    bracket_parenthetical=BracketStyle("(", ")", sep="; "),
)


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("book_runs", "", "env")
    app.add_config_value("book_label", "", "env")
    app.add_config_value("book_cache", "", "")
    register_plugin("pybtex.style.formatting", "book", references.Style)
    # Or pybtex searches every installed package for it, at each citation.
    register_plugin("pybtex.backends", "text", plaintext.Backend, force=True)
    register_bibtex_plugin("sphinxcontrib.bibtex.style.referencing", "book", _AUTHOR_YEAR)
    for name in _PARTS.split():
        app.setup_extension(f"bookbuild.render.{name}")
    for name in ("book.css", "print.css"):
        app.add_css_file(name)
    for name in ("place.js", "book.js"):
        app.add_js_file(name, loading_method="defer")
    app.connect("config-inited", _configure)
    app.connect("builder-inited", _start)
    app.connect("env-get-outdated", lambda app, env, *changes: sorted(env.found_docs))
    app.connect("env-before-read-docs", _chapters_first)
    app.connect("source-read", _read)
    app.connect("html-page-context", _mend_roles)
    return {"parallel_read_safe": False, "parallel_write_safe": True}


def _configure(app: Sphinx, config: Config) -> None:
    site, theme = Site.load(Path(app.srcdir)), config.html_theme_options
    config.html_static_path = [*config.html_static_path, str(STATIC / "html"), str(live.STATIC)]
    config.version = config.release = __version__
    config.project, config.html_baseurl = site.title, site.url("") or ""
    config.book_source = config.book_source or str(app.srcdir)
    config.book_cache = config.book_cache or str(Path(app.outdir).parent / "vendor")
    if config.book_label:
        theme["announcement"] = html.escape(config.book_label)
    for link in tools.repository(site):
        theme["extra_footer"] = f"{theme.get('extra_footer', '')} {link}."


def _start(app: Sphinx) -> None:
    runs = Runs(Site.load(Path(app.srcdir)), staged=bool(app.config.book_runs))
    runs.published = published.values(Path(app.config.book_source))
    vars(app.env)["book_runs"] = runs  # for `Runs.of`
    app.config.copyright = runs.site.year  # Sphinx has put that of any SOURCE_DATE_EPOCH there
    if runs.staged:
        for folder in sorted((Path(app.srcdir) / app.config.book_runs).iterdir()):
            runs.records[folder.name] = Record.load(folder)
    if app.builder.format != "html":
        return
    # A book that bookbuild left here has files which this build would not keep up to date.
    for name in ("figures", "notebooks", sources.FOLDER):
        shutil.rmtree(Path(app.outdir) / name, ignore_errors=True)
    try:
        script = vendor.fetch(vendor.MATHJAX, Path(app.config.book_cache))
    except vendor.Unavailable as reason:
        logger.info(f"The pages will load MathJax from the network, because {reason}.")
    else:
        shutil.copytree(script.parent, Path(app.outdir) / "_static" / "mathjax", dirs_exist_ok=True)
        app.config.mathjax_path = f"mathjax/{script.name}"


def _chapters_first(app: Sphinx, env: BuildEnvironment, docnames: list[str]) -> None:
    landing = app.config.root_doc
    docnames.sort(key=lambda name: (not _CHAPTER.fullmatch(name), name != landing, name))


def _read(app: Sphinx, docname: str, source: list[str]) -> None:
    if chapter := _CHAPTER.fullmatch(docname):
        notebook = nbformat.reads(source[0], as_version=4)
        source[0] = nbformat.writes(_chapter_page(app, chapter[1], notebook))
    elif docname.startswith("chapters/"):
        source[0] = with_values(source[0], lambda name: _value(app, name))


def _chapter_page(app: Sphinx, chapter: str, source: nbformat.NotebookNode) -> Any:
    runs = Runs.of(app.env)
    runs.titles[chapter] = title(source)
    if not runs.staged:
        runs.records[chapter] = _execute(app, chapter)
    record = runs.records.get(chapter)
    run = record if runs.ran(chapter) else None
    notebook = nbformat.read(run.notebook, as_version=4) if run else source
    if app.builder.format == "html":
        folder = Path(app.outdir) / "notebooks"
        folder.mkdir(parents=True, exist_ok=True)
        offered = download.for_page(notebook, Path(app.srcdir), run, lambda n: _value(app, n))
        nbformat.write(offered, folder / f"{chapter}.ipynb")
    if run is None:
        return page.absent_page(source, record, runs.site.url(f"chapters/{chapter}.html"))
    return page.chapter_page(notebook, run, lambda name: _value(app, name))


def _execute(app: Sphinx, chapter: str) -> Record:
    path = str(app.env.doc2path(app.env.docname))
    notebook = nbformat.read(path, as_version=4)
    client = create_client(notebook, path, vars(app.env)["mystnb_config"], logger)
    client.start_client()
    folder = Path(app.doctreedir) / "runs" / chapter
    return page.recover_record(chapter, client.notebook, folder)


def _value(app: Sphinx, reference: str) -> str:
    """A quoted number: ``name`` in its own chapter, or ``NN-chapter.ipynb::name`` anywhere."""
    runs = Runs.of(app.env)
    owner, _, name = reference.rpartition("::")
    chapter = Path(owner or app.env.docname).stem
    if runs.absent(chapter):
        text = runs.published.get(chapter, {}).get(name)
        return "(not run)" if text is None else f"{text} (published value)"
    if chapter in runs.records and name in runs.records[chapter].values:
        return runs.records[chapter].values[name]
    logger.warning(f"no chapter sets the value {reference!r}", location=app.env.docname)
    return "??"


def _mend_roles(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Docutils gives each reference a role that ARIA has withdrawn."""
    if "body" in context:
        context["body"] = context["body"].replace('role="doc-biblioentry"', 'role="listitem"')
