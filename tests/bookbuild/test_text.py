"""A reader's own text, such as a file's name, stays text."""

import warnings

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from mdit_py_plugins.dollarmath import dollarmath_plugin

from bookbuild import text
from bookbuild.notebook import outputs, tables

NAMES = ["w$.npz", "run_$A_$B.npz", "_w<i>.npz", "模型.npz", "a`b``|*c*\\$.npz", "`[x](y)"]
MARKDOWN = MarkdownIt().enable("table").use(dollarmath_plugin)


def parts(markdown):
    last = [token for token in MARKDOWN.parse(markdown) if token.type == "inline"][-1]
    return [(child.type, child.content) for child in last.children]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_survives_prose_captions_and_tables(name):
    sentence = f"On {text.literal(name)}, $x$ and {text.literal(name)}"
    expected = [name, ", ", "x", " and ", name]
    assert [content for _, content in text.spans(sentence)][1:] == expected
    for markdown in (sentence, tables.markdown(pd.DataFrame({"a": [sentence]}))):
        assert [content for _, content in parts(markdown)][1:] == expected
        assert parts(markdown)[3][0] == "math_inline"


@pytest.mark.parametrize("name", NAMES)
def test_a_name_is_drawn_in_a_legend_and_a_stamp_with_no_missing_glyph(name):
    figure = Figure(figsize=(3, 1))
    ax = figure.subplots()
    ax.plot([0, 1], label=text.label(name))
    outputs.stamp(figure, f"Changed run: tokens = {name}")
    with warnings.catch_warnings(action="error"):
        (entry,) = ax.legend().get_texts()
        for kind in ("png", "pdf"):
            outputs.image(figure, kind, outputs.lay_out(figure))
    drawn, maths = entry._preprocess_math(entry.get_text())
    assert not maths and drawn.strip() in (name, ascii(name)[1:-1])


def test_what_cannot_be_drawn_is_spelt_out():
    assert text.label("a\udcffb\n") == r"a\udcffb\n"
    assert text.label("Жé") == "Жé"
