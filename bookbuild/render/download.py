"""A chapter as a plain notebook, which reads well in JupyterLab without any of MyST."""

import copy
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from nbformat import NotebookNode, v4

from bookbuild import prose
from bookbuild.identity import Site
from bookbuild.record import Record
from bookbuild.render import places, sources
from bookbuild.render.boxes import FOLDED, label_for
from bookbuild.render.references import Citations
from bookbuild.run.spec import pin_defaults, tagged, tags, with_parameters
from bookbuild.text import literal

_BOX = re.compile(
    r"^(?P<fence>:{3,}|`{3,})\{admonition\} *(?P<title>.*)\n"
    r"(?P<options>(?::\w+:.*\n)*)(?P<body>(?:.*\n)*?)(?P=fence)[ \t]*$",
    re.MULTILINE,
)
_CITE = re.compile(r"\{cite(?::(?P<style>[tp])s?)?\}`(?P<keys>[^`]+)`")
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
_FOLDED_CELL = {"jupyter": {"source_hidden": True}}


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

    def plain(text: str) -> str:
        text = _CITE.sub(lambda m: citations.cite(m["keys"], textual=m["style"] == "t"), text)
        return _BOX.sub(_box, links.rewrite(text))

    preface = _preface(Site.load(source_root), alone)
    cells = [v4.new_markdown_cell(preface, id="about-this-notebook")]
    for cell in copy.deepcopy(notebook.cells):
        cell.metadata = {"tags": tags(cell)} if tags(cell) else {}
        if cell.cell_type == "markdown":
            cells += _text_cells(cell, plain, values)
        elif cell.cell_type != "code":
            cells.append(cell)
        elif "injected-parameters" not in tags(cell):
            cell.outputs, cell.execution_count = [], None
            if "hide-input" in tags(cell) and "parameters" not in tags(cell):
                cell.metadata.update(_FOLDED_CELL)
            if anchors := places.figure_anchors(cell.source):
                above = next(c for c in reversed(cells) if c.cell_type == "markdown")
                above.source += f"\n\n{_anchors(anchors)}"
            cells.append(cell)

    if works := citations.references():
        text = "## References\n\n- " + "\n- ".join(works)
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
    names = [name for cell in source.cells for name in prose.quoted(cell.source) if "::" in name]
    values = {name: elsewhere(name) for name in names if elsewhere}
    values |= record.values if record else {}
    notebook = plain_notebook(source, source_root, values, alone=True)
    pin_defaults(notebook)
    if record and record.label:
        given = {name: record.parameters[name] for name in [*record.changed, "profile"]}
        notebook.cells[0].source += f"\n\n**Not the published run.** {literal(record.label)}"
        for cell in tagged(notebook, "parameters"):
            cell.source = with_parameters(cell.source, given)
    return notebook


def _text_cells(
    cell: NotebookNode, plain: Callable[[str], str], values: Mapping[str, str]
) -> Iterator[NotebookNode]:
    """A Markdown cell, split where its paragraphs start or stop quoting the run."""

    def fixed(name: str) -> str:  # another chapter's value cannot follow this run
        return values.get(name, prose.PENDING) if "::" in name else f"{{glue:text}}`{name}`"

    blocks = [prose.with_values(plain(block), fixed) for block in _blocks(cell.source)]
    groups = itertools.groupby(blocks, key=lambda block: bool(prose.quoted(block)))
    for number, (follows, group) in enumerate(groups):
        text = "\n\n".join(group)
        made = _following(text, values) if follows else v4.new_markdown_cell(text)
        made.metadata.update(cell.metadata)
        if "id" in cell:
            made.id = f"{cell.id[:56]}-{number}" if number else cell.id
        yield made


def _blocks(text: str) -> Iterator[str]:
    """Paragraphs and whole boxes. An indented paragraph stays with the list that it continues."""
    done = 0
    for box in [*_BOX.finditer(text), None]:
        between = text[done : box.start() if box else None].strip("\n")
        yield from filter(None, re.split(r"\n\n(?=\S)", between))
        if box:
            done = box.end()
            yield box[0]


def _following(text: str, values: Mapping[str, str]) -> NotebookNode:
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
    return (
        f"A chapter of {title}, by {site.author[0].lower()}{site.author[1:]} "
        f"(text CC BY 4.0, code MIT). {install}"
        "Edit the parameters in the cell that sets `seed`, and choose *Run All Cells*. The numbers "
        "in the text then follow your run. Its words were written for the defaults."
    )


def _box(match: re.Match[str]) -> str:
    classes = " ".join(re.findall(r"^:class:(.*)", match["options"], re.MULTILINE)).split()
    title, body = match["title"].strip(), _BOX.sub(_box, match["body"]).strip()
    label, anchors = (
        label_for(classes, title),
        _anchors(places.box_anchors(title, match["options"])),
    )
    if FOLDED in classes:
        return f"<details>\n<summary>{anchors}<b>{title}</b></summary>\n\n{body}\n\n</details>\n"
    # Jupyter lifts maths out before it reads Markdown, so a ">" must not fall inside a formula.
    body = re.sub(r"\$\$.+?\$\$|\$[^$]+\$", lambda m: " ".join(m[0].split()), body, flags=re.S)
    heading = f"{anchors}**{title}**" + (f" · *{label}*" if label else "")
    return "\n".join(f"> {line}".rstrip() for line in [heading, "", *body.splitlines()]) + "\n"
