"""The floor: the distance from a model's exact output to its target.

It is bracketed with clouds of evenly spread points. W1 is convex, so on average two such clouds are
no closer than their laws, which gives the upper estimate. Their transport also gives a 1-Lipschitz
test function. Its gain, the gap between its means under the two laws, is at most the floor. That
gain is measured on fresh clouds, and the low end of its confidence interval is the lower bound.

Far mass that is too rare to show in the clouds is measured apart, and widens the bracket.
"""

from functools import cached_property

import numpy as np
from scipy import stats

from mfcore._transport import potentials
from mfcore.layers import Transformer
from mfcore.measures import Empirical, Measure
from mfcore.reference import FarOutputs, Reference, exact_output
from mfcore.validate import Array
from mfcore.wasserstein import w1

from .clouds import evenly
from .exact_means import with_exact_means

#: The upper estimate is the mean cost over so many pairs of clouds.
TRANSPORTS = 2
#: The test function is judged on so many fresh pairs, whose spread shows its noise.
JUDGES = 8
#: The chance that the lower bound of any law exceeds its floor. The laws share it equally.
RISK = 1e-3
#: Two clouds of up to this many times `points` are compared exactly, at about the same cost.
EXACT_FACTOR = 4
#: The first, rough look at the floor uses clouds of at most this size.
ROUGH_POINTS = 256
#: Mass too rare for the clouds is surveyed, and widens the bracket, if it may add this share.
RARE_MATTERS = 0.1


class Floors:
    """The floors of `model` on `laws`, whose targets are `answers`.

    `points`, `grid` and `tolerance` are the arguments of `approximation_error`.
    """

    def __init__(
        self,
        model: Transformer,
        laws: list[Measure],
        answers: list[Measure],
        points: int,
        grid: tuple[float, float] | None,
        tolerance: float | None,
        seed: list[int],
    ) -> None:
        self.model = model
        self.laws = laws
        self.answers = answers
        self.points = points
        self.grid = _first_grid(laws[0].dim) if grid is None else grid
        self.tolerance = tolerance
        self._rng = np.random.default_rng(seed)
        # The checks draw from a stream of their own, so the upper estimates do not depend on them.
        self._checking_rng = np.random.default_rng([*seed, 1])

    def measure(self) -> tuple[Array, Reference]:
        """The (laws, 2) lower bounds and upper estimates, and the output behind the highest."""
        brackets = np.zeros((len(self.laws), 2))
        for i, (law, answer) in enumerate(zip(self.laws, self.answers, strict=True)):
            try:
                output = self._exact_output(law)
                lower, upper = self._bracket(output, answer)
            except RuntimeError as error:
                raise RuntimeError(f"on laws[{i}], {error}") from None
            brackets[i] = max(lower - output.error, 0), upper + output.error
            if brackets[:, 1].argmax() == i:
                highest = output  # only this one is kept, since each may hold a large grid
        return brackets, highest

    def _exact_output(self, law: Measure) -> Reference:
        model = with_exact_means(self.model, law)
        tolerance = self.tolerance
        if tolerance is None:
            return exact_output(model, law, None, self._rng, self.grid)

        # A function, so that the rough floor is not computed if the output has a closed form.
        def allowed_error() -> float:
            return tolerance * self._rough_floor

        return exact_output(model, law, allowed_error, self._rng, self.grid)

    @cached_property
    def _rough_floor(self) -> float:
        """The highest floor as small clouds show it, which sets the accuracy of the outputs."""
        size = min(self.points, ROUGH_POINTS)
        outputs = [self.model.push(Empirical(evenly(law, size, self._rng))) for law in self.laws]
        targets = [Empirical(evenly(answer, size, self._rng)) for answer in self.answers]
        return max(map(w1, outputs, targets))

    def _bracket(self, output: Reference, answer: Measure) -> tuple[float, float]:
        """A lower bound and an upper estimate of W1 between the two."""
        output_law = output.output  # None, unless it is known in closed form
        if output_law is not None and self._is_small(output_law) and self._is_small(answer):
            distance = w1(output_law, answer)
            return distance, distance

        pairs = [self._pair(output, answer, self._rng) for _ in range(TRANSPORTS)]
        transports = [potentials.solve(outputs, targets) for outputs, targets in pairs]
        upper = float(np.mean([cost for cost, _ in transports]))
        _, test_function = transports[0]
        lower = self._least_gain(test_function, output, answer)
        upper = max(upper, lower)

        if self.tolerance is not None:
            sides = {"output": output, "answer": Reference.of(answer)}
            effects = [self._rare_effect(name, side, upper) for name, side in sides.items()]
            lower -= sum(effects)
            upper += sum(effect for effect in effects if effect > RARE_MATTERS * upper)
        return lower, upper

    def _is_small(self, measure: Measure) -> bool:
        return isinstance(measure, Empirical) and len(measure) <= EXACT_FACTOR * self.points

    def _pair(
        self, output: Reference, answer: Measure, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """A cloud of the output and one of the answer, each of shape (points, k)."""
        outputs = output.map(evenly(output.law, self.points, rng))
        targets = evenly(answer, self.points, rng)
        return outputs, targets

    def _least_gain(
        self, test_function: potentials.TestFunction, output: Reference, answer: Measure
    ) -> float:
        """A lower confidence bound on the function's mean under the answer, less the output's."""
        pairs = [self._pair(output, answer, self._checking_rng) for _ in range(JUDGES)]
        on_outputs = np.array([test_function(outputs) for outputs, _ in pairs])
        on_targets = np.array([test_function(targets) for _, targets in pairs])
        gains = on_targets.mean(axis=1) - on_outputs.mean(axis=1)
        noise = stats.t.isf(RISK / len(self.laws), JUDGES - 1) * stats.sem(gains)
        # An even cloud rounds each mass to whole points. All judges may round the same way, and
        # their spread would not show it. So allow for half a point in the worst place.
        rounding = max(np.ptp(on_outputs), np.ptp(on_targets)) / (2 * self.points)
        return float(gains.mean() - noise - rounding)

    def _rare_effect(self, name: str, measure: Reference, floor: float) -> float:
        """How much W1 can change through mass of `measure` that its clouds are likely to lack."""
        far = FarOutputs(measure, self._checking_rng)
        rare = far.rare(TRANSPORTS * self.points)
        if rare.mean_excess <= RARE_MATTERS * floor:
            return rare.mean_excess

        def allowed_doubt(effect: float) -> float:
            return RARE_MATTERS * (floor + effect)

        stock = far.population.measure(rare, allowed_doubt, self._checking_rng)
        if stock is None:
            raise RuntimeError(
                f"the floor is decided by mass that is too rare to measure. About "
                f"{rare.mass:.1g} of the {name} lies so far out that it may add "
                f"{rare.mean_excess:.2g} to a floor of {floor:.2g}. Take that mass out, or give it "
                "as a component of a GaussianMixture or as weighted points"
            )
        mean_excess = stock.shares.sum()
        return float(mean_excess + stock.doubt)


def _first_grid(dim: int) -> tuple[float, float]:
    """A radius and a spacing, in standard deviations. Only on the line is a fine grid cheap."""
    spacing = 0.02 if dim == 1 else 0.5 * (dim - 1)
    return 5.0, spacing
