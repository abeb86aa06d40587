"""A downloaded notebook in JupyterLab itself, with no network."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect

from bookbuild.record import Record
from bookbuild.render.download import for_page

pytestmark = pytest.mark.slow

FIGURE = """\
import altair as alt
import pandas as pd
from matplotlib.figure import Figure
from bookbuild.chapter import Chapter

book = Chapter("01-a", globals())
book.value("twice", 2 * seed)
data = pd.DataFrame({"x": [21]})
k = alt.param("k", value=1, bind=alt.binding_range(min=1, max=3, step=1, name="Factor"))
chart = alt.Chart(data).mark_text().transform_calculate(y="k * datum.x").encode(text="y:Q")
texts = dict.fromkeys(["title", "caption", "alt", "result", "prompt"], "Words")
texts["columns"] = {"x": "a number"}
book.figure(Figure().add_subplot().figure, "a", data=data, live=chart.add_params(k), **texts)
"""
BOX = ":::{admonition} Far below\n:class: proved\n:name: far\nIt holds.\n:::"
OPTIONS = [
    "--allow-root",
    "--no-browser",
    "--ip=127.0.0.1",
    "--port=0",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]


@pytest.fixture
def server(tmp_path):
    """The address and the token of a JupyterLab that serves the test's folder."""
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "RUNTIME")}
    env = os.environ | folders | {"JUPYTER_PATH": str(Path(sys.prefix, "share", "jupyter"))}
    command = [sys.executable, "-m", "jupyterlab", *OPTIONS]
    with subprocess.Popen(command, cwd=tmp_path, env=env) as process:
        try:
            while not list(tmp_path.glob("RUNTIME/jpserver-*-open.html")):
                assert process.poll() is None, "JupyterLab did not start"
                time.sleep(0.2)
            yield json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_text())
        finally:
            process.terminate()


def test_the_text_follows_the_run_the_chart_moves_and_a_link_lands(server, browser, tmp_path):
    cells = [
        new_markdown_cell("# Title\n\nTwice the seed is {glue:text}`twice`.\n\n[Go down](#far)"),
        new_code_cell('seed = 0\nprofile = "full"', metadata={"tags": ["parameters"]}),
        new_code_cell(FIGURE, metadata={"tags": ["hide-input"]}),
        new_markdown_cell("Filler.\n\n" * 40 + BOX),
    ]
    record = Record("01-a", values={"twice": "0"})
    notebook = for_page(new_notebook(cells=cells), Path(__file__).parents[3], record)
    for cell in notebook.cells:
        cell.source = cell.source.replace("seed = 0", "seed = 4")
    nbformat.write(notebook, tmp_path / "a.ipynb")

    with browser.new_context(viewport={"width": 1100, "height": 1000}) as context:
        context.set_default_timeout(300_000)
        context.route(lambda url: not url.startswith(server["url"]), lambda route: route.abort())
        tab = context.new_page()
        tab.goto(f"{server['url']}lab/tree/a.ipynb?token={server['token']}")
        tab.get_by_role("paragraph").get_by_text("Twice the seed is 0.").wait_for()
        kernel = "jupyterapp.shell.currentWidget?.sessionContext?.kernelDisplayStatus"
        tab.wait_for_function(f"{kernel} === 'idle'", polling=200)
        tab.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")
        tab.get_by_role("slider", name="Factor").press("ArrowRight")
        tab.locator(".book-plot").get_by_text("42").wait_for(timeout=60_000)
        assert not tab.is_visible(".book-live img")
        assert tab.get_by_role("paragraph").get_by_text("Twice the seed is 8.").count() == 1
        assert tab.inner_text(".book-stamp") == "NOT THE PUBLISHED FIGURE. Changed run: seed = 4"
        tab.get_by_role("link", name="Go down").click()
        expect(tab.locator("blockquote")).to_be_in_viewport(timeout=60_000)
