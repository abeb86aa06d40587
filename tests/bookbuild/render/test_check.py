"""Each rule of the browser check fails on the fault that it is there for, and only that rule."""

import json
import re
import shutil

import nbformat
import pytest

from bookbuild.errors import BookError
from bookbuild.render import check

pytestmark = pytest.mark.slow

HEAD = '<!DOCTYPE html><html lang="en"><title>A page</title>'
PICTURE = '<figure class="book-figure"><img src="dot.svg" alt="A dot" height="200"></figure>'
LONG_LINE = (
    f'<div class="cell_input"><pre style="overflow: auto" tabindex="0">{"x" * 300}</pre></div>'
)
FAULTS = {
    "tex-error": ("tex", r'<span class="math">\(\frac{1}\)</span>'),
    "tex-macro": ("tex", r'<details><span class="math">\(\Wass(\mu)\)</span></details>'),
    "tex-untypeset": ("tex", '<span class="math">x^2</span>'),
    "link-file": ("link", '<a href="gone.html">a</a>'),
    "link-anchor": ("link", '<a href="clean.html#gone">a</a>'),
    "link-outside": ("link", '<a href="../elsewhere.txt">a</a>'),
    "image-missing": ("image", '<img src="gone.png" alt="a" loading="lazy">'),
    "image-alt": ("image", '<img src="dot.svg" alt="">'),
    "markup-role": ("markup", "<p>{glue:text}<code>slope</code></p>"),
    "markup-directive": ("markup", "<p>:::{admonition} Proof</p>"),
    "markup-dollars": ("markup", "<p>so $x + y$ holds</p>"),
    "markup-rst": ("markup", "<p>:math:`x`</p>"),
    "path-home": ("path", "<pre><span>/</span><span>home</span>/ada/book.py</pre>"),
    "overflow-folded": ("overflow", '<details><p style="width: 500px">wide</p></details>'),
    "overflow-clipped": (
        "overflow",
        '<div style="overflow: hidden"><p style="width: 500px">cut off</p></div>',
    ),
    "markup-alias": ("markup", "<p>Alias for field number 0</p>"),
    "04-late": ("opening", f'<p style="height: 780px">Words</p>{PICTURE}'),
    "05-bare": ("opening", "<p>Words</p>"),
    "06-lost": ("opening", '<div class="tag_draw"><div class="cell_input">plot()</div></div>'),
    "code-long": ("code", LONG_LINE),
    "access-name": ("accessibility", "<button></button>"),
    "access-dark": (
        "accessibility",
        "<style>[data-theme=dark] p { color: #222; background: #111 }</style><p>Faint</p>",
    ),
    "resource-network": ("resource", '<script src="http://localhost:1/blocked.js"></script>'),
    "resource-missing": ("resource", '<link rel="stylesheet" href="gone.css">'),
    "resource-error": ("resource", "<script>undefinedFunction()</script>"),
}
CLEAN = (
    r"""
<p id="here"><span class="math">\(\mathsf{W}_1 \color{red}{x}\)</span> costs $5.
<a href="#here">a</a> <a href="https://example.org/home/page">b</a> <img src="dot.svg" alt="A dot">
<code>{glue:text}`slope`</code></p>
<div style="overflow: auto" tabindex="0"><p style="width: 500px">scrolls by itself</p></div>
"""
    + f'<details class="book-code">{LONG_LINE}</details>'
)


@pytest.fixture(scope="module")
def problems(site, browser, once):
    def find(folder):
        write_faults(site, folder / "site")
        (folder / "found.json").write_text(json.dumps(check.check(folder / "site", browser)))

    found = json.loads((once("faults", find) / "found.json").read_text())
    return [check.Problem(*problem) for problem in found]


def write_faults(site, root):
    shutil.copytree(site / "_static/mathjax", root / "_static")
    (root.parent / "elsewhere.txt").touch()
    (root / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')
    for name, body in {
        "clean": CLEAN,
        "03-early": PICTURE,
        "07-code": '<details class="book-code"><div class="cell_input">setup()</div></details>',
        **{n: body for n, (_, body) in FAULTS.items()},
    }.items():
        script = '<script defer src="_static/tex-svg-full.js"></script>' if r"\(" in body else ""
        (root / f"{name}.html").write_text(f"{HEAD}{script}<article>{body}</article>")
    for name, text in {"myst": "{cite:t}`key`", "path": "See /tmp/run/out.csv"}.items():
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text)])
        nbformat.write(notebook, root / f"{name}.ipynb")


def rules(problems, file):
    return {problem.rule for problem in problems if problem.file == file}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_found(problems, name):
    assert rules(problems, f"{name}.html") == {FAULTS[name][0]}


def test_lookalikes_pass(problems):
    assert rules(problems, "clean.html") == rules(problems, "03-early.html") == set()
    assert rules(problems, "07-code.html") == set()


def test_downloads_are_checked(problems):
    assert rules(problems, "myst.ipynb") == {"markup"}
    assert rules(problems, "path.ipynb") == {"path"}


def test_broken_search_is_found(site, browser, problems, tmp_path):
    assert rules(problems, "search.html") == {"search"}
    root = shutil.copytree(site, tmp_path / "site")
    for page in check.pages(root):
        if page.name not in ("index.html", "search.html"):
            page.unlink()
    index = root / "_static/search-places.js"
    index.write_text(re.sub("(?i)transform", "x", index.read_text("utf-8")), "utf-8")
    assert "search" in rules(check.check(root, browser, patience=1), "search.html")


def test_nothing_to_check_is_an_error(browser, tmp_path):
    with pytest.raises(BookError, match="no pages"):
        check.check(tmp_path, browser)


def test_missing_browser_is_named(tmp_path, capsys):
    assert check.main([str(tmp_path), "--browser", "no-such-browser"]) == 2
    assert "no-such-browser" in capsys.readouterr().err
