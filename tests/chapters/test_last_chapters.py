"""Chapter 17 as a script, and when chapters 16 and 18 may use their stored models."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import mfcore as mf
from bookbuild.run.spec import Spec, code_cells
from mfstudies import approximation, training
from mfstudies.stored import Stored

pytestmark = pytest.mark.slow

CHAPTERS = Path(__file__).parents[2] / "chapters"
NEW_MODEL = mf.Transformer([mf.Affine(1)])


def cells_of(name):
    return code_cells(Spec.read(CHAPTERS / f"{name}.ipynb").notebook)


def is_shown(cell):
    return "hide-input" not in cell.metadata["tags"]


def printed_by_script(cells, folder):
    script = folder / "methods.py"
    script.write_text("\n\n".join(cell.source for cell in cells), "utf-8")
    command = [sys.executable, "-X", "utf8", script]
    result = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_shown_methods_run_as_a_script_and_agree_with_the_library(tmp_path):
    printed = printed_by_script(filter(is_shown, cells_of("17-methods")), tmp_path)
    pairs = re.findall(r"([^:\n]+) by hand, (.+) by mfcore", printed.replace("−", "-"))
    assert len(pairs) == 4
    for by_hand, by_library in pairs:
        assert by_hand.strip() == by_library


def test_the_methods_program_prints_what_its_solution_says(capsys):
    names = {}
    for cell in cells_of("17-methods"):
        if is_shown(cell) or "solution" in cell.metadata["tags"]:
            exec(cell.source, names)
    found = re.findall(r"([\d.]+)% miss, and ([\d.]+)%", capsys.readouterr().out)
    assert [float(student) for student, _ in found] == pytest.approx([5, 5, 5], abs=1)
    assert [float(normal) for _, normal in found] == pytest.approx([12, 7, 5.5], abs=1.5)


@pytest.fixture
def run_edited(monkeypatch):
    """Runs the first two cells and those with some words, after an edit. Nothing is trained."""
    monkeypatch.delenv("MFSTUDIES_STORE", raising=False)
    monkeypatch.setattr(training, "train", lambda *_, **__: NEW_MODEL)
    monkeypatch.setattr(approximation, "design", lambda *_, **__: None)  # slow, and not needed

    def run(name, words, edit):
        parameters, imports, *rest = cells_of(name)
        chosen = [cell for cell in rest if any(word in cell.source for word in words)]
        source = "\n".join(cell.source for cell in [parameters, imports, *chosen])
        if edit:
            old, new = edit
            assert source.count(old) == 1
            source = source.replace(old, new)
        names = {}
        exec(source, names)
        return names

    return run


@pytest.mark.parametrize(
    "edit",
    [
        None,
        ("retrain = False", "retrain = True"),
        ("(grid**2 - 1)", "(grid**2 - 1.01)"),
        ("deviation_range = (0.5, 1.5)", "deviation_range = (0.5, 1.4)"),
        ("steps=4000", "steps=3000"),
    ],
)
def test_the_rival_of_the_built_model_is_stored_only_for_the_books_own_task(run_edited, edit):
    model = run_edited("16-construction", ["def priors", "trained = fit"], edit)["trained"]
    assert model is NEW_MODEL if edit else isinstance(model, Stored)


@pytest.mark.parametrize(
    "edit",
    [
        None,
        ("retrain = False", "retrain = True"),
        ("last_day=21", "last_day=20"),
        ("default_rng(run)", "default_rng(run + 1)"),
    ],
)
def test_a_model_of_the_flights_is_stored_only_for_the_books_own_days(run_edited, edit):
    names = run_edited("18-learning", ["def trained"], edit)
    days = names["training"]
    for model in names["trained"]("default", days.clouds, days.targets):
        assert model is NEW_MODEL if edit else isinstance(model, Stored)
