"""Parameters are parsed, and wrong ones refused before anything runs."""

import re
import signal
from pathlib import Path

import pytest

from bookbuild import cli, options
from bookbuild.errors import BookError, ParameterError
from bookbuild.parameters import Schema
from bookbuild.run.plan import Plan
from bookbuild.run.spec import Spec, chapter_paths, code_cells

SCHEMA = Schema(
    "01-test",
    {"seed": 0, "profile": "full", "eps": 0.1, "n": 8, "dims": [3, 5], "law": "ball", "fast": True},
    limits={"eps": (1e-9, 1.0), "dims": (1, 32), "law": ["ball", "gaussian"]},
    quick={"n": 2},
)


@pytest.fixture
def command(book, monkeypatch, capsys):
    """Runs the command line in this process, and returns its status and what it printed."""
    book.write("01-one")
    monkeypatch.chdir(book.root)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*arguments):
        status = cli.main(arguments)
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("eps", "1e-6", 1e-6),
        ("eps", 1, 1.0),
        ("n", "1e3", 1000),
        ("n", "9007199254740993", 2**53 + 1),
        ("dims", "[2, 4]", [2, 4]),
        ("dims", "2,4", [2, 4]),
        ("dims", "7", [7]),
        ("fast", "false", False),
        ("law", "gaussian", "gaussian"),
    ],
)
def test_text_becomes_the_type_of_the_default(name, text, expected):
    assert repr(SCHEMA.convert(name, text)) == repr(expected)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("eps", "0", "a number from 1e-09 to 1.0"),
        ("eps", "nan", "a number"),
        ("n", "2.5", "an integer"),
        ("n", "inf", "an integer"),
        ("n", True, "an integer"),
        ("n", [1], "an integer"),
        ("seed", "-1", "an integer from 0"),
        ("dims", "3,99", "each item an integer from 1 to 32"),
        ("dims", "[]", "a list"),
        ("dims", "{3: 4}", "a list"),
        ("law", "cube", "one of 'ball', 'gaussian'"),
        ("fast", "maybe", "true or false"),
        ("profile", "fast", "one of 'full', 'quick'"),
        ("dim", "3", "Did you mean 'dims'?"),
    ],
)
def test_wrong_values_are_refused_with_the_valid_names(name, value, message):
    with pytest.raises(ParameterError, match=re.escape(message)) as caught:
        SCHEMA.settle({name: value})
    assert "seed, profile, eps, n, dims, law, fast" in str(caught.value)


@pytest.mark.parametrize(
    ("given", "kind", "n"),
    [
        ({"seed": "0", "dims": "3,5"}, "full", 8),
        ({"profile": "quick"}, "quick", 2),
        ({"profile": "quick", "n": "8"}, "custom", 8),
        ({"profile": "quick", "seed": "1"}, "custom", 2),
    ],
)
def test_the_kind_of_run_follows_from_the_values(given, kind, n):
    settings = SCHEMA.settle(given)
    assert (settings.kind, settings.values["n"]) == (kind, n)
    assert bool(settings.label) == (kind != "full")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p sed 7", "Did you mean 'seed'?"),
        ("-p size 10", "from 1 to 9"),
        ("-p size many", "must be an integer"),
        ("-p seed 1 -p seed 2", "given twice"),
        ("--chapter 01-on", "Did you mean '01-one'?"),
        ("--jobs 0", "at least 1"),
        ("publish --profile quick", "takes no -p or --profile"),
        ("verify", "no published values"),
    ],
)
def test_a_wrong_command_is_refused_before_anything_is_written(book, command, arguments, message):
    status, output = command(*arguments.split())
    assert status != 0 and message in output
    assert not book.build.exists()


@pytest.mark.parametrize("value", ["-1e-3", "-1,2", "-.5"])
def test_a_negative_value_is_not_taken_for_an_option(value):
    found = options.parse(["-p", "step", value, "pdf", "--chapter", "4"])
    assert found.given == {"step": value}
    assert (found.command, found.chapters) == ("pdf", ("4",))


@pytest.mark.parametrize("arguments", ["--forc", "build", "-p seed", "--reuse", "--jobs many"])
def test_a_wrong_option_has_status_2(command, arguments):
    status, output = command(*arguments.split())
    assert status == 2 and "Error" in output


def test_an_unknown_chapter_has_status_2(command):
    status, output = command("--chapter", "99")
    assert status == 2 and "There is no chapter '99'" in output


def test_the_help_lists_the_commands(command):
    status, output = command("-h")
    assert status == 0 and "  publish     make the data" in output


def test_parameters_are_listed_with_their_comments_and_limits(command):
    status, output = command("parameters")
    assert status == 0
    assert "size = 4  (quick: 2)\n      how many points; an integer from 1 to 9" in output


def test_a_parameter_reaches_only_the_chapters_that_have_it(book):
    book.write("01-one")
    path = book.write("02-two")
    path.write_text(path.read_text().replace("path = ", "file = "))
    assert Plan.make(book.root, [], {"file": "x"}).chapters == ["02-two"]
    assert Plan.make(book.root, [], {"seed": "1"}).chapters == ["01-one", "02-two"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("size = 4", "size = 2 * 2", "only lines like name = literal"),
        ('"parameters"', '"other"', "no cell is tagged"),
        ("'01-one', globals", "'02-two', globals", "must be '01-one'"),
        ("size = 4", "count = 4", "does not set 'size'"),
        ('"cells"', "cells", "01-one.ipynb"),
    ],
)
def test_a_malformed_chapter_is_explained(book, old, new, message):
    path = book.write("01-one")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(BookError, match=message):
        Spec.read(path)


@pytest.mark.parametrize("path", chapter_paths(Path(__file__).parents[2]), ids=lambda p: p.stem)
def test_the_real_chapters_follow_the_rules(path):
    spec = Spec.read(path)
    assert [spec.schema.settle({"profile": p}).kind for p in ("full", "quick")] == ["full", "quick"]
    assert all(spec.help.values()), "every parameter needs a comment"
    cells = code_cells(spec.notebook)
    assert not any(cell.outputs for cell in cells), "chapters are stored without outputs"
    cells = [cell for cell in cells if "solution" not in cell.metadata.get("tags", [])]
    assert cells[-1].source.rstrip().endswith("book.finish()")
