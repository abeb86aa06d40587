"""A figure as a file of a given width, laid out anew so that its type stays legible."""

import copy
import io
import re
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from bookbuild.notebook import outputs

SMALLEST = 7.0  # points, on the saved page
DPI = 300
_STACKED = 4.5  # inches: the width at which a column of panels is drawn, before it is scaled


def render(figure: Figure, kind: str, width: float | None, label: str, adapted: str) -> bytes:
    """The content of a PDF, SVG or PNG file, with the notice that `outputs.stamp` gives it."""
    figure = copy.deepcopy(figure) if width is None else arranged(figure, width)
    smallest = 0.0 if width is None else _smallest(figure, width)
    outputs.stamp(figure, label, adapted, max(8.0, smallest))
    box = outputs.lay_out(figure)
    scale = 1.0 if width is None else width / box.width
    options = {"pil_kwargs": {"dpi": (DPI, DPI)}} if kind == "png" else {}
    content = outputs.image(figure, kind, box, DPI * scale if kind == "png" else DPI, **options)
    if kind == "svg":
        size = b'width="%.2fpt" height="%.2fpt"' % tuple(72 * scale * side for side in box.size)
        return re.sub(rb'width="[\d.]+pt" height="[\d.]+pt"', size, content, count=1)
    if kind == "pdf":
        from pypdf import PdfWriter

        writer, buffer = PdfWriter(clone_from=io.BytesIO(content)), io.BytesIO()
        writer.pages[0].scale_by(scale)
        writer.write(buffer)
        return buffer.getvalue()
    return content


def arranged(figure: Figure, width: float) -> Figure:
    """A copy that can be scaled to ``width`` inches: in a narrow space its panels are stacked."""
    figure = copy.deepcopy(figure)
    figure.set_layout_engine("constrained")
    narrow = width < 0.7 * figure.get_figwidth() and figure.get_figwidth() > 5
    if narrow:
        _stack(figure)
    smallest = _smallest(figure, width)
    for text in figure.findobj(Text):
        text.set_fontsize(max(smallest, float(text.get_fontsize())))
    for legend in list(figure.legends):
        _reflow(figure, legend)
    return figure


def _smallest(figure: Figure, width: float) -> float:
    """The size of type that scaling to ``width``, margins included, turns into `SMALLEST`."""
    return SMALLEST * (figure.get_figwidth() + 0.15) / width


def _stack(figure: Figure) -> None:
    """Put the panels one under another, each with the labels that it shared with a neighbour."""
    places = {ax: spec for ax in figure.axes if (spec := ax.get_subplotspec())}
    order = list(dict.fromkeys(places.values()))  # twin axes have one place
    if not any(place.colspan.start for place in order):
        return
    rows = max(place.rowspan.stop for place in order)
    figure.set_size_inches(_STACKED, 0.9 * figure.get_figheight() / rows * len(order))
    grid = figure.add_gridspec(len(order), 1)
    for ax, place in places.items():
        ax.set_subplotspec(grid[order.index(place)])
        if list(places.values()).count(place) == 1:
            _label(ax)


def _label(ax: Axes) -> None:
    for axis, shared, side in (
        ("x", ax.get_shared_x_axes(), "labelbottom"),
        ("y", ax.get_shared_y_axes(), "labelleft"),
    ):
        if len(siblings := shared.get_siblings(ax)) > 1:
            labels = [getattr(other, f"get_{axis}label")() for other in (ax, *siblings)]
            ax.set(**{f"{axis}label": next(filter(None, labels), "")})
            ax.tick_params(**{side: True})  # type: ignore[arg-type]


def _reflow(figure: Figure, legend: Legend) -> None:
    """Put a legend of the whole figure under it, in as many columns as fit."""
    labels = [text.get_text() for text in legend.texts]
    handles: dict[str, Any] = dict(zip(labels, legend.legend_handles, strict=True))
    for ax in figure.axes:  # a legend keeps only the lines of a series with error bars
        handles |= {str(c.get_label()): c for c in ax.containers}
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
        if legend.get_window_extent().width < 0.97 * figure.bbox.width:
            break
