"""Whether a table, or a value that the text quotes, is the published one up to its tolerance."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_MEASURED = re.compile(rf"(?<![\w.]){_NUMBER.pattern}")  # not the 6 of a name such as L6
_ESTIMATE = re.compile(rf"\$?({_NUMBER.pattern})\$? (±|to) \$?({_NUMBER.pattern})\$?")

Rows = list[list[str]]  # the header comes first


def compare_tables(old: Rows, new: Rows, rtol: float, atol: float) -> tuple[bool, str]:
    """Whether they match, and in words by how much."""
    if old[0] != new[0]:
        return False, f"its columns are {new[0]}, published {old[0]}"
    if len(old) != len(new):
        return False, f"it has {len(new) - 1} rows, published {len(old) - 1}"
    cells = [
        (_excess(was, now, rtol, atol), row, column, was, now)
        for row in range(1, len(old))
        for column, was, now in zip(old[0], old[row], new[row], strict=True)
    ]
    if not cells:
        return True, "no rows, as published"
    excess, row, column, was, now = max(cells, key=lambda cell: cell[0])
    stated = f"rtol {rtol:g}, atol {atol:g}"
    if excess <= 1:
        return True, f"{len(cells)} values within {stated} (at most {excess:.0%} of it)"
    return False, (
        f"{sum(cell[0] > 1 for cell in cells)} of {len(cells)} values beyond {stated}; "
        f"the worst is {column} in row {row}: {now or 'empty'}, published {was or 'empty'}"
    )


def same_quote(published: Mapping[str, Any], text: str, number: float | None) -> bool:
    """Whether the text reads as published, or differs only by numbers within the tolerance."""
    tolerance = published["rtol"], published["atol"]
    if text == published["text"]:
        return True
    if number is not None and published["number"] is not None:
        return _excess(repr(published["number"]), repr(number), *tolerance) <= 1
    # Signs as they are printed, and without the commas that group thousands.
    was, now = (
        re.sub(r"(?<=\d),(?=\d{3}\b)", "", t.replace("−", "-")) for t in (published["text"], text)
    )
    pairs = zip(_MEASURED.findall(was), _MEASURED.findall(now), strict=True)
    same_words = _MEASURED.split(was) == _MEASURED.split(now)
    return same_words and all(_excess(old, new, *tolerance) <= 1 for old, new in pairs)


def rounded(cell: str, rtol: float) -> str:
    """A number with two digits more than its tolerance needs. Anything else is left alone."""
    if rtol == 0 or not _NUMBER.fullmatch(cell) or cell.lstrip("-").isdigit():
        return cell
    short = format(Decimal(cell), f".{math.ceil(-math.log10(rtol)) + 2}g")
    return min(cell, short, key=len)


def _excess(was: str, now: str, rtol: float, atol: float) -> float:
    """The difference as a multiple of what is allowed. Text, infinities and gaps must be equal."""
    if not (_NUMBER.fullmatch(was) and _NUMBER.fullmatch(now)):
        old, new = (_ESTIMATE.fullmatch(cell.replace("−", "-")) for cell in (was, now))
        if old and new and old[2] == new[2]:  # two numbers, as in "−0.22 ± 0.01" or "0.3 to 0.4"
            return max(_excess(old[i], new[i], rtol, atol) for i in (1, 3))
        return 0.0 if was == now else math.inf
    # Decimals, since some chapters tabulate masses below the range of a float.
    difference = abs(Decimal(now) - Decimal(was))
    allowed = Decimal(atol) + Decimal(rtol) * abs(Decimal(was))
    if not allowed:
        return math.inf if difference else 0.0
    return float(difference / allowed)
