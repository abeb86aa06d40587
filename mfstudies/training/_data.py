"""The reader's clouds and targets: checked, and thinned where they are too large."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mfcore import validate as check
from mfcore.measures import Empirical, Measure

Clouds = Iterable[ArrayLike | Empirical]
Points = NDArray[np.float32]


class Pair(NamedTuple):
    """An input, and what should become of it."""

    cloud: Empirical
    target: Empirical


def require_pairs(clouds: Any, targets: Any) -> list[Pair]:
    """Each cloud with its target. An error names the cloud that is at fault."""
    inputs = _require_clouds("clouds", clouds)
    wanted = _require_clouds("targets", targets)
    if len(wanted) != len(inputs):
        raise ValueError(
            f"targets must hold one cloud for each of {len(inputs)} clouds, got {len(wanted)}"
        )
    return [Pair(cloud, target) for cloud, target in zip(inputs, wanted, strict=True)]


def require_partners(pairs: list[Pair]) -> None:
    """Refuse a target whose rows cannot be the images of its cloud's rows."""
    for i, (cloud, target) in enumerate(pairs):
        if len(target) != len(cloud):
            raise ValueError(
                f"paired=True needs one point for each point, but clouds[{i}] has {len(cloud)} "
                f"and targets[{i}] has {len(target)}. For targets of any size, leave paired out"
            )
        if is_weighted(target) and not np.allclose(target.weights, cloud.weights):
            raise ValueError(
                f"with paired=True a point keeps its weight, but targets[{i}] has other weights "
                f"than clouds[{i}]"
            )


def _require_clouds(name: str, value: Any) -> list[Empirical]:
    if getattr(value, "ndim", None) == 2:
        raise ValueError(
            f"{name} must be a list of clouds, but is one table of shape {np.shape(value)}. "
            f"If each row is a cloud on the line, pass {name}[:, :, None]"
        )
    if isinstance(value, Mapping | str) or not np.iterable(value):
        raise TypeError(f"{name} must be a list of clouds, got {type(value).__name__}")
    clouds = [_require_cloud(f"{name}[{i}]", cloud) for i, cloud in enumerate(value)]
    if not clouds:
        raise ValueError(f"{name} is empty: give at least one cloud")
    for i, cloud in enumerate(clouds):
        if cloud.dim != clouds[0].dim:
            raise ValueError(
                f"{name} must all have one dimension, but {name}[{i}] has {cloud.dim} and "
                f"{name}[0] has {clouds[0].dim}"
            )
    return clouds


def _require_cloud(name: str, value: Any) -> Empirical:
    if isinstance(value, Empirical):
        return value
    if isinstance(value, Measure):
        raise TypeError(
            f"{name} is a {type(value).__name__}, not a point cloud; pass law.sample(n, rng)"
        )
    if np.isscalar(value):
        raise ValueError(f"{name} must be a cloud of points, got the single value {value!r}")
    return Empirical(check.points(name, value))


def is_weighted(cloud: Empirical) -> bool:
    """Whether the points' masses differ."""
    return bool(np.ptp(cloud.weights) > 0)


def thin(cloud: Empirical, most: int, rng: np.random.Generator) -> Empirical:
    """The cloud itself if it has at most `most` points, and otherwise so many at random."""
    if len(cloud) <= most:
        return cloud
    return Empirical(cloud.points[_random_rows(cloud, most, rng)])


def thin_partners(pair: Pair, most: int, rng: np.random.Generator) -> Pair:
    """`thin` for a cloud whose rows go with those of its target."""
    if len(pair.cloud) <= most:
        return pair
    rows = _random_rows(pair.cloud, most, rng)
    return Pair(Empirical(pair.cloud.points[rows]), Empirical(pair.target.points[rows]))


def _random_rows(cloud: Empirical, count: int, rng: np.random.Generator) -> np.ndarray:
    """Equal masses are drawn without replacement. Unequal ones need it, to keep their shares."""
    if is_weighted(cloud):
        return rng.choice(len(cloud), count, p=cloud.weights / cloud.weights.sum())
    return rng.choice(len(cloud), count, replace=False)
