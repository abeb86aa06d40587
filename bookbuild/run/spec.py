"""Read the book's chapters and their parameters, without running anything."""

import ast
import io
import re
import tokenize
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import nbformat
from nbformat import NotebookNode

from bookbuild.cells import assignments, literals, parsed
from bookbuild.errors import BookError, UnknownChapter, did_you_mean
from bookbuild.parameters import Schema


@dataclass(frozen=True)
class Spec:
    """A chapter's specification: its notebook as it is written, and what its parameters accept."""

    name: str
    notebook: NotebookNode
    schema: Schema
    help: dict[str, str]  # the comment on each parameter

    @classmethod
    def read(cls, path: Path) -> Self:
        """Parse a chapter's notebook."""
        try:
            notebook = nbformat.read(path, as_version=4)
            source = parameters_source(notebook)
            _, call = chapter_call(notebook)
            options = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
            if not call.args or ast.literal_eval(call.args[0]) != path.stem:
                raise ValueError(f"the first argument of Chapter(...) must be {path.stem!r}")
        except (ValueError, SyntaxError, nbformat.ValidationError) as error:
            raise BookError(f"chapters/{path.name}: {error}") from None
        limits = options.get("limits", {})
        quick = options.get("quick", {})
        schema = Schema(path.stem, literals(source), limits, quick)
        return cls(path.stem, notebook, schema, _comments(source))

    def usage(self) -> str:
        """The chapter's parameters, as a listing for the terminal."""
        lines = [self.name]
        for name, default in self.schema.defaults.items():
            setting = f"  {name} = {default!r}"
            if name in self.schema.quick:
                setting += f"  (quick: {self.schema.quick[name]!r})"
            about = self.schema.describe(name)
            if self.help.get(name):
                about = f"{self.help[name].rstrip('.')}; {about}"
            lines += [setting, f"      {about}"]
        return "\n".join(lines)


def find_source_root() -> Path:
    """The book that contains the current folder, or else the one this package was loaded from."""
    here = Path.cwd()
    checkout = Path(__file__).resolve().parents[2]
    for folder in (here, *here.parents, checkout):
        if (folder / "_toc.yml").is_file() and (folder / "chapters").is_dir():
            return folder
    raise BookError("There is no book here: run this in the folder with _toc.yml and chapters/.")


def chapter_paths(source_root: Path, wanted: Sequence[str] = ()) -> list[Path]:
    """The chapters' notebooks in order. ``wanted`` picks some, by name, number or path."""
    paths = sorted((source_root / "chapters").glob("[0-9][0-9]-*.ipynb"))
    if not paths:
        raise BookError(f"There are no chapters in {source_root / 'chapters'}.")
    chosen = set()
    for text in wanted:
        name = Path(text).name.removesuffix(".ipynb")
        found = [path for path in paths if _is_called(path, name)]
        if not found:
            names = [path.stem for path in paths]
            hint = did_you_mean(name, names)
            raise UnknownChapter(
                f"There is no chapter {text!r}.{hint}\nChapters: {', '.join(names)}"
            )
        chosen.update(found)
    return sorted(chosen) or paths


def title(notebook: NotebookNode) -> str:
    """The text of the first heading."""
    for cell in notebook.cells:
        if cell.cell_type != "markdown":
            continue
        heading = re.search(r"^# (.+)", cell.source, re.MULTILINE)
        if heading:
            return heading[1].strip()
    return "Untitled"


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def tagged(notebook: NotebookNode, tag: str) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if tag in tags(cell)]


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The code cells that the author wrote, without the one that papermill injects."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [cell for cell in cells if "injected-parameters" not in tags(cell)]


def parameters_source(notebook: NotebookNode) -> str:
    """The code of the parameters cell."""
    cells = tagged(notebook, "parameters")
    if not cells:
        raise ValueError("no cell is tagged 'parameters'")
    source = cells[0].source
    if len(literals(source)) != len(ast.parse(source).body):
        raise ValueError("the parameters cell may hold only lines like name = literal")
    return source


def chapter_call(notebook: NotebookNode) -> tuple[NotebookNode, ast.Call]:
    """The cell that calls ``Chapter(...)``, and that call."""
    for cell in code_cells(notebook):
        for node in ast.walk(parsed(cell.source)):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Chapter":
                return cell, node
    raise ValueError("no cell calls Chapter(...)")


def _is_called(path: Path, name: str) -> bool:
    """Whether the chapter answers to a name such as "04-holder", "holder" or "4"."""
    number, _, words = path.stem.partition("-")
    return name in (path.stem, words) or name.zfill(2) == number


def _comments(source: str) -> dict[str, str]:
    """For each parameter, the comments on its own lines and on those since the last one."""
    by_line = {}
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            line, _ = token.start
            by_line[line] = token.string.lstrip("# ")
    found = {}
    first = 1
    for name, value in assignments(source).items():
        last = value.end_lineno or value.lineno
        found[name] = " ".join(by_line[line] for line in range(first, last + 1) if line in by_line)
        first = last + 1
    return found
