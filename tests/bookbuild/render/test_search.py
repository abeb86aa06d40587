"""Search, as a reader uses it: from the site's folder, in a browser."""

import pytest

pytestmark = pytest.mark.slow

# As if the query were in the address, without the cost of loading the page for each.
SEARCH = """(query) => {
  document.getElementById("search-results").replaceChildren();
  Search.performSearch(query);
}"""


@pytest.fixture(scope="module")
def search(site, browser):
    with browser.new_context() as context:
        tab = context.new_page()
        tab.set_default_timeout(120_000)  # for a busy machine

        def results(query):
            if not tab.url.endswith("search.html"):
                tab.goto((site / "search.html").as_uri())
            tab.evaluate(SEARCH, query)
            tab.wait_for_selector("#search-results .search-summary:not(:empty)")
            return tab.locator("#search-results li")

        yield results


def places(results):
    return [link.get_attribute("href") for link in results.locator("> a").all()]


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("Theorem 3.4", "01-roots.html#theorem-3-4"),
        ("3.4", "01-roots.html#theorem-3-4"),
        ("lemma b.6", "ledger.html#row-lemma-b-6"),
        ("B.10", "ledger.html#lemma-b-10"),
        ("Figure 1.1", "01-roots.html#fig-root-decay"),
        ("proof of thm 3.4", "01-roots.html#the-paper-s-proof"),
        ("the best exponent", "01-roots.html#best-exponent"),
        ("κ", "notation.html#symbol-kappa"),
        (r"\kappa", "notation.html#symbol-kappa"),
        ("γ", "notation.html#symbol-gamma"),
        ("Γ", "notation.html#symbol-gamma-mu-x"),
        ("β", "notation.html#symbol-sg-alpha-beta"),
        ("W₁", "notation.html#symbol-w-1"),
        ("mf.w1", "api.html#mfcore.w1"),
        ("w1", "api.html#mfcore.w1"),
        ("precise.w1", "api.html#mfstudies.precise.w1"),
        ("agrees", "api.html#mfcore.Slope.agrees"),
        ("chapter 3", "03-absent.html#depth"),
        ("logarithms", "01-roots.html#exercises"),
        ("logaritms", "01-roots.html#exercises"),
        ("find the slope by a logarithm", "01-roots.html#exercises"),
    ],
)
def test_first_hit_is_the_definition(search, query, place):
    assert places(search(query))[0] == f"chapters/{place}"


def test_statement_is_followed_by_its_mentions_and_an_unknown_one_finds_nothing(search):
    assert [place.split("#")[0] for place in places(search("Lemma B.11"))] == [
        "chapters/ledger.html",
        "chapters/01-roots.html",
    ]
    assert places(search("Theorem 8.88")) == []
    assert places(search("Lemma B.1")) == []


@pytest.mark.parametrize("query", ["Peyré", "peyre"])
def test_accents_do_not_matter(search, query):
    assert "CHANGELOG.html#upgrading" in places(search(query))


def test_code_is_found_only_where_it_is_shown(search):
    assert search("eighty").locator(".highlighted").all_inner_texts() == ["eighty"]
    assert places(search("subplots")) == []


def test_hit_opens_at_the_statement(search):
    results = search("Theorem 3.4")
    results.locator("> a").first.click()
    results.page.wait_for_function(
        "Math.abs(document.querySelector('#theorem-3-4')?.getBoundingClientRect().top - 60) < 60"
    )


def test_excerpts_are_typeset(search):
    first = search("B.6").first
    first.locator("mjx-container").wait_for()
    assert "A moment is at most" in first.inner_text()
    assert "\\" not in first.inner_text()
