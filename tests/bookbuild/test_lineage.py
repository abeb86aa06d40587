"""Which results are out of date after a reader has run some cells. Nothing is executed."""

import pytest

from bookbuild.errors import OutOfDate
from bookbuild.notebook.lineage import Lineage
from bookbuild.notebook.steps import needs

IMPORTS = "import pandas as pd"
FIRST = """
law = bell(1)
radii = [1, 2]
def mass(r):
    return law.mass(r)
rows = []
for r in radii:
    rows.append(mass(r))
first = pd.DataFrame(rows)
"""
SECOND = """
rows = [mass(r) for r in (5, 6)]
second = pd.DataFrame(rows)
"""
RUN_ALL = [IMPORTS, FIRST, "draw(first, law)", SECOND, "draw(second, law)"]


def refusal(*cells, failed=()):
    """What the last of these cells is told, after Run All Cells."""
    lineage = Lineage([*RUN_ALL, *cells], [len(RUN_ALL) + index for index in failed])
    try:
        lineage.require_current(lineage.inputs())
    except OutOfDate as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    "cells",
    [
        [],
        [FIRST],
        [SECOND, FIRST, IMPORTS],
        ["# a comment\n" + FIRST],
        [FIRST.replace("[1, 2]", "[3]")],  # the second experiment does not read it
        [FIRST.replace("bell(1)", "bell(2)"), SECOND],
        [FIRST.replace("bell(1)", "bell(2)"), FIRST],
        ["first = first[first.x > 0]"],
        ["old = first", FIRST.replace("[1, 2]", "[3]"), "first = pd.concat([old, first])"],
        ["rows = [1]\nprint(rows)", "r = 3\nprint(r)"],
        ["pd.options.display.max_rows = 5"],
    ],
)
def test_results_that_still_follow_from_their_cells_pass(cells):
    assert refusal(*cells, "draw(first, second, law)") == ""


@pytest.mark.parametrize(
    ("cells", "result", "cause"),
    [
        ([FIRST.replace("bell(1)", "bell(2)")], "second", "law"),
        ([FIRST.replace("law.mass(r)", "law.mass(-r)")], "second", "mass"),
        (["law = bell(2)", SECOND], "first", "law"),
        (["radii = [3]"], "first", "radii"),
        (["radii.append(3)"], "first", "radii"),
        (["radii[0] = 3"], "first", "radii"),
        (["get_ipython().run_cell_magic('time', '', 'radii += [3]')"], "first", "radii"),
    ],
)
def test_a_result_is_refused_once_its_inputs_have_changed(cells, result, cause):
    told = refusal(*cells, "draw(first, second, law)")
    assert told.startswith(f"`{result}` was computed before `{cause}` changed")


def test_a_dictionary_that_a_loop_fills_may_be_filled_again():
    filling = "found = {}\nfor n in [1, 2]:\n    found[n] = n"
    using = "total = sum(found)"
    assert refusal(filling, using, filling, "draw(total, found)") == ""
    edited = filling.replace("[1, 2]", "[1, 3]")
    assert "before `found` changed" in refusal(filling, using, edited, "draw(total, found)")


def test_a_cell_that_failed_spoils_its_results_until_it_runs_again():
    assert "sets `second` stopped with an error" in refusal(SECOND, "draw(second)", failed=[0])
    assert refusal(SECOND, "draw(first)", failed=[0]) == ""
    assert refusal(SECOND, SECOND, "draw(second)", failed=[0]) == ""


def test_a_cell_needs_only_what_it_does_not_set_first():
    assert needs(FIRST) == {"bell", "pd"}
    assert needs("x = x + 1\ny = [k * z for k in x]\nf = lambda t: t + u") == {"x", "z", "u"}


@pytest.mark.parametrize(
    "use",
    [
        "for step in range(3):\n    mu = push(mu)",
        "if is_small:\n    mu = 0",
        "try:\n    mu = push(mu)\nexcept ValueError:\n    pass",
    ],
)
def test_a_value_that_a_block_sets_again_still_follows_its_start(use):
    cell = f"mu = bell(1)\n{use}"
    edited = cell.replace("bell(1)", "bell(2)")
    assert refusal(cell, "total = sum(mu)", cell, "draw(total)") == ""
    assert "before `mu` changed" in refusal(cell, "total = sum(mu)", edited, "draw(total)")


def test_importing_a_module_again_spoils_nothing():
    again = "import numpy as np, pandas as pd\nprint(misspelt)"
    assert refusal(again, "draw(first)") == ""
    assert refusal(again, "draw(first)", failed=[0]) == ""
    assert "before `pd` changed" in refusal("import polars as pd", "draw(first)")


def test_a_cell_that_is_not_python_spoils_the_results_that_it_was_to_set():
    broken = SECOND.replace("(5, 6)", "(5, 6")
    assert "sets `second` stopped with an error" in refusal(broken, "draw(second)", failed=[0])
    assert refusal(broken, "draw(first)", failed=[0]) == ""


def test_a_magic_sets_names_only_if_it_runs_its_code_here():
    timed = "get_ipython().run_line_magic('time', 'radii = [3]')"
    assert "before `radii` changed" in refusal(timed, "draw(first)")
    written = "get_ipython().run_cell_magic('writefile', 'mine.py', 'radii = [3]')"
    assert refusal(written, "draw(first)") == ""


def test_the_name_of_a_caught_exception_comes_from_no_other_cell():
    assert needs("try:\n    f()\nexcept Fault as error:\n    g(error)") == {"f", "g", "Fault"}
