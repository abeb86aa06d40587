"""Every chapter has the shape that docs/contributing.md describes. Nothing is run here."""

import ast
import re
import symtable
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest

PATHS = sorted((Path(__file__).parents[2] / "chapters").glob("*.ipynb"))
JOBS = {"parameters", "setup", "measure", "tabulate", "chart", "draw", "quote", "solution"}
WORK = {
    "approximation_error", "construct", "default_rng", "emd", "fit_slope", "linprog", "minimize",
    "modulus", "output_tail", "push", "quad", "quadrature_map", "replicate", "sample",
    "sampling_error", "tilted_mean", "train", "w1", "w1_bracket", "w2",
}  # fmt: skip


def names(source):
    """The global names that the code binds, and those that it reads, in any scope."""
    top = symtable.symtable(source, "cell", "exec")
    bound = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    read, scopes = set(), [top]
    for scope in scopes:
        scopes += scope.get_children()
        read |= {s.get_name() for s in scope.get_symbols() if s.is_referenced() and s.is_global()}
    return bound, read


@dataclass
class Cell:
    number: int
    source: str
    tags: set

    def __post_init__(self):
        self.shown = "hide-input" not in self.tags
        self.bound = set()  # the global names that the cell sets
        self.needed = set()  # those that it reads before it sets them
        self.functions = {}
        for statement in ast.parse(self.source).body:
            # As generators, comprehensions keep their own scope in every version of Python.
            bound, read = names(ast.unparse(_Generators().visit(statement)))
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                self.functions[statement.name] = statement
            if isinstance(statement, ast.AugAssign):
                self.needed |= bound - self.bound
            simple = isinstance(statement, ast.Assign)  # reads first, as in x = x + 1
            self.needed |= read - self.bound - (set() if simple else bound)
            self.bound |= bound

    def __repr__(self):
        return f"cell {self.number} ({self.source[:40]!r})"


class _Generators(ast.NodeTransformer):
    def visit_ListComp(self, node):
        self.generic_visit(node)
        item = ast.Tuple([node.key, node.value]) if hasattr(node, "key") else node.elt
        return ast.GeneratorExp(item, node.generators)

    visit_SetComp = visit_DictComp = visit_ListComp


@pytest.fixture(scope="module", params=PATHS, ids=lambda path: path.stem)
def cells(request):
    return [
        Cell(number, cell.source, set(cell.metadata.get("tags", [])))
        for number, cell in enumerate(nbformat.read(request.param, as_version=4).cells)
        if cell.cell_type == "code"
    ]


def calls(tree, functions):
    """The names of all that the code calls, itself or through the chapter's functions."""
    found, todo = set(), [tree]
    while todo:
        for node in ast.walk(todo.pop()):
            if isinstance(node, ast.Call):
                name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
                if isinstance(node.func, ast.Name) and name in functions and name not in found:
                    todo.append(functions[name])
                found.add(name)
    return found


def test_a_cell_has_one_job(cells):
    for cell in cells:
        assert len(cell.tags & JOBS) == 1, cell
        assert ("book.figure(" in cell.source) == ("draw" in cell.tags), cell
        assert "quote" in cell.tags or not re.search(r"book\.(value|count|check)\(", cell.source)


def test_the_experiment_is_shown_and_the_drawing_is_not(cells):
    assert any(cell.shown and "measure" in cell.tags for cell in cells)
    assert not [cell for cell in cells if cell.shown and cell.tags & {"draw", "chart"}]


def test_a_drawing_samples_nothing_and_solves_nothing(cells):
    functions = {name: tree for cell in cells for name, tree in cell.functions.items()}
    for cell in cells:
        if "draw" in cell.tags:
            assert not calls(ast.parse(cell.source), functions) & WORK, cell


def test_a_name_that_crosses_cells_has_one_meaning_and_is_not_a_drawings(cells):
    functions = {name: tree for cell in cells for name, tree in cell.functions.items()}
    crossing = [name for cell in cells for name in cell.needed]
    for name in crossing:  # a function that another cell calls brings the names that it reads
        if name in functions:
            crossing += names(ast.unparse(functions.pop(name)))[1]
    homes = {name: [cell for cell in cells if name in cell.bound] for name in set(crossing)}
    assert not {name: found for name, found in homes.items() if len(found) > 1}
    assert not {name for name, found in homes.items() if found and "draw" in found[0].tags}
