"""The error that sampling the context alone causes. It needs no transport, so any width will do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import validate as check
from ..layers import Layer
from ..measures import Empirical, Measure
from ..rates import Slope, fit_slope, mean_interval
from ..reference import Reference, exact_output, require_model
from ..reference.effort import affordable
from ..reference.image import COSTLY_SURVEY
from ..reference.influence import Influence
from ..reference.probes import SAME_OUTPUTS
from ..reference.rare import SURVEY, Effect, Population
from ..reference.survey import lengths
from ..validate import Array
from .experiment import Experiment, Sampler
from .marginal import require_sampler
from .planting import MATTERS
from .result import draw_error
from .sweep import Sweep, planted_note

#: Pilot contexts have at most this many tokens. The error is foreseen from so many pairs of them,
#: on so many queries.
PILOT_SIZE = 256
PILOT_PAIRS = 3
PILOT_QUERIES = 64

#: The call is refused if the exact map leaves more than this share of an error in doubt.
MOST_DOUBT = 0.25


@dataclass(frozen=True, repr=False)
class ContextError:
    """What `context_error` measured.

    Attributes
    ----------
    sizes, mean : (n,) arrays
        The numbers of tokens, and the mean error at each.
    low, high : (n,) arrays
        A 95% interval for the noise of the replicates and the queries, widened by how far the
        exact map may be off.
    samples : list of (replicates,) arrays
        Each replicate's error, at each size.
    reference : str
        How the exact map was found, and at which sizes rare tokens were planted.
    """

    sizes: np.ndarray
    mean: Array
    low: Array
    high: Array
    samples: list[Array]
    reference: str

    @property
    def slope(self) -> Slope:
        """The log-log slope over these sizes, with a 95% interval for the replicates' noise."""
        if not self._has_slope:
            raise ValueError("a slope needs two sizes or more, and a positive error at each")
        return fit_slope(self.sizes, self.samples)

    @property
    def _has_slope(self) -> bool:
        return len(self.sizes) > 1 and bool((self.mean > 0).all())

    def table(self) -> Any:
        """A DataFrame, with a row for each size."""
        from pandas import DataFrame

        replicates = [len(errors) for errors in self.samples]
        errors = {"mean": self.mean, "low": self.low, "high": self.high}
        return DataFrame({"n": self.sizes, "replicates": replicates, **errors})

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the mean error as a line in `style`, with its interval as whiskers."""
        return draw_error(ax, self.sizes, self.mean, (self.low, self.high), "context error", style)

    def __repr__(self) -> str:
        table = self.table().to_string(index=False, float_format="{:.4g}".format)
        slope = f"\nslope: {self.slope.with_interval()}" if self._has_slope else ""
        return f"{table}{slope}\n{self.reference}."


def context_error(
    model: Layer,
    law: Measure,
    sizes: Sequence[int],
    replicates: int | Sequence[int] = 16,
    seed: int | Sequence[int] = 0,
    *,
    sample: Sampler | None = None,
    tolerance: float = 0.03,
    workers: int | None = None,
    progress: bool | None = None,
) -> ContextError:
    r"""The mean of :math:`|\mathsf T(\mu_N, x) - \mathsf T(\mu, x)|`, where the query :math:`x` and
    the N tokens of :math:`\mu_N` are drawn from `law`.

    This is what attention loses by reading a sample. `sampling_error` also counts the distance
    from N points to any law, which in many dimensions is nearly all that it shows.

    The arguments, the exact map and the treatment of rare tokens are those of `sampling_error`.
    The query is not one of the N tokens.

    Examples
    --------
    A head with A = 0 returns the mean of its context, which errs by :math:`\sqrt{2/(\pi N)}`.

    >>> import mfcore as mf
    >>> found = mf.context_error(mf.Attention(0, 1, 1), mf.Gaussian(0, 1), [16], 400, workers=1)
    >>> found.mean.round(1)
    array([0.2])
    """
    model = require_model(model, law)
    # Nothing is drawn from the output, so `dim` and `draws` are the least that a sweep takes.
    sweep = Sweep(sizes, replicates, seed, dim=1, draws=1, workers=workers, progress=progress)
    share = check.positive("tolerance", tolerance)
    rng = np.random.default_rng(sweep.entropy)
    require_sampler(sample, law, sweep.sizes, rng)

    reference = exact_output(model, law, lambda: share * _foreseen(model, law, sweep, rng), rng)
    queries = _Queries.of(model, reference, max(sweep.sizes), rng)
    experiment = _ContextExperiment(model, law, reference, sample, queries=queries)
    estimates, planted = sweep.estimates(experiment)

    round_off = SAME_OUTPUTS * float(queries.weights @ lengths(queries.exact))
    rows = [_with_interval(n, estimates[n], reference, round_off) for n in sweep.sizes]
    mean, low, high = np.transpose(rows)
    samples = [estimates[n][:, 1] for n in sweep.sizes]
    note = reference.note + planted_note(planted)
    return ContextError(np.array(sweep.sizes), mean, low, high, samples, note)


@dataclass(frozen=True)
class _Queries:
    """Weighted queries that stand for the law, with their exact outputs."""

    points: Array
    weights: Array  #: their sum is 1
    noise_weights: Array  #: the same, but less for a query that was certain to be chosen
    exact: Array
    rougher: list[Array]  #: the outputs by each of the reference's rougher maps

    @classmethod
    def of(
        cls, model: Layer, reference: Reference, largest: int, rng: np.random.Generator
    ) -> "_Queries":
        """Queries on which a pilot context errs much are chosen more often, and weigh less."""
        law = reference.law
        pilot, other = (law.sample(min(largest, PILOT_SIZE), rng) for _ in range(2))

        def pilot_error(x: Array) -> Array:
            # A sample of keys is too costly to survey. Another pilot errs in the same places.
            truth = model(other, x) if reference.is_sample else reference.map(x)
            return lengths(model(pilot, x) - truth)

        size = affordable(COSTLY_SURVEY if reference.keys else SURVEY, model)
        population = Population(law, pilot_error, rng, size=size)
        _require_reached(population, pilot_error, size)
        reached = ~population.unreached
        points = population.points[reached]
        weights = population.weights[reached] / population.weights[reached].sum()
        noise_weights = weights * np.sqrt(1 - population.certainty[reached])
        rougher = [rough_map(points) for rough_map in reference.rougher_maps]
        return cls(points, weights, noise_weights, reference.map(points), rougher)


def _require_reached(population: Population, pilot_error: Effect, size: int) -> None:
    """Refuse if queries that the survey does not reach, and whose mass is a guess, matter."""
    if not population.unreached.any():
        return
    shares = population.weights * population.rare(pilot_error, size).excess(population.points)
    whole = population.weights @ pilot_error(population.points)
    if shares[population.unreached].sum() > MATTERS * whole:
        raise RuntimeError(
            "the context error is decided by queries that are too rare to sample. Take the far "
            "mass out of the law, or change what the model does there"
        )


@dataclass(frozen=True)
class _ContextExperiment(Experiment):
    """A replicate draws only a context. The queries are the same for all of them."""

    queries: _Queries = field(kw_only=True)

    def needs_draws(self, n: int, draws: int) -> bool:
        return False

    def increase(self, influence: Influence, tokens: Array, n: int, usual_error: float) -> Array:
        return influence.context_increase(tokens, n, usual_error)

    def estimate(self, tokens: Array, fresh: Array | None) -> Array:
        """The queries' noise in the error, the error, and the error against each rougher map."""
        queries = self.queries
        outputs = self.model(Empirical(tokens), queries.points)
        errors = lengths(outputs - queries.exact)
        mean = queries.weights @ errors
        rougher = [queries.weights @ lengths(outputs - each) for each in queries.rougher]
        noise = np.hypot.reduce(queries.noise_weights * (errors - mean), initial=0.0)
        return np.array([noise, mean, *rougher])


def _with_interval(
    n: int, estimates: Array, reference: Reference, round_off: float
) -> tuple[float, float, float]:
    """The mean error at size `n`, and the two ends of its interval.

    A doubt within `round_off` is never refused, since nothing could lessen it.
    """
    query_noise, mean, *against_rougher = estimates.mean(axis=0)
    # Half-widths for the independent kinds of noise. `doubt` is for a bias, so it adds in full.
    noises = [_half_width(estimates[:, 1]), 2 * query_noise]
    doubt = reference.error
    if reference.is_sample:
        # A sample's error is mostly unrelated to a replicate's, so it adds far less than its size.
        # The spread of its quarters shows what it adds by chance. What it adds on average is less
        # than what a quarter adds on top. All the quarters lack the rare keys.
        *against_quarters, with_rare_keys = against_rougher
        noises.append(_half_width(against_quarters))
        doubt = abs(np.mean(against_quarters) - mean) + abs(with_rare_keys - against_quarters[0])
    if doubt > max(MOST_DOUBT * mean, round_off):
        raise RuntimeError(
            f"at N = {n} the error is about {mean:.2g}, but the exact map leaves {doubt:.2g} of it "
            f"in doubt. {reference.note}. Use a smaller tolerance, or smaller sizes"
        )
    half = np.hypot.reduce(noises) + doubt
    return mean, max(mean - half, 0.0), mean + half


def _half_width(values: ArrayLike) -> float:
    """Half the 95% interval for the mean of independent `values`."""
    mean, _, high = mean_interval(values)
    return float(high - mean)


def _foreseen(model: Layer, law: Measure, sweep: Sweep, rng: np.random.Generator) -> float:
    """A low estimate of the error at the largest size, which needs no exact map."""
    largest = max(sweep.sizes)
    size = min(largest, PILOT_SIZE)
    queries = law.sample(PILOT_QUERIES, rng).points
    gaps = []
    for _ in range(PILOT_PAIRS):
        first = model(law.sample(size, rng), queries)
        second = model(law.sample(size, rng), queries)
        gaps.append(lengths(first - second).mean())
    # Two independent errors are about sqrt(2) times one apart, and fall no faster than a mean's.
    usual = np.mean(gaps) / np.sqrt(2) * np.sqrt(size / largest)

    # The pilot misses rare tokens, and they may be all of the error.
    influence = Influence(model, law, rng)
    increase = partial(influence.context_increase, n=largest, usual_error=usual)
    by_rare = influence.added_by_rare(increase, largest, sweep.replicates[largest], rng)
    return float(max(usual, by_rare / 2))  # halved, because it is rough
