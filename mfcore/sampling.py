"""The book's central experiment in one call: how far is the output on N tokens from the truth?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import validate as check
from .layers import Layer
from .measures import Empirical, Measure, require_cloud
from .rates import Slope, fit_slope, mean_interval
from .reference import Reference, exact_output, require_model
from .reference import survey as _survey
from .replicates import replicate
from .validate import Array
from .wasserstein import MAX_PAIRS, w1

#: Up to TIGHT_SIZE tokens, the draws are doubled while upper / lower exceeds TIGHT.
TIGHT, TIGHT_SIZE, DOUBLINGS = 1.15, 1024, 3
MAX_SIZE, MAX_DRAWS = 2**16, 2**20
#: The largest share of the error that may come from mass too rare for the replicates to hold.
UNSEEN = 0.1

Run = Callable[[int, np.random.Generator], Empirical]


@dataclass(frozen=True, repr=False)
class SamplingError:
    r"""What `sampling_error` measured. In expectation, ``lower`` :math:`\le e_N \le` ``upper``.

    Attributes
    ----------
    sizes, lower, upper : (n,) arrays
        The numbers of tokens, and the mean of each estimate.
    samples : list of (replicates, 2) arrays
        The lower and the upper estimate of each replicate, at each size.
    reference : str
        How the exact output was found.
    reference_error : float
        How far that output is estimated to be off. The bracket includes this for a large
        sample. For a grid it is within `tolerance`, and is left out.
    """

    sizes: np.ndarray
    lower: Array
    upper: Array
    samples: list[Array]
    reference: str
    reference_error: float = field(default=0.0, kw_only=True)

    @property
    def middle(self) -> Array:
        """The middle of the bracket, at each size."""
        return (self.lower + self.upper) / 2

    @property
    def slope(self) -> Slope:
        """The log-log slope of the bracket's middle over these sizes, with its 95% interval."""
        if len(self.sizes) < 2 or not (self.middle > 0).all():
            raise ValueError("a slope needs two sizes or more, and a positive error at each")
        return fit_slope(self.sizes, [rows.mean(axis=1) for rows in self.samples])

    def table(self) -> Any:
        """A DataFrame, with a row a size. Columns that end in _low and _high give 95% intervals."""
        from pandas import DataFrame

        names = [side + end for side in ("lower", "upper") for end in ("", "_low", "_high")]
        cells = [np.transpose(mean_interval(rows.T)).ravel() for rows in self.samples]
        counts = DataFrame({"n": self.sizes, "replicates": map(len, self.samples)})
        return counts.join(DataFrame(cells, columns=names))

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the bracket as a band, its middle as a line in `style`, and 95% whiskers."""
        from . import figures

        ax, table = ax or figures.subplots()[1], self.table()
        (line,) = ax.loglog(self.sizes, self.middle, **{"marker": "o", **style})
        ax.fill_between(self.sizes, self.lower, self.upper, color=line.get_color(), alpha=0.3, lw=0)
        ax.vlines(self.sizes, table["lower_low"], table["upper_high"], color=line.get_color(), lw=1)
        ax.set(xlabel="tokens $N$", ylabel=r"mean $\mathsf{W}_1$ error")
        figures.plain_ticks(ax.xaxis, self.sizes)
        figures.plain_ticks(ax.yaxis)
        return ax

    def __repr__(self) -> str:
        table = self.table().to_string(index=False, float_format="{:.4g}".format)
        fitted = len(self.sizes) > 1 and self.lower.min() > 0
        slope = f"\nslope: {self.slope.with_interval()}" if fitted else ""
        return f"{table}{slope}\n{self.reference}."


class Sweep:
    """The sizes and replicates of an experiment with outputs in dimension `dim`, within limits.

    The other arguments are those of `sampling_error`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        replicates: int | Sequence[int],
        seed: int | Sequence[int],
        dim: int,
        draws: int | None = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> None:
        ns, counts = _counts("sizes", sizes, 1), _counts("replicates", replicates, 2)
        if len(set(ns)) < len(ns) or max(ns) > MAX_SIZE:
            raise ValueError(f"sizes must be distinct and at most {MAX_SIZE:,}, got {ns}")
        if len(counts) not in (1, len(ns)) or max(counts) > MAX_SIZE:
            raise ValueError(f"replicates must be one number or one a size, at most {MAX_SIZE:,}")
        most = MAX_DRAWS if dim == 1 else min(MAX_DRAWS, MAX_PAIRS // max(ns))
        if draws is not None and check.count("draws", draws) * max(ns) > most:
            raise ValueError(f"draws times the largest size, {max(ns):,}, must be at most {most:,}")
        self.repeats = dict(zip(ns, np.broadcast_to(counts, len(ns)).tolist(), strict=True))
        self.draws = {n: draws * n if draws else _default_draws(n, dim) for n in ns}
        check.fits(f"draws in dimension {dim}", 2 * dim * max(self.draws.values()))
        self.entropy, self.rounds = _counts("seed", seed, 0), 1 if draws else 1 + DOUBLINGS
        self._replicate = partial(replicate, workers=workers, progress=progress)

    def against(self, reference: Reference, run: Run) -> SamplingError:
        """Trap the mean distance from the cloud ``run(n, rng)`` to `reference`, at each size."""

        def measure(case: tuple[int, int, int], _: np.random.Generator) -> tuple[float, float]:
            n, number, draws = case
            rng = np.random.default_rng(np.random.SeedSequence(self.entropy, spawn_key=(n, number)))
            return reference.bracket(run(n, rng), draws, rng)

        samples: dict[int, Array] = {}
        todo, most = self.draws, np.inf if reference.pool is None else len(reference.pool) / 2
        for _ in range(self.rounds):
            if cases := [(n, i, k) for n, k in todo.items() for i in range(self.repeats[n])]:
                rows = self._replicate(measure, cases, 1, self.entropy)[:, 0]
                samples |= {n: rows[[case[0] == n for case in cases]] for n in todo}
            for n in todo:
                _require_seen(n, samples[n], "the output", *reference.unseen(n * self.repeats[n]))
            wide = [n for n in todo if samples[n][:, 1].mean() > TIGHT * samples[n][:, 0].mean()]
            todo = {n: 2 * todo[n] for n in wide if n <= TIGHT_SIZE and 2 * todo[n] <= most}
        margin, note = 0.0, reference.note
        if reference.pool is not None:
            margin, note = reference.error, f"{note}. The bracket is widened by the larger"
        ends = [rows + np.array([-margin, margin]) for rows in samples.values()]
        lower, upper = np.transpose([rows.mean(axis=0) for rows in ends])
        sizes = np.array(list(samples))
        return SamplingError(sizes, lower, upper, ends, note, reference_error=reference.error)


def sampling_error(
    model: Layer,
    law: Measure,
    sizes: Sequence[int],
    replicates: int | Sequence[int] = 16,
    seed: int | Sequence[int] = 0,
    *,
    sample: Callable[[int, np.random.Generator], ArrayLike] | None = None,
    draws: int | None = None,
    grid: tuple[float, float] = (5.0, 1.25),
    tolerance: float | None = 0.03,
    workers: int | None = None,
    progress: bool | None = None,
) -> SamplingError:
    r"""Trap :math:`e_N`, the mean :math:`\mathsf W_1` distance from the model's output on N
    tokens drawn from `law` to its output on `law` itself.

    The cost of moving the output tokens onto fresh draws from the exact output is the upper
    estimate. That transport's potentials give a 1-Lipschitz test function, which on *other*
    draws gives the lower one. A small point cloud as the law needs no draws, and the two agree.
    Potentials are not unique, so another processor's round-off can move the lower one by 1%.

    Parameters
    ----------
    sizes : sequence of distinct int
    replicates : int, or one for each size
    sample : callable, optional
        ``sample(n, rng)`` gives the (n, d) tokens in place of independent draws, so they may be
        dependent. Their marginal should be `law`, which still gives the exact output.
    draws : int, optional
        Fresh draws for each token, in place of enough for ``upper <= 1.15 * lower`` up to N = 1024.
    grid : (radius, spacing)
        The first quadrature grid to try where there is no closed form, in standard deviations.
    tolerance : float
        How far the reference may be off, as a share of the smallest error. A RuntimeError says
        why if none is found, or if the error is decided by mass that the replicates would miss.
        None makes neither test, and trusts `grid`.
    seed, workers, progress
        As for `replicate`.
    """
    model = require_model(model, law)
    sweep = Sweep(sizes, replicates, seed, model.output_dim, draws, workers, progress)
    share = None if tolerance is None else check.positive("tolerance", tolerance)
    if sample is not None and not callable(sample):
        raise TypeError(f"sample must be a function of (n, rng), got {type(sample).__name__}")
    rng, largest = np.random.default_rng(sweep.entropy), max(sweep.repeats)

    def tokens(n: int, rng: np.random.Generator) -> Empirical:
        if sample is None:
            return law.sample(n, rng)
        return Empirical(check.shaped(f"sample({n}, rng)", sample(n, rng), (n, law.dim)))

    def run(n: int, rng: np.random.Generator) -> Empirical:
        return require_cloud("the output", model.push(tokens(n, rng)), "transport")

    tokens(min(sweep.repeats), rng.spawn(1)[0])  # a bad `sample` fails before the work starts
    if share is None:
        return sweep.against(exact_output(model, law, None, rng, grid), run)
    reference = exact_output(
        model, law, lambda: share * foreseen(model, law, largest, rng), rng, grid
    )
    result = sweep.against(reference, run)
    smallest = result.upper.min()  # evenly spread tokens can make it far less than foreseen
    if reference.pool is None and reference.error > 2 * share * smallest:
        result = sweep.against(exact_output(model, law, share * smallest, rng, grid), run)
    require_rare_tokens_seen(model, law, result, rng)
    return result


def require_rare_tokens_seen(
    model: Layer, law: Measure, result: SamplingError, rng: np.random.Generator
) -> None:
    """Refuse `result` if tokens that its replicates are likely to lack would change it much."""
    survey = _survey.survey(law, rng)
    for n, rows in zip(result.sizes.tolist(), result.samples, strict=True):
        usual = law.sample(min(n, 64), rng).points
        _require_seen(n, rows, "the law", *_survey.planted(model, usual, survey, n * len(rows)))


def foreseen(model: Layer, law: Measure, n: int, rng: np.random.Generator) -> float:
    """A low estimate of the sampling error on `n` tokens, which needs no reference."""
    # Two outputs are within 2 e_N of each other, and e_N falls no faster than a mean's error.
    size = min(n, 512)
    pairs = [[model.push(law.sample(size, rng)) for _ in range(2)] for _ in range(6)]
    return float(np.mean([w1(*pair) for pair in pairs]) / 2 * np.sqrt(size / n))


def _require_seen(n: int, rows: Array, name: str, mass: float, effect: float) -> None:
    """Refuse the estimates at size `n` if rare `mass` has a large `effect` beside them."""
    share = UNSEEN * max(1, 4 / np.sqrt(len(rows)))  # few replicates have a wide interval anyway
    if effect > share * np.median(rows[:, 1]):
        raise RuntimeError(
            f"the error at N = {n} is decided by mass that is too rare to sample. About "
            f"{mass:.1g} of {name} lies so far out that it adds about {effect:.2g} to a typical "
            f"error of {np.median(rows[:, 1]):.2g}, yet {len(rows)} replicates hold only "
            f"{mass * n * len(rows):.1g} such tokens on average. Use enough replicates to hold "
            "ten or more, or take that mass out of the law"
        )


def _counts(name: str, value: Any, low: int) -> list[int]:
    if not (values := list(value) if np.iterable(value) else [value]):
        raise ValueError(f"{name} is empty: give at least one integer")
    return [check.count(name, each, low) for each in values]


def _default_draws(n: int, dim: int) -> int:
    """The bracket is widest in low dimensions. Only on the line are draws nearly free."""
    if dim == 1:
        return min(max(64 * n, 4096), MAX_DRAWS)
    return max(512, 2 * n if n <= 8192 else n, min((16 if dim == 2 else 8) * n, 2**24 // n))
