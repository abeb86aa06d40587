"""A chapter in a browser: going back, the keyboard, a phone, and the printer."""

import subprocess

import pytest

from bookbuild.render import check

pytestmark = pytest.mark.slow

TOP = "selector => document.querySelector(selector).getBoundingClientRect().top"


@pytest.fixture(scope="module")
def read(site, browser):
    """Opens the chapter, and waits for its formulas. A new tab costs more than a page's load."""
    tabs = {}

    def open_chapter(anchor="", viewport=check.LAPTOP, has_touch=False, **media):
        if has_touch not in tabs:
            tabs[has_touch] = browser.new_page(has_touch=has_touch)
        tab = tabs[has_touch]
        tab.set_default_timeout(120_000)  # for a busy machine
        tab.goto("about:blank")
        tab.set_viewport_size(viewport)
        tab.emulate_media(**{"media": "null", "color_scheme": "light", **media})
        tab.goto((site / "chapters/01-roots.html").as_uri() + anchor)
        tab.evaluate("MathJax.startup.promise")
        return tab

    return open_chapter


def follow_and_return(tab, link):
    """Follow a link from the middle of the screen, go back, and wait for the link to be there."""
    tab.eval_on_selector(link, "a => a.scrollIntoView({block: 'center', behavior: 'instant'})")
    top, address = tab.evaluate(TOP, link), tab.url
    tab.click(link)
    tab.wait_for_url(lambda url: url != address)
    tab.go_back()
    tab.evaluate("MathJax.startup.promise")
    tab.wait_for_function(f"link => Math.abs(({TOP})(link) - {top}) < 3", arg=link)


def test_back_from_a_figures_code_returns_to_the_figure(read):
    follow_and_return(read(), 'a[href="#code-root-decay"]')


def test_back_from_another_page_returns_to_the_open_proof(read):
    tab = read()
    tab.click("summary:text-is('Proof')")
    link = 'details a[href="ledger.html#lemma-b-6"]'
    follow_and_return(tab, link)
    assert tab.is_visible(link)
    assert not tab.is_visible("text=Take logarithms")


def test_address_of_folded_code_unfolds_it(read):
    assert read("#code-root-decay").is_visible("#code-root-decay pre")


def test_formulas_are_not_tab_stops(read):
    tab = read()
    stops = tab.eval_on_selector_all("mjx-container", "all => all.map(node => node.tabIndex)")
    assert set(stops) == {-1}


def test_links_under_a_figure_are_one_tab_stop_with_arrow_keys(read):
    tab = read()
    tab.focus(".book-id")
    tab.keyboard.press("ArrowRight")
    assert tab.evaluate("document.activeElement.textContent") == "PDF"
    tab.keyboard.press("Tab")
    assert tab.evaluate("document.activeElement.closest('[role=toolbar]')") is None


def test_copying_code_keeps_the_focus(read):
    tab = read()
    tab.focus(".tag_parameters .copybtn")
    tab.keyboard.press("Enter")
    tab.wait_for_selector(".copybtn.success")
    assert tab.evaluate("document.activeElement.matches('.tag_parameters .copybtn')")


def test_only_a_table_that_is_cut_says_that_it_scrolls(read):
    tab = read()
    assert not tab.locator(".book-cue").last.is_visible()
    tab.set_viewport_size(check.PHONE)
    tab.click(".screen-only > summary")
    tab.wait_for_selector(".screen-only .book-cue:has-text('scrolls')")
    tab.eval_on_selector(".screen-only .book-cut", "box => box.scrollBy(1e5, 0)")
    tab.wait_for_selector(".screen-only .book-scrolls:not(.book-cut)")


def test_full_table_keeps_its_headings_and_scrollbar_in_the_window(read):
    tab = read()
    tab.click(".screen-only > summary")
    box = tab.locator(".screen-only .pst-scrollable-table-container")
    box.evaluate("box => box.scrollBy(300, 300)")
    frame, corner = box.bounding_box(), box.locator("th").first.bounding_box()
    assert frame["height"] <= 0.8 * check.LAPTOP["height"]
    assert box.evaluate("box => Math.min(box.scrollLeft, box.scrollTop)") == 300
    assert (corner["x"], corner["y"]) == pytest.approx((frame["x"], frame["y"]), abs=2)
    tab.click("text=Fill the window >> visible=true")
    assert tab.locator("dialog[open] > div").bounding_box()["width"] > 1200


def test_tap_enlarges_a_figure(read):
    tab = read(viewport=check.PHONE, has_touch=True)
    tab.tap(".book-figure img")
    assert tab.locator("dialog[open] img").bounding_box()["width"] > 2 * check.PHONE["width"]
    tab.tap("dialog[open] button")
    tab.wait_for_selector(".book-enlarged", state="detached")
    tab.wait_for_function("!history.state?.enlarged")  # or Back would take two presses to leave


def test_back_closes_an_enlarged_figure_and_stays_at_it(read):
    tab = read(viewport=check.PHONE, has_touch=True)
    tab.evaluate("scrollTo({top: 120, behavior: 'instant'})")
    tab.tap(".book-figure img")
    tab.evaluate("history.back()")
    tab.wait_for_selector(".book-enlarged", state="detached")
    assert tab.url.endswith("01-roots.html")
    assert tab.evaluate("scrollY") == pytest.approx(120, abs=1)


def test_contents_drawer_closes_on_the_place_that_was_tapped(read):
    tab = read(viewport=check.PHONE, has_touch=True)
    tab.tap(".secondary-toggle >> visible=true")
    tab.tap('dialog[open] a[href="#the-paper-s-proof"]')
    tab.wait_for_selector("#pst-secondary-sidebar .toc-entry", state="attached")
    assert not tab.locator("dialog[open]").count()
    tab.wait_for_function(f"Math.abs(({TOP})('#the-paper-s-proof') - 64) < 20")


def test_source_page_shows_whole_lines_on_a_laptop(read, site):
    tab = read()
    tab.goto(next(site.glob("_modules/mfcore/*.html")).as_uri())
    code = tab.locator("article pre")
    code.evaluate("pre => pre.append('a long line '.repeat(20))")
    assert code.evaluate("pre => pre.scrollWidth - pre.clientWidth") == 0


def test_print_has_proofs_solutions_and_whole_lines_in_black(read, tex, tmp_path):
    tab = read(color_scheme="dark")
    tab.click(".book-code > summary")
    tab.pdf(path=tmp_path / "page.pdf", format="A5")
    command = ["pdftotext", "-raw", tmp_path / "page.pdf", "-"]
    sheets = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    solution = ("Take logarithms.", "print('solved'", "solved -0.5")
    for part in ("1. Square roots", "By convexity", *solution, 'result="Theorem 3.7"'):
        assert part in " ".join(sheets.split())
    assert not tab.is_visible("text=By convexity")
    assert tab.evaluate("document.documentElement.dataset.theme") == "dark"
    tab.emulate_media(media="print")
    style = "([selector, name]) => getComputedStyle(document.querySelector(selector))[name]"
    assert tab.evaluate(style, [".book-box mjx-container[display]", "color"]) == "rgb(0, 0, 0)"
    assert tab.evaluate(style, [".book-figure", "breakInside"]) == "avoid"
