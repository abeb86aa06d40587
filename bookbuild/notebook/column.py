"""A figure as a file of a given width, laid out anew so that its type stays legible.

This is how `Chapter.save` fits a figure into a journal's column. The figure is drawn at its own
size, with its small type enlarged, and the file is then scaled.
"""

import io
import re
from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from bookbuild.errors import FigureError
from bookbuild.notebook import outputs

SMALLEST = 7.0  # points: the smallest type on the saved page

_POINTS_PER_INCH = 72
_OVERHANG = 0.15  # inches by which the page, with its margins, may be wider than the figure
_TRIES = 4  # larger type can overhang further, and then needs to be larger still
# Panels are stacked if the figure is wider than one panel, and would shrink below this fraction.
_ONE_PANEL = 5  # inches
_LEAST_SCALE = 0.7
# A stack is drawn this wide, and each of its panels at this fraction of its former height.
_STACK_WIDTH = 4.5  # inches
_STACKED_HEIGHT = 0.9
_TALLEST_STACK = 8.5  # inches on the saved page, so that it fits in 9 with its footnote
_WIDEST_LEGEND = 0.97  # as a fraction of the figure's width


def render(figure: Figure, kind: str, width: float | None, dpi: float, notice: str) -> bytes:
    """The content of a PDF, SVG or PNG file, with any notice as a footnote."""
    if width is None:
        figure = outputs.copy_of(figure)
        outputs.footnote(figure, notice)
        page = outputs.lay_out(figure)
    else:
        figure, page = _fitted(figure, width, notice)
    scale = 1.0 if width is None else width / page.width
    write = {"png": _scaled_png, "svg": _scaled_svg, "pdf": _scaled_pdf}[kind]
    return write(figure, page, scale, dpi)


def _fitted(original: Figure, width: float, notice: str) -> tuple[Figure, Bbox]:
    """A copy and its page, whose type is at least `SMALLEST` once the page is ``width`` wide."""
    overhang = _OVERHANG
    for _ in range(_TRIES):
        figure = _arranged(original, width)
        own_width = figure.get_figwidth()
        smallest = SMALLEST * (own_width + overhang) / width
        _enlarge_type(figure, smallest)
        outputs.footnote(figure, notice, max(outputs.NOTICE_SIZE, smallest))
        page = outputs.lay_out(figure)
        if page.width <= own_width + overhang:
            # Square panels leave room at the sides. It stays, or they would grow to fill it.
            return figure, page.padded(max(own_width - page.width, 0) / 2, 0)
        overhang = page.width - own_width + _OVERHANG
        if overhang > own_width / 2:  # the panels would be too small
            break
    raise FigureError(
        f"the figure's text does not fit in {width:g} inches at {SMALLEST:g} points. "
        "Shorten its longest line, or choose a larger width."
    )


def _arranged(figure: Figure, width: float) -> Figure:
    """A copy that can be scaled to ``width`` inches: in a narrow space its panels are stacked."""
    figure = outputs.copy_of(figure)
    figure.set_layout_engine("constrained")
    own_width = figure.get_figwidth()
    if own_width > _ONE_PANEL and width < _LEAST_SCALE * own_width:
        _stack(figure, tallest=_TALLEST_STACK * _STACK_WIDTH / width)
    return figure


def _enlarge_type(figure: Figure, smallest: float) -> None:
    for text in figure.findobj(Text):
        text.set_fontsize(max(smallest, float(text.get_fontsize())))
    for legend in list(figure.legends):
        _reflow(figure, legend)


def _scaled_png(figure: Figure, page: Bbox, scale: float, dpi: float) -> bytes:
    """The pixels are scaled, and the file still states ``dpi``."""
    return outputs.image(figure, "png", page, dpi * scale, pil_kwargs={"dpi": (dpi, dpi)})


def _scaled_svg(figure: Figure, page: Bbox, scale: float, dpi: float) -> bytes:
    content = outputs.image(figure, "svg", page, dpi)
    width = _POINTS_PER_INCH * scale * page.width
    height = _POINTS_PER_INCH * scale * page.height
    size = f'width="{width:.2f}pt" height="{height:.2f}pt"'.encode()
    return re.sub(rb'width="[\d.]+pt" height="[\d.]+pt"', size, content, count=1)


def _scaled_pdf(figure: Figure, page: Bbox, scale: float, dpi: float) -> bytes:
    from pypdf import PdfWriter

    content = outputs.image(figure, "pdf", page, dpi)
    writer = PdfWriter(clone_from=io.BytesIO(content))
    writer.pages[0].scale_by(scale)
    buffer = io.BytesIO()
    writer.write(buffer)
    return buffer.getvalue()


def _stack(figure: Figure, tallest: float) -> None:
    """Put the panels one under another, each with the labels that it shared with a neighbour."""
    panels: dict[SubplotSpec, list[Axes]] = {}  # twin axes have one place
    for ax in figure.axes:
        place = ax.get_subplotspec()
        if place is not None:
            panels.setdefault(place, []).append(ax)
    if all(place.colspan.start == 0 for place in panels):  # they are in one column already
        return

    rows = max(place.rowspan.stop for place in panels)
    panel_height = _STACKED_HEIGHT * figure.get_figheight() / rows
    figure.set_size_inches(_STACK_WIDTH, min(panel_height * len(panels), tallest))
    grid = figure.add_gridspec(len(panels), 1)
    for row, axes in enumerate(panels.values()):
        for ax in axes:
            ax.set_subplotspec(grid[row])
        if len(axes) == 1:
            _restore_labels(axes[0])


def _restore_labels(ax: Axes) -> None:
    """Of panels that share an axis, often only one labels it. In a stack each must."""
    sharing_x = ax.get_shared_x_axes().get_siblings(ax)
    if len(sharing_x) > 1:
        ax.set_xlabel(_first_label(other.get_xlabel() for other in [ax, *sharing_x]))
        ax.tick_params(labelbottom=True)
    sharing_y = ax.get_shared_y_axes().get_siblings(ax)
    if len(sharing_y) > 1:
        ax.set_ylabel(_first_label(other.get_ylabel() for other in [ax, *sharing_y]))
        ax.tick_params(labelleft=True)


def _first_label(labels: Iterable[str]) -> str:
    return next((label for label in labels if label), "")


def _reflow(figure: Figure, legend: Legend) -> None:
    """Put a legend of the whole figure under it, in as many columns as fit."""
    labels = [text.get_text() for text in legend.texts]
    handles: dict[str, Any] = dict(zip(labels, legend.legend_handles, strict=True))
    for ax in figure.axes:  # a legend keeps only the lines of a series with error bars
        for series in ax.containers:
            handles[str(series.get_label())] = series

    for ncols in range(len(labels), 0, -1):
        figure.legends.remove(legend)  # in a copy, legend.remove() would change the original
        legend = figure.legend(
            [handles[label] for label in labels],
            labels,
            loc="outside lower center",
            ncols=ncols,
            title=legend.get_title().get_text(),
            fontsize=legend.texts[0].get_fontsize(),
            handlelength=legend.handlelength,
            columnspacing=legend.columnspacing,
        )
        if legend.get_window_extent().width < _WIDEST_LEGEND * figure.bbox.width:
            break
