"""The Sphinx extension that makes the book: its parts, its settings, and what every page loads."""

import html
import shutil
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

from bookbuild.identity import Site
from bookbuild.notebook import live
from bookbuild.render import sources, tools, vendor
from mfcore import __version__

STATIC = Path(__file__).parent / "static"
_PARTS = (  # the modules that have a `setup` of their own
    "chapters",
    "references",
    "api",
    "boxes",
    "offers",
    "directives",
    "gallery",
    "latex",
    "links",
    "numbering",
    "search",
    "statements",
)


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("book_label", "", "env")  # says that this is not the published book
    app.add_config_value("book_cache", "", "")  # the folder that keeps the scripts from npm
    app.add_config_value("book_minisearch_path", "", "")  # like Sphinx's own mathjax_path
    for name in _PARTS:
        app.setup_extension(f"bookbuild.render.{name}")
    for name in ("book.css", "print.css"):
        app.add_css_file(name)
    app.add_js_file("place.js")
    for name in ("enlarge.js", "print.js", "theme.js"):
        app.add_js_file(name, loading_method="defer")
    app.connect("config-inited", _configure)
    app.connect("builder-inited", _start)
    return {"parallel_read_safe": False, "parallel_write_safe": True}


def _configure(app: Sphinx, config: Config) -> None:
    site = Site.load(Path(app.srcdir))
    config.project = site.title
    config.version = __version__
    config.release = __version__
    config.html_baseurl = site.url("") or ""
    config.html_static_path = [*config.html_static_path, str(STATIC / "html"), str(live.STATIC)]
    config.book_source = config.book_source or str(app.srcdir)
    config.book_cache = config.book_cache or str(Path(app.outdir).parent / "vendor")

    theme = config.html_theme_options
    if config.book_label:
        theme["announcement"] = html.escape(config.book_label)
    for link in tools.repository(site):
        theme["extra_footer"] = f"{theme.get('extra_footer', '')} {link}."


def _start(app: Sphinx) -> None:
    # Sphinx has put the year of any SOURCE_DATE_EPOCH there.
    app.config.copyright = Site.load(Path(app.srcdir)).year
    if app.builder.format != "html":
        return
    # A book that bookbuild left here has files which this build would not keep up to date.
    for name in ("figures", "notebooks", sources.FOLDER):
        shutil.rmtree(Path(app.outdir) / name, ignore_errors=True)
    cache = Path(app.config.book_cache)
    static = Path(app.outdir) / "_static"
    app.config.mathjax_path = vendor.add_to_site(vendor.MATHJAX, cache, static)
    app.config.book_minisearch_path = vendor.add_to_site(vendor.MINISEARCH, cache, static)
