"""Widen and refine a grid until no better one would change the model's outputs."""

from typing import NamedTuple

import numpy as np

from ..laws import Gaussian, GaussianMixture
from ..layers import Transformer
from ..measures import Empirical, Measure
from ..validate import Array
from . import grids
from .carry import Map, carried
from .influence import Influence
from .probes import Probes
from .survey import lengths, survey

#: One step multiplies the radius by `WIDEN`, or the spacing by `REFINE`.
WIDEN = 1.25
REFINE = 0.8
MAX_STEPS = 80

#: From this many nodes on a grid is costly, so one that has no prospect of passing is not tried.
COSTLY = 4000

#: A refinement is not expected to shrink a grid's error by more than this factor.
BEST_GAIN = 3

#: Random points look between the nodes. They come in several surveys, whose spread is their noise.
SURVEYS = 8
SURVEY_SIZE = 2048

#: The weight with which a node or a random point is planted, to see how it pulls the outputs.
SMALL_WEIGHT = 1e-3

#: Scouts are tried out to the first of these distances, in deviations, at which no layer overflows.
SCOUT_REACHES = (np.inf, 100, 20)

#: Where no grid will do, a cloud always does, though it answers another question.
USE_A_CLOUD = "pass law.sample(10_000, rng) as the law, for the answer on that cloud"


class Step(NamedTuple):
    """A grid, named by how often the first one has been widened and refined."""

    widened: int = 0
    refined: int = 0

    def wider(self) -> "Step":
        return Step(self.widened + 1, self.refined)

    def finer(self) -> "Step":
        return Step(self.widened, self.refined + 1)


class Passed(NamedTuple):
    """A grid that passed: its map, its size, the most that a better one changed, and a report."""

    map: Map
    nodes: int
    error: float
    report: str


class NoGrid(RuntimeError):
    """No grid within the limit stands for the law."""

    def __init__(self, report: str, obstacle: str, advice: str) -> None:
        super().__init__(
            f"the reference for the exact output did not converge. {report}. Then: {obstacle}. "
            f"{advice}, or {USE_A_CLOUD}"
        )


class GridSearch:
    """The grids of one law for one model, from the `radius` and `spacing` of the first.

    It remembers each grid's map, so a second search with other probes costs little.
    """

    def __init__(
        self, model: Transformer, law: Measure, radius: float, spacing: float, limit: int
    ) -> None:
        self.model = model
        self.law = law
        self.limit = limit
        self._first = (radius, spacing)
        self._nodes: dict[Step, Empirical] = {}
        self._maps: dict[Step, Map] = {}
        self._pulls: dict[Step, Array] = {}
        self._influence = Influence(model, law, np.random.default_rng(0))
        self._surveyed_pulls: Array | None = None

    def passing(self, probes: Probes) -> Passed:
        """The first grid that passes every test on `probes`. Otherwise `NoGrid` says why."""
        return _Trial(self, probes).run()

    def lengths(self, step: Step) -> tuple[float, float]:
        """The radius and the spacing of a grid."""
        radius, spacing = self._first
        return radius * WIDEN**step.widened, spacing * REFINE**step.refined

    def nodes(self, step: Step) -> Empirical:
        """A grid's nodes. One beyond the limit raises ValueError."""
        if step not in self._nodes:
            self._nodes[step] = grids.grid(self.law, *self.lengths(step), self.limit)
        return self._nodes[step]

    def map(self, step: Step) -> Map:
        """The model's map, with a grid as its context."""
        if step not in self._maps:
            self._maps[step] = carried(self.model, self.law, self.nodes(step))
        return self._maps[step]

    def overlooked(self, steps: list[Step]) -> float:
        """How far the outputs are moved by something that lies between the nodes of all `steps`.

        Grids that all miss a narrow feature of the model agree with each other. So the mean pull of
        their nodes is compared with that of random points, beyond what noise explains in either.
        """
        by_grid = np.array([self._mean_pull_of_grid(step) for step in steps])
        by_survey = self._mean_pulls_of_surveys()
        surveyed = by_survey.mean(axis=0)
        gap = lengths(by_grid[-1] - surveyed).mean()
        grid_noise = lengths(by_grid - by_grid[-1]).mean(axis=1).max()
        standard_error = np.hypot.reduce(lengths(by_survey - surveyed), axis=0).mean() / SURVEYS
        round_off = self._influence.round_off / SMALL_WEIGHT
        return max(0.0, float(gap - 2 * grid_noise - 5 * standard_error - round_off))

    def _mean_pull_of_grid(self, step: Step) -> Array:
        if step not in self._pulls:
            self._pulls[step] = self._mean_pull(self.nodes(step))
        return self._pulls[step]

    def _mean_pulls_of_surveys(self) -> Array:
        if self._surveyed_pulls is None:
            rng = np.random.default_rng(0)
            clouds = [survey(self.law, SURVEY_SIZE, rng) for _ in range(SURVEYS)]
            self._surveyed_pulls = np.array([self._mean_pull(cloud) for cloud in clouds])
        return self._surveyed_pulls

    def _mean_pull(self, cloud: Empirical) -> Array:
        felt = cloud.weights > 1e-30  # lighter nodes cannot count, and may overflow a layer
        pulls = self._influence.pulls(cloud.points[felt], SMALL_WEIGHT)
        return np.tensordot(cloud.weights[felt], pulls, axes=1)


class _Trial:
    """One search, on one set of probes."""

    def __init__(self, search: GridSearch, probes: Probes) -> None:
        self.search = search
        self.probes = probes
        self.allowed = probes.allowed
        self.report = "No grid could be tested"
        self.advice = "Grids serve only a few dimensions. Put a LayerNorm before each attention"
        self._outputs: dict[Step, Array] = {}

    def run(self) -> Passed:
        """Step to better grids until one passes. Every obstacle on the way is a ValueError."""
        step = Step()
        try:
            for _ in range(MAX_STEPS):
                if_widened, if_refined = self._test(step)
                error = max(if_widened, if_refined)
                if error <= self.allowed:
                    nodes = len(self.search.nodes(step))
                    return Passed(self.search.map(step), nodes, error, self.report)
                if if_widened > max(if_refined, self.allowed):
                    self.advice = "Attention reads keys very far out. Weaken it"
                    step = step.wider()
                else:
                    self.advice = "Use a larger tolerance"
                    self._require_prospect_of_refining(step, if_refined)
                    step = step.finer()
        except ValueError as obstacle:
            raise NoGrid(self.report, str(obstacle), self.advice) from None
        raise NoGrid(self.report, f"{MAX_STEPS} grids were tried", self.advice)

    def _test(self, step: Step) -> tuple[float, float]:
        """How far the outputs move if this grid is widened, and if it is refined."""
        radius, spacing = self.search.lengths(step)
        # Two finer grids, because on a law with an edge one can agree by chance.
        finer = [step.finer(), step.finer().finer()]
        self.search.nodes(step.wider())  # refuse a grid beyond the limit before any work
        costly = self._is_costly(step)
        if costly:
            self._require_prospect_of_widening(step)

        self.report = f"Quadrature of radius {radius:.3g} and spacing {spacing:.3g} deviations"
        if_widened = self._move(step, self._outputs_of(step.wider()))
        if costly and if_widened > self.allowed:
            self.report += f" moves by {if_widened:.2g} if widened; {self.allowed:.2g} is allowed"
            return if_widened, 0.0
        if_refined = max(self._move(step, self._outputs_of(other)) for other in finer)
        if max(if_widened, if_refined) <= self.allowed:
            # Neighbouring grids agree. Look for what they all lack: beyond them, and between nodes.
            if_widened = max(if_widened, self._move_by_scouts(step, radius))
            if_refined = max(if_refined, self._move_by_gaps(step, finer))
        self.report += (
            f" moves by {if_widened:.2g} if widened and {if_refined:.2g} if refined; "
            f"{self.allowed:.2g} is allowed"
        )
        return if_widened, if_refined

    def _move_by_scouts(self, step: Step, nearest: float) -> float:
        """How far the outputs move if a few keys are added beyond `nearest` deviations."""
        radius, spacing = self.search.lengths(step)

        def move(farthest: float) -> float:
            cloud = grids.with_scouts(self.search.law, radius, spacing, (nearest, farthest))
            return self._move(step, self._outputs_with(cloud))

        for farthest in SCOUT_REACHES[:-1]:
            try:
                return move(farthest)
            except ValueError:  # a reader's layer may overflow so far out
                continue
        return move(SCOUT_REACHES[-1])

    def _move_by_gaps(self, step: Step, finer: list[Step]) -> float:
        """How far the outputs are moved by features of the model or the law between the nodes."""
        law = self.search.law
        overlooked = self.search.overlooked([step, step.wider(), *finer])
        if self.probes.each:  # it is a mean over usual queries, so hold it to a middling allowance
            overlooked *= float(np.median(self.probes.weights))
        if isinstance(law, Gaussian | GaussianMixture):
            return overlooked
        matched = grids.with_moments_of(law, self.search.nodes(step))
        return max(overlooked, self._move(step, self._outputs_with(matched)))

    def _require_prospect_of_widening(self, step: Step) -> None:
        radius, _ = self.search.lengths(step)
        reach = radius * WIDEN ** (self._steps_left(step, step.wider()) + 1)
        moved = self._move_by_scouts(step, reach)
        if moved > self.allowed:
            self.advice = "Attention reads keys very far out. Weaken it"
            raise ValueError(
                f"keys over {reach:.3g} deviations out move the outputs by {moved:.2g}, and no "
                f"grid within the limit of {self.search.limit:,} nodes reaches them"
            )

    def _require_prospect_of_refining(self, step: Step, error: float) -> None:
        if not self._is_costly(step):
            return
        if error > self.allowed * BEST_GAIN ** self._steps_left(step, step.finer()):
            limit = self.search.limit
            raise ValueError(f"a grid fine enough would be above the limit of {limit:,} nodes")

    def _is_costly(self, step: Step) -> bool:
        return self._largest_tested(step) > COSTLY

    def _largest_tested(self, step: Step) -> int:
        return len(self.search.nodes(step.finer().finer()))

    def _steps_left(self, step: Step, following: Step) -> int:
        """How many more steps like the one to `following` stay within the limit."""
        growth = max(len(self.search.nodes(following)) / len(self.search.nodes(step)), WIDEN)
        return int(np.log(self.search.limit / self._largest_tested(step)) / np.log(growth))

    def _move(self, step: Step, other_outputs: Array) -> float:
        return self.probes.distance(self._outputs_of(step), other_outputs)

    def _outputs_of(self, step: Step) -> Array:
        if step not in self._outputs:
            with np.errstate(over="ignore"):
                self._outputs[step] = self.search.map(step)(self.probes.points)
        return self._outputs[step]

    def _outputs_with(self, cloud: Empirical) -> Array:
        with np.errstate(over="ignore"):
            return carried(self.search.model, self.search.law, cloud)(self.probes.points)
