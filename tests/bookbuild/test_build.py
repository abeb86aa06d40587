"""Whole builds: what runs again, and what survives a failure."""

import json
import os
import shutil
import signal
import sys

import nbformat
import psutil
import pytest

from bookbuild.record import Record

pytestmark = pytest.mark.slow

# Starts a process of its own, as joblib does, and then waits to be released.
WAIT = """\
import subprocess, sys
if not os.path.exists("../release"):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    pathlib.Path("../pids.partial").write_text(f"{os.getpid()} {child.pid}")
    os.rename("../pids.partial", "../pids")
while not os.path.exists("../release"):
    time.sleep(0.1)
"""


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_build_leaves_notebooks_figures_and_a_record(built):
    record = Record.load(built.build / "runs" / "01-plot")
    assert (record.status, record.kind, record.label, record.commit) == ("ok", "full", "", None)
    assert record.parameters == {"seed": 0, "profile": "full", "size": 4, "step": 0.5, "path": ""}
    assert [f.id for f in record.figures] == ["noise"]
    assert {"python", "numpy"} <= record.versions.keys() and record.versions["mfcore"] == "9.9"
    pdf = (record.folder / "noise.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert "NOT THE PUBLISHED" not in (record.folder / "noise.svg").read_text()
    executed = nbformat.read(built.build / "executed" / "01-plot.ipynb", as_version=4)
    assert "image/png" in executed.cells[3].outputs[0].data
    assert "livre" not in json.dumps(executed)
    assert built.pages().keys() == {"index.html", "01-plot.html", "02-plain.html"}


def test_only_what_changed_runs_again(built):
    assert "pages are up to date" in built.run()
    (built.build / "html" / "index.html").unlink()
    assert "Rendering" in built.run()

    built.write("02-plain", 'book.value("twice", 2 * step, ".2f")', text="Better words.")
    built.run()
    assert built.ran() == []
    assert "Better words." in built.pages()["02-plain.html"]
    assert "'1.00'" in built.pages()["02-plain.html"]

    built.write("02-plain", 'book.value("twice", 2 * step, ".3f")')
    built.run()
    assert built.ran() == ["02-plain"]

    (built.root / "mfcore" / "__init__.py").write_text('__version__ = "10"')
    assert "Shown as they were last run: 01-plot" in built.run("--chapter", "2")
    assert built.ran() == ["02-plain"]
    assert "01-plot.html" in built.pages()


def test_a_forced_run_writes_the_same_figure_files(built):
    folder = built.build / "runs" / "01-plot"
    before = {path.name: path.read_bytes() for path in folder.glob("noise.*")}
    built.run("--chapter", "01-plot", "--force")
    assert built.ran() == ["01-plot"]
    assert len(before) == 4
    assert {path.name: path.read_bytes() for path in folder.glob("noise.*")} == before


def test_a_chapter_alone_gets_every_core_and_the_same_data(book):
    shutil.rmtree(book.root / "mfcore")  # use the real one
    book.write(
        "01-sweep",
        "import mfcore as mf, pandas as pd\n"
        "sums = mf.replicate(lambda n, rng: (x := rng.random(n)) @ x, [10, 10**5], 3, seed)\n"
        'book.table(pd.DataFrame({"sum": sums.ravel()}), id="sums", columns={"sum": "a sum"})\n'
        'book.value("workers", os.environ["MFCORE_WORKERS"])',
    )
    tables = set()
    for jobs in ("1", "2"):
        book.run("--force", "--jobs", jobs)
        record = Record.load(book.build / "runs" / "01-sweep")
        assert record.values["workers"] == jobs
        tables.add((record.folder / "sums.csv").read_bytes())
    assert len(tables) == 1


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("x = 1\nx / 0", ["code cell 3", "ZeroDivisionError: division by zero", "x / 0"]),
        ('book.check("the sky is green", False, "it is blue")', ["the sky is green: it is blue"]),
        ("os._exit(1)", ["the kernel stopped in code cell 3"]),
    ],
)
def test_a_failing_chapter_is_named_and_leaves_the_last_book(built, cell, expected):
    before = built.pages()
    executed = (built.build / "executed" / "02-plain.ipynb").read_bytes()
    built.write("02-plain", cell)
    output = built.run(status=1)
    for text in ["error: 02-plain", *expected]:
        assert text in output
    assert built.pages() == before
    assert (built.build / "executed" / "02-plain.ipynb").read_bytes() == executed


def test_a_failing_renderer_leaves_the_last_book(built):
    before = built.pages()
    (built.root / "_toc.yml").write_text("title: New")
    assert "the renderer broke" in built.run(status=1, BREAK_RENDER="1")
    assert built.pages() == before


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_a_killed_build_leaves_no_process_and_the_next_resumes(built):
    before = built.pages()
    built.write("02-plain", "pass")
    built.write("03-slow", WAIT)
    pids = built.root.parent / "pids"
    with built.start() as build:
        try:
            next(line for line in build.stdout if line.startswith("02-plain: done"))
            built.wait_for(pids.exists)
        finally:
            os.kill(build.pid, signal.SIGKILL)
    built.wait_for(lambda: not any(alive(int(pid)) for pid in pids.read_text().split()))
    assert built.ran() == ["02-plain", "03-slow"]
    assert built.pages() == before

    (built.root.parent / "release").touch()
    built.run()
    assert built.ran() == ["03-slow"]
    assert "03-slow.html" in built.pages()
    assert not (built.build / ".work").exists()


def test_a_second_build_waits_for_the_first(book):
    book.write("01-slow", WAIT)
    with book.start() as first:
        book.wait_for((book.root.parent / "pids").exists)
        with book.start() as second:
            message = second.stdout.readline()
            (book.root.parent / "release").touch()
            assert "waiting" in message
            assert "01-slow: up to date" in second.stdout.read()
        first.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    assert book.ran() == ["01-slow"]


def test_a_changed_run_is_labelled_and_keeps_its_figures_when_a_check_fails(built):
    before = built.pages()
    output = built.run("--chapter", "01-plot", "-p", "size", "7", "-p", "step", "-1e-6", status=1)
    assert "there are few points: 7 points" in output
    record = Record.load(built.build / "custom" / "runs" / "01-plot")
    assert (record.status, record.changed) == ("failed-checks", ["size", "step"])
    assert "-1e-06," in (record.folder / "noise.csv").read_text()
    assert "NOT THE PUBLISHED FIGURE" in (record.folder / "noise.svg").read_text()
    assert built.pages("custom").keys() == {"index.html", "01-plot.html"}
    assert "changed parameters" in built.pages("custom")["index.html"]
    assert built.ran() == ["01-plot"]
    assert built.pages() == before


def test_a_quick_run_goes_to_its_own_folder(built):
    before = built.pages()
    built.run("--profile", "quick", "--chapter", "plain")
    record = Record.load(built.build / "quick" / "runs" / "02-plain")
    assert (record.kind, record.parameters["size"], record.changed) == ("quick", 2, [])
    assert "quick run" in built.pages("quick")["index.html"]
    assert built.pages() == before


def test_a_file_is_found_where_the_command_is_typed_and_its_contents_count(book):
    book.write("01-read", "print(pathlib.Path(path).read_text().upper())")
    here = book.root / "my data"
    here.mkdir()
    for content, runs in [("first", 1), ("first", 0), ("second", 1)]:
        (here / "é.txt").write_text(content)
        book.run("-p", "path", "é.txt", cwd=here)
        assert len(book.ran()) == runs
        assert content.upper() in book.pages("custom")["01-read.html"]


def test_a_skipped_chapter_says_why_is_tried_again_and_fails_in_ci(built):
    built.write("03-model", 'book.skip("no network")', "1 / 0", text="{glue:text}`never`")
    assert "03-model did not run: no network" in built.run()
    page = built.pages()["03-model.html"]
    assert "no network" in page and "glue:text" not in page
    assert "In CI every chapter must run" in built.run(status=1, CI="true")
    assert built.ran() == ["03-model", "03-model"]


def test_warnings_go_to_the_terminal_and_not_the_page(book):
    book.write("01-noisy", 'import warnings; warnings.warn("care" + "ful")')
    assert "careful" in book.run(status=1, CI="true")
    assert "careful" in book.run()
    assert "careful" not in book.pages()["01-noisy.html"]


def test_verify_reruns_and_fails_on_a_real_change(built):
    built.run("publish")
    assert "ok      noise" in built.run("verify", "--reuse")
    assert built.ran() == []
    built.write("01-plot", built.figure.replace("step * np", "1.0001 * step * np"))
    assert "no current result for 01-plot" in built.run("verify", "--reuse", status=1)
    assert "CHANGED noise" in built.run("verify", status=1)
    assert built.ran() == ["01-plot", "02-plain"]


def test_a_damaged_result_is_made_again(built):
    path = built.build / "runs" / "01-plot" / "noise.csv"
    good = path.read_bytes()
    path.write_bytes(b"")
    built.run()
    assert (built.ran(), path.read_bytes()) == (["01-plot"], good)


def test_a_forced_run_that_cannot_download_keeps_the_good_result(book):
    book.write("01-model", 'if "OFFLINE" in os.environ: book.skip("no network.")', book.figure)
    book.run()
    pages = book.pages()
    assert "no network. Its last result is still current" in book.run("--force", OFFLINE="1")
    assert book.pages() == pages
    assert "up to date" in book.run(OFFLINE="1")


def test_a_file_size_limit_is_not_called_a_lack_of_memory(book):
    limit = "psutil.Process().parent().rlimit(psutil.RLIMIT_FSIZE, (2000, 2000))"
    book.write("01-a", f"import psutil; {limit}")
    output = book.run(status=1)
    assert "could not write a file: File too large" in output and "memory" not in output


def test_the_site_offers_the_pdf_only_while_it_is_current(built):
    offered = built.build / "html" / "book.pdf"
    built.run("pdf")
    built.run()
    assert offered.read_text() == "typeset"
    built.write("02-plain", 'book.value("twice", 2 * step, ".2f")', text="Other words.")
    built.run()
    assert not offered.exists()
