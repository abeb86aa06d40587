"""The exact output of a model on a law: in closed form, on a grid, or from a large sample."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .. import validate as check
from .._transport import potentials
from ..laws import UniformBall
from ..layers import Layer, Transformer, audit
from ..layers.stacks import as_transformer
from ..measures import Empirical, Measure, require_measure
from ..validate import Array
from ..wasserstein import MAX_ATOMS, MAX_PAIRS, w1
from . import quadrature as _quadrature
from . import survey as _survey
from .quadrature import Map, carried, has_closed_form

#: A sample that serves as the context has so many keys. POOL draws are made from it in advance.
MIN_KEYS, MAX_KEYS, POOL = 2**11, 2**15, 2**14
#: A sample's error is overstated and then reported, so it aims at AIM times the error allowed, and
#: is refused beyond SLACK times.
AIM, SLACK = 4, 15
#: In over three dimensions a sample, if it is sound, takes over from a grid larger than this.
SMALL_GRID = 10_000


@dataclass(frozen=True)
class Reference:
    """The image of `law` under `map`, as something to measure a distance to."""

    law: Measure
    map: Map  #: from (m, d) tokens to their (m, k) outputs
    note: str  #: how the map was found
    error: float = 0.0  #: the mean distance by which the map is estimated to be off
    output: Measure | None = None  #: the image itself, where it has a closed form
    survey: Empirical | None = None  #: a rough picture of the image with its far tail, if tested
    pool: Array | None = None  #: where the context is a large sample, draws made in advance
    keys: int = 0  #: the size of the grid or the sample that a tested map attends to

    @classmethod
    def of(cls, measure: Measure) -> "Reference":
        """A measure that is known exactly."""
        survey = _survey.survey(require_measure("measure", measure), np.random.default_rng(0))
        return cls(measure, np.asarray, "The target is exact", output=measure, survey=survey)

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        """`n` independent draws from the image, one in each row."""
        if self.output is not None:
            return self.output.sample(n, rng).points
        if self.pool is None:
            return self.map(self.law.sample(n, rng).points)
        kept = rng.permutation(self.pool)[:n]
        if n == len(kept):
            return kept
        return np.vstack([kept, self.map(self.law.sample(n - len(kept), rng).points)])

    def unseen(self, draws: int) -> tuple[float, float]:
        """The far mass that so many draws are likely to miss, and what it adds to a distance."""
        if self.survey is None:
            return 0.0, 0.0
        distances, masses = _survey.rare(self.survey, draws)
        return float(masses.sum()), float(masses @ distances)

    def bracket(
        self, cloud: Empirical, draws: int, rng: np.random.Generator
    ) -> tuple[float, float]:
        """A lower and an upper estimate of the distance from a cloud of equal weights to the image.

        Of two sets of draws, each judges the other's test function, so lower <= upper every time.
        """
        if isinstance(self.output, Empirical):
            atoms = len(self.output)
            within = atoms * len(cloud) <= MAX_PAIRS and atoms + len(cloud) <= MAX_ATOMS
            if atoms <= 2 * draws and (within or cloud.dim == 1):
                return (distance := w1(self.output, cloud)), distance
        tokens, fresh = cloud.points, self.draw(2 * draws, rng)
        halves = fresh[::2], fresh[1::2]
        costs, tests = zip(*(potentials.solve(tokens, half) for half in halves), strict=True)
        gains = [f(y).mean() - f(tokens).mean() for f, y in zip(tests, halves[::-1], strict=True)]
        return min(np.mean(gains), np.mean(costs)), np.mean(costs)  # the minimum: for round-off


def exact_output(
    model: Layer,
    law: Measure,
    allowed: float | Callable[[], float] | None,
    rng: np.random.Generator,
    grid: ArrayLike = (5.0, 1.25),
    probes: ArrayLike | None = None,
) -> Reference:
    """The output of `model` on `law` itself, or an error that says why it cannot be found.

    Parameters
    ----------
    allowed : float, a function that returns one, or None
        The mean distance by which the map may be off. None tests nothing, and trusts `grid`.
        A sample may be off by `SLACK` times as much, so read the reference's `error`.
    grid : (radius, spacing)
        The first grid to try, in standard deviations.
    probes : (m, d) array, optional
        The tokens on which the map is tested, in place of a survey of `law`.
    """
    model = require_model(model, law)
    start = check.vector("grid", check.bounded("grid", grid, 0, strict=True), 2)
    if type(law).__module__.partition(".")[0] not in ("mfcore", "mfstudies"):
        _survey.require_one_law(law)
    survey = _survey.survey(law, rng.spawn(1)[0])
    closed = has_closed_form(model, law)
    uneven = isinstance(law, Empirical) and bool(np.ptp(law.weights))
    audit.require_maps(model.layers, survey, weighted=uneven or not closed)
    if closed:
        found = _closed_form(model, law)
    elif allowed is None:
        found = Reference(law, quadrature_map(model, law, *start), "Quadrature, not tested")
    else:
        tested = survey if probes is None else Empirical(check.points("probes", probes, law.dim))
        most = check.number("allowed", allowed() if callable(allowed) else allowed, 0)
        found = _converged(model, law, start, tested, most, rng)
    if allowed is None:
        return found
    if isinstance(found.output, Empirical):
        return replace(found, survey=found.output)
    return replace(found, survey=survey.with_points(found.map(survey.points)))


def require_model(model: Layer, law: Measure) -> Transformer:
    """`model` as a Transformer, if it is a self-attention model that can act on `law`."""
    model = as_transformer(model)
    if require_measure("law", law).dim != model.input_dim:
        raise ValueError(f"law has dimension {law.dim}, but model takes {model.input_dim}")
    return model


def quadrature_map(model: Layer, law: Measure, radius: float, spacing: float) -> Map:
    """The function ``x -> model(law, x)``, where the deeper contexts have no closed form.

    A grid of at most 60,000 nodes carries them. Its `radius` and `spacing` are in standard
    deviations of `law`. Its convergence is not tested: vary both, as `sampling_error` does.
    """
    model = require_model(model, law)
    radius, spacing = check.positive("radius", radius), check.positive("spacing", spacing)
    nodes = _quadrature.grid(law, radius, spacing)
    audit.require_maps(model.layers, nodes, weighted=bool(np.ptp(nodes.weights)))
    return carried(model, law, nodes)


def _closed_form(model: Transformer, law: Measure) -> Reference:
    note = "The exact output has a closed form"
    if isinstance(law, Empirical):
        note = (
            f"The answer is for this cloud of {len(law):,} points itself. If it is a sample, "
            "the error on the law behind it can be far larger: a sample lacks the far keys"
        )
    try:
        output = model.push(law)
    except TypeError:  # the map has a closed form, but its image has none
        output = None
    return Reference(law, partial(model, law), note, output=output)


def _converged(
    model: Transformer,
    law: Measure,
    start: Array,
    probes: Empirical,
    allowed: float,
    rng: np.random.Generator,
) -> Reference:
    """A grid, or a sample where the keys are bounded. Otherwise no sample has the far keys."""
    first, bounded = model.layers[0], isinstance(law, UniformBall)
    exact = not bounded and first.uses_context and has_closed_form(first, law)
    sound, _ = audit.bounded(model.layers[exact:], bounded)
    try:
        limit = SMALL_GRID if sound and law.dim > 3 else _quadrature.MAX_NODES
        nodes, error, note = _quadrature.converge(model, law, start, probes, allowed, limit)
    except RuntimeError:
        if not sound:
            raise
    else:
        return Reference(law, carried(model, law, nodes), note, error, keys=len(nodes))
    return _sampled(model, law, probes, allowed, rng)


def _sampled(
    model: Transformer, law: Measure, probes: Empirical, allowed: float, rng: np.random.Generator
) -> Reference:
    """A large sample as the context, tested against its own quarters and the law's rare mass."""

    def outputs(cloud: Empirical) -> Array:
        return carried(model, law, cloud)(probes.points)

    def move(first: Array, second: Array) -> float:
        return float(probes.weights @ np.linalg.norm(first - second, axis=1))

    size, survey = MIN_KEYS, _survey.survey(law, rng)
    while True:
        keys = law.sample(size, rng)
        quarters = [Empirical(part) for part in np.split(keys.points, 4)]
        whole, *parts = map(outputs, [keys, *quarters])
        # This is sqrt(3) times the whole's error, and about equal to it if attention is hard.
        noise = float(np.mean([move(part, whole) for part in parts]))
        light = survey.weights < 1 / (16 * size)
        added = _survey.joined(quarters[0], survey.points[light], survey.log_weights[light])
        error = max(noise, far := move(outputs(added), parts[0]))
        note = (
            f"The keys are bounded, and a sample of {size:,} stands for the law. A quarter of it "
            f"moves the outputs by {noise:.2g}, and rare keys by {far:.2g}"
        )
        if error * np.sqrt(size / MAX_KEYS) > SLACK * allowed:
            raise RuntimeError(
                f"the reference for the exact output did not converge. {note}. At most "
                f"{SLACK * allowed:.2g} is allowed, which {MAX_KEYS:,} keys will not reach. Try "
                "weaker attention, smaller sizes or a larger tolerance"
            )
        if error <= AIM * allowed or size == MAX_KEYS:
            found = carried(model, law, keys)
            pool = found(law.sample(POOL, rng).points)
            return Reference(law, found, note, error, pool=pool, keys=size)
        size = 4 * int(min(MAX_KEYS, size * max(2, 1.3 * (error / allowed / AIM) ** 2)) / 4)
