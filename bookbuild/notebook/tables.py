"""A chapter's tables: the meanings of their columns, their CSV files and their Markdown."""

import math
import numbers
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pandas import NA, DataFrame

from bookbuild.errors import FigureError
from bookbuild.text import literal, one_line, spans

_EMPTY = "–"
# A number of a size between these is written out, and any other with a power of ten.
_SMALLEST_PLAIN = 1e-3
_LARGEST_PLAIN = 1e6


def with_index(frame: DataFrame) -> DataFrame:
    """A named index is data; an unnamed one is only row numbers."""
    return frame.reset_index() if any(frame.index.names) else frame


def meanings(frame: DataFrame, columns: Mapping[str, str] | None, what: str) -> dict[str, str]:
    """The meaning of each column, in the order given; by default, those that it carries.

    A table from `mfcore.figures.tidy` carries them in its ``attrs``.
    """
    given = frame.attrs if columns is None else columns
    described = {str(name): one_line(str(text)) for name, text in given.items()}
    names = [str(name) for name in frame.columns]

    missing = [name for name in names if not described.get(name)]
    if missing:
        raise FigureError(
            f"{what}: columns does not say what {missing} mean. "
            f'Describe every column, as in columns={{"{missing[0]}": "what it holds"}}.'
        )
    extra = [name for name in described if name not in names]
    if extra:
        raise FigureError(f"{what}: columns describes {extra}, but the table has only {names}")
    return described


def ordered(frame: DataFrame, names: Iterable[str]) -> DataFrame:
    """The frame with these columns first, in this order."""
    places = {str(name): place for place, name in enumerate(names)}
    return frame[sorted(frame.columns, key=lambda name: places.get(str(name), len(places)))]


def write_csv(frame: DataFrame, path: Path) -> None:
    """Write the frame with every digit of its numbers."""
    with_index(frame).to_csv(path, index=False, lineterminator="\n", encoding="utf-8")


def markdown(frame: DataFrame) -> str:
    """The frame as a Markdown table, with numeric columns aligned right."""
    alignments = ["---:" if dtype.kind in "iuf" else ":---" for dtype in frame.dtypes]
    lines = [_line(map(_cell, frame.columns)), _line(alignments)]
    for row in frame.itertuples(index=False):
        lines.append(_line(map(_cell, row)))
    return "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def _cell(item: Any) -> str:
    if item is None or item is NA:
        return _EMPTY
    if isinstance(item, bool | np.bool_):
        return "yes" if item else "no"
    if isinstance(item, numbers.Real) and not isinstance(item, numbers.Integral):
        return _number(float(item))
    parts = spans(one_line(str(item)))
    return "".join(_without_bars(kind, content) for kind, content in parts)


def _without_bars(kind: str, content: str) -> str:
    """A vertical bar would end the cell, so maths spells it out and text escapes it."""
    if kind == "math":
        spelt = content.replace(r"\|", r"\Vert ").replace("|", r"\vert ")
        return f"${spelt}$".replace(" $", "{}$")  # after a space, a dollar does not end the maths
    if kind == "code":
        return literal(content).replace("|", r"\|")
    return re.sub(r"\\?\|", r"\\|", content)


def _number(x: float) -> str:
    """Three significant digits."""
    if math.isnan(x):
        return _EMPTY
    if math.isinf(x):
        return r"$\infty$" if x > 0 else r"$-\infty$"
    if x == 0:
        return "0"  # also for a negative zero

    rounded = float(f"{x:.3g}")
    if not _SMALLEST_PLAIN <= abs(rounded) < _LARGEST_PLAIN:
        mantissa, exponent = f"{x:.2e}".split("e")
        return rf"${mantissa} \times 10^{{{int(exponent)}}}$"
    # Trailing zeros, as in 0.500, show that a number was rounded. From 100 up there are none.
    keeps_zeros = rounded != x and abs(rounded) < 100
    text = f"{x:#.3g}" if keeps_zeros else f"{rounded:g}"
    return text.replace("-", "−")
