"""A figure at the width of a journal's column."""

import io

import pypdf
import pytest
from matplotlib.figure import Figure

from bookbuild.errors import FigureError
from bookbuild.notebook import column


def page_of(figure):
    content = column.render(figure, "pdf", 3.3, 300, "Not the published figure.")
    return pypdf.PdfReader(io.BytesIO(content)).pages[0]


@pytest.mark.parametrize("shape", [(2, 2), (2, 3)])
def test_a_stack_of_square_panels_fits_a_page(shape):
    figure = Figure(figsize=(6.6, 6.6), layout="constrained")
    for ax in figure.subplots(*shape).flat:
        ax.set_box_aspect(1)
    box = page_of(figure).mediabox
    assert box.width == pytest.approx(3.3 * 72)
    assert 7 * 72 < box.height <= 9 * 72


def test_type_keeps_its_size_when_a_title_overhangs():
    figure = Figure(figsize=(4, 2), layout="constrained")
    ax = figure.subplots()
    ax.set_title("A title that is wider than the whole of its figure is", size=14)
    ax.text(0.5, 0.5, "small", size=4)
    sizes = []

    def note(text, page_matrix, text_matrix, font, size):
        if text.strip():
            sizes.append(size * page_matrix[0])

    page_of(figure).extract_text(visitor_text=note)
    assert 7 <= min(sizes) < 7.5


def test_a_line_that_cannot_fit_is_refused():
    figure = Figure(figsize=(4, 2))
    figure.suptitle("long " * 60)
    with pytest.raises(FigureError, match="does not fit in 3.3 inches at 7 points"):
        page_of(figure)
