"""Each chapter as a reader downloads it, in one kernel: run again, edited, and saved from."""

import ast
import os
import re
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

from bookbuild.render.download import for_page
from bookbuild.run.spec import Spec, chapter_paths, code_cells

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


class Reader:
    def __init__(self, client, cells):
        self.client, self.cells = client, cells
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
        """The value of an expression, in which `probes` is the module beside this one."""
        start = f"__import__('sys').path.append({str(Path(__file__).parent)!r})"
        asked = {"it": f"(lambda probes: {expression})(__import__('probes'))"}
        reply = self.client.execute_interactive(start, silent=True, user_expressions=asked)
        answer = reply["content"]["user_expressions"]["it"]
        assert answer["status"] == "ok", "\n".join(answer["traceback"])
        return ast.literal_eval(answer["data"]["text/plain"])


@pytest.fixture(scope="module", params=chapter_paths(ROOT), ids=lambda path: path.stem)
def reader(request, tmp_path_factory):
    """After Run All in the quick profile. The saved figures are left in the kernel's folder."""
    cells = code_cells(for_page(Spec.read(request.param).notebook, ROOT, None, lambda name: "0"))
    cells[0].source = cells[0].source.replace('profile = "full"', 'profile = "quick"')
    folder = tmp_path_factory.mktemp(request.param.stem, numbered=False)
    manager, client = start_new_kernel(cwd=folder, startup_timeout=300)
    try:
        reader = Reader(client, cells)
        reader.ask("probes.start()")
        reader.first = {cell.id: reader.run(cell) for cell in cells}
        yield reader
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_any_cell_runs_again_with_the_same_result(reader):
    """Backwards, and then forwards from what the backward run measured."""
    text = set(reader.text.values())
    cheap = [cell for cell in reader.cells if "measure" not in cell.metadata.get("tags", [])]
    for cell in [*reversed(reader.cells), *cheap]:
        assert reader.run(cell) == reader.first[cell.id], f"{cell.id}:\n{cell.source[:300]}"
        assert set(reader.text.values()) == text, f"{cell.id}:\n{cell.source[:300]}"


def test_a_figure_draws_without_any_one_of_its_curves(reader):
    drawings = [cell.source for cell in reader.cells if "book.figure(" in cell.source]
    faults = [fault for code in drawings for fault in reader.ask(f"probes.drop_curves({code!r})")]
    assert not faults, "\n".join(faults)


def test_every_figure_saves_and_a_headline_one_is_legible_in_a_column(reader):
    faults = reader.ask("[fault for id in probes.headlines for fault in probes.save(id)]")
    assert not faults, "\n".join(faults)
