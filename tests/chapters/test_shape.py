"""Every chapter has the shape that docs/contributing.md describes. Nothing is run here."""

import ast
import builtins
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest

from bookbuild.notebook.steps import needs, steps

PATHS = sorted((Path(__file__).parents[2] / "chapters").glob("*.ipynb"))
SHOWN = {"parameters", "imports", "measure"}
FOLDED = {"setup", "draw", "table", "quote", "solution"}
WORK = {
    "approximation_error", "construct", "default_rng", "emd", "fit_slope", "linprog", "minimize",
    "modulus", "output_tail", "push", "quad", "quadrature_map", "replicate", "sample",
    "sampling_error", "tilted_mean", "train", "w1", "w1_bracket", "w2",
}  # fmt: skip


@dataclass
class Cell:
    number: int
    source: str
    tags: set

    def __post_init__(self):
        self.sets = {name for step in steps(self.source) for name in step.sets}
        self.changes = {name for step in steps(self.source) for name in step.changes}
        self.needs = needs(self.source)

    def __repr__(self):
        return f"cell {self.number} ({self.source[:40]!r})"

    def calls(self, function):
        nodes = ast.walk(ast.parse(self.source))
        return [n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == function]


@pytest.fixture(scope="module", params=PATHS, ids=lambda path: path.stem)
def path(request):
    return request.param


@pytest.fixture(scope="module")
def cells(path):
    return [
        Cell(number, cell.source, set(cell.metadata.get("tags", [])))
        for number, cell in enumerate(nbformat.read(path, as_version=4).cells)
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
    assert [cell.tags - {"hide-input"} for cell in cells[:3]] == [
        {"parameters"},
        {"imports"},
        {"setup"},
    ]
    for cell in cells[3:]:
        assert len(cell.tags & {"measure", "draw", "table", "quote", "solution"}) == 1, cell
    for cell in cells:
        assert ("hide-input" in cell.tags) == bool(cell.tags & FOLDED), cell
        assert bool(cell.calls("book.figure")) == ("draw" in cell.tags), cell
        assert bool(cell.calls("book.table")) == ("table" in cell.tags), cell
        assert "quote" in cell.tags or not re.search(r"book\.(value|count|check)\(", cell.source)


def test_a_figure_is_an_experiment_that_ends_in_a_table_and_then_its_drawing(cells):
    for above, cell in zip(cells, cells[1:], strict=False):
        for call in cell.calls("book.figure"):
            assert "measure" in above.tags and above.number == cell.number - 1, cell
            data = next(keyword.value for keyword in call.keywords if keyword.arg == "data")
            last = steps(above.source)[-1]
            assert ast.unparse(data) in last.sets | last.changes, cell


def test_the_shown_code_needs_nothing_that_is_folded(cells):
    known = set(dir(builtins))
    for cell in cells:
        if cell.tags & SHOWN:
            assert not cell.needs - known, cell
            known |= cell.sets


def test_the_shown_code_fits_its_box(cells):
    lines = [line for cell in cells if cell.tags & SHOWN for line in cell.source.splitlines()]
    assert not [line for line in lines if len(line) > 79]


def test_a_drawing_samples_nothing_and_solves_nothing(cells):
    definitions = [step for cell in cells for step in steps(cell.source) if step.is_definition]
    functions = {step.statement.name: step.statement for step in definitions}
    for cell in cells:
        if "draw" in cell.tags:
            assert not calls(ast.parse(cell.source), functions) & WORK, cell


def test_claims_give_way_to_an_edit(cells):
    for cell in cells:
        if "quote" in cell.tags:
            first, *rest = [ast.unparse(step.statement) for step in steps(cell.source)]
            assert first.startswith("with book.claims():"), cell
            assert rest in ([], ["book.finish()"]), cell


def test_a_name_that_crosses_cells_has_one_meaning_and_no_figure_needs_a_claim(cells):
    for cell in cells:
        assert not cell.changes & cell.needs, cell
        for name in cell.needs:
            homes = [other for other in cells if name in other.sets]
            assert len(homes) <= 1, f"{name} is set in {homes}"
            allowed = SHOWN | {"setup"} | (cell.tags & {"quote"})
            assert all(home.tags & allowed for home in homes), f"{cell} needs {name}"


def test_every_figure_is_tried_with_an_edit(path, cells):
    edits = tomllib.loads(
        Path(__file__).with_name("edits").joinpath(f"{path.stem}.toml").read_text()
    )
    tried = {edit.get("figure") for edit in edits["edit"]}
    ids = {call.args[1].value for cell in cells for call in cell.calls("book.figure")}
    assert not ids - tried
