"""Fit the book to paper: chapter numbers, an overview, and no folded code."""

from pathlib import Path
from typing import Any

import matplotlib
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.builders.latex.nodes import thebibliography
from sphinx.config import Config
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util import texescape

from bookbuild.render import latex_tables
from bookbuild.render.boxes import box
from bookbuild.render.page import FOLDED_TAG
from bookbuild.render.tree import raw_tex

_STYLE = Path(__file__).parent / "static" / "bookstyle.sty"


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _configure)
    app.add_post_transform(PrintLayout)


def _configure(app: Sphinx, config: Config) -> None:
    # Code is set in the monospaced font that comes with Matplotlib.
    fonts = Path(matplotlib.get_data_path()).glob("fonts/ttf/DejaVuSansMono*.ttf")
    config.latex_additional_files = [str(path) for path in (_STYLE, *fonts)]
    config.latex_use_xindy = False
    config.latex_table_style = ["booktabs"]
    config.latex_elements = {
        "papersize": "a4paper",
        "pointsize": "11pt",
        "extraclassoptions": "oneside,openany",
        "babel": "",
        "fncychap": "",
        "figure_align": "H",
        "fvset": r"\fvset{fontsize=\footnotesize}",  # 100 characters to the line
        "makeindex": "",
        "printindex": "",
        "releasename": "Version",
        "sphinxsetup": "hmargin=2.5cm, vmargin=2.6cm, verbatimforcewraps=true",
        "preamble": r"\usepackage{bookstyle}",
        **config.latex_elements,
    }
    texescape.init()
    label = texescape.escape(config.book_label, "xelatex")
    config.latex_elements["preamble"] += rf"\renewcommand{{\booklabel}}{{{label}}}"


class PrintLayout(SphinxPostTransform):
    """Rearrange the assembled book for LaTeX."""

    formats = ("latex",)
    default_priority = 800  # after Sphinx has moved the references to the end

    def run(self, **kwargs: Any) -> None:
        self._drop_screen_parts()
        self._number_chapters()
        self._make_overview()
        self._return_references()
        for table in list(self.document.findall(nodes.table)):
            latex_tables.anchor_rows(table)
            latex_tables.fit(table)
        for formula in list(self.document.findall(nodes.math_block)):
            display = f"\\bookdisplay{{{formula.astext().strip()}\n}}%"
            formula.replace_self(nodes.raw("", display, format="latex"))
        for figure in self.document.findall(nodes.figure):
            if "figure_id" in figure:
                caption = next(figure.findall(nodes.caption))
                caption += nodes.raw("", rf"\bookid{{{figure['figure_id']}}}", format="latex")

    def _drop_screen_parts(self) -> None:
        """Folded code goes, but for solutions, and the gallery becomes a list of figures."""
        for folded_table in list(self.document.findall(box)):
            if "screen-only" in folded_table["classes"]:
                note = nodes.emphasis("", "The HTML book has the full table here, and its data.")
                folded_table.replace_self(nodes.paragraph("", "", note))
        for node in list(self.document.findall(nodes.container)):
            if _is_for_the_screen(node):
                node.parent.remove(node)

    def _number_chapters(self) -> None:
        for start in self.document.findall(addnodes.start_of_file):
            number = self.env.toc_secnumbers.get(start["docname"], {}).get("")
            command = rf"\booknumbered{{{number[0]}}}" if number else r"\bookunnumbered"
            start.insert(0, raw_tex(command))

    def _make_overview(self) -> None:
        """The landing page becomes one chapter, and not one for each of its sections."""
        root = self.document.next_node(nodes.section)
        _title, *body = root.children
        own = [node for node in body if not any(node.findall(addnodes.start_of_file))]
        for node in own:
            root.remove(node)
        overview = nodes.section("", nodes.title("", "Overview"), *own)
        root.insert(1, [raw_tex(r"\bookunnumbered"), overview])

    def _return_references(self) -> None:
        """Sphinx moves the references to the very end. They go back under their heading."""
        for references in list(self.document.findall(thebibliography)):
            for start in self.document.findall(addnodes.start_of_file):
                if start["docname"] == "chapters/bibliography":
                    references.parent.remove(references)
                    start.append(references)


def _is_for_the_screen(node: nodes.container) -> bool:
    classes = node["classes"]
    if f"tag_{FOLDED_TAG}" in classes and "tag_solution" not in classes:
        return True
    if "book-card-picture" in classes and "book-thumbnail" in node.parent["classes"]:
        return True
    hide_mode = node.parent.get("hide_mode")  # which MyST-NB sets from its own tags
    is_output = node.get("nb_element") == "cell_code_output"
    return hide_mode == "all" or (hide_mode == "output" and is_output)
