"""The left side of Theorem 3.11, measured."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfcore import validate as check
from mfcore.layers import Affine, Layer, Transformer
from mfcore.measures import Measure
from mfcore.reference import Reference, require_model
from mfcore.sampling import MAX_SIZE, Experiment, SamplingError, Sweep
from mfcore.validate import Array

from .family import Operator, answers_to, require_laws
from .floor import Floors

#: Fewer points than this say nothing about a floor.
MIN_FLOOR_POINTS = 16


@dataclass(frozen=True, repr=False)
class ApproximationError(SamplingError):
    r"""What `approximation_error` measured.

    In expectation, Theorem 3.11's left side over the laws lies between ``lower`` and ``upper``.
    Its limit for many tokens, the floor, lies between ``floor_lower`` and ``floor``.

    Attributes
    ----------
    sizes, lower, upper, samples
        As in `SamplingError`, for the worst law at each size.
    worst : (n,) array
        That law's place in `laws`, at each size.
    floors : (len(laws), 2) array
        A lower bound and an upper estimate of :math:`\mathsf W_1(\mathsf T[\mu], F(\mu))` for
        each law.
    reference : str
        How the exact output was found, for the law with the highest floor.
    nothing : (float, float) or None
        The same two ends for the floor of doing nothing, the worst
        :math:`\mathsf W_1(\mu, F(\mu))`. It is None if it was not asked for, or if the operator
        changes the dimension.
    """

    worst: np.ndarray
    floors: Array
    nothing: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for array in [self.sizes, self.lower, self.upper, self.worst, self.floors, *self.samples]:
            check.frozen(array)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Keep a copy read-only: NumPy makes copied and unpickled arrays writable."""
        vars(self).update(state)
        self.__post_init__()

    @property
    def floor(self) -> float:
        """The worst error on the laws themselves. On average this estimate is not too low."""
        return float(self.floors[:, 1].max())

    @property
    def floor_lower(self) -> float:
        """A lower bound on that error, with a confidence of about 99.9% for any number of laws."""
        return float(self.floors[:, 0].max())

    def table(self) -> Any:
        """The table of `SamplingError`, with the columns worst, floor_lower and floor after it.

        Where doing nothing was measured, nothing_lower and nothing_upper follow.
        """
        rows = super().table()
        rows = rows.assign(worst=self.worst, floor_lower=self.floor_lower, floor=self.floor)
        if self.nothing is not None:
            rows["nothing_lower"], rows["nothing_upper"] = self.nothing
        return rows

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the error as `SamplingError` does, and the floor's bracket as a level band.

        The floor of doing nothing is a grey guide, at the middle of its bracket.
        """
        from mfcore import figures
        from mfcore.figures import results

        ax = super().plot(ax, **style)
        colour = ax.lines[-1].get_color()
        if self.nothing is not None and self.nothing[1] > 0:
            level = np.full(len(self.sizes), np.mean(self.nothing))
            results.guide(ax, self.sizes, level, "doing nothing")
            results.legend(ax)
        ax.axhline(self.floor, color=colour, linestyle=":")
        bottom = max(self.floor_lower, self.floor / 10)  # a log axis cannot reach down to 0
        ax.axhspan(bottom, self.floor, color=colour, alpha=0.1, lw=0)
        ax.set(ylabel=r"worst mean $\mathsf{W}_1$ error")
        figures.plain_ticks(ax.yaxis)
        return ax

    def __repr__(self) -> str:
        table = super().table().assign(worst=self.worst)
        text = table.to_string(index=False, float_format="{:.4g}".format)
        lines = [text, f"floor: {self.floor_lower:.4g} to {self.floor:.4g}"]
        if self.nothing is not None:
            lines.append(f"floor of doing nothing: {self.nothing[0]:.4g} to {self.nothing[1]:.4g}")
        return "\n".join([*lines, f"{self.reference}."])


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
    nothing: bool = True,
    workers: int | None = None,
    progress: bool | None = None,
) -> ApproximationError:
    r"""Trap :math:`\max_\mu \mathbb E\,\mathsf W_1(\mathsf T[\mu_N], F(\mu))` over `laws`, and its
    floor :math:`\max_\mu \mathsf W_1(\mathsf T[\mu], F(\mu))`.

    Each law costs about one call of `sampling_error`, whose brackets, reference for
    :math:`\mathsf T[\mu]`, limits and refusals this shares. A built model is measured on any
    law, also outside its family.

    Parameters
    ----------
    operator : callable
        ``operator(law)`` is the measure :math:`F(\mu)`.
    sizes, replicates, seed, draws, workers, progress
        As for `sampling_error`.
    floor_points : int
        The floor compares clouds of so many evenly spread points. More narrow its bracket. Far
        mass that is too rare for these clouds widens the bracket by all that it could change.
    grid : (radius, spacing), optional
        The first quadrature grid, in standard deviations. By default it is finer on the line.
    tolerance : float
        How far the reference may be off, as a share of the highest floor. That error is added to
        the floor's bracket. None tests nothing, and takes `grid` as it is.
    nothing : bool
        Whether to measure the floor of the identity map too, which a useful model must beat.
    """
    family = require_laws(laws)
    model = require_model(model, family[0])
    sweep = Sweep(sizes, replicates, seed, model.output_dim, draws, workers, progress)
    if check.count("floor_points", floor_points, MIN_FLOOR_POINTS) > MAX_SIZE:
        raise ValueError(f"floor_points must be at most {MAX_SIZE:,}, got {floor_points:,}")
    if tolerance is not None:
        tolerance = check.positive("tolerance", tolerance)
    answers = answers_to(family, operator)
    if answers[0].dim != model.output_dim:
        raise ValueError(
            f"operator gives dimension {answers[0].dim}, but model gives {model.output_dim}"
        )

    floors = Floors(model, family, answers, floor_points, grid, tolerance, sweep.entropy)
    floor_brackets, highest_output = floors.measure()
    unmoved = None
    if nothing and model.input_dim == model.output_dim:
        identity = Transformer([Affine(np.eye(model.input_dim))])
        idle = Floors(identity, family, answers, floor_points, grid, tolerance, sweep.entropy)
        unmoved = _highest_floor(idle)

    by_law = []
    for law, answer in zip(family, answers, strict=True):
        experiment = Experiment(model, law, Reference.of(answer))
        by_law.append(sweep.run(experiment, watch_rare=tolerance is not None))

    worst = []
    samples = []
    for place in range(len(sweep.sizes)):
        estimates = np.array([found.samples[place] for found in by_law])
        worst_law, rows = _worst_case(estimates)
        worst.append(worst_law)
        samples.append(rows)
    means = np.array([rows.mean(axis=0) for rows in samples])
    return ApproximationError(
        sizes=np.array(sweep.sizes),
        lower=means[:, 0],
        upper=means[:, 1],
        samples=samples,
        reference=highest_output.note,
        reference_error=highest_output.error,
        worst=np.array(worst),
        floors=floor_brackets,
        nothing=unmoved,
    )


def _highest_floor(idle: Floors) -> tuple[float, float]:
    """The two ends of the identity's floor, on the worst law."""
    try:
        brackets, _ = idle.measure()
    except RuntimeError as error:
        raise RuntimeError(f"for doing nothing, which nothing=False leaves out: {error}") from None
    lower, upper = brackets.max(axis=0)
    return float(lower), float(upper)


def _worst_case(estimates: Array) -> tuple[int, Array]:
    """From (laws, replicates, 2) estimates, the worst law and (replicates, 2) for the worst case.

    A maximum of noisy means is too high, which suits the upper estimate. For the lower one, each
    replicate is taken from the law that the *other* replicates find worst.
    """
    lowers = estimates[:, :, 0]
    uppers = estimates[:, :, 1]
    totals = uppers.sum(axis=1, keepdims=True)
    worst = int(totals.argmax())
    worst_for_others = (totals - uppers).argmax(axis=0)
    replicates = np.arange(len(worst_for_others))
    return worst, np.column_stack([lowers[worst_for_others, replicates], uppers[worst]])
