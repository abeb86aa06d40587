"""On a phone, with every fold open, each displayed formula and printed result is seen whole."""

import pytest

pytestmark = pytest.mark.slow

# A formula that is a little too wide shrinks to fit. One that must shrink further than this is
# hard to read, and needs a line break in its source.
LEAST_SCALE = 0.9
ROUND_OFF = 2  # pixels

FORMULAS = """() => {
  const formulas = [...document.querySelectorAll("article div.math")].map((box) => {
    const svg = box.querySelector("svg");
    return { box, svg, room: box.getBoundingClientRect(), shown: svg.getBoundingClientRect() };
  });
  for (const { svg } of formulas) svg.style.maxWidth = "none"; // to see its natural width
  return formulas.map(({ box, svg, room, shown }) => ({
    text: box.textContent.trim().slice(0, 60),
    hidden: Math.max(room.left - shown.left, shown.right - Math.min(room.right, innerWidth)),
    scale: shown.width / svg.getBoundingClientRect().width,
  }));
}"""

RESULTS = """() => [...document.querySelectorAll("article .cell_output pre")].map((box) => ({
  text: box.textContent.trim().slice(0, 60),
  hidden: box.scrollWidth - box.clientWidth,
}))"""

OPEN_FOLDS = "() => document.querySelectorAll('details').forEach((fold) => (fold.open = true))"


@pytest.fixture(scope="module")
def seen(book, readers):
    """The book's displayed formulas and printed results, each with its page."""
    reader = readers("phone")
    found = {"formulas": [], "results": []}
    for path in sorted([*book.folder.glob("chapters/*.html"), *book.folder.glob("docs/*.html")]):
        page = path.relative_to(book.folder).as_posix()
        if not book.article(page).select("div.math, .cell_output pre"):
            continue
        tab = reader.open(page)
        tab.evaluate(OPEN_FOLDS)
        found["results"] += [{"page": page, **each} for each in tab.evaluate(RESULTS)]
        found["formulas"] += [{"page": page, **each} for each in tab.evaluate(FORMULAS)]
    return found


def test_no_displayed_formula_is_cut(seen):
    assert len(seen["formulas"]) > 100
    assert not [formula for formula in seen["formulas"] if formula["hidden"] > ROUND_OFF]


def test_no_displayed_formula_shrinks_until_it_is_hard_to_read(seen):
    assert not [formula for formula in seen["formulas"] if not formula["scale"] >= LEAST_SCALE]


def test_printed_results_wrap(seen):
    assert len(seen["results"]) > 5
    assert not [result for result in seen["results"] if result["hidden"] > ROUND_OFF]
