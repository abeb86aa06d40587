"""The examples in the README, the manual and the docstrings run, and say what is true."""

import doctest
import importlib
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mfcore as mf
import mfstudies

ROOT = Path(__file__).parents[1]


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


# The contributing guide shows a chapter's cells, which need a notebook: see tests/bookbuild.
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("chapters/*.md")]
    if code_of(page) and page.name != "contributing.md"
]
MODULES = [
    found.name
    for package in (mf, mfstudies)
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    if ">>>" in Path(found.module_finder.find_spec(found.name).origin).read_text(encoding="utf-8")
]


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(code_of(page)), encoding="utf-8")
    environment = os.environ | {"MPLBACKEND": "agg"}
    del environment["MFCORE_WORKERS"]  # as a reader runs it, on every core
    run = subprocess.run(
        [sys.executable, "example.py"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    if "DownloadError" in run.stderr and not os.environ.get("CI"):
        pytest.skip("the example downloads a model")
    if "No module named 'torch'" in run.stderr:
        pytest.skip("the example needs PyTorch, with which .ci/run runs it again")
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_of_a_module(name):
    from mfstudies.pretrained import DownloadError

    try:
        result = doctest.testmod(importlib.import_module(name), raise_on_error=True)
    except doctest.UnexpectedException as failure:
        if isinstance(failure.exc_info[1], DownloadError) and not os.environ.get("CI"):
            pytest.skip("the example downloads a model")
        raise failure.exc_info[1] from None
    except doctest.DocTestFailure as failure:
        pytest.fail(f"{failure.example.source} gave {failure.got}")
    assert result.attempted
