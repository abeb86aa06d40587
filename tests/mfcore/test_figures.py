"""The helpers that turn results into a table, and a table into curves."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import mfcore as mf
from mfcore import figures

COLUMNS = {"series": "which", "x": "across", "y": "up", "low": "under", "high": "over"}
TABLE = figures.tidy(COLUMNS, [("a", [1, 2], [3, 4], [2, 3], [5, 6]), ("b", [1, 2], 7)])


@pytest.fixture
def axes():
    figure, axes = figures.subplots(1, 2)
    yield axes
    plt.close(figure)


def test_only_the_style_file_changes_matplotlibs_settings():
    with plt.rc_context({"font.size": 20}):
        figure, ax = figures.subplots()
        plt.close(figure)
        assert ax.xaxis.label.get_fontsize() == plt.rcParams["font.size"] == 20
    with plt.style.context(figures.STYLE):
        assert plt.rcParams["axes.prop_cycle"].by_key()["color"] == list(figures.PALETTE)


def test_a_table_repeats_single_values_and_keeps_the_order_and_meanings_of_its_columns():
    table = figures.tidy(COLUMNS, [("a", [1, 2], 7), pd.DataFrame({"y": [0], "series": "b"})])
    assert table.attrs == COLUMNS
    assert table.fillna(-1).to_numpy().tolist() == [
        ["a", 1, 7, -1, -1],
        ["a", 2, 7, -1, -1],
        ["b", -1, 0, -1, -1],
    ]


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (("a", [1, 2], [1, 2, 3]), r"flat arrays of one length.*'y': \(3,\)"),
        (("a", np.ones((2, 2))), r"flat arrays of one length.*'x': \(2, 2\)"),
        (tuple(range(6)), "has 6 items"),
        (pd.DataFrame({"x": [1], "y": [2], "hihg": [3]}), r"has the columns \['hihg'\]"),
        (pd.DataFrame({"x": [1], "y": [2]}).set_index("x"), r"has \['x'\] in its index"),
        (["a", 1, 2], "must be a tuple or a DataFrame"),
    ],
)
def test_a_part_that_does_not_fit_is_refused(part, cause):
    with pytest.raises((ValueError, TypeError), match=rf"parts\[1\].*{cause}"):
        figures.tidy(COLUMNS, [("a", 1, 2), part])


@pytest.mark.parametrize(
    "misspelt", [{"by": "sereis"}, {"x": "z"}, {"y": "z"}, {"band": ("lo", "hi")}]
)
def test_a_curve_of_a_misspelt_column_is_refused(axes, misspelt):
    with pytest.raises(ValueError, match="the table lacks the columns"):
        figures.curves(axes, TABLE, **misspelt)


def test_an_interval_may_be_absent_but_not_half_there(axes):
    figures.curves(axes[0], TABLE.drop(columns=["low", "high"]))
    assert len(axes[0].lines) == 2 and not axes[0].collections
    with pytest.raises(ValueError, match=r"lacks the columns \['high'\]"):
        figures.curves(axes[1], TABLE.rename(columns={"high": "hihg"}))


def test_a_band_of_replicates_is_drawn_as_it_is_returned(axes):
    drawn = figures.band(axes[0], [1, 2], [[1, 2, 3], [4, 6, 8]])
    table = figures.rows("a", "runs", [1, 2], drawn["mean"], high=drawn["high"])
    assert axes[0].lines[0].get_xydata().tolist() == table[["x", "y"]].to_numpy().tolist()
    assert list(table["y"]) == [2, 6]
    assert axes[0].collections[0].get_paths()[0].vertices[:, 1].max() == table["high"].max()


def test_each_curve_is_drawn_and_only_one_with_an_interval_has_a_band(axes):
    figures.curves(axes[0], TABLE)
    drawn = {line.get_label(): line.get_xydata().tolist() for line in axes[0].lines}
    assert drawn == {"a": [[1, 3], [2, 4]], "b": [[1, 7], [2, 7]]}
    (band,) = axes[0].collections
    assert set(band.get_paths()[0].vertices[:, 1]) == {2, 3, 5, 6}


def test_a_curve_or_a_note_without_rows_is_left_out(axes):
    figures.curves(axes[0], TABLE, {"gone": {}, "b": {"color": "red"}}, color="blue")
    assert [(line.get_label(), line.get_color()) for line in axes[0].lines] == [("b", "red")]
    for name in ("gone", "a"):
        figures.note(axes[0], name, TABLE.loc[TABLE["series"] == name, ["x", "y"]])
    (note,) = axes[0].texts
    assert note.get_text() == "a" and np.allclose(note.xy, (2, 4))


def test_the_shared_legend_names_each_curve_once(axes):
    figures.curves(axes[0], TABLE, {"a": {}})
    figures.curves(axes[1], TABLE)
    figures.legend(axes[0].figure)
    assert [text.get_text() for text in axes[0].figure.legends[0].get_texts()] == ["a", "b"]


FACETS = figures.tidy(
    figures.CURVE | {"x": "across", "y": "up", "law": "which law"} | figures.INTERVAL,
    [("a", "c", [1, 10], [2, 20], "ball", [1, 17], [4, 21]), ("b", "c", [1, 10], 5, "cube")],
)


def heights(ax):
    return [list(line.get_ydata()) for line in ax.lines]


def test_a_panel_and_a_slide_draw_only_their_own_rows():
    _, lettered = figures.panels("One", "Two")
    _, by_law = figures.panels("One", "Two", where={"law": ["cube", "ball"]})
    _, wide = figures.slide(panel="b")
    _, plain = figures.subplots()
    figures.curves([*lettered, *by_law, wide, plain], FACETS)
    plt.close("all")
    a, b = [[2, 20]], [[5, 5]]
    assert [*map(heights, [*lettered, *by_law, wide, plain])] == [a, b, b, a, b, [[2, 20, 5, 5]]]
    assert [ax.get_title() for ax in lettered] == ["(a) One", "(b) Two"]
    assert len(figures.own_rows(lettered[1], TABLE)) == len(TABLE)  # which has no panels


def test_a_panel_that_selects_by_a_misspelt_column_is_refused():
    _, by_law = figures.panels("One", "Two", where={"lwa": ["cube", "ball"]})
    _, wide = figures.slide(lwa="ball")
    plt.close("all")
    for ax in (*by_law, wide):
        with pytest.raises(ValueError, match="the rows where 'lwa' is"):
            figures.curves(ax, FACETS)


def test_titles_and_values_must_fit_the_panels():
    with pytest.raises(ValueError, match="3 titles do not fill 2 rows"):
        figures.panels("One", "Two", "Three", rows=2)
    with pytest.raises(ValueError, match="one value for each of the 2 panels; got 3"):
        figures.panels("One", "Two", where={"law": ["cube", "ball", "ring"]})


def test_a_bar_is_not_mirrored_when_its_point_lies_outside_it(axes):
    table = figures.tidy(COLUMNS, [("a", 1, 5, 6, 8)])
    with pytest.raises(ValueError, match="'a' lies outside its interval"):
        figures.curves(axes[0], table, bars=True)


def test_a_note_at_rows_of_three_columns_is_refused(axes):
    with pytest.raises(ValueError, match=r"got shape \(4, 3\)"):
        figures.note(axes[0], "where?", TABLE[["x", "y", "low"]])


def test_ticks_are_set_on_a_linear_axis_too(axes):
    figures.frame(axes[0], "x", "y", ticks=[1, 3])
    assert list(axes[0].get_xticks()) == [1, 3]


def test_bars_reach_both_ends_of_an_uneven_interval(axes):
    figures.curves(axes[0], FACETS.query("panel == 'a'"), bars=True)
    (bars,) = axes[0].collections
    assert [bar.tolist() for bar in bars.get_segments()] == [[[1, 1], [1, 4]], [[10, 17], [10, 21]]]


def test_a_row_is_a_line_across_the_panel_only_when_that_is_asked(axes):
    table = figures.tidy(COLUMNS, [("a", 3, np.nan), ("b", np.nan, 7)])
    figures.curves(axes[0], table, {"a": {}}, y=None)
    figures.curves(axes[0], table, {"b": {}}, x=None)
    upright, level = (line.get_xydata().tolist() for line in axes[0].lines)
    assert (upright, level) == ([[3, 0], [3, 1]], [[0, 7], [1, 7]])
    figures.curves(axes[1], table)
    assert all(np.isnan(line.get_xydata()).any() for line in axes[1].lines)


def test_labels_are_made_from_names_and_a_common_one_is_left_as_it_is(axes):
    figures.curves(axes[0], TABLE, figures.styled("ab", "curve %s"))
    figures.curves(axes[1], TABLE, label="5% off")
    labels = [line.get_label() for ax in axes for line in ax.lines]
    assert labels == ["curve a", "curve b", "5% off", "5% off"]


@pytest.mark.parametrize("shared", [False, True])
def test_every_axis_is_labelled_unless_it_shares_a_neighbours(shared):
    figure, grid = figures.panels(*"ABCD", rows=2, sharex=shared, sharey=shared)
    figures.frame(grid, "x", "y")
    plt.close(figure)
    labels = [ax.get_xlabel() + ax.get_ylabel() for ax in grid]
    assert labels == (["y", "", "xy", "x"] if shared else ["xy"] * 4)


def test_a_frame_sets_scales_and_ticks_and_names_the_curves(axes):
    figures.curves(axes, TABLE)
    figures.frame(axes[0], "x", "y", log="x", ticks=[1, 2], key="below")
    figures.frame(axes[1], "x", "y", log="y", yticks=[3, 7], key="ends")
    scales = [(ax.get_xscale(), ax.get_yscale()) for ax in axes]
    assert scales == [("log", "linear"), ("linear", "log")]
    assert [tick.get_text() for tick in axes[0].get_xticklabels()] == ["1", "2"]
    assert list(axes[1].get_yticks()) == [3, 7]
    assert [text.get_text() for text in axes[0].get_legend().texts] == ["a", "b"]
    assert {text.get_text(): text.xy for text in axes[1].texts} == {"a": (2, 4), "b": (2, 7)}


def test_an_arrow_points_at_its_end(axes):
    figures.arrow(axes[0], (0, 1), (2, 3))
    (arrow,) = axes[0].texts
    assert (arrow.xyann, arrow.xy) == ((0, 1), (2, 3))


def test_an_ellipse_is_a_level_line_of_its_gaussian():
    law = mf.Gaussian([1, -2], [[2, 0.7], [0.7, 0.5]])
    z = figures.ellipse(law, 1.5, 9) - law.mean
    assert np.allclose((z @ np.linalg.inv(law.cov) * z).sum(axis=1), 1.5**2)
    assert np.allclose(z[0], z[-1]) and np.allclose(z[:-1].mean(axis=0), 0)
