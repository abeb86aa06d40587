"""A chapter that is listed out of order keeps its number, and so do the others."""

import re

import pytest
from sphinx.cmd.build import build_main


@pytest.mark.slow
def test_chapters_and_figures_are_numbered_by_their_files(tmp_path):
    order = ["01-first", "16-late", "02-second"]
    (tmp_path / "chapters").mkdir()
    (tmp_path / "conf.py").write_text("extensions = ['bookbuild.render.numbering']\nnumfig = True")
    listed = "".join(f"   chapters/{name}\n" for name in order)
    (tmp_path / "index.rst").write_text(f"Book\n====\n\n.. toctree::\n   :numbered: 1\n\n{listed}")
    for name in order:
        page = f"{name[3:]}\n======\n\n.. figure:: /dot.svg\n\n   Caption\n"
        (tmp_path / f"chapters/{name}.rst").write_text(page)
    (tmp_path / "dot.svg").write_text("<svg/>")
    assert build_main(["-qW", str(tmp_path), str(tmp_path / "site")]) == 0

    def text(name):
        return re.sub(r"<[^>]*>", "", (tmp_path / f"site/{name}.html").read_text("utf-8"))

    assert re.search(r"1\. first\s+16\. late\s+2\. second", text("index"))
    assert "Fig. 16.1" in text("chapters/16-late") and "16. late¶" in text("chapters/16-late")
    assert "Fig. 2.1" in text("chapters/02-second") and "3. second" not in text(
        "chapters/02-second"
    )
