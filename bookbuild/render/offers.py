"""What a reader can take away: figures, the wheel, the source, the PDF and the book's BibTeX."""

import json
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.docutils import SphinxDirective

from bookbuild.files import write_atomically
from bookbuild.render import bibtex, catalogue, sources, tools
from bookbuild.render.runs import Runs
from mfcore import __version__

PDF = "book.pdf"
CFF = "CITATION.cff"


def setup(app: Sphinx) -> None:
    app.add_config_value("book_source", "", "env")  # the checkout, if the build is in a copy
    app.add_config_value("book_pdf", "", "env")  # the PDF of these same runs, if there is one
    app.add_directive("book-downloads", BookDownloads)
    app.add_directive("book-citation", BookCitation)
    app.add_css_file("tools.css")
    app.add_js_file("tools.js", loading_method="defer")
    app.connect("build-finished", _write)


def has_code(config: Config) -> bool:
    """Whether this build offers the wheel and the source."""
    return Path(config.book_source, "pyproject.toml").exists()


def links(config: Config) -> list[str]:
    """A link to each file in the site's ``downloads/``."""
    offered = {}
    if has_code(config):
        offered[sources.wheel_name(__version__)] = "Wheel"
        offered[sources.archive_name(__version__)] = "Source"
    if config.book_pdf:
        offered[PDF] = "The book as a PDF"
    return [tools.download(f"{sources.FOLDER}/{name}", text) for name, text in offered.items()]


class BookDownloads(SphinxDirective):
    """Links to the code and the PDF, and the command that installs the code."""

    def run(self) -> list[nodes.Node]:
        site = Runs.of(self.env).site
        command = sources.install_command(site)
        row = [*links(self.config), *tools.repository(site)]
        return [tools.row(row), nodes.literal_block(command, command, language="bash")]


class BookCitation(SphinxDirective):
    """The BibTeX entry of the whole book."""

    def run(self) -> list[nodes.Node]:
        site = Runs.of(self.env).site
        entry = bibtex.book(site, __version__).strip()
        shown: list[nodes.Node] = [nodes.literal_block(entry, entry, language="bibtex")]
        notice = tools.address_notice(site)
        if notice:
            shown.append(nodes.paragraph("", notice))
        if Path(self.config.book_source, CFF).exists():
            link = tools.download(f"{sources.FOLDER}/{CFF}", CFF)
            shown.append(tools.row([link]))
        return shown


def _write(app: Sphinx, error: Exception | None) -> None:
    if error is not None or app.builder.format != "html":
        return
    runs = Runs.of(app.env)
    source_root = Path(app.config.book_source)
    top = Path(app.outdir)
    downloads = top / sources.FOLDER
    if runs.staged:
        catalogue.publish(runs.site, runs.records.values(), top / "figures")
    if has_code(app.config):
        sources.write(source_root, __version__, downloads)
    if (source_root / CFF).exists():
        citation = runs.site.cff((source_root / CFF).read_text("utf-8"))
        write_atomically(downloads / CFF, citation.encode())
    if app.config.book_pdf:
        write_atomically(downloads / PDF, Path(app.config.book_pdf).read_bytes())
    for path in [*top.glob("notebooks/*.ipynb"), *top.glob("figures/*.bib")]:
        _write_as_script(path)


def _write_as_script(path: Path) -> None:
    """A page that is opened from a folder can load a script but no other file: see tools.js."""
    text = json.dumps(path.read_text("utf-8"))
    script = path.with_name(f"{path.name}.js")
    script.write_text(f"document.currentScript.save({text});\n", encoding="utf-8")
