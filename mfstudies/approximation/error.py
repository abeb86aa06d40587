"""The left side of Theorem 3.11, measured."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfcore import validate as check
from mfcore.layers import Layer
from mfcore.measures import Measure
from mfcore.reference import Reference, require_model
from mfcore.sampling import MAX_SIZE, Experiment, SamplingError, Sweep
from mfcore.validate import Array

from .family import Operator, answers_to, require_laws
from .floor import floor_of


@dataclass(frozen=True, repr=False)
class ApproximationError(SamplingError):
    r"""What `approximation_error` measured. In expectation, Theorem 3.11's left side over the laws
    lies between ``lower`` and ``upper``, and its limit between ``floor_lower`` and ``floor``.

    Attributes
    ----------
    sizes, lower, upper, samples
        As in `SamplingError`, for the worst law at each size.
    worst : (n,) array
        That law's place in `laws`, at each size.
    floors : (len(laws), 2) array
        A lower and an upper estimate of :math:`\mathsf W_1(\mathsf T[\mu], F(\mu))` for each law.
    reference : str
        How the exact output was found, for the law with the highest floor.
    """

    worst: np.ndarray
    floors: Array

    @property
    def floor(self) -> float:
        """The upper estimate of the worst error on the laws themselves."""
        return float(self.floors[:, 1].max())

    @property
    def floor_lower(self) -> float:
        """Its lower estimate."""
        return float(self.floors[:, 0].max())

    def table(self) -> Any:
        """The table of `SamplingError`, with the columns worst, floor_lower and floor after it."""
        rows = super().table()
        return rows.assign(worst=self.worst, floor_lower=self.floor_lower, floor=self.floor)

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the error as `SamplingError` does, and the floor's bracket as a level band."""
        from mfcore import figures

        ax = super().plot(ax, **style)
        colour = ax.lines[-1].get_color()
        ax.axhline(self.floor, color=colour, linestyle=":")
        ax.axhspan(
            max(self.floor_lower, self.floor / 10), self.floor, color=colour, alpha=0.1, lw=0
        )
        ax.set(ylabel=r"worst mean $\mathsf{W}_1$ error")
        figures.plain_ticks(ax.yaxis)
        return ax

    def __repr__(self) -> str:
        table = super().table().assign(worst=self.worst)
        text = table.to_string(index=False, float_format="{:.4g}".format)
        return f"{text}\nfloor: {self.floor_lower:.4g} to {self.floor:.4g}\n{self.reference}."


def approximation_error(
    model: Layer,
    laws: Iterable[Measure],
    operator: Operator,
    sizes: Sequence[int],
    replicates: int | Sequence[int] = 16,
    seed: int | Sequence[int] = 0,
    *,
    draws: int | None = None,
    floor_points: int = 1024,
    grid: tuple[float, float] | None = None,
    tolerance: float | None = 0.1,
    workers: int | None = None,
    progress: bool | None = None,
) -> ApproximationError:
    r"""Trap :math:`\max_\mu \mathbb E\,\mathsf W_1(\mathsf T[\mu_N], F(\mu))` over `laws`, and its
    floor :math:`\max_\mu \mathsf W_1(\mathsf T[\mu], F(\mu))`.

    Each law costs about one call of `sampling_error`, whose brackets, reference for
    :math:`\mathsf T[\mu]`, limits and refusals this shares. A maximum of noisy means is too high,
    which suits the upper estimate. For the lower one, each replicate is taken from the law that
    the *other* replicates find worst. The laws that are not listed may be worse.

    Parameters
    ----------
    operator : callable
        ``operator(law)`` is the measure :math:`F(\mu)`, and is taken as exact.
    sizes, replicates, seed, draws, workers, progress
        As for `sampling_error`.
    floor_points : int
        The floor compares clouds of so many evenly spread points. More narrow its bracket.
    grid : (radius, spacing), optional
        The first quadrature grid, in standard deviations. By default it is finer on the line.
    tolerance : float
        How far the reference may be off, as a share of the highest floor. That error is added to
        the floor's bracket. None tests nothing, and trusts `grid`.
    """
    family = require_laws(laws)
    model = require_model(model, family[0])
    sweep = Sweep(sizes, replicates, seed, model.output_dim, draws, workers, progress)
    if check.count("floor_points", floor_points, 16) > MAX_SIZE:
        raise ValueError(f"floor_points must be at most {MAX_SIZE:,}, got {floor_points:,}")
    share = None if tolerance is None else check.positive("tolerance", tolerance)
    answers = answers_to(family, operator)
    if answers[0].dim != model.output_dim:
        raise ValueError(
            f"operator gives dimension {answers[0].dim}, but model gives {model.output_dim}"
        )

    floors, reference = floor_of(model, family, answers, floor_points, grid, share, sweep.entropy)
    pairs = zip(family, answers, strict=True)
    experiments = [Experiment(model, law, Reference.of(answer)) for law, answer in pairs]
    found = [sweep.run(each, watch_rare=share is not None) for each in experiments]
    cases = zip(*(each.samples for each in found), strict=True)
    worst, samples = zip(*(_worst_case(np.array(rows)) for rows in cases), strict=True)
    lower, upper = np.transpose([rows.mean(axis=0) for rows in samples])
    bracket = found[0].sizes, lower, upper, list(samples), reference.note
    return ApproximationError(*bracket, np.array(worst), floors, reference_error=reference.error)


def _worst_case(rows: Array) -> tuple[int, Array]:
    """From (laws, replicates, 2) estimates, the worst law and each replicate's two estimates."""
    uppers = rows[:, :, 1]
    worst = int(uppers.sum(axis=1).argmax())
    by_others = (uppers.sum(axis=1, keepdims=True) - uppers).argmax(axis=0)
    return worst, np.column_stack([rows[by_others, np.arange(len(by_others)), 0], uppers[worst]])
