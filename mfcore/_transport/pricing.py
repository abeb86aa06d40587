"""Search the whole cost matrix for the edges that matter."""

import math

import numpy as np

from .duals import Duals
from .ground import Ground, Screen

#: A block is crowded if a screen lets through more edges than this for each row.
CROWD = 48
#: Each row of a crowded block offers so many good edges, and as many at random.
PICKS = 8


class GroupMinima:
    """Finds, for each row of a block, the least value in each of about `groups` runs of columns.

    Columns are in random order, so these are nearly the least of all, at the price of an argmin.
    """

    def __init__(self, ground: Ground, groups: int, dtype: type = np.float64) -> None:
        self._run_length = math.ceil(ground.m / groups)
        self._starts = np.arange(0, ground.m, self._run_length)
        # Infinities fill up the last run. Runs of one length can be searched without a copy.
        width = len(self._starts) * self._run_length
        self._padded: np.ndarray = np.full((ground.block_rows, width), np.inf, dtype)
        #: The caller writes a block's values into the first rows of this, (block_rows, m).
        self.values = self._padded[:, : ground.m]

    def columns(self, rows: int) -> np.ndarray:
        """The column of each run's least value, for the first `rows` rows: (rows, runs)."""
        runs = self._padded[:rows].reshape(rows, -1, self._run_length)
        return runs.argmin(axis=2) + self._starts


def violations(ground: Ground, duals: Duals, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Test u[i] + v[j] <= cost on every edge.

    Returns edges that fail by more than `noise`, the worst of each row among them, and for each
    row an `excess` >= 0 such that (u - excess, v) is feasible for the costs before rounding.
    """
    screens = ground.screens(*duals.ceiling())
    rng = np.random.default_rng(0)
    suspects = []
    for block in ground.blocks():
        edges = _screened(screens, block)
        if _crowded(edges, block):
            best = _most_violated(ground, duals, block)
            # Rows of one cluster all have the same best columns, so others are drawn as well.
            drawn = edges[rng.integers(len(edges), size=len(best))]
            edges = np.concatenate([best, drawn])
        suspects.append(edges + block.start * ground.m)

    edges = np.concatenate(suspects)
    i, j = np.divmod(edges, ground.m)
    failure = -duals.reduce(ground.floors(i, j), i, j)
    excess = np.zeros(ground.n)
    np.maximum.at(excess, i, failure)
    return edges[failure > noise], excess


def row_minima(ground: Ground, v: np.ndarray) -> np.ndarray:
    """The least cost[i, j] - v[j] of each row i, as accurate as if every cost had been computed.

    The first few columns give each row a value to beat. They are in random order, so few others
    beat it. A screen finds those, and only their costs are computed.
    """
    # This balances the costs of the first columns against those of the edges that beat them.
    few = min(ground.m, 4 * math.isqrt(ground.m))
    least = _plain_row_minima(Ground(ground.x, ground.y[:few], ground.power), v[:few])
    if few == ground.m:
        return least

    # Every row lets through its best early column, and on average m / few that beat it.
    expected = 1 + ground.m / few
    crowd = CROWD + 4 * expected
    screens = ground.screens(least, v)
    suspects = [np.empty(0, dtype=np.int64)]
    for block in ground.blocks():
        edges = _screened(screens, block, crowd)
        if _crowded(edges, block, crowd):
            least[block] = (ground.rows(block) - v).min(axis=1)
        else:
            suspects.append(edges + block.start * ground.m)
    i, j = np.divmod(np.concatenate(suspects), ground.m)
    np.minimum.at(least, i, ground.pairs(i, j) - v[j])
    return least


def _plain_row_minima(ground: Ground, v: np.ndarray) -> np.ndarray:
    return np.concatenate([(ground.rows(block) - v).min(axis=1) for block in ground.blocks()])


def _screened(screens: list[Screen], block: slice, crowd: float = CROWD) -> np.ndarray:
    """The suspects of the first screen that is not crowded, or else of the last."""
    for screen in screens:
        edges = screen.suspects(block)
        if not _crowded(edges, block, crowd):
            break
    return edges


def _crowded(edges: np.ndarray, block: slice, crowd: float = CROWD) -> bool:
    return len(edges) > crowd * (block.stop - block.start)


def _most_violated(ground: Ground, duals: Duals, block: slice) -> np.ndarray:
    """About PICKS edges of each row, with its worst among them, as positions in the block."""
    count = block.stop - block.start
    rows = np.arange(count)[:, None]
    shrink = 1 - 1.5 * ground.rounding  # to below the true costs, but above their floors
    minima = GroupMinima(ground, PICKS)
    costs = shrink * ground.rows(block)
    minima.values[:count] = duals.reduce(costs, block.start + rows, slice(None))
    return (rows * ground.m + minima.columns(count)).ravel()
