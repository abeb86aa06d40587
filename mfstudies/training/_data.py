"""The reader's clouds and targets, checked and made float32."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfcore import validate as check

Points = NDArray[np.float32]


def require_clouds(clouds: Any) -> Points:
    """The inputs, as a (count, N, d) array."""
    return _points("clouds", clouds, ("count", "N", "dim"))


def require_paired(targets: Any, clouds: Points) -> list[Points]:
    """An (N, k) array for each cloud, with a row for each of its points."""
    given = _points("targets", targets, ("count", "N", "dim"))
    if given.shape[:2] != clouds.shape[:2]:
        raise ValueError(
            f"targets must hold one point for each point of clouds: shapes {given.shape} and "
            f"{clouds.shape}. For targets of any size, pass paired=False"
        )
    return list(given)


def require_unpaired(targets: Any, count: int) -> list[Points]:
    """An (M, k) array for each of `count` clouds. M may differ between them."""
    if not np.iterable(targets):
        raise TypeError(f"targets must be a list of clouds, got {type(targets).__name__}")
    given = [_points(f"targets[{i}]", target, ("M", "dim")) for i, target in enumerate(targets)]
    if len(given) != count:
        raise ValueError(
            f"targets must hold one cloud for each of {count} clouds, got {len(given)}"
        )
    dims = {target.shape[1] for target in given}
    if len(dims) > 1:
        raise ValueError(f"targets must all have one dimension, got {sorted(dims)}")
    return given


def _points(name: str, value: Any, axes: tuple[str, ...]) -> Points:
    """`value` in float32, if it has these axes. Their names serve the error message."""
    array = check.array(name, value)
    if array.ndim != len(axes) or array.size == 0:
        shape = ", ".join(axes)
        raise ValueError(f"{name} must have a non-empty shape ({shape}), got {array.shape}")
    if np.abs(array).max() > np.finfo(np.float32).max:
        raise ValueError(f"{name} is too large for float32: rescale it to about unit size")
    return array.astype(np.float32)
