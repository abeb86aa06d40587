"""What a release offered keeps working. The files beside this one record it: never edit them."""

import csv
import gzip
import importlib
import inspect
import json
import subprocess
from functools import reduce
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from bookbuild import cli
from bookbuild.run.spec import Spec

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RELEASES = {path.stem: json.loads(path.read_text("utf-8")) for path in sorted(HERE.glob("*.json"))}


def each(kind):
    """The names or the chapters of every release, as cases."""
    return [
        pytest.param(key, value, id=f"{version} {key}")
        for version, release in RELEASES.items()
        for key, value in release[kind].items()
    ]


def spelt(parameter):
    star = "*" if parameter.kind == parameter.KEYWORD_ONLY else ""
    default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
    return f"{star}{parameter.name}{default}".replace(" ", "")


@pytest.mark.parametrize(("name", "signature"), each("names"))
def test_a_released_name_takes_its_released_arguments(name, signature):
    module, _, attributes = name.partition(":")
    found = reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    if signature is None:
        return
    parameters = inspect.signature(found).parameters.values()
    now = [spelt(p) for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    then = signature.split()
    # A required argument may gain a default, since every released call gives it.
    now = [bare if (bare := p.partition("=")[0]) in then else p for p in now]
    positional = [p for p in then if not p.startswith("*")]
    assert now[: len(positional)] == positional
    assert set(then) <= set(now)
    assert all("=" in p for p in set(now) - set(then)), "a new argument needs a default"


@pytest.mark.parametrize(("chapter", "released"), each("chapters"))
def test_a_released_parameter_takes_its_released_values(chapter, released):
    schema = Spec.read(ROOT / "chapters" / f"{chapter}.ipynb").schema
    for name, default in released["parameters"].items():
        assert schema.convert(name, default) == default
    for name, limit in released["limits"].items():
        for value in limit.get("range") or limit["choices"]:
            assert schema.convert(name, value) in (value, [value], (value,))


@pytest.mark.parametrize(("chapter", "released"), each("chapters"))
def test_a_released_figure_keeps_its_chapter_its_id_and_its_columns(chapter, released):
    """The chapter and the id make the link, and `make verify` holds runs to these headers."""
    index = json.loads((ROOT / "published" / "index.json").read_text(encoding="utf-8"))
    for kind in ("figures", "tables"):
        for id, columns in released[kind].items():
            assert id in index["chapters"][chapter][kind]
            with gzip.open(ROOT / "published" / f"{id}.csv.gz", "rt", encoding="utf-8") as table:
                assert next(csv.reader(table))[: len(columns)] == columns


@pytest.mark.parametrize(
    "line",
    [
        "html --chapter 04-holder -p seed 7 --parameter kappa 2 --profile quick -j 1",
        "pdf --jobs 2 --build-dir out --force --keep-going",
        "parameters --chapter 4",
        "verify --reuse",
        "lab",
        "publish",
    ],
)
def test_a_released_command_is_understood(line):
    assert cli._parse(line.split()).command == line.split()[0]


@pytest.mark.parametrize(
    "target", ["book", "test", "lint", "verify", "pdf", "bench", "lab", "clean", "help", "venv"]
)
def test_a_released_make_target_exists(target):
    """Make accepts any name in .PHONY, so look for a command beyond those of `venv`."""

    def commands(name):
        return subprocess.check_output(["make", "-n", "-s", name], cwd=ROOT, text=True)

    assert commands(target).strip()
    assert target == "venv" or commands(target) != commands("venv")


@pytest.mark.parametrize(
    ("name", "profile", "figures"),
    [("0.1.0-holder", "full", 5), ("0.2.0-sampling-rates", "quick", 10)],
)
def test_a_downloaded_notebook_still_runs(tmp_path, name, profile, figures):
    notebook = nbformat.read(HERE / f"{name}.ipynb", as_version=4)
    for cell in notebook.cells:
        cell.source = cell.source.replace('profile = "full"', f'profile = "{profile}"')
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == figures
    assert any("**Passed.**" in data.get("text/markdown", "") for data in shown)
    assert not list(tmp_path.iterdir())
