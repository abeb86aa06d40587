"""A chapter as a plain notebook, which reads well in JupyterLab without any of MyST."""

import copy
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from nbformat import NotebookNode, v4

from bookbuild import prose
from bookbuild.identity import Site
from bookbuild.record import Record
from bookbuild.render import places, sources
from bookbuild.render.boxes import FOLDED_CLASS, label_for
from bookbuild.render.references import Citations
from bookbuild.run.rewrite import pin_defaults, with_parameters
from bookbuild.run.spec import tagged, tags
from bookbuild.text import literal

_BOX = re.compile(
    r"^(?P<fence>:{3,}|`{3,})\{admonition\} *(?P<title>.*)\n"
    r"(?P<options>(?::\w+:.*\n)*)(?P<body>(?:.*\n)*?)(?P=fence)[ \t]*$",
    re.MULTILINE,
)
_CITE = re.compile(r"\{cite(?::(?P<style>[tp])s?)?\}`(?P<keys>[^`]+)`")
_FORMULA = re.compile(r"\$\$.+?\$\$|\$[^$]+\$", re.DOTALL)
_PARAGRAPH_BREAK = re.compile(r"\n\n(?=\S)")
_LONGEST_ID_STEM = 56  # nbformat allows a cell's id 64 characters, and a number is added
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {
        "name": "python",
        "pygments_lexer": "ipython3",
        # Without these, nbconvert exports a script as a .txt file.
        "file_extension": ".py",
        "mimetype": "text/x-python",
        "nbconvert_exporter": "python",
    },
}
_FOLDED_CELL = {"jupyter": {"source_hidden": True}}
_HOW_TO_USE = """\
Start with *Run All Cells*.

- **To change a parameter,** edit the cell that sets `seed`, and choose *Run All Cells* again. The
  numbers in the text follow your run. Its words were written for the book's own.
- **To change an experiment,** edit its cell. Each figure has two: the experiment, which ends in a
  table, and under it a folded cell that draws whatever the table holds. Run one and then the other.
  Click a folded cell to open it.
- **To save a figure,** run its drawing and then `fig.savefig("mine.pdf")`, or end the drawing with
  `plt.savefig("mine.pdf")`. For a journal's column, run `book.save(id, "mine.pdf", width=3.3)`,
  where `id` is the name in the drawing's `book.figure(fig, id, ...)`."""


def plain_notebook(
    notebook: NotebookNode, source_root: Path, values: Mapping[str, str], *, alone: bool = False
) -> NotebookNode:
    """A copy of a chapter without its run, and with its text in ordinary Markdown.

    A paragraph that quotes a value becomes a folded cell which prints it, so that it follows the
    reader's run.

    Args:
        notebook: The chapter, executed or not.
        source_root: The folder with ``_config.yml``.
        values: The numbers to show until then, by the names that the text quotes them under.
        alone: Whether the copy will be away from the other chapters, so cannot link to them.
    """
    citations = Citations(source_root / "chapters" / "references.bib")
    links = places.Links(source_root, notebook, alone=alone)
    plain = partial(_plain_markdown, citations=citations, links=links)

    preface = _preface(Site.load(source_root), alone)
    cells = [v4.new_markdown_cell(preface, id="about-this-notebook")]
    for cell in copy.deepcopy(notebook.cells):
        if "injected-parameters" in tags(cell):
            continue
        cell.metadata = {"tags": tags(cell)} if tags(cell) else {}
        if cell.cell_type == "markdown":
            cells += _text_cells(cell, plain, values)
            continue
        if "solution" in tags(cell):
            cells.append(_folded_program(cell))
            continue
        if cell.cell_type == "code":
            _forget_run(cell)
            _anchor_figures(cell, cells)
        cells.append(cell)

    works = citations.references()
    if works:
        text = "## References\n\n" + "\n".join(f"- {work}" for work in works)
        cells.append(v4.new_markdown_cell(text, id="references"))
    return v4.new_notebook(cells=cells, metadata=_METADATA)


def for_page(
    source: NotebookNode,
    source_root: Path,
    record: Record | None,
    elsewhere: Callable[[str], str] | None = None,
) -> NotebookNode:
    """The notebook that a chapter's page offers: it repeats the run that the page shows.

    ``elsewhere`` gives a value that the text quotes from another chapter.
    """
    values = {}
    if elsewhere:
        quoted = [name for cell in source.cells for name in prose.quoted(cell.source)]
        values = {name: elsewhere(name) for name in quoted if _is_from_elsewhere(name)}
    if record:
        values |= record.values
    notebook = plain_notebook(source, source_root, values, alone=True)
    pin_defaults(notebook)
    if record and record.label:
        given = {name: record.parameters[name] for name in [*record.changed, "profile"]}
        notebook.cells[0].source += f"\n\n**Not the published run.** {literal(record.label)}"
        for cell in tagged(notebook, "parameters"):
            cell.source = with_parameters(cell.source, given)
    return notebook


def _is_from_elsewhere(name: str) -> bool:
    """Whether a value is quoted from another chapter, as ``04-holder.ipynb::slope`` is."""
    return "::" in name


def _plain_markdown(text: str, citations: Citations, links: places.Links) -> str:
    text = _CITE.sub(lambda role: citations.cite(role["keys"], textual=role["style"] == "t"), text)
    text = links.rewrite(text)
    text = places.LABEL.sub(lambda label: _anchors([label["id"]]) + "\n", text)
    return _BOX.sub(_box, text)


def _forget_run(cell: NotebookNode) -> None:
    """Clear a code cell's outputs, and fold it as the site does."""
    cell.outputs = []
    cell.execution_count = None
    if "hide-input" in tags(cell):
        cell.metadata.update(_FOLDED_CELL)


def _folded_program(cell: NotebookNode) -> NotebookNode:
    """An exercise's solution as folded text. As code, Run All Cells would print its answer."""
    body = f"Copy it into a new cell to run it.\n\n```python\n{cell.source}\n```"
    folded = v4.new_markdown_cell(_fold("<b>The solution's program</b>", body))
    folded.id = cell.get("id", folded.id)
    return folded


def _fold(summary: str, body: str) -> str:
    return f"<details>\n<summary>{summary}</summary>\n\n{body}\n\n</details>\n"


def _anchor_figures(cell: NotebookNode, earlier: list[NotebookNode]) -> None:
    """A code cell can hold no anchor, so those of its figures go in the last text above it."""
    anchors = places.figure_anchors(cell.source)
    if anchors:
        texts = [above for above in earlier if above.cell_type == "markdown"]
        texts[-1].source += f"\n\n{_anchors(anchors)}"


def _text_cells(
    cell: NotebookNode, plain: Callable[[str], str], values: Mapping[str, str]
) -> Iterator[NotebookNode]:
    """A Markdown cell, split where its paragraphs start or stop quoting the run."""

    def fill_if_from_elsewhere(name: str) -> str:  # such a value cannot follow this run
        if _is_from_elsewhere(name):
            return values.get(name, prose.PENDING)
        return f"{{glue:text}}`{name}`"

    blocks = [
        prose.with_values(plain(block), fill_if_from_elsewhere) for block in _blocks(cell.source)
    ]
    groups = itertools.groupby(blocks, key=lambda block: bool(prose.quoted(block)))
    for number, (follows, group) in enumerate(groups):
        text = "\n\n".join(group)
        made = _cell_that_follows_the_run(text, values) if follows else v4.new_markdown_cell(text)
        made.metadata.update(cell.metadata)
        if "id" in cell:
            made.id = cell.id if number == 0 else f"{cell.id[:_LONGEST_ID_STEM]}-{number}"
        yield made


def _blocks(text: str) -> Iterator[str]:
    """Paragraphs and whole boxes. An indented paragraph stays with the list that it continues."""
    done = 0
    for box in _BOX.finditer(text):
        yield from _paragraphs(text[done : box.start()])
        yield box[0]
        done = box.end()
    yield from _paragraphs(text[done:])


def _paragraphs(text: str) -> list[str]:
    return [paragraph for paragraph in _PARAGRAPH_BREAK.split(text.strip("\n")) if paragraph]


def _cell_that_follows_the_run(text: str, values: Mapping[str, str]) -> NotebookNode:
    """A folded cell that shows the text with the reader's numbers, or until then ``values``."""
    written = repr(text) if '"""' in text else f'r"""\n{text}\n"""'
    code = f"# Text that follows your run\nfrom bookbuild.prose import say\n\nsay({written})"
    filled = prose.with_values(text, lambda name: values.get(name, prose.PENDING))
    output = v4.new_output("display_data", {"text/markdown": filled})
    return v4.new_code_cell(code, outputs=[output], metadata=_FOLDED_CELL)


def _anchors(ids: list[str]) -> str:
    return "".join(f'<a id="{id}"></a>' for id in ids)


def _preface(site: Site, alone: bool) -> str:
    title = f"[{site.title}]({site.url('')})" if site.base_url else f"*{site.title}*"
    install = ""
    if alone:
        wheel = "" if site.base_url else ", in a folder with the wheel from this chapter's page"
        command = sources.install_command(site)
        install = f"With Python 3.11 or later{wheel}, first run:\n\n```bash\n{command}\n```\n\n"
    author = site.author[0].lower() + site.author[1:]  # "The developers", within a sentence
    return f"A chapter of {title}, by {author} (text CC BY 4.0, code MIT). {install}{_HOW_TO_USE}"


def _box(match: re.Match[str]) -> str:
    """A box as a fold if the site folds it, and otherwise as a quotation."""
    classes = " ".join(re.findall(r"^:class:(.*)", match["options"], re.MULTILINE)).split()
    title = match["title"].strip()
    body = _BOX.sub(_box, match["body"]).strip()
    anchors = _anchors(places.box_anchors(title, match["options"]))
    if FOLDED_CLASS in classes:
        return _fold(f"{anchors}<b>{title}</b>", body)

    heading = f"{anchors}**{title}**"
    label = label_for(classes, title)
    if label:
        heading += f" · *{label}*"
    # Jupyter lifts maths out before it reads Markdown, so a ">" must not fall inside a formula.
    body = _FORMULA.sub(lambda formula: " ".join(formula[0].split()), body)
    quoted = [f"> {line}".rstrip() for line in [heading, "", *body.splitlines()]]
    return "\n".join(quoted) + "\n"
