"""Statements, boxes and figures have permanent links, and mentions lead to them."""

import pytest
from bs4 import BeautifulSoup

pytestmark = pytest.mark.slow


def article(site, name):
    text = (site / "chapters" / f"{name}.html").read_text(encoding="utf-8")
    return BeautifulSoup(text, "html.parser").article


def links(node):
    return [(link.text, link["href"]) for link in node.select("a.reference")]


@pytest.mark.parametrize("name", ["theorem-3-4", "best-exponent"])
def test_box_shows_its_permanent_link(site, name):
    assert article(site, "01-roots").select_one(f'.book-box#{name} a[href="#{name}"]').text


def test_links_reach_places_in_other_pages(site):
    page = article(site, "index")
    assert {
        "the box": "01-roots.html#best-exponent",
        "the figure": "01-roots.html#fig-root-decay",
        "the theorem": "01-roots.html#theorem-3-4",
        "the proof": "01-roots.html#the-paper-s-proof",
        "the row": "ledger.html#row-theorem-3-4",
        "a box not built": "03-absent.html",
    }.items() <= dict(links(page)).items()
    assert "a figure not built" in page.text
    assert article(site, "01-roots").select_one("#the-papers-proof")


def test_mentions_are_linked_unless_they_belong_to_another_work(site):
    box = article(site, "01-roots").select_one("#best-exponent")
    assert [(link.text, link["href"]) for link in box.select("a.book-mention")] == [
        ("Lemmas B.6", "ledger.html#lemma-b-6"),
        ("B.10", "ledger.html#lemma-b-10"),
        ("B.11", "ledger.html#lemma-b-11"),
        ("Theorem 3.4", "#theorem-3-4"),
    ]
    assert box.select("a.book-mention")[-1].next_sibling.next_sibling.text.startswith("Cole")


def test_ledger_row_leads_to_the_ledgers_box_or_to_itself(site):
    page = article(site, "ledger")
    assert links(page.select_one("#row-theorem-3-4")) == [("Theorem 3.4", "#theorem-3-4")]
    assert "Any layer" in page.select_one("details#theorem-3-4").text
    assert links(page.select_one("#row-lemma-b-6 > td#lemma-b-6")) == [("Lemma B.6", "#lemma-b-6")]


def test_consecutive_folded_cells_share_one_fold(site):
    fold, solution = article(site, "01-roots").select("details.book-code")
    assert solution.summary.text == "The solution's program"
    assert solution.select_one(".output").text.strip() == "solved -0.5"
    assert len(fold.select(".cell")) == 2
    assert "book.figure(" in fold.select_one("#code-root-decay").text
    assert not fold.select("figure, table, .output")


def test_manual_links_to_the_changelog(site):
    citing = BeautifulSoup((site / "docs/citing.html").read_text("utf-8"), "html.parser")
    assert links(citing.article) == [("the changes", "../CHANGELOG.html#upgrading")]
    assert 'id="upgrading"' in (site / "CHANGELOG.html").read_text("utf-8")


def test_names_in_code_and_notation_link_to_the_api(site):
    code = article(site, "01-roots").select("pre a")
    assert [(link.text, link["href"]) for link in code] == [
        ("mf.w1", "api.html#mfcore.w1"),
        ("precise.w1", "api.html#mfstudies.precise.w1"),
    ]
    assert links(article(site, "notation")) == [
        ("mf.w1(a, b)", "api.html#mfcore.w1"),
        ("w1", "api.html#mfcore.w1"),
        ("agrees", "api.html#mfcore.Slope.agrees"),
    ]


def test_api_tells_namesakes_apart_and_numbers_no_fields(site):
    page = article(site, "api")
    assert page.find(id="mfstudies.precise.w1").text.strip().startswith("mfstudies.precise.w1(")
    assert "Alias for field" not in page.text
