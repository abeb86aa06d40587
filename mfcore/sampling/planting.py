r"""Measure an error that rare points decide, by planting them in the replicates.

A replicate is a function h of independent points: the tokens, and the draws from the target. If
one point in a million multiplies h by a billion, plain replicates miss most of its mean, and their
interval is narrow and wrong.

Give each point an *excess* s, which is 0 for usual points and about the increase in h for rare
ones. Let S be the total excess in a replicate, and u a fixed unit of error. Then, exactly,

    E h = E[ h u / (u + S) ] + E[ h S / (u + S) ].

Nothing is rare in the first term, because a large h comes with a large S. The second is a sum over
the replicate's points, which are alike. For n of them it is

    n E[s] E*[ h / (u + S) ],

where under E* one point is drawn in proportion to its mass times its excess. Nothing is rare there
either. This is importance sampling with the balance heuristic. It is unbiased for any choice of s
and u: a poor choice only adds variance.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..reference import FarOutputs
from ..reference.influence import Influence
from ..reference.rare import OFTEN, Population, Rare
from ..validate import Array
from .experiment import MAX_REPLICATES, Experiment

#: Rare points are planted if they add this share to the usual error, or more with few replicates.
MATTERS = 0.05

#: The replicates with which that share applies. With fewer, the interval is wide in any case.
ENOUGH_REPLICATES = 16

#: The survey of the rare points may leave this share of the whole error in doubt. Its noise is part
#: of the replicates' spread, so the interval covers that.
DOUBT = 0.15

#: What a replicate plants: a rare point or None, and the mean total excess of its kind.
Seed = tuple[Array | None, float]


@dataclass(frozen=True)
class Source:
    """One kind of random point in a replicate: the tokens, or the draws from the target."""

    name: str
    population: Population
    rare: Rare
    count: int  #: how many of them a replicate has

    @property
    def added_error(self) -> float:
        """Roughly what the rare points add to the mean error."""
        return self.count * self.rare.mean_excess


@dataclass(frozen=True)
class Planting:
    """The replicates at one size, with rare points planted. `rare` and `seeds` are by source."""

    experiment: Experiment
    n: int
    draws: int
    unit: float  #: u in the formulas above
    rare: dict[str, Rare]
    seeds: dict[str, list[Seed]]

    def replicate(self, number: int, rng: np.random.Generator) -> Array:
        """An unbiased estimate, from one plain run, and one more for each source."""
        estimate = self.unit * self._run({}, rng)
        for name, seeds in self.seeds.items():
            point, mean_excess = seeds[number]
            if point is not None:
                estimate += mean_excess * self._run({name: point}, rng)
        return estimate

    def _run(self, planted: dict[str, Array], rng: np.random.Generator) -> Array:
        """h / (u + S), with the first point of each source in `planted` replaced."""
        tokens, fresh = self.experiment.draw(self.n, self.draws, rng)
        points = {"law": tokens} if fresh is None else {"law": tokens, "output": fresh}
        for name, point in planted.items():
            points[name] = np.vstack([point, points[name][1:]])
        total_excess = sum(rare.excess(points[name]).sum() for name, rare in self.rare.items())
        estimate = self.experiment.estimate(points["law"], points.get("output"))
        return estimate / (self.unit + total_excess)


class Lookout:
    """Watches an experiment's tokens and its target for rare points that matter.

    `largest` is the most tokens that will be asked about.
    """

    def __init__(self, experiment: Experiment, largest: int, rng: np.random.Generator) -> None:
        self.experiment = experiment
        self.rng = rng
        self.influence = Influence(experiment.model, experiment.law, rng)
        self.tokens = self.influence.population(largest, rng)

    @cached_property
    def outputs(self) -> FarOutputs:
        return FarOutputs(self.experiment.target, self.rng)

    def planting(self, n: int, draws: int, plain: Array) -> Planting | None:
        """What to run in place of the `plain` upper estimates at this size, or None if they stand.

        Raises RuntimeError if rare points matter and cannot be planted.
        """
        replicates = len(plain)
        usual = _usual_error(plain)
        share = MATTERS * max(1, np.sqrt(ENOUGH_REPLICATES / replicates))
        sources = self._sources(n, draws, replicates, usual)
        if sum(source.added_error for source in sources) <= share * usual:
            return None
        negligible = share * usual / 4  # such a source is not worth a run in each replicate
        sources = [source for source in sources if source.added_error > negligible]
        unit = usual + sum(source.added_error for source in sources)
        rare = {source.name: source.rare for source in sources}
        seeds = {source.name: self._seeds(source, n, replicates, usual) for source in sources}
        return Planting(self.experiment, n, draws, unit, rare, seeds)

    def _sources(self, n: int, draws: int, replicates: int, usual: float) -> list[Source]:
        token_effect = partial(self.experiment.increase, self.influence, n=n, usual_error=usual)
        rare_tokens = self.tokens.rare(token_effect, n * replicates)
        sources = [Source("law", self.tokens, rare_tokens, n)]
        if self.experiment.needs_draws(n, draws):
            count = 2 * draws
            draw_effect = partial(_increase_by_draw, self.outputs, count)
            rare_draws = self.outputs.population.rare(draw_effect, count * replicates)
            sources.append(Source("output", self.outputs.population, rare_draws, count))
        return sources

    def _seeds(self, source: Source, n: int, replicates: int, usual: float) -> list[Seed]:
        def allowed_doubt(mean_excess: float) -> float:
            return DOUBT * (usual / source.count + mean_excess)

        if source.name == "law" and self.experiment.sample is not None:
            cause = "Tokens from sample= may depend on each other, so none can be planted"
            raise _too_rare(source, n, replicates, usual, cause)
        stock = source.population.measure(source.rare, allowed_doubt, self.rng)
        if stock is None:
            cause = "Even a large survey of the law finds it too seldom to measure it"
            raise _too_rare(source, n, replicates, usual, cause)
        taken = stock.take(replicates, self.rng)
        return [(point, source.count * mean_excess) for point, mean_excess in taken]


def _usual_error(plain: Array) -> float:
    """The size of the error in replicates that hold no rare point. As a rule, their median.

    If the output has atoms, most replicates may have no error at all while the others have a large
    one. Their median is then round-off, beside which every rare point would seem to matter.
    """
    outliers = max(1, len(plain) // 8)
    trimmed_mean = np.sort(plain)[:-outliers].mean()
    return float(max(np.median(plain), trimmed_mean / 2))


def _increase_by_draw(outputs: FarOutputs, count: int, draws: Array) -> Array:
    return outputs.distances(draws) / count


def _too_rare(source: Source, n: int, replicates: int, usual: float, cause: str) -> RuntimeError:
    # With so many replicates, the rare points are met twice as often as they need to be.
    needed = np.ceil(2 * OFTEN / (source.rare.mass * source.count))
    advice = "Take that mass out of the law, or change what the model does there"
    if needed <= MAX_REPLICATES:
        advice = f"Use {needed:,.0f} replicates or more, or take that mass out of the law"
    return RuntimeError(
        f"the error at N = {n} is decided by mass that is too rare for {replicates} replicates. "
        f"About {source.rare.mass:.1g} of the {source.name} adds about {source.added_error:.2g} "
        f"to a usual error of {usual:.2g}. {cause}. {advice}"
    )
