"""What `evaluate` returns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mfcore.rates import mean_interval
from mfcore.validate import Array

MODEL = "model"
NOTHING = "doing nothing"
SHIFT = "common shift"
NOISE = "sampling noise"

#: How the plot draws what the model is compared with.
LINE_STYLES = {NOTHING: "--", SHIFT: "-.", NOISE: ":"}


class Estimate(NamedTuple):
    """A mean over pairs of clouds, with its 95% interval.

    Attributes
    ----------
    mean : float
    low, high : float
        The ends of the interval.
    """

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Array) -> "Estimate":
        """The mean of independent values, with Student's interval."""
        mean, low, high = mean_interval(values)
        return cls(float(mean), float(low), float(high))

    def __str__(self) -> str:
        return f"{self.mean:.4g} (95%: {self.low:.4g} to {self.high:.4g})"


@dataclass(frozen=True, repr=False, eq=False)
class Score:
    r"""What `evaluate` measured. Every error is a :math:`\mathsf W_1` distance to the target.

    Attributes
    ----------
    errors : dict of (pairs,) arrays
        The error on each pair, under the names "model", "doing nothing" and "common shift". The
        last two are left out if clouds and targets differ in dimension.
    noise : Estimate or None
        The error that a perfect model would have, were each target an independent sample of its
        law. It is None if a target has unequal weights, or fewer than four points.
    sizes : (n,) array
        The shorter context lengths.
    shortened : (n, pairs) array
        The model's error on each pair, at each of those lengths.
    tokens : float
        The mean number of points in a whole cloud.
    """

    errors: dict[str, Array]
    noise: Estimate | None
    sizes: np.ndarray
    shortened: Array
    tokens: float

    @property
    def error(self) -> Estimate:
        """The model's mean error on whole clouds."""
        return _mean_error(self.errors[MODEL])

    @property
    def nothing(self) -> Estimate | None:
        """The mean error of returning each cloud as it is."""
        return self._rivals().get(NOTHING)

    @property
    def shift(self) -> Estimate | None:
        """The mean error of moving all clouds by the one vector that suits these pairs best."""
        return self._rivals().get(SHIFT)

    def gain(self, other: "str | Score" = NOTHING) -> Estimate:
        """By how much the model errs less than a name in `errors`, or than another model.

        Another model's score must be for the same pairs. The interval is that of the differences
        pair by pair, so it is often much narrower than those of the two errors.
        """
        ours = self.errors[MODEL]
        if isinstance(other, str):
            if other not in self.errors:
                raise ValueError(f"other must be a Score or in {list(self.errors)}, got {other!r}")
            return Estimate.of(self.errors[other] - ours)
        if not self._has_the_pairs_of(other):
            raise ValueError("the two scores must be for the same pairs, in the same order")
        return Estimate.of(other.errors[MODEL] - ours)

    def table(self) -> Any:
        """A DataFrame of mean errors with 95% intervals. Its `tokens` are NaN for whole clouds."""
        from pandas import DataFrame

        rows = [(MODEL, np.nan, *self.error)]
        for name, estimate in self._rivals().items():
            rows.append((name, np.nan, *estimate))
        for size, errors in zip(self.sizes, self.shortened, strict=True):
            rows.append((MODEL, size, *_mean_error(errors)))
        return DataFrame(rows, columns=["predictor", "tokens", "error", "error_low", "error_high"])

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the model's error against the number of tokens in `style`, with 95% whiskers.

        Whole clouds stand at their mean size. What the model is compared with is drawn as grey
        levels, once on an axis that shows several models.
        """
        from mfcore import figures
        from mfcore.figures import results

        is_shorter = self.sizes < self.tokens
        tokens = np.append(self.sizes[is_shorter], self.tokens)
        estimates = [*map(_mean_error, self.shortened[is_shorter]), self.error]
        means, lows, highs = np.transpose(estimates)

        ax = results.axes_or_new(ax)
        (line,) = ax.semilogx(tokens, means, **{"marker": "o", "label": MODEL, **style})
        ax.vlines(tokens, lows, highs, color=line.get_color(), lw=1)
        drawn = {(each.get_label(), each.get_ydata()[0]) for each in ax.lines if each.get_gid()}
        for name, rival in self._rivals().items():
            if (name, rival.mean) not in drawn:
                ax.axhline(rival.mean, color="grey", ls=LINE_STYLES[name], label=name, gid=name)
        ax.set(xlabel="tokens $N$", ylabel=r"mean $\mathsf{W}_1$ error")
        figures.plain_ticks(ax.xaxis, tokens.round().astype(int))
        results.legend(ax)
        return ax

    def __repr__(self) -> str:
        rows = {MODEL: self.error, **self._rivals()}
        for size, errors in zip(self.sizes, self.shortened, strict=True):
            rows[f"model on {size} tokens"] = _mean_error(errors)
        lines = [f"Mean W1 error on {len(self.errors[MODEL])} pairs"]
        lines += [f"  {name:<22}{estimate}" for name, estimate in rows.items()]
        if NOTHING in self.errors:
            lines.append(f"Gain over doing nothing: {self.gain()}")
        return "\n".join(lines)

    def _rivals(self) -> dict[str, Estimate]:
        rivals = {name: _mean_error(each) for name, each in self.errors.items() if name != MODEL}
        if self.noise is not None:
            rivals[NOISE] = self.noise
        return rivals

    def _has_the_pairs_of(self, other: "Score") -> bool:
        """Judged by all that the scores hold of the pairs themselves."""
        same_count = len(self.errors[MODEL]) == len(other.errors[MODEL])
        same_distances = np.array_equal(self.errors.get(NOTHING, []), other.errors.get(NOTHING, []))
        return same_count and same_distances and self.tokens == other.tokens


def _mean_error(errors: Array) -> Estimate:
    """An error cannot be negative, and so its interval ends at 0."""
    estimate = Estimate.of(errors)
    return estimate._replace(low=max(estimate.low, 0.0))
