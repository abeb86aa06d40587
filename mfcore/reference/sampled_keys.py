"""A large sample as the context. That is sound only where attention cannot seek out far keys."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..laws import UniformBall
from ..layers import Attention, Transformer, audit
from ..layers.stacks import leaves
from ..measures import Empirical, Measure
from .carry import Map, carried, has_closed_form
from .influence import Influence
from .probes import Probes
from .survey import joined

#: The first sample and the largest.
MIN_KEYS = 2**11
MAX_KEYS = 2**15

#: The estimate of a sample's error is cautious, and is added to the caller's bracket. So the sample
#: aims at `AIM` times the error that a grid is allowed, and is refused beyond `SLACK` times.
AIM = 4
SLACK = 15

#: The most pairs of keys, times the heads' total width, that one layer is asked to compute.
MAX_WORK = 2**35

#: A key is rare if a sample is expected to hold less than this much of it.
RARE_COUNT = 1 / 16


class Sampled(NamedTuple):
    """A sample that passed: its map, those it was compared with, its size, error and report."""

    map: Map
    rougher_maps: tuple[Map, ...]  #: of its four quarters, and then of the first with rare keys
    keys: int
    error: float
    report: str


def is_sound(model: Transformer, law: Measure) -> bool:
    """Whether every attention that would read the sample has bounded keys, or takes a mean.

    A first layer that has a closed form reads the law itself, so its keys may be unbounded.
    """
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
    influence = Influence(model, law, rng)
    effect = partial(influence.total_effect, n=MAX_KEYS)
    tokens = influence.population(MAX_KEYS, rng)
    size = MIN_KEYS
    while True:
        keys = law.sample(size, rng)
        groups = _groups(model, size)
        whole_map = carried(model, law, keys, groups)
        whole = whole_map(probes.points)
        quarters = [Empirical(part) for part in np.split(keys.points, 4)]
        quarter_maps = tuple(carried(model, law, quarter, groups) for quarter in quarters)
        by_quarter = [quarter_map(probes.points) for quarter_map in quarter_maps]
        # This is sqrt(3) times the whole's error, and about equal to it if attention is hard.
        noise = float(np.mean([probes.distance(part, whole) for part in by_quarter]))

        is_light = tokens.weights < RARE_COUNT / size
        stands_out = tokens.rare(effect, size).excess(tokens.points) > 0
        added = (is_light | stands_out) & (tokens.weights > 0)
        with_rare = joined(quarters[0], tokens.points[added], np.log(tokens.weights[added]))
        rare_map = carried(model, law, with_rare, groups)
        by_rare = probes.distance(rare_map(probes.points), by_quarter[0])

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
            return Sampled(whole_map, (*quarter_maps, rare_map), size, error, report)
        size = _next_size(size, error / (AIM * probes.allowed))


def _groups(model: Transformer, size: int) -> int:
    """Into how many groups the keys are split for their own passage through a wide model.

    Each group's error is unrelated to the others', so most of it averages out in the next layer.
    A quarter is split into as many, and so smaller, groups, which shows what does not.
    """
    widths = [layer.A[:, 0].size for layer in leaves(model) if isinstance(layer, Attention)]
    return int(np.ceil(size**2 * max(widths, default=1) / MAX_WORK))


def _next_size(size: int, too_large_by: float) -> int:
    """Enough keys, with some to spare, if the error falls as one over their square root."""
    growth = max(2, 1.3 * too_large_by**2)
    wanted = min(MAX_KEYS, size * growth)
    return 4 * int(wanted / 4)
