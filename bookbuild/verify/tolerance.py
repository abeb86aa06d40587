"""Whether a table, or a value that the text quotes, is the published one up to its tolerance.

The excess of a value is its distance from the published one, as a multiple of what the tolerance
allows. So a value matches if its excess is at most 1.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
# A number within a text, but not the 6 of a name such as L6.
_MEASURED = re.compile(rf"(?<![\w.]){_NUMBER.pattern}")
# A cell with two numbers, as in "-0.22 ± 0.01" or "$0.3$ to $0.4$".
_ESTIMATE = re.compile(
    rf"\$?(?P<first>{_NUMBER.pattern})\$? (?P<link>±|to) \$?(?P<second>{_NUMBER.pattern})\$?"
)
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}\b)")
# Stored digits beyond those that the tolerance needs. Rounding then uses at most 5% of it.
_SPARE_DIGITS = 2

Rows = list[list[str]]  # the header comes first


@dataclass(frozen=True)
class _Cell:
    """One cell of a table, as it was published and as it is now."""

    row: int
    column: str
    was: str
    now: str
    excess: float


def compare_tables(old: Rows, new: Rows, rtol: float, atol: float) -> tuple[bool, str]:
    """Whether they match, and in words by how much."""
    header = old[0]
    if new[0] != header:
        return False, f"its columns are {new[0]}, published {header}"
    if len(new) != len(old):
        return False, f"it has {len(new) - 1} rows, published {len(old) - 1}"

    cells = []
    for row in range(1, len(old)):
        for column, was, now in zip(header, old[row], new[row], strict=True):
            cells.append(_Cell(row, column, was, now, _excess(was, now, rtol, atol)))
    if not cells:
        return True, "no rows, as published"

    stated = f"rtol {rtol:g}, atol {atol:g}"
    worst = max(cells, key=lambda cell: cell.excess)
    beyond = [cell for cell in cells if cell.excess > 1]
    if not beyond:
        return True, f"{len(cells)} values within {stated} (at most {worst.excess:.0%} of it)"
    return False, (
        f"{len(beyond)} of {len(cells)} values beyond {stated}; the worst is {worst.column} "
        f"in row {worst.row}: {worst.now or 'empty'}, published {worst.was or 'empty'}"
    )


def same_quote(published: Mapping[str, Any], text: str, number: float | None) -> bool:
    """Whether the text reads as published, or differs only by numbers within the tolerance."""
    rtol = published["rtol"]
    atol = published["atol"]
    if text == published["text"]:
        return True
    if number is not None and published["number"] is not None:
        return _excess(repr(published["number"]), repr(number), rtol, atol) <= 1

    was = _THOUSANDS_COMMA.sub("", _with_hyphens(published["text"]))
    now = _THOUSANDS_COMMA.sub("", _with_hyphens(text))
    has_same_words = _MEASURED.split(was) == _MEASURED.split(now)
    if not has_same_words:
        return False
    pairs = zip(_MEASURED.findall(was), _MEASURED.findall(now), strict=True)
    return all(_excess(old, new, rtol, atol) <= 1 for old, new in pairs)


def rounded(cell: str, rtol: float) -> str:
    """A number with two digits more than its tolerance needs. Anything else is left alone."""
    is_integer = cell.lstrip("-").isdigit()
    if rtol == 0 or is_integer or not _NUMBER.fullmatch(cell):
        return cell
    digits = math.ceil(-math.log10(rtol)) + _SPARE_DIGITS
    short = format(Decimal(cell), f".{digits}g")
    return min(cell, short, key=len)


def _excess(was: str, now: str, rtol: float, atol: float) -> float:
    """The excess of any cell. Text, infinities and gaps must be equal."""
    if _NUMBER.fullmatch(was) and _NUMBER.fullmatch(now):
        return _excess_of_number(was, now, rtol, atol)
    old = _ESTIMATE.fullmatch(_with_hyphens(was))
    new = _ESTIMATE.fullmatch(_with_hyphens(now))
    if old and new and old["link"] == new["link"]:
        first = _excess_of_number(old["first"], new["first"], rtol, atol)
        second = _excess_of_number(old["second"], new["second"], rtol, atol)
        return max(first, second)
    return 0.0 if was == now else math.inf


def _excess_of_number(was: str, now: str, rtol: float, atol: float) -> float:
    # Decimals, since some chapters tabulate masses below the range of a float.
    difference = abs(Decimal(now) - Decimal(was))
    allowed = Decimal(atol) + Decimal(rtol) * abs(Decimal(was))
    if difference == 0:
        return 0.0
    if allowed == 0:
        return math.inf
    return float(difference / allowed)


def _with_hyphens(text: str) -> str:
    """The text with each printed minus sign as the hyphen that Python reads."""
    return text.replace("−", "-")
