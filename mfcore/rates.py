"""Means and log-log slopes, with confidence intervals."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from . import validate as check
from .validate import Array

__all__ = ["Slope", "fit_slope", "ladder", "mean_interval"]


class Slope(NamedTuple):
    """The line ``log y = intercept + slope * log x``, and an interval for its slope.

    Attributes
    ----------
    slope, intercept : float
        The fitted line.
    low, high : float
        The ends of the slope's interval.
    """

    slope: float
    low: float
    high: float
    intercept: float

    @property
    def half_width(self) -> float:
        """Half the length of the interval."""
        return self.high - self.slope

    def with_interval(self, digits: int = 3) -> str:
        """The slope as text, such as "−0.333 ± 0.012"."""
        return f"{self.slope:.{digits}f} ± {self.half_width:.{digits}f}".replace("-", "−")

    def agrees(self, target: float, margin: float) -> bool:
        """Whether the slope is within `margin` of `target`, allowing two half-widths for noise."""
        return abs(self.slope - target) <= margin + 2 * self.half_width


def ladder(first: int, last: int, step: int = 2) -> list[int]:
    """Sizes that grow from `first` by the factor `step`, and end at `last`.

    >>> ladder(32, 1000, 4)
    [32, 128, 512, 1000]
    """
    size = check.count("first", first)
    top = check.count("last", last)
    factor = check.count("step", step, 2)
    sizes = []
    while size < top:
        sizes.append(size)
        size *= factor
    return [*sizes, top]


def _student(level: float, degrees: float) -> float:
    """How many standard errors make half of an interval at this level."""
    if not 0 < check.number("level", level) < 1:
        raise ValueError(f"level must lie strictly between 0 and 1, got {level}")
    return float(stdtrit(degrees, (1 + level) / 2))


def mean_interval(samples: ArrayLike, level: float = 0.95) -> tuple[Array, Array, Array]:
    """The mean over the last axis, and the two ends of its Student t interval."""
    values = np.atleast_1d(check.array("samples", samples))
    n = values.shape[-1]
    if n < 2:
        raise ValueError(f"samples needs at least 2 replicates on its last axis, got {n}")
    mean = values.mean(axis=-1)
    # hypot squares nothing, so values of any size keep their spread.
    deviation = np.hypot.reduce(values - mean[..., None], axis=-1) / np.sqrt(n - 1)
    half = _student(level, n - 1) * deviation / np.sqrt(n)
    return mean, mean - half, mean + half


def fit_slope(
    x: ArrayLike, samples: Iterable[ArrayLike], level: float = 0.95, *, paired: bool = False
) -> Slope:
    """The least-squares slope of log(mean of the samples) against log x.

    With replicates, the interval covers their Monte Carlo noise (the delta method, with
    Welch's degrees of freedom). It is an interval for the slope over this range of `x`, and
    says nothing about the slope further out. With one value for each `x`, it is the usual
    regression interval, from the residuals.

    Parameters
    ----------
    x : (n,) array of positive numbers
    samples : n numbers, or n rows of replicates
        Rows may differ in length.
    level : float
    paired : bool
        Set it when the same replicate shares its randomness across `x`.
    """
    sizes = check.bounded("x", x, 0, strict=True)
    if sizes.ndim != 1 or len(np.unique(sizes)) < 2:
        raise ValueError(f"x must be a vector with two distinct values or more, got {sizes}")
    rows = [np.atleast_1d(check.array("samples", row)) for row in samples]
    if len(rows) != len(sizes) or any(row.ndim != 1 or not row.size for row in rows):
        raise ValueError(f"samples must have shape ({len(sizes)},) or ({len(sizes)}, replicates)")
    means = check.bounded("each mean of samples", [row.mean() for row in rows], 0, strict=True)
    log_x = np.log(sizes)
    log_y = np.log(means)
    centred = log_x - log_x.mean()
    leverage = centred / (centred @ centred)  # the slope is the sum of log_y with these weights
    slope = float(leverage @ log_y)
    intercept = float(log_y.mean() - slope * log_x.mean())

    if all(len(row) == 1 for row in rows):
        variance, degrees = _scatter_about_line(log_y - intercept - slope * log_x, leverage)
    else:
        parts = [weight * (row / row.mean()) for weight, row in zip(leverage, rows, strict=True)]
        variance, degrees = _scatter_of_replicates(parts, paired)
    half = _student(level, degrees) * float(np.sqrt(variance))
    return Slope(slope, slope - half, slope + half, intercept)


def _scatter_about_line(residuals: Array, leverage: Array) -> tuple[float, float]:
    """The slope's variance and its degrees of freedom, from a regression's residuals."""
    degrees = len(residuals) - 2
    if degrees < 1:
        raise ValueError("samples has no replicates, so x needs 3 values for an interval")
    return float(residuals @ residuals / degrees * (leverage @ leverage)), degrees


def _scatter_of_replicates(parts: list[Array], paired: bool) -> tuple[float, float]:
    """The same, from each replicate's part in the slope. `parts` has one array for each x."""
    counts = np.array([len(part) for part in parts])
    if counts.min() == 1 or (paired and counts.min() < counts.max()):
        needed = "equally many replicates" if paired else "at least 2 replicates"
        raise ValueError(f"samples needs {needed} for each x, got {counts.tolist()}")
    if paired:
        return np.sum(parts, axis=0).var(ddof=1) / counts[0], counts[0] - 1
    variances = np.array([part.var(ddof=1) for part in parts]) / counts
    total = variances.sum()
    if total == 0:
        return 0.0, 1.0
    welch_degrees = 1 / ((variances / total) ** 2 / (counts - 1)).sum()
    return total, welch_degrees
