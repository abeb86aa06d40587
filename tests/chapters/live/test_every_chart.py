"""Each of the book's live figures fits a phone, and answers each of its controls."""

import ast
from pathlib import Path

import pytest

from bookbuild.run.spec import Spec, chapter_paths, code_cells

pytestmark = pytest.mark.slow


def live_figures():
    for path in chapter_paths(Path(__file__).parents[3]):
        source = "\n".join(cell.source for cell in code_cells(Spec.read(path).notebook))
        for call in ast.walk(ast.parse(source)):
            if isinstance(call, ast.Call) and any(k.arg == "live" for k in call.keywords):
                yield path.stem, ast.literal_eval(call.args[1])


@pytest.mark.parametrize(("name", "id"), list(live_figures()))
def test_a_chart_fits_a_phone_and_every_control_changes_it(live, name, id):
    chart = live(name, id, width=360)
    picture = chart.root.locator("svg")
    assert chart.tab.evaluate("document.documentElement.scrollWidth") == 360
    assert picture.bounding_box()["width"] > 0.9 * float(picture.get_attribute("width"))
    opening = picture.inner_html()
    for control in chart.controls():
        start, inputs = chart.value(control), chart.root.locator(f'input[name="{control}"]')
        slider = inputs.first.get_attribute("type") == "range"
        pictures = {opening}
        for key in ["Home", "ArrowRight", "End"] if slider else ["ArrowRight"] * inputs.count():
            (inputs if slider else inputs.and_(chart.root.locator(":checked"))).press(key)
            assert "NaN" not in chart.text() + picture.inner_html(), (control, chart.value(control))
            pictures.add(picture.inner_html())
        assert len(pictures) > 1, f"{control} changes nothing"
        chart.set(**{control: start})
        opening = picture.inner_html()
