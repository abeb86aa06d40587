"""What every live figure can rely on, tried on a small chart."""

import json

import altair as alt
import numpy as np
import pandas as pd
import pytest

from bookbuild.errors import FigureError
from bookbuild.notebook import live as charts

X = np.linspace(0, 1, 11)


def example():
    power = alt.param(
        "power", value=2, bind=alt.binding_range(min=1, max=3, step=0.5, name="Power")
    )
    n = alt.param("n", value=0.1 * 3, bind=alt.binding_select(options=[0.1 * 3, 8, 64], name="N"))
    law = alt.param(
        "law", value="a", bind=alt.binding_radio(options=["a", "</script>"], name="Law")
    )
    readout = alt.param("readout", expr="'Twice the power is ' + 2 * power")
    curve = (
        alt.Chart(pd.DataFrame({"x": X}), title="A formula")
        .transform_calculate(y="pow(datum.x, power)")
        .mark_line(color="black")
        .encode(x="x:Q", y="y:Q")
    )
    rows = [(n, law, n * len(law)) for n in (0.3, 8, 64) for law in ("a", "</script>")]
    point = (
        alt.Chart(pd.DataFrame(rows, columns=["n", "law", "z"]), title="A table")
        .transform_filter("datum.n == n && datum.law == law")
        .mark_point()
        .encode(x="n:Q", y="z:Q")
    )
    return (curve | point).add_params(power, n, law, readout)


@pytest.fixture
def html(browser):
    return charts.standalone(charts.specification(example(), "f"), "Two panels", b"")


def panels(chart):
    return [chart.root.get_by_text(title).bounding_box() for title in ("A formula", "A table")]


@pytest.mark.slow
def test_each_kind_of_control_answers_the_keyboard(show, html):
    chart = show(html)
    assert chart.marks("symbol").z.item() == 0.3
    chart.set(power=1.5, n=64, law="</script>")
    assert chart.marks("line").y.to_numpy() == pytest.approx(X**1.5)
    assert chart.marks("symbol").z.item() == 64 * 9
    assert "Twice the power is 3" in chart.text()


@pytest.mark.slow
def test_controls_have_names_and_say_their_values(show, html):
    tab = show(html).tab
    assert tab.get_by_role("slider", name="N", exact=True).get_attribute("aria-valuetext") == "0.3"
    assert tab.get_by_role("radiogroup", name="Law").get_by_role("radio", name="a").is_checked()
    assert tab.get_by_role("img", name="Two panels").locator("svg").is_visible()


@pytest.mark.slow
def test_controls_answer_a_finger(show, html):
    chart = show(html, width=360, has_touch=True)
    slider = chart.tab.get_by_role("slider", name="Power")
    slider.tap(position={"x": slider.bounding_box()["width"] - 2, "y": 16})
    chart.tab.get_by_text("</script>").tap()
    assert (chart.value("power"), chart.value("law")) == (3, "</script>")


@pytest.mark.slow
def test_panels_stack_on_a_phone_and_keep_their_state_and_focus(show, html):
    chart = show(html).set(power=3)
    left, right = panels(chart)
    assert left["y"] == right["y"]
    chart.tab.set_viewport_size({"width": 360, "height": 800})
    chart.tab.wait_for_function("document.querySelector('svg').getAttribute('width') < 360")
    top, bottom = panels(chart)
    assert bottom["y"] > top["y"] + 150
    assert chart.tab.evaluate("document.documentElement.scrollWidth") == 360
    chart.tab.keyboard.press("ArrowLeft")
    assert chart.marks("line").y.to_numpy() == pytest.approx(X**2.5)


@pytest.mark.slow
def test_a_changed_runs_chart_is_stamped_and_the_published_one_is_not(show, html):
    assert not show(html).root.locator(".book-stamp").count()
    stamped = charts.standalone(charts.specification(example(), "f", "Not <b>it"), "Two", b"")
    assert show(stamped).root.locator(".book-stamp").inner_text() == "Not <b>it"


@pytest.mark.slow
def test_black_follows_the_colour_of_the_text(show, html):
    chart = show(html)
    chart.tab.evaluate("document.body.style.color = 'rgb(230, 231, 232)'")
    colour = "(node, part) => getComputedStyle(node)[part]"
    assert chart.root.locator(".mark-line path").evaluate(colour, "stroke") == "rgb(230, 231, 232)"
    assert chart.root.locator("text").first.evaluate(colour, "fill") == "rgb(230, 231, 232)"


@pytest.mark.parametrize(
    ("bind", "cause"),
    [
        (alt.Undefined, "bound to a control"),
        (alt.binding_range(min=0, max=2), "that has a name"),
        (alt.binding_radio(options=[2, 3], name="K"), "not among its options"),
    ],
)
def test_a_chart_that_could_not_be_worked_is_refused(bind, cause):
    chart = alt.Chart(pd.DataFrame({"x": X})).mark_point()
    with pytest.raises(FigureError, match=cause):
        charts.specification(chart.add_params(alt.param("k", value=1, bind=bind)), "f")


def test_the_specification_carries_all_its_rows():
    k = alt.param("k", value=1, bind=alt.binding_range(name="K"))
    chart = alt.Chart(pd.DataFrame({"x": np.arange(6000) / 3})).mark_point().add_params(k)
    (rows,) = json.loads(charts.specification(chart, "f"))["datasets"].values()
    assert len(rows) == 6000 and rows[1] == {"x": 0.33333333}
