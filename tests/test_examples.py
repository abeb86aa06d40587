"""The examples in the README, the manual and the docstrings run, and say what is true."""

import doctest
import importlib
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax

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


@pytest.mark.parametrize("biases", [False, True])
def test_the_recipe_for_pytorch(rng, biases):
    """Against the formula in PyTorch's layout of the weights, and PyTorch itself if it is here."""
    names = {"np": np, "mf": mf}
    for block in code_of(ROOT / "docs" / "your-transformer.md"):
        if block.startswith(("def from_torch", "class Affine")):
            exec(block, names)
    recipe = names["from_torch_with_biases" if biases else "from_torch"]
    x, inner, outer = rng.normal(size=(5, 6)), rng.normal(size=(18, 6)), rng.normal(size=(6, 6))
    first, last = biases * rng.normal(size=18), biases * rng.normal(size=6)
    module = SimpleNamespace(
        num_heads=2, head_dim=3, embed_dim=6, bias_k=None, add_zero_attn=False,
        in_proj_weight=inner, in_proj_bias=first if biases else None,
        out_proj=SimpleNamespace(weight=outer, bias=last if biases else None),
    )  # fmt: skip
    q, k, v = (x @ inner.T + first).reshape(5, 3, 2, 3).transpose(1, 2, 0, 3)
    heads = softmax(q @ k.mT / np.sqrt(3), axis=2) @ v
    expected = heads.transpose(1, 0, 2).reshape(5, 6) @ outer.T + last
    assert recipe(module).push(mf.Empirical(x)).points == pytest.approx(expected)

    if importlib.util.find_spec("torch"):
        import torch

        module = torch.nn.MultiheadAttention(6, 2, bias=biases, dtype=torch.float64)
        for parameter in module.parameters():
            torch.nn.init.normal_(parameter)
        expected = module(*[torch.tensor(x)] * 3)[0].detach().numpy()
        assert recipe(module).push(mf.Empirical(x)).points == pytest.approx(expected)
