"""A large sample as the context. That is sound only where attention cannot seek out far keys."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..laws import UniformBall
from ..layers import Transformer, audit
from ..measures import Empirical, Measure
from ..validate import Array
from .carry import Map, carried, has_closed_form
from .influence import Influence
from .probes import Probes
from .rare import Population
from .survey import joined

#: The first sample and the largest.
MIN_KEYS = 2**11
MAX_KEYS = 2**15

#: The estimate of a sample's error is cautious, and is added to the caller's bracket. So the sample
#: aims at `AIM` times the error that a grid is allowed, and is refused beyond `SLACK` times.
AIM = 4
SLACK = 15

#: A key is rare if a sample is expected to hold less than this much of it.
RARE_COUNT = 1 / 16


class Sampled(NamedTuple):
    """A sample that passed: its map, its size, the estimate of its error, and a report."""

    map: Map
    keys: int
    error: float
    report: str


def is_sound(model: Transformer, law: Measure) -> bool:
    """Whether every attention that would read the sample has bounded keys, or takes a mean."""
    first = model.layers[0]
    tokens_bounded = isinstance(law, UniformBall)
    first_is_exact = not tokens_bounded and first.uses_context and has_closed_form(first, law)
    rest = model.layers[1:] if first_is_exact else model.layers
    keys_bounded, _ = audit.bounded(rest, tokens_bounded)
    return keys_bounded


def passing_sample(
    model: Transformer, law: Measure, probes: Probes, rng: np.random.Generator
) -> Sampled:
    """A sample that differs little from its own quarters, and from itself with rare keys added."""
    effect = partial(Influence(model, law, rng).total_effect, n=MAX_KEYS)
    tokens = Population(law, effect, rng)

    def outputs(cloud: Empirical) -> Array:
        return carried(model, law, cloud)(probes.points)

    size = MIN_KEYS
    while True:
        keys = law.sample(size, rng)
        whole_map = carried(model, law, keys)
        whole = whole_map(probes.points)
        quarters = [Empirical(part) for part in np.split(keys.points, 4)]
        by_quarter = [outputs(quarter) for quarter in quarters]
        # This is sqrt(3) times the whole's error, and about equal to it if attention is hard.
        noise = float(np.mean([probes.distance(part, whole) for part in by_quarter]))

        is_light = tokens.weights < RARE_COUNT / size
        stands_out = tokens.rare(effect, size).excess(tokens.points) > 0
        added = is_light | stands_out
        with_rare = joined(quarters[0], tokens.points[added], np.log(tokens.weights[added]))
        by_rare = probes.distance(outputs(with_rare), by_quarter[0])

        error = max(noise, by_rare)
        report = (
            f"The keys are bounded or only averaged, so a sample of {size:,} stands for the law. "
            f"A quarter of it moves the outputs by {noise:.2g}, and rare keys by {by_rare:.2g}"
        )
        if error * np.sqrt(size / MAX_KEYS) > SLACK * probes.allowed:
            raise RuntimeError(
                f"the reference for the exact output did not converge. {report}. At most "
                f"{SLACK * probes.allowed:.2g} is allowed, which {MAX_KEYS:,} keys will not reach. "
                "Use a larger tolerance"
            )
        if error <= AIM * probes.allowed or size == MAX_KEYS:
            return Sampled(whole_map, size, error, report)
        size = _next_size(size, error / (AIM * probes.allowed))


def _next_size(size: int, too_large_by: float) -> int:
    """Enough keys, with some to spare, if the error falls as one over their square root."""
    growth = max(2, 1.3 * too_large_by**2)
    wanted = min(MAX_KEYS, size * growth)
    return 4 * int(wanted / 4)
