"""What test_editing.py runs inside a chapter's kernel, out of the sight of its history."""

import ast
import hashlib
import itertools
import traceback
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
from IPython import get_ipython
from IPython.display import display
from matplotlib.lines import Line2D
from matplotlib.text import Text

import bookbuild.startup  # noqa: F401
from bookbuild.chapter import Chapter
from bookbuild.notebook import column, live, outputs
from bookbuild.notebook.pictures import Pictures

headlines = {}  # for each figure, whether it has a slide or a live chart


def start():
    """Rendering is slow, so a figure shows a digest of its contents until it is saved."""
    real = Chapter.figure

    def figure(book, fig, id, **options):
        headlines[id] = any(options.get(key) is not None for key in ("slide", "live"))
        lines = [(a.get_xydata().tolist(), a.get_color()) for a in fig.findobj(Line2D)]
        digest = hashlib.sha256(f"{options['data'].to_csv()}{lines}".encode()).hexdigest()
        display({"text/plain": f"{id} {digest}"}, raw=True)
        real(book, fig, id, **options)

    Chapter.figure = figure
    Pictures.draw = lambda *_: b""
    live.standalone = lambda *_: ""
    column.DPI = 130


def drop_curves(source):
    """Run a drawing's cell without each curve of its table in turn, and list what goes wrong."""
    names, faults = get_ipython().user_ns, []
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "book.figure":
            name = next(ast.unparse(k.value) for k in call.keywords if k.arg == "data")
            if name not in names:
                return [f"data={name} is not a name"]
            table = names[name]
            kinds = [*table.select_dtypes(exclude=["number", "bool"]), *table.select_dtypes(int)]
            kinds = [c for c in ("series", "curve", *kinds) if c in table and c != "panel"]
            for key in [c for c in kinds if table[c].nunique() > 1][:1]:
                for curve in table[key].dropna().unique()[:12]:
                    fewer = {name: table[table[key] != curve], "book": mock.Mock()}
                    try:
                        with mock.patch.dict(names, fewer):
                            exec(source, names)
                    except Exception:
                        cause = traceback.format_exc(limit=2).split("exec(source, names)")[-1]
                        faults.append(f"{name} without {key} = {curve!r}: {cause}")
                    plt.close("all")
    return faults


def save(id):
    """Save a figure, a headline one at a column's width, and list what is wrong with the page."""
    drawn, pages = {}, []
    draw, image = Text.draw, outputs.image

    def spy_on_text(text, renderer):
        draw(text, renderer)
        if pages and text.get_visible() and text.get_text().strip():
            box = Text.get_window_extent(text, renderer).padded(-0.02 * renderer.dpi)
            drawn[text] = box

    def spy_on_page(figure, kind, page, *rest, **options):
        pages.append(page)
        return image(figure, kind, page, *rest, **options)

    with (
        mock.patch.object(Text, "draw", spy_on_text),
        mock.patch.object(outputs, "image", spy_on_page),
    ):
        get_ipython().user_ns["book"].save(id, f"{id}.png", width=3.3 if headlines[id] else None)
    faults = ["it is blank"] if np.mean(plt.imread(f"{id}.png")[..., :3] < 0.9) < 0.01 else []
    if headlines[id]:
        sizes = {text.get_text(): text.get_fontsize() * 3.3 / pages[-1].width for text in drawn}
        faults += [f"{words!r} has {size:.1f} pt" for words, size in sizes.items() if size < 7]
        level = [text for text in drawn if text.get_rotation() % 90 == 0]
        for a, b in itertools.combinations(level, 2):
            if drawn[a].overlaps(drawn[b]):
                faults.append(f"{a.get_text()!r} overlaps {b.get_text()!r}")
    return [f"{id}: {fault}" for fault in faults]
