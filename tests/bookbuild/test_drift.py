"""A figure must show what its table holds."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from bookbuild.errors import FigureError
from bookbuild.notebook import drift, tables

TABLE = pd.DataFrame(
    {
        "name": ["a", "b", "c"],
        "x": [10.0, 20.0, 30.0],
        "y": [0.3, 0.7, 0.11],
        "low": [1e-13, 0.6, 0.1],
        "high": [0.45, 0.9, 0.2],
    }
)
X, LOW, HIGH = (TABLE[name].to_numpy() for name in ("x", "low", "high"))
Y = TABLE.y.to_numpy()


def labelled(ax, y):
    ax.barh(np.arange(3) + 0.2, y, height=0.4)
    ax.set_yticks(range(3), TABLE.name)


def dodged(ax, y):
    shift = ScaledTranslation(0.05, 0, ax.figure.dpi_scale_trans)
    ax.plot(X, y, transform=ax.transData + shift)


# Each draws the table's own y, or else other values in its place.
PAIRED = {
    "line": lambda ax, y: ax.loglog(X, y),
    "gap": lambda ax, y: ax.plot([*X, 40], [*y, np.nan]),
    "scatter": lambda ax, y: ax.scatter(X, y, c=LOW),
    "step": lambda ax, y: ax.step(X, y),
    "stairs": lambda ax, y: ax.stairs(y, [5, 15, 25, 35]),
    "bar": lambda ax, y: ax.bar(X, y, width=0.3),
    "histogram": lambda ax, y: ax.hist(X, [10, 20, 30, 40], weights=y, histtype="step"),
    "categories": lambda ax, y: ax.bar(TABLE.name, y),
    "labelled ticks": labelled,
    "dodged": dodged,
    "stem": lambda ax, y: ax.stem(X, y),
    "vlines": lambda ax, y: ax.vlines(X, 1e-30, y),
    "error bar": lambda ax, y: ax.errorbar(X, HIGH, [abs(HIGH - y), 0 * y], capsize=2),
    "band": lambda ax, y: ax.fill_between(X, y, HIGH),
    "shading": lambda ax, y: ax.fill_between(X, y),
    "stepped band": lambda ax, y: ax.fill_between(X, y, HIGH, step="post"),
    "upright band": lambda ax, y: ax.fill_betweenx(X, y),
    "arrows": lambda ax, y: ax.quiver(X, LOW, 0 * X, y - LOW),
    "inset": lambda ax, y: ax.inset_axes((0.5, 0.5, 0.4, 0.4)).plot(X, y),
    "twin": lambda ax, y: ax.twinx().plot(X, y),
}
SINGLE = {
    "level": lambda ax, y: ax.axhline(y[0]),
    "upright level": lambda ax, y: ax.axvline(y[0]),
    "rug": lambda ax, y: ax.plot(y, [-1] * 3, "|"),
    "rug of segments": lambda ax, y: ax.vlines(y, -2, -1),
    "heat map": lambda ax, y: ax.figure.colorbar(ax.pcolormesh([y, LOW])),
    "image": lambda ax, y: ax.imshow([y, LOW]),
}


def compare(draw, y):
    figure = Figure()
    draw(figure.subplots(), y)
    drift.compare(figure, TABLE, "figure 'f'")


@pytest.mark.parametrize("kind", PAIRED | SINGLE)
def test_the_tables_values_pass_and_others_do_not(kind):
    draw = (PAIRED | SINGLE)[kind]
    compare(draw, Y)
    with pytest.raises(FigureError, match="in no row"):
        compare(draw, Y * 1.001)


@pytest.mark.parametrize("kind", PAIRED)
def test_the_right_values_in_the_wrong_rows_do_not_pass(kind):
    with pytest.raises(FigureError, match="in no row"):
        compare(PAIRED[kind], Y[::-1])


def test_an_error_bar_may_cancel_most_digits_of_its_end():
    compare(lambda ax, y: ax.errorbar(X, y, [y - LOW, HIGH - y]), Y)


def test_the_error_names_the_panel_the_curve_and_the_point():
    def draw(ax, y):
        ax.set_title("(b) Growth")
        ax.plot(X, y, label="measured")
        ax.plot(X, [0.3, 0.75, 0.11], label="bound")

    with pytest.raises(FigureError) as error:
        compare(draw, Y)
    assert "'(b) Growth', line 'bound': 1 of 3 points, first x = 20, y = 0.75" in str(error.value)
    assert "measured" not in str(error.value)


def test_only_decoration_is_exempt():
    compare(lambda ax, y: ax.axhline(0, gid="decoration"), Y)
    with pytest.raises(FigureError, match="y = 0"):
        compare(lambda ax, y: ax.axhline(0), Y)


def test_every_column_needs_a_meaning_and_every_meaning_a_column():
    frame = TABLE[["x", "y"]]
    assert list(tables.meanings(frame, {"y": "up", "x": "along"}, "f")) == ["y", "x"]
    with pytest.raises(FigureError, match=r"what \['y'\] mean"):
        tables.meanings(frame, {"x": "along", "y": " "}, "f")
    with pytest.raises(FigureError, match=r"describes \['z'\]"):
        tables.meanings(frame, {"x": "along", "y": "up", "z": "out"}, "f")
