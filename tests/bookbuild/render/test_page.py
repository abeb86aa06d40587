"""The order of a chapter's page."""

from nbformat import v4

from bookbuild.record import Record
from bookbuild.render.page import chapter_page

FIGURE = v4.new_output(
    "display_data", {"text/plain": ""}, metadata={"bookbuild": {"kind": "figure", "id": "first"}}
)


def order_of(words, outputs):
    """These words, in the order in which the page has them."""
    cells = [
        v4.new_markdown_cell("# Title\n\nQuestion."),
        v4.new_code_cell("experiment()"),
        v4.new_code_cell("drawing()", outputs=outputs, metadata={"tags": ["draw", "hide-input"]}),
        v4.new_markdown_cell("Comment.\n\n(result)=\n## Result"),
    ]
    page = chapter_page(v4.new_notebook(cells=cells), Record("01-a"), str)
    text = "\n".join(cell.source for cell in page.cells)
    return sorted(words, key=text.index)


def test_the_opening_picture_and_its_text_come_before_their_code():
    words = ["Question", "{book-figure}", "Comment", "experiment()", "drawing()", "(result)=\n##"]
    assert order_of(reversed(words), [FIGURE]) == words


def test_an_opening_without_a_picture_keeps_its_order():
    words = ["Question", "experiment()", "Drawing code", "drawing()", "Comment", "(result)=\n##"]
    assert order_of(reversed(words), []) == words
