"""Read the book's chapters and their parameters, without running anything."""

import ast
import difflib
import io
import pprint
import re
import tokenize
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import nbformat
from nbformat import NotebookNode

from bookbuild.errors import BookError
from bookbuild.parameters import Schema, assignments, digest, literals, parsed


@dataclass(frozen=True)
class Spec:
    """A chapter as it is written."""

    name: str
    notebook: NotebookNode
    schema: Schema
    help: dict[str, str]  # the comment after each parameter

    @classmethod
    def read(cls, path: Path) -> Self:
        """Parse a chapter's notebook."""
        try:
            notebook = nbformat.read(path, as_version=4)
            source = _parameters_source(notebook)
            _, call = _chapter_call(notebook)
            options = {k.arg: ast.literal_eval(k.value) for k in call.keywords}
            if not call.args or ast.literal_eval(call.args[0]) != path.stem:
                raise ValueError(f"the first argument of Chapter(...) must be {path.stem!r}")
        except (ValueError, SyntaxError, nbformat.ValidationError) as error:
            raise BookError(f"chapters/{path.name}: {error}") from None
        defaults = literals(source)
        schema = Schema(path.stem, defaults, options.get("limits", {}), options.get("quick", {}))
        return cls(path.stem, notebook, schema, _comments(source))

    def usage(self) -> str:
        """The chapter's parameters, as a listing for the terminal."""
        lines = [self.name]
        for name, default in self.schema.defaults.items():
            quick = f"  (quick: {self.schema.quick[name]!r})" if name in self.schema.quick else ""
            about = f"{self.help[name].rstrip('.')}; " if self.help.get(name) else ""
            lines += [
                f"  {name} = {default!r}{quick}",
                f"      {about}{self.schema.describe(name)}",
            ]
        return "\n".join(lines)


def find_source_root() -> Path:
    """The book that contains the current folder, or else the one this package was loaded from."""
    here = Path.cwd()
    for folder in (here, *here.parents, Path(__file__).resolve().parents[2]):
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
        found = [p for p in paths if name in (p.stem, p.stem[3:]) or name.zfill(2) == p.stem[:2]]
        if not found:
            names = [p.stem for p in paths]
            close = difflib.get_close_matches(name, names, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise BookError(f"There is no chapter {text!r}.{hint}\nChapters: {', '.join(names)}")
        chosen.update(found)
    return sorted(chosen) or paths


def title(notebook: NotebookNode) -> str:
    """The text of the first heading."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and (found := re.search(r"^# (.+)", cell.source, re.M)):
            return found[1].strip()
    return "Untitled"


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def tagged(notebook: NotebookNode, tag: str) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if tag in tags(cell)]


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The code cells that the author wrote, without the one that papermill injects."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [cell for cell in cells if "injected-parameters" not in tags(cell)]


def pin_defaults(notebook: NotebookNode) -> None:
    """Give the ``Chapter(...)`` call the published parameters and code, so it notices edits."""
    cell, call = _chapter_call(notebook)
    if any(keyword.arg == "published" for keyword in call.keywords):
        return
    defaults = literals(_parameters_source(notebook))
    text = pprint.pformat(defaults, width=80, compact=True, sort_dicts=False)
    addition = (
        ",\n    # Leave these alone: a figure made with other values or code says so.\n"
        "    published=" + text.replace("\n", "\n" + " " * 14) + ',\n    cells=""'
    )
    last = [*call.args, *call.keywords][-1]
    written = ast.get_source_segment(cell.source, last)
    cell.source = _replaced(cell.source, last, f"{written}{addition}")
    code = [c for c in code_cells(notebook) if "parameters" not in tags(c)]
    marks = " ".join(digest(c.source) for c in code if "import say\n" not in c.source)
    cell.source = cell.source.replace('cells=""', f'cells="{marks}"')


def with_parameters(source: str, values: Mapping[str, Any]) -> str:
    """A parameters cell with other values in it, and its comments where they were."""
    for name, node in reversed(assignments(source).items()):
        old = ast.literal_eval(node)
        new = tuple(values.get(name, old)) if isinstance(old, tuple) else values.get(name, old)
        if new != old:
            simple = isinstance(new, str) and not re.search("[\"']", new)
            source = _replaced(source, node, f'"{repr(new)[1:-1]}"' if simple else repr(new))
    return source


def _replaced(source: str, node: Any, text: str) -> str:
    lines = source.encode().splitlines(keepends=True)  # the parser's columns count bytes
    first, last = node.lineno - 1, node.end_lineno - 1
    before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
    return b"".join([*lines[:first], before, text.encode(), after, *lines[last + 1 :]]).decode()


def _parameters_source(notebook: NotebookNode) -> str:
    for cell in tagged(notebook, "parameters"):
        if len(literals(cell.source)) != len(ast.parse(cell.source).body):
            raise ValueError("the parameters cell may hold only lines like name = literal")
        return cell.source
    raise ValueError("no cell is tagged 'parameters'")


def _chapter_call(notebook: NotebookNode) -> tuple[NotebookNode, ast.Call]:
    for cell in code_cells(notebook):
        for node in ast.walk(parsed(cell.source)):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Chapter":
                return cell, node
    raise ValueError("no cell calls Chapter(...)")


def _comments(source: str) -> dict[str, str]:
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    by_line = {t.start[0]: t.string.lstrip("# ") for t in tokens if t.type == tokenize.COMMENT}
    found = {}
    for name, value in assignments(source).items():
        span = range(value.lineno, (value.end_lineno or 0) + 1)
        found[name] = " ".join(by_line[line] for line in span if line in by_line)
    return found
