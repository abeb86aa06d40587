"""Finding things: by the search, in the gallery, from the API to the code, and a chapter's code."""

import re

import pytest

GALLERY = "chapters/gallery.html"
SHOWN = """cards => cards.filter((card) => card.offsetHeight)
                         .map((card) => card.querySelector("a").hash.replace("#fig-", ""))"""
CLEAR = "form => { form.reset(); form.dispatchEvent(new Event('input')); }"


@pytest.mark.parametrize(
    ("title", "place", "queries"),
    [
        ("Lemma B.6", "13-ledger.html#lemma-b-6", ["lemma B6", "b.6", "Lem. B 6", "LemmaB.6"]),
        ("Lemma B.1", "13-ledger.html#lemma-b-1", ["lemma b1"]),
        ("Theorem 3.9", "08-cross-regularity.html#theorem-3-9", ["Theorem 3.9.", "thm 3,9"]),
        ("Theorem 3.10", "09-cross-sampling.html#theorem-3-10", ['"theorem3.10 (ii)"']),
        (
            "Proof of Theorem 3.4",
            "04-holder.html#the-paper-s-proof",
            ["proof of theorem 3.4", "Theorem 3.4 proof", "proof 3.4"],
        ),
    ],
)
def test_first_hit_is_the_statement_or_its_proof(reader, title, place, queries):
    for query in queries:
        first = reader.search(query).first
        assert first.get_attribute("href") == f"chapters/{place}", query
        assert first.inner_text().startswith(title), query


@pytest.mark.parametrize(
    ("query", "name"),
    [("Figure 4.2", "Figure 4.2"), ("fig. 3.4", "Figure 3.4"), ("fig12-1", "Figure 12.1")],
)
def test_first_hit_is_the_figure_with_that_number(reader, query, name):
    seen = reader.follow(reader.search(query).first)
    assert seen["at_top"] and f"{name} " in seen["text"]


def test_number_that_the_book_lacks_finds_nothing(reader):
    assert not reader.search("Figure 4.99").count() and not reader.search("Lemma B.99").count()


def pages_found(reader, query):
    links = reader.search(query).evaluate_all("all => all.map((a) => a.getAttribute('href'))")
    return [link.partition(".html")[0] for link in links]


@pytest.mark.parametrize("query", ["install", "cache"])
def test_folded_boilerplate_is_not_searched(reader, query):
    pages = pages_found(reader, query)
    assert not re.match(r"chapters/\d", pages[0])
    assert len({page for page in pages if re.match(r"chapters/\d", page)}) <= 3


def test_accents_do_not_matter(reader):
    assert pages_found(reader, "Peyré") == pages_found(reader, "Peyre") != []
    for query in ("Holder", "Hölder"):
        assert pages_found(reader, query)[0] == "chapters/04-holder"


def test_every_chapter_is_found_by_its_number(book, reader):
    for page in book.chapters():
        number = int(page.removeprefix("chapters/")[:2])
        assert pages_found(reader, f"chapter {number}")[0] == page.removesuffix(".html")


def test_every_function_is_found_first_by_its_name(book, reader):
    entries = book.article("chapters/api.html").select("dl.function > dt, dl.class > dt")
    names = sorted({entry["id"].rpartition(".")[2] for entry in entries})
    tab = reader.open("search.html")
    tab.evaluate("MathJax.typesetPromise = null")  # to save time
    for name in names:
        first = reader.search(name).first.get_attribute("href")
        assert first.startswith("chapters/api.html#") and first.endswith(f".{name}"), name
    tab.reload()


def test_api_entry_leads_to_its_code_without_a_network(reader):
    tab = reader.open("chapters/api.html")
    seen = reader.follow(tab.locator('[id="mfcore.w1"]').get_by_text("[source]"))
    assert seen["at_top"] and "def w1(" in seen["text"] and "return" in seen["text"]


def test_every_function_and_class_has_a_link_to_its_code(book):
    entries = book.article("chapters/api.html").select("dl.function > dt, dl.class > dt")
    assert len(entries) > 50
    assert not [entry["id"] for entry in entries if not entry.select(".viewcode-link")]


@pytest.fixture
def gallery(reader):
    """The gallery with no filter. It is slow to load, so a tab that shows it is only cleared."""
    if GALLERY not in reader.tab.url:
        return reader.open(GALLERY)
    reader.tab.locator(".book-filter").evaluate(CLEAR)
    return reader.tab


def shown(tab):
    return set(tab.eval_on_selector_all(".book-thumbnail", SHOWN))


def test_gallery_lists_everything_under_its_contents_without_javascript(book, readers):
    tab = readers(java_script_enabled=False).tab
    tab.goto((book.folder / GALLERY).as_uri())
    assert shown(tab) == {figure["id"] for figure in book.figures}
    entries = tab.locator(".book-gallery-contents a")
    assert entries.count() == len({figure["chapter"] for figure in book.figures})
    assert entries.last.bounding_box()["y"] < 780 and not tab.locator("article form").count()


def test_contents_lead_to_a_chapters_figures(reader):
    link = reader.open(GALLERY).locator('.book-gallery-contents a[href*="07-"]')
    seen = reader.follow(link)
    assert seen["at_top"] and seen["text"].startswith("7. ") and "Figure 7.1." in seen["text"]


def test_gallery_filters_by_kind(book, gallery):
    landing = book.article("chapters/index.html").select(".book-card-picture > a")
    for kind, expected in {
        "Live": {figure["id"] for figure in book.figures if "chart" in figure["files"]},
        "With a slide": {figure["id"] for figure in book.figures if "slide-pdf" in figure["files"]},
        "Headline": {link["href"].split("#fig-")[1] for link in landing},
    }.items():
        gallery.get_by_label("Kind").select_option(label=kind)
        assert shown(gallery) == expected and len(expected) >= 4, kind


@pytest.mark.parametrize("name", ["Theorem 3.4", "Proposition 3.8", "Lemma B.6"])
def test_gallery_filters_by_statement(book, gallery, name):
    gallery.get_by_label("Statement", exact=False).first.select_option(name)
    results = {figure["id"]: figure["result"].replace(",", " ").split() for figure in book.figures}
    assert shown(gallery) == {id for id, words in results.items() if name.split()[1] in words}


def test_gallery_filters_by_words_and_keeps_the_filter_on_going_back(book, reader, gallery):
    words = gallery.get_by_role("searchbox", name="Words")
    words.fill("HÖLDER modulus")
    assert "holder-modulus" in shown(gallery)
    words.fill("zebra")
    assert gallery.get_by_text(f"Showing 0 of {len(book.figures)} figures").is_visible()
    assert not gallery.locator("article :is(h2, .book-gallery-contents a) >> visible=true").count()
    words.fill("sampling rates")
    found = shown(gallery)
    assert gallery.eval_on_selector_all(".book-thumbnail", SHOWN)[0] == "sampling-rates"
    assert len(found) < len(book.figures) / 2
    reader.follow(gallery.locator('.book-card-picture a[href$="#fig-sampling-rates"]'))
    gallery.go_back()
    assert words.input_value() == "sampling rates" and shown(gallery) == found


@pytest.mark.parametrize(
    ("words", "chapter"),
    [
        ("error against number of tokens for cross-attention", "09-cross-sampling"),
        ("language model", "15-attention-sinks"),
        ("encoder", "12-trained-model"),
        ("chapter 7", "07-sampling-rates"),
    ],
)
def test_gallery_puts_the_figure_that_matches_best_first(book, gallery, words, chapter):
    gallery.get_by_role("searchbox", name="Words").fill(words)
    chapters = {figure["id"]: figure["chapter"] for figure in book.figures}
    ranked = gallery.eval_on_selector_all(".book-thumbnail", SHOWN)
    assert chapters[ranked[0]] == chapter
    assert len(ranked) < len(book.figures) / 2


@pytest.mark.parametrize(
    ("typed", "tex"), [("κ", r"\\kappa"), ("W1", r"W\}?_1"), ("W₁", r"W\}?_1")]
)
def test_gallery_finds_a_symbol_in_the_captions(book, gallery, typed, tex):
    gallery.get_by_role("searchbox", name="Words").fill(typed)
    expected = {figure["id"] for figure in book.figures if re.search(tex, figure["caption"])}
    assert len(expected) > 1 and expected <= shown(gallery)
    assert len(shown(gallery)) < len(book.figures)


def test_back_within_the_gallery_restores_the_filter_that_the_address_shows(book, reader):
    tab = reader.open(f"{GALLERY}?kind=live")
    live = shown(tab)
    reader.follow(tab.locator(".book-gallery-contents a >> visible=true").last)
    tab.get_by_label("Kind").select_option(label="Any")
    tab.get_by_role("searchbox", name="Words").fill("modulus")
    assert shown(tab) != live
    tab.go_back()
    assert tab.url.endswith("?kind=live")
    assert tab.get_by_role("searchbox", name="Words").input_value() == ""
    assert shown(tab) == live


def test_no_chapter_stacks_its_folds_of_code(book):
    for page in book.chapters():
        stacked = book.article(page).select(".book-code + .book-code")
        assert all(
            f.select(".tag_solution") or f.find_previous(class_="tag_solution") for f in stacked
        ), page


def test_largest_notebook_is_saved_whole_from_the_folder(book, reader):
    notebook = max(book.folder.glob("notebooks/*.ipynb"), key=lambda path: path.stat().st_size)
    tab = reader.open(f"chapters/{notebook.stem}.html")
    with tab.expect_download() as saving:
        tab.get_by_text("Download the notebook").first.click()
    assert saving.value.suggested_filename == notebook.name
    assert saving.value.path().read_bytes() == notebook.read_bytes()
