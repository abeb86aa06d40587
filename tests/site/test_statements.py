"""A link to one of the paper's statements shows that statement."""

import re

import pytest

from mfstudies.ledger import STATEMENTS

LEDGER = "chapters/13-ledger.html"
NAMES = {
    f"{s.kind}-{number}".lower().replace(".", "-"): f"{s.kind} {number}"
    for number, s in STATEMENTS.items()
}


def assert_shows(seen, name):
    assert name in seen.pop("text").splitlines()[0]
    assert seen == {"at_top": True, "marked": True, "typeset": True}, name


def test_ledger_writes_out_each_statement_folded_with_its_verdict_and_chapter(book):
    ledger = book.article(LEDGER)
    for anchor, name in NAMES.items():
        box = ledger.select_one(f"details.book-paper#{anchor}:not([open])")
        assert box and box.summary.text.split()[1:3] == name.split(), name
        assert box.select(".math") and "Verdict" in box.text, name
        assert any(a["href"].split("#")[0] in map(_file, book.chapters()) for a in box("a")), name


def _file(page):
    return page.removeprefix("chapters/")


def test_each_row_of_the_ledger_opens_its_statement(book, reader):
    tab = reader.open(LEDGER)
    tab.add_style_tag(content=":root { scroll-behavior: auto !important }")  # to save time
    for anchor, name in NAMES.items():
        tab.eval_on_selector(f"#row-{anchor} td:first-child a", "link => link.click()")
        seen = tab.evaluate(book.arrival)
        assert "Verdict" in seen["text"], name
        assert_shows(seen, name)


def test_every_mention_leads_to_a_box_that_bears_its_number(book):
    articles = {_file(page): book.article(page) for page in book.chapters()}
    mentions = [(page, a) for page, text in articles.items() for a in text.select("a.book-mention")]
    assert len(mentions) > 92
    places = {(a["href"].split("#")[0] or page, a["href"].split("#")[1]) for page, a in mentions}
    for page, anchor in places:
        assert NAMES[anchor] in articles[page].select_one(f"#{anchor} > .book-box-title").text


@pytest.mark.parametrize("screen", ["phone", "laptop"])
@pytest.mark.parametrize(
    ("page", "anchor"),
    [("06-empirical-tails", "lemma-b-6"), ("00-tour", "lemma-b-20"), ("index", "theorem-3-7")],
)
def test_link_from_another_page_lands_once_the_maths_is_typeset(readers, screen, page, anchor):
    reader = readers(screen)
    tab = reader.open(f"chapters/{page}.html")
    link = tab.locator(f'article a[href$=".html#{anchor}"] >> visible=true').first
    assert_shows(reader.follow(link), NAMES[anchor])
    tab.close()


def test_tours_map_leads_to_the_result_that_each_cell_names(book):
    cells = book.article("chapters/00-tour.html").select("#a-map-of-the-proofs td:has(a)")
    assert len(cells) >= 14
    for cell in cells:
        for link in cell("a"):
            assert re.search(r"#(?!correction)\w", link["href"]), link
        mention = cell.select_one("a.book-mention")
        if mention:
            # The statement itself, or the proof in the chapter that states it
            page, anchor = cell.a["href"].split("#")
            its_page, statement = mention["href"].split("#")
            assert page == its_page and anchor in (statement, "the-paper-s-proof"), cell.text


def test_statements_box_defines_the_symbols_that_its_section_introduces(book):
    """A link shows the box alone, and the text above it is out of sight."""
    symbol = r"(?<![\w\\^_{])((?:\\[A-Za-z]+|[a-z])(?:_\w|_\{[\w,]+\})?)\s*&?="
    checked = 0
    for page in set(book.chapters()) - {LEDGER}:
        for box in book.article(page).select("div.book-paper[id]"):
            above = box.find_previous_siblings("div", class_="math")
            introduced = set(re.findall(symbol, " ".join(formula.text for formula in above)))
            formulas = " ".join(formula.text for formula in box.select(".math"))
            words = " ".join(box.text.split())
            for name in introduced - {"h"}:  # the index of a sum over heads
                if re.search(rf"(?<![\w\\]){re.escape(name)}(?![A-Za-z_])", formulas):
                    checked += 1
                    defined = name in re.findall(symbol, formulas)
                    assert defined or rf"Write \({name}\) for" in words, (page, box["id"], name)
    assert checked >= 3


@pytest.mark.parametrize("scrolls_on", [False, True])
def test_slow_load_lands_on_the_anchor_unless_the_reader_has_scrolled_on(book, readers, scrolls_on):
    reader = readers()
    tab, held = reader.tab, []
    tab.route("**/tex-svg-full.js*", lambda route: held.append(route))
    tab.goto(
        f"{book.folder.as_uri()}/chapters/08-cross-regularity.html#theorem-3-9", wait_until="commit"
    )
    tab.wait_for_function("document.readyState !== 'loading' && scrollY > 0")
    if scrolls_on:
        start = tab.evaluate("scrollY")
        tab.mouse.move(600, 400)
        tab.mouse.wheel(0, 2000)
        tab.wait_for_function(f"scrollY > {start + 1900}")
    assert not tab.locator("mjx-container").count()
    held[0].continue_()
    tab.wait_for_load_state()
    assert reader.arrival()["at_top"] != scrolls_on
    tab.close()


def test_search_lands_on_a_folded_statement(reader):
    seen = reader.follow(reader.search("lemma B6").first)
    assert "Verdict" in seen["text"]
    assert_shows(seen, "Lemma B.6")


def test_address_of_a_row_marks_the_row(reader):
    reader.open(f"{LEDGER}#row-lemma-b-12")
    assert_shows(reader.arrival(), "Lemma B.12")
