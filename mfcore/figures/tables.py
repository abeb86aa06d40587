"""The table that holds what a figure draws."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

PANEL = {"panel": "The panel of the figure"}
CURVE = PANEL | {"series": "The curve that the row belongs to"}
INTERVAL = {"low": "The lower end of the 95% interval", "high": "The upper end of that interval"}


def rows(panel: str, series: str, x: ArrayLike, y: ArrayLike, **columns: Any) -> pd.DataFrame:
    """One curve as rows of a figure's data table. A single number is repeated down its column."""
    return pd.DataFrame(
        {"panel": panel, "series": series, "x": np.atleast_1d(x), "y": y, **columns}
    )


def tidy(columns: Mapping[str, str], parts: Iterable[Any]) -> pd.DataFrame:
    """A figure's table, which keeps `columns` (each name with its meaning) as its ``attrs``.

    A part is a DataFrame, or a tuple with a number, a text or an array for each column in turn.
    Single values are repeated down their column, and the columns that a part lacks stay empty.

    Raises:
        ValueError: If a part has a column that is not in `columns`, such as a misspelt one.
    """
    names = list(columns)
    frames = []
    for index, part in enumerate(parts):
        what = f"parts[{index}]"
        if isinstance(part, tuple):
            frames.append(_frame_of(part, names, what))
        elif isinstance(part, pd.DataFrame):
            _check_columns(part, names, what)
            frames.append(part)
        else:
            raise TypeError(f"{what} must be a tuple or a DataFrame; got a {type(part).__name__}")
    table = pd.concat(frames, ignore_index=True).reindex(columns=names)
    table.attrs = dict(columns)
    return table


def _frame_of(part: tuple[Any, ...], names: list[str], what: str) -> pd.DataFrame:
    """The rows that a tuple stands for. Its items fill the first of the columns `names`."""
    if len(part) > len(names):
        raise ValueError(f"{what} has {len(part)} items, but there are only the columns {names}")
    items = {name: np.atleast_1d(item) for name, item in zip(names, part, strict=False)}
    shapes = {name: item.shape for name, item in items.items() if item.shape != (1,)}
    if len(set(shapes.values())) > 1 or any(len(shape) > 1 for shape in shapes.values()):
        raise ValueError(
            f"the items of {what} must be single values, or flat arrays of one length; "
            f"got the shapes {shapes}"
        )
    cells = np.broadcast_arrays(*items.values())
    return pd.DataFrame(dict(zip(items, cells, strict=True)))


def _check_columns(part: pd.DataFrame, names: list[str], what: str) -> None:
    """Refuse a DataFrame if some of its data would not reach the table."""
    unknown = [name for name in part.columns if name not in names]
    if unknown:
        raise ValueError(
            f"{what} has the columns {unknown}, which are not among {names}. "
            "Mend their spelling, add them to columns, or leave them out of the part."
        )
    in_index = [name for name in part.index.names if name in names and name not in part.columns]
    if in_index:
        raise ValueError(f"{what} has {in_index} in its index. Call reset_index() on it first.")
