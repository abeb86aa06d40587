"""Each chapter as a reader downloads it, in one kernel: run again, edited, and saved from."""

import ast
import os
import re
import tomllib
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

from bookbuild.notebook.steps import needs, steps
from bookbuild.render.download import for_page
from bookbuild.run.spec import Spec, chapter_paths, code_cells

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
EDITS = Path(__file__).with_name("edits")


class Reader:
    def __init__(self, name, client, cells):
        self.name, self.client, self.cells = name, client, cells
        self.text = {}  # the paragraphs that quote numbers, as they read now

    def run(self, cell):
        """What the cell shows, apart from such paragraphs."""
        shown, printed = [], []

        def note(message):
            content = message["content"]
            if content.get("transient"):
                self.text[content["transient"]["display_id"]] = content["data"]["text/markdown"]
            elif message["msg_type"] in ("display_data", "execute_result"):
                shown.append(content["data"])
            elif content.get("name") == "stdout":
                printed.append(content["text"])

        self.client.session.metadata["cellId"] = cell.id
        options = {"output_hook": note, "allow_stdin": False}  # so with no progress bars
        reply = self.client.execute_interactive(cell.source, **options)["content"]
        if reply.get("ename") == "ChapterSkipped" and not os.environ.get("CI"):
            pytest.skip(reply["evalue"])
        if reply["status"] != "ok":
            trace = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(reply["traceback"]))
            pytest.fail(f"{cell.id} raised:\n{trace}", pytrace=False)
        return shown, "".join(printed)

    def ask(self, expression):
        """The value of an expression, which may use the modules `probes` and `legibility`."""
        start = f"__import__('sys').path.append({str(Path(__file__).parent)!r})"
        modules = "__import__('probes'), __import__('legibility')"
        asked = {"it": f"repr((lambda probes, legibility: {expression})({modules}))"}
        reply = self.client.execute_interactive(start, silent=True, user_expressions=asked)
        answer = reply["content"]["user_expressions"]["it"]
        assert answer["status"] == "ok", "\n".join(answer["traceback"])
        return ast.literal_eval(ast.literal_eval(answer["data"]["text/plain"]))


@pytest.fixture(scope="module", params=chapter_paths(ROOT), ids=lambda path: path.stem)
def reader(request, tmp_path_factory):
    """After Run All in the quick profile. The saved figures are left in the kernel's folder."""
    cells = code_cells(for_page(Spec.read(request.param).notebook, ROOT, None, lambda name: "0"))
    cells[0].source = cells[0].source.replace('profile = "full"', 'profile = "quick"')
    folder = tmp_path_factory.mktemp(request.param.stem, numbered=False)
    manager, client = start_new_kernel(cwd=folder, startup_timeout=300)
    try:
        reader = Reader(request.param.stem, client, cells)
        reader.ask("probes.start()")
        reader.first = {cell.id: reader.run(cell) for cell in cells}
        yield reader
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_any_cell_runs_again_with_the_same_result(reader):
    """Backwards, and then forwards from what the backward run measured."""
    text = set(reader.text.values())
    cheap = [cell for cell in reader.cells if "measure" not in tags(cell)]
    for cell in [*reversed(reader.cells), *cheap]:
        assert reader.run(cell) == reader.first[cell.id], f"{cell.id}:\n{cell.source[:300]}"
        assert set(reader.text.values()) == text, f"{cell.id}:\n{cell.source[:300]}"


def test_the_books_own_code_keeps_every_caption(reader):
    assert "Adapted" not in str(reader.first)


def test_an_edit_reaches_the_figure(reader):
    """Each edit in edits/, whose keys docs/contributing.md explains."""
    faults = []
    for number, edit in enumerate(
        tomllib.loads((EDITS / f"{reader.name}.toml").read_text())["edit"]
    ):
        originals = cells_reached(reader.cells, edit)
        sources = list(originals)
        for old, new in edit["replace"]:
            assert sources[0].count(old) == 1, f"{old!r} must occur once in the edited cell"
            sources[0] = sources[0].replace(old, new)
        picture = f"edit-{number}-{edit.get('figure')}.png"
        found = reader.ask(f"probes.try_edit({edit!r}, {sources!r}, {originals!r}, {picture!r})")
        faults += [f"{edit.get('figure', '')}, {edit['what']}: {fault}" for fault in found]
    assert not faults, "\n".join(faults)


def cells_reached(cells, edit):
    """The source of the experiment that an edit changes, and of the cells that it bears on.

    They end with the edit's figure, or else with any table right after the experiment. With
    `onwards` they go on to the end of the chapter.
    """
    cells = [cell for cell in cells if {"measure", "draw", "table"} & tags(cell)]
    olds = [old for old, _ in edit["replace"]]
    edited = [c for c in cells if "measure" in tags(c) and all(old in c.source for old in olds)]
    assert len(edited) == 1, f"{len(edited)} experiments hold {olds}"
    cells = cells[cells.index(edited[0]) :]

    if "figure" in edit and not edit.get("onwards"):
        last = next(cell for cell in cells if f'"{edit["figure"]}"' in cell.source)
        cells = cells[: cells.index(last) + 1]
    elif not edit.get("onwards"):
        cells = [cells[0], *[cell for cell in cells[1:2] if "table" in tags(cell)]]

    reached = []
    changed = set()
    for cell in cells:
        if not reached or needs(cell.source) & changed:
            reached.append(cell.source)
            if "measure" in tags(cell):
                changed |= {name for step in steps(cell.source) for name in step.sets}
    return reached


def tags(cell):
    return set(cell.metadata.get("tags", []))


def test_every_figure_is_legible_in_a_column(reader):
    faults = reader.ask("[fault for id in probes.published for fault in legibility.faults(id)]")
    assert not faults, "\n".join(faults)
