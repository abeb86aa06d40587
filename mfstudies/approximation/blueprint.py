"""The numbers that the construction needs, and how they are chosen for a family.

The proof chooses its numbers by compactness. These are practical stand-ins for them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from mfcore import validate as check
from mfcore.measures import Empirical, Measure
from mfcore.validate import Array

from .clouds import pooled, stand_in
from .coverage import Coverage
from .family import Operator, answers_to, require_laws
from .features import CLOSE, Features, choose_features
from .knots import MAX_KNOTS, choose_direction, choose_knots
from .stairs import MAX_STAIRS, choose_stairs, profile_distances, profiles_of, shares_of

#: The layer that looks up the table is a dense square matrix with a row for each entry.
MAX_ENTRIES = 2048
#: The stairs must fill the space of the answers, so their number is exponential in its dimension.
MAX_DIM = 4
#: By default, so many knots lie across each law, and the answers share so many stairs.
KNOTS_ON_LINE = 48
STAIRS_ON_LINE = 128
#: Off the line the stairs wind through the answer, and a small error in a rank costs more.
KNOTS_OFF_LINE = 128
STAIRS_OFF_LINE = 512
#: Two answers differ if their W1 is above this share of the standard deviation of all answers
#: together. The features must separate the laws of such answers.
DIFFERENT = 0.02


@dataclass(frozen=True, repr=False, eq=False)
class Blueprint:
    r"""What `design` chose and `assemble` turns into layers, in the notation of chapter 16.

    These numbers stand in for those of the proof, and do not carry its guarantee.

    Attributes
    ----------
    direction : (d,) array
        :math:`v`, along which the tokens are ranked.
    knots : (M + 1,) array
        :math:`\tau_j`.
    features : (slopes, offsets, mix)
        :math:`f(\mu)` is the mean of ``ReLU(x @ slopes.T + offsets) @ mix.T``.
    chosen : (n,) array
        The place of each table entry among the laws.
    entries : (n, J) array
        :math:`f(\mu_i)`.
    stairs : (L + 1, k) array
        :math:`y_l`.
    shares : (n, L + 1) array
        :math:`p_{il}`, the mass that :math:`F(\mu_i)` gives to :math:`y_l`.
    spreads : (2,) array
        The least and the greatest mean of :math:`(t - \mathbb E t)_+` over the laws.
    coverage
        A summary of all the laws, by which the model knows a context outside their family.
    """

    direction: Array
    knots: Array
    features: Features
    chosen: np.ndarray
    entries: Array
    stairs: Array
    shares: Array
    spreads: Array
    coverage: Coverage

    def __post_init__(self) -> None:
        for value in [*vars(self).values(), *self.features]:
            if isinstance(value, np.ndarray):
                check.frozen(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Keep a copy read-only. mfcore's `ReadOnlyCopies` would miss the arrays in `features`."""
        vars(self).update(state)
        self.__post_init__()

    @property
    def delta(self) -> float:
        r""":math:`\delta`: half the least distance between entries, so each gets its own answer."""
        if len(self.entries) == 1:
            return 1.0  # any value serves, since there is no other entry to keep apart
        to_nearest_other, _ = KDTree(self.entries).query(self.entries, k=[2])
        return max(to_nearest_other.min(), CLOSE) / 2

    @property
    def eta(self) -> float:
        r""":math:`\eta`, the width of a stair's edge: a quarter of the mean step between ranks."""
        return 0.25 / len(self.knots)

    def first(self, n: int) -> "Blueprint":
        """The same with the table's first `n` entries alone."""
        _require_count("n", n, len(self.entries))
        return replace(
            self, chosen=self.chosen[:n], entries=self.entries[:n], shares=self.shares[:n]
        )

    def __repr__(self) -> str:
        return (
            f"Blueprint(entries={len(self.entries)}, features={self.entries.shape[1]}, "
            f"knots={len(self.knots)}, stairs={len(self.stairs)})"
        )


def design(
    laws: Iterable[Measure],
    operator: Operator,
    *,
    entries: int | None = None,
    knots: int | None = None,
    stairs: int | None = None,
) -> Blueprint:
    """The first half of `construct`, with its arguments and its errors: choose the numbers."""
    family = require_laws(laws)
    if entries is None and len(family) > MAX_ENTRIES:
        raise ValueError(
            f"a table of {len(family):,} laws is above the limit of {MAX_ENTRIES:,} entries; "
            "pass entries= to choose that many of them"
        )
    _require_count("entries", entries, min(MAX_ENTRIES, len(family)))
    _require_count("knots", knots, MAX_KNOTS, least=2)
    _require_count("stairs", stairs, MAX_STAIRS, least=2)
    _require_count("the laws' dimension", family[0].dim, MAX_DIM)
    clouds = [stand_in(law) for law in family]
    direction = choose_direction(clouds)

    # The operator may be slow, so it runs only once the laws have been accepted.
    answers = answers_to(family, operator)
    _require_count("the answers' dimension", answers[0].dim, MAX_DIM)
    on_line = answers[0].dim == 1
    knots_per_law = KNOTS_ON_LINE if on_line else KNOTS_OFF_LINE
    if stairs is None:
        stairs = STAIRS_ON_LINE if on_line else STAIRS_OFF_LINE
    knot_positions = choose_knots(clouds, direction, knots, knots_per_law)

    targets = [stand_in(answer) for answer in answers]
    all_targets = pooled(targets)
    stair_points = choose_stairs(all_targets, stairs)
    shares = shares_of(targets, stair_points)
    profiles = profiles_of(shares, stair_points)

    least_difference = DIFFERENT * np.sqrt(all_targets.cov.trace())
    features, values = choose_features(clouds, profiles, least_difference)
    chosen = np.arange(len(family)) if entries is None else _worst_first(values, profiles, entries)

    spreads = [_spread(cloud, direction) for cloud in clouds]
    return Blueprint(
        direction=direction,
        knots=knot_positions,
        features=features,
        chosen=chosen,
        entries=values[chosen],
        stairs=stair_points,
        shares=shares[chosen],
        spreads=np.array([min(spreads), max(spreads)]),
        coverage=Coverage(family, clouds),
    )


def _require_count(name: str, value: int | None, most: int, least: int = 1) -> None:
    """Refuse a count outside these limits. None stands for a default, and passes."""
    if value is not None and check.count(name, value, least) > most:
        raise ValueError(f"{name} must be at most {most:,}, got {value:,}")


def _spread(cloud: Empirical, direction: Array) -> float:
    """The mean of (t - E t)_+, where t is a token's coordinate along `direction`."""
    centred = (cloud.points - cloud.mean) @ direction
    return float(cloud.weights @ np.maximum(centred, 0))


def _worst_first(values: Array, profiles: Array, count: int) -> np.ndarray:
    """Start from the most typical answer, and keep adding the law that the table serves worst.

    `values` has a row of features for each law, and `profiles` a row for its answer.
    """
    most_typical = int(profile_distances(profiles, profiles.mean(axis=0)).argmin())
    chosen = [most_typical]
    to_nearest_entry = np.full(len(values), np.inf)
    errors = np.zeros(len(values))  # of each law, if it is given its nearest entry's answer
    while len(chosen) < count:
        newest = chosen[-1]
        to_newest = np.linalg.norm(values - values[newest], axis=1)
        won = to_newest < to_nearest_entry
        to_nearest_entry[won] = to_newest[won]
        errors[won] = profile_distances(profiles[won], profiles[newest])
        errors[chosen] = -1  # so that no law is chosen twice, even when all errors are 0
        chosen.append(int(errors.argmax()))
    return np.array(chosen)
