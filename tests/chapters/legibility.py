"""Saves a chapter's figures at a column's width, inside its kernel, and looks at each page."""

import itertools
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
from IPython import get_ipython
from matplotlib.text import Text

from bookbuild.notebook import outputs

WIDTH = 3.3  # inches
DPI = 130


def faults(id):
    """Save a figure, and list what is wrong with the page."""
    book = get_ipython().user_ns["book"]
    found = faults_of(lambda: book.save(id, f"{id}.png", width=WIDTH, dpi=DPI), f"{id}.png")
    return [f"{id}: {fault}" for fault in found]


def faults_of(save, path):
    drawn, pages = {}, []
    draw, image = Text.draw, outputs.image

    def spy_on_text(text, renderer):
        draw(text, renderer)
        if pages and text.get_visible() and text.get_text().strip():
            box = Text.get_window_extent(text, renderer).padded(-0.02 * renderer.dpi)
            drawn[text] = box

    def spy_on_page(figure, kind, page, *rest, **options):
        pages.append(page)
        return image(figure, kind, page, *rest, **options)

    with (
        mock.patch.object(Text, "draw", spy_on_text),
        mock.patch.object(outputs, "image", spy_on_page),
    ):
        save()
    pixels = plt.imread(path)
    found = ["it is blank"] if np.mean(pixels[..., :3] < 0.9) < 0.01 else []
    if len(pixels) > 9 * DPI:
        found.append(f"it is {len(pixels) / DPI:.1f} inches tall")
    sizes = {text.get_text(): text.get_fontsize() * WIDTH / pages[-1].width for text in drawn}
    found += [f"{words!r} has {size:.1f} pt" for words, size in sizes.items() if size < 7]
    level = [text for text in drawn if text.get_rotation() % 90 == 0]
    for a, b in itertools.combinations(level, 2):
        if drawn[a].overlaps(drawn[b]):
            found.append(f"{a.get_text()!r} overlaps {b.get_text()!r}")
    return found
