"""The real book in `_build/html`, as a reader meets it. Nothing here builds it, or is skipped."""

import json
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from bookbuild.render import check

SITE = Path(__file__).resolve().parents[2] / "_build" / "html"
SCREENS = {
    "phone": {"width": 360, "height": 640},
    "laptop": check.LAPTOP,
    "small laptop": {"width": 1280, "height": 640},  # what the browser's own bars leave
}

# Formulas and charts are drawn, and the page has stopped moving.
SETTLED = """async () => {
  await window.MathJax?.startup?.promise;
  await Promise.all([...document.querySelectorAll(".book-chart")].map((chart) => chart.drawn));
  for (let last, still = 0; still < 3; last = scrollY) {
    await new Promise(requestAnimationFrame);
    still = scrollY === last ? still + 1 : 0;
  }
}"""

# What a reader sees of the place that the address names.
ARRIVAL = """() => {
  const target = document.querySelector(":target");
  const place = target.closest(".book-box, tr") ?? target;
  const { top, left } = place.getBoundingClientRect();
  return {
    text: place.innerText,
    at_top: top >= 0 && top < 160 && place.contains(document.elementFromPoint(left + 20, top + 8)),
    marked: getComputedStyle(place).outlineStyle === "solid",
    typeset: !place.querySelector(".math:not(:has(svg))"),
  };
}"""

# As if the query were in the address, without the cost of loading the page for each.
SEARCH = """(query) => {
  document.getElementById("search-results").replaceChildren();
  Search.performSearch(query);
}"""


def figures():
    if not (SITE / "figures/index.json").exists():
        raise pytest.UsageError("tests/site needs the whole book: run `make book` first")
    return json.loads((SITE / "figures/index.json").read_text(encoding="utf-8"))


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.slow)  # every test in this folder reads the built book


def pytest_generate_tests(metafunc):
    if "live_page" in metafunc.fixturenames:
        pages = [figure["page"] for figure in figures() if "chart" in figure["files"]]
        assert len(pages) >= 5
        metafunc.parametrize("live_page", ["chapters/index.html", *pages], scope="module")


class Book:
    """The site's files."""

    folder, settled, arrival = SITE, SETTLED, ARRIVAL

    def __init__(self):
        self.figures = figures()

    def article(self, page):
        return BeautifulSoup((SITE / page).read_text(encoding="utf-8"), "html.parser").article

    def chapters(self):
        return [f"chapters/{path.name}" for path in sorted(SITE.glob("chapters/[0-9]*.html"))]


class Reader:
    """A tab of Chromium, with no network."""

    settled = SETTLED

    def __init__(self, tab):
        self.tab = tab
        tab.set_default_timeout(180_000)  # for a busy machine

    def open(self, page):
        self.tab.goto(f"{SITE.as_uri()}/{page}")
        self.tab.evaluate(SETTLED)
        return self.tab

    def follow(self, link):
        address = self.tab.url
        link.click()
        self.tab.wait_for_url(lambda url: url != address)
        return self.arrival()

    def arrival(self):
        self.tab.evaluate(SETTLED)
        return self.tab.evaluate(ARRIVAL)

    def search(self, query):
        if not self.tab.url.endswith("search.html"):
            self.open("search.html")
        self.tab.evaluate(SEARCH, query)
        self.tab.wait_for_selector(".search-summary:not(:empty)")
        return self.tab.locator("#search-results li > a")


@pytest.fixture(scope="session")
def book():
    return Book()


@pytest.fixture(scope="module")
def chromium(book):
    with check.open_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def readers(chromium):
    """Makes a `Reader` with a given screen. A script's error fails the module's last test."""
    errors = []

    def reader(screen="laptop", **options):
        tab = chromium.new_page(viewport=SCREENS[screen], offline=True, **options)
        tab.on("pageerror", lambda error: errors.append(error.message))
        return Reader(tab)

    yield reader
    assert not errors


@pytest.fixture(scope="module")
def reader(readers):
    return readers()
