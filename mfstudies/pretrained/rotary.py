"""Rotary positions: a query or a key is turned by angles that grow with its position."""

from typing import NamedTuple

import numpy as np

from .config import positive, size
from .floats import Floats
from .known import check_rotary
from .layout import Json

# What transformers assumes if config.json is silent.
_DEFAULT_THETA = 1e4
DEFAULT_POSITIONS = 2048


class Rotation(NamedTuple):
    """The cosines and sines of the angles of n positions, each (n, r / 2)."""

    cos: Floats
    sin: Floats

    @classmethod
    def of(cls, length: int, frequencies: Floats) -> "Rotation":
        """The rotation of the positions 0, ..., length - 1."""
        angles = np.arange(length)[:, None] * frequencies
        return cls(np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32))

    def __call__(self, x: Floats) -> Floats:
        """Turn coordinates j and j + r/2 of ``x`` (H, n, r) by each position's j-th angle."""
        first, second = np.split(x, 2, axis=-1)
        turned_first = first * self.cos - second * self.sin
        turned_second = second * self.cos + first * self.sin
        return np.concatenate([turned_first, turned_second], axis=-1)


def read_frequencies(config: Json, width: int) -> Floats:
    """The angle by which each pair of coordinates turns from one position to the next, (r / 2,)."""
    if width % 2 != 0:
        raise ValueError(f"rotary positions need heads of even width, and config.json has {width}")
    given = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if not isinstance(given, dict):
        raise ValueError(f"config.json must give its rotary settings as an object, got {given!r}")
    check_rotary(given)
    settings = config | given
    if settings.get("partial_rotary_factor") not in (None, 1):
        raise ValueError("partial rotary positions are not supported")

    theta = positive(settings, "rope_theta", _DEFAULT_THETA)
    plain = theta ** (-np.arange(0, width, 2) / width)
    scaling = given.get("rope_type") or given.get("type") or "default"
    if scaling == "default":
        return plain
    if scaling == "linear":
        return plain / positive(settings, "factor")
    if scaling == "llama3":
        return plain * _llama3_factors(plain, config, given)
    raise ValueError(f"its rotary scaling {scaling!r} is not supported, only linear and llama3")


def _llama3_factors(plain: Floats, config: Json, given: Json) -> Floats:
    """The factor on each frequency, (r / 2,), by which Llama 3 stretches its context.

    It is 1 for a pair that turns many times within the original context, and 1 / "factor" for one
    that turns few times. Between those it is linear in the number of turns.
    """
    settings = config | given
    longest = size(config, "max_position_embeddings", DEFAULT_POSITIONS)
    # For this one setting, the top of config.json overrules the rotary settings.
    original_context = positive(given | config, "original_max_position_embeddings", longest)
    turns = original_context * plain / (2 * np.pi)

    few_turns = positive(settings, "low_freq_factor")
    many_turns = positive(settings, "high_freq_factor")
    if few_turns > many_turns:
        raise ValueError("config.json gives a low_freq_factor above its high_freq_factor")
    slowest = 1 / positive(settings, "factor")
    return np.interp(turns, [few_turns, many_turns], [slowest, 1])
