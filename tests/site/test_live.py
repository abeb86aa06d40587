"""Each live figure in its page, on a phone and on a laptop."""

from pathlib import Path

import pytest

COLLISIONS = (Path(__file__).parent / "collisions.js").read_text(encoding="utf-8")
STATE = """async (root) => {
  await root.drawn;
  const places = [...root.querySelectorAll("svg path, svg text")].map((node) =>
    ["d", "transform", "fill", "stroke"].map((name) => node.getAttribute(name)) + node.textContent);
  return [[...new FormData(root.querySelector(".book-controls"))], root.innerText, places.sort()];
}"""
SCROLL = """async (distance) => {
  scrollBy({top: distance, behavior: "instant"});
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}"""
# What a finger would hit, where that is not the control that it aims at.
COVERED = """(root) => [...root.querySelectorAll("input, .book-control-choices label, button")]
  .flatMap((control) => {
    const { left, top, width, height } = control.getBoundingClientRect();
    const hits = [0.1, 0.5, 0.9].map((part) =>
      document.elementFromPoint(left + part * width, top + height / 2));
    return hits.filter((hit) => hit && !root.contains(hit)).map((hit) => hit.id || hit.className);
  })"""
# The focus is just before the chart, which is still below the window.
FOCUS_ABOVE = """(root) => {
  root.before(Object.assign(document.createElement("span"), { tabIndex: 0 }));
  root.previousSibling.focus({ preventScroll: true });
  scrollBy({ top: root.getBoundingClientRect().top - innerHeight, behavior: "instant" });
}"""


@pytest.fixture(scope="module")
def phone(readers):
    return readers("phone", has_touch=True, is_mobile=True)


@pytest.fixture(scope="module")
def small_laptop(readers):
    return readers("small laptop")


@pytest.fixture(scope="module")
def opened(phone, live_page):
    anchor = live_page.partition("#")[2]
    return phone.open(live_page).locator(f"#{anchor} .book-chart" if anchor else ".book-chart")


@pytest.fixture(scope="module")
def opening(opened):
    return opened.evaluate(STATE)


@pytest.fixture
def chart(opened, opening):
    opened.get_by_role("button", name="Reset").tap()
    return opened


def swipe(chart, slider, right, down):
    """Put a finger on the track, away from the thumb, and move it. Returns how far it scrolled."""
    tab = chart.page
    slider.evaluate("input => input.scrollIntoView({block: 'center', behavior: 'instant'})")
    box, start = slider.bounding_box(), tab.evaluate("scrollY")
    high = slider.evaluate("input => 2 * input.value > +input.min + +input.max")
    x, y = box["x"] + box["width"] * (0.15 if high else 0.85), box["y"] + box["height"] / 2
    session = tab.context.new_cdp_session(tab)
    for step in range(9):
        point = {"x": x + right * step / 8, "y": y + down * step / 8}
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    tab.wait_for_timeout(150)  # a finger that rests does not fling the page
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    return tab.evaluate("scrollY") - start


def test_picture_and_controls_share_a_phones_screen(chart):
    picture = chart.locator("svg")
    header = chart.page.locator(".bd-header-article").bounding_box()["height"]
    top, last = picture.bounding_box(), chart.locator(".book-control").last.bounding_box()
    assert last["y"] + last["height"] - top["y"] <= 640 - header
    assert top["width"] > 0.88 * float(picture.get_attribute("width")), "its type is shrunk"


def test_finger_that_scrolls_across_a_slider_only_scrolls(chart, opening):
    for slider in chart.get_by_role("slider").all():
        assert swipe(chart, slider, 12, -120) > 60
        assert chart.evaluate(STATE) == opening


def test_finger_that_goes_sideways_moves_the_slider(chart):
    slider = chart.get_by_role("slider").first
    before = slider.input_value()
    assert swipe(chart, slider, 20, 2) == 0
    assert slider.input_value() != before


def test_nothing_covers_a_control_after_a_swipe_down_and_back(chart):
    tab = chart.page
    chart.evaluate("root => root.scrollIntoView({behavior: 'instant'})")
    for distance in (200, -200):
        tab.evaluate(SCROLL, distance)
    assert chart.evaluate(COVERED) == []
    chart.locator(".book-controls").evaluate("form => form.scrollIntoView({behavior: 'instant'})")
    tab.evaluate(SCROLL, -20)
    assert chart.evaluate(COVERED) == []


def test_tabbing_to_a_control_shows_the_whole_picture_on_a_laptop(small_laptop, live_page):
    tab = small_laptop.open(live_page)
    header = tab.locator(".bd-header-article").bounding_box()["height"]
    for chart in tab.locator(".book-chart").all():
        chart.evaluate(FOCUS_ABOVE)
        tab.keyboard.press("Tab")
        tab.evaluate(small_laptop.settled)
        focused = chart.locator("input:focus").bounding_box()
        assert chart.locator("svg").bounding_box()["y"] >= header - 1
        assert focused["y"] + focused["height"] <= tab.viewport_size["height"]


def test_reset_returns_to_the_opening_state(chart, opening):
    for control in chart.locator(".book-control").all():
        slider = control.get_by_role("slider")
        if slider.count():
            slider.press("Home" if slider.input_value() != slider.get_attribute("min") else "End")
        else:
            control.locator("input:not(:checked)").first.check()
    moved = chart.evaluate(STATE)
    assert len(moved[0]) == chart.locator(".book-control").count()
    assert all(a != b for a, b in zip(opening[0], moved[0], strict=True)) and moved[2] != opening[2]
    chart.get_by_role("button", name="Reset").tap()
    assert chart.evaluate(STATE) == opening


def test_labels_are_legible_on_a_phone_at_the_ends_of_the_controls(chart):
    assert chart.evaluate(COLLISIONS) == {}


def test_labels_are_legible_on_a_laptop_at_the_ends_of_the_controls(reader, live_page):
    for chart in reader.open(live_page).locator(".book-chart").all():
        assert chart.evaluate(COLLISIONS) == {}


def test_landing_figure_has_a_key_and_names_its_axes(reader):
    chart = reader.open("chapters/index.html").locator(".book-chart")
    key = " ".join(chart.locator(".role-legend-label text").all_text_contents())
    assert all(word in key for word in ("token", "query", "area", "weight"))
    assert chart.locator(".role-axis-title text").count() == 4
