"""Fit the book to paper: chapter numbers, column widths, and no folded code."""

import re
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
from sphinx.util.nodes import traverse_parent

from bookbuild.render.boxes import box
from bookbuild.render.page import FOLDED

_STYLE = Path(__file__).parent / "static" / "bookstyle.sty"
_LINE = 100  # characters across the page, in the type of a table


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
            _anchor_rows(table)
            _fit_table(table)
        for formula in list(self.document.findall(nodes.math_block)):
            formula.replace_self(_tex(f"\\bookdisplay{{{formula.astext().strip()}\n}}%", ""))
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
            parent, classes = node.parent, node["classes"]
            folded = f"tag_{FOLDED}" in classes and "tag_solution" not in classes
            mode, output = parent.get("hide_mode"), node.get("nb_element") == "cell_code_output"
            hidden = mode == "all" or (mode == "output" and output)  # by MyST-NB's own tags
            thumbnail = "book-card-picture" in classes and "book-thumbnail" in parent["classes"]
            if folded or hidden or thumbnail:
                parent.remove(node)

    def _number_chapters(self) -> None:
        for start in self.document.findall(addnodes.start_of_file):
            number = self.env.toc_secnumbers.get(start["docname"], {}).get("")
            start.insert(
                0, _tex(rf"\booknumbered{{{number[0]}}}" if number else r"\bookunnumbered")
            )

    def _make_overview(self) -> None:
        """The landing page becomes one chapter, and not one for each of its sections."""
        root = self.document.next_node(nodes.section)
        own = [n for n in root.children[1:] if not any(n.findall(addnodes.start_of_file))]
        for node in own:
            root.remove(node)
        overview = nodes.section("", nodes.title("", "Overview"), *own)
        root[1:1] = [_tex(r"\bookunnumbered"), overview]

    def _return_references(self) -> None:
        for references in list(self.document.findall(thebibliography)):
            for start in self.document.findall(addnodes.start_of_file):
                if start["docname"] == "chapters/bibliography":
                    references.parent.remove(references)
                    start.append(references)


def _anchor_rows(table: nodes.table) -> None:
    """Sphinx writes no label for a row, but does for a target in its text."""
    for row in table.findall(nodes.row):
        if ids := row["ids"] + row[0]["ids"]:
            next(row.findall(nodes.paragraph)).append(nodes.target(ids=ids))


def _fit_table(table: nodes.table) -> None:
    """Give each column a share of the line, so that long cells wrap and long tables break."""
    rows = [[_words(entry) for entry in row] for row in table.findall(nodes.row)]
    columns = list(zip(*rows, strict=False))
    least = [2 + max(max(cell, default=1) for cell in column) for column in columns]
    most = [2 + max(sum(cell) + len(cell) for cell in column) for column in columns]
    spare, wanted = max(_LINE - sum(least), 0), max(sum(most) - sum(least), 1)
    widths = [a + (b - a) * min(spare / wanted, 1) for a, b in zip(least, most, strict=True)]
    total = max(sum(widths), _LINE)
    last_row = list(table.findall(nodes.row))[-1]
    letters = ["R" if "text-right" in entry["classes"] else "L" for entry in last_row]
    spec = "".join(
        rf">{{\book{letter}}}\Y{{{width / total:.3f}}}"
        for letter, width in zip(letters, widths, strict=False)
    )
    for entry in table.findall(nodes.entry):
        entry["classes"] = []
        if not entry.astext():
            entry.clear()  # an empty paragraph would take a line of its own
    long = len(rows) > 10 or len(table.astext()) > 12 * _LINE
    if long and not any(traverse_parent(table, box)):
        table["classes"].append("longtable")
    size = r"\footnotesize" if sum(least) <= _LINE else r"\scriptsize"
    before = [_tex(r"\begingroup" + size), addnodes.tabular_col_spec(spec=spec)]
    position = table.parent.index(table)
    table.parent.insert(position + 1, _tex(r"\endgroup"))
    table.parent[position:position] = before


def _words(entry: nodes.Node) -> list[int]:
    """Roughly, the printed length of each piece of a cell that cannot be broken."""
    lengths = []
    for text in entry.findall(nodes.Text):
        if isinstance(text.parent, nodes.math):
            pieces = re.split(r"=|\\[lg]eq?\b|\+", text)
            shown = [re.sub(r"\\math\w+|\\text|\\left|\\right|[{}^_ ]", "", p) for p in pieces]
            lengths += [round(1.2 * len(re.sub(r"\\[A-Za-z]+", "xx", p))) + 1 for p in shown]
        else:
            scale = 1.25 if isinstance(text.parent, nodes.literal) else 1.1
            lengths += [round(scale * len(word)) for word in text.split()]
    return lengths


def _tex(code: str, margin: str = "\n") -> nodes.raw:
    return nodes.raw("", f"{margin}{code}{margin}", format="latex")
