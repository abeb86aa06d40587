"""Small examples on the line and in the plane, and what their pictures need."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from mfcore import (
    Empirical,
    ExpPower,
    Gaussian,
    GaussianMixture,
    Layer,
    Measure,
    UniformBall,
    figures,
)
from mfcore import validate as check
from mfcore.validate import Array

__all__ = [
    "density",
    "histograms",
    "outlines",
    "pinwheel",
    "point_rows",
    "rotation",
    "tail_through",
]

_RING_POINTS = 49


def rotation(degrees: float) -> Array:
    """The matrix that turns the plane anticlockwise, shape (2, 2)."""
    angle = np.radians(check.number("degrees", degrees))
    cos = np.cos(angle)
    sin = np.sin(angle)
    return np.array([[cos, -sin], [sin, cos]])


def pinwheel(weights: ArrayLike) -> GaussianMixture:
    """A mixture with one long, thin Gaussian for each weight, evenly spaced around the origin.

    The first arm is at the top. Each is centred 1.4 from the origin, has the variances 0.4 and
    0.07, and is turned by 60 degrees from its radius.
    """
    shares = np.atleast_1d(check.array("weights", weights))
    shares = check.weights("weights", shares, len(shares))
    means = []
    covs = []
    for arm in range(len(shares)):
        angle = 90 + 360 * arm / len(shares)
        turn = rotation(angle + 60)
        means.append(rotation(angle) @ [1.4, 0])
        covs.append(turn @ np.diag([0.4, 0.07]) @ turn.T)
    return GaussianMixture(shares, means, covs)


def point_rows(kind: str, points: ArrayLike, **columns: Any) -> pd.DataFrame:
    """A table with the columns ``kind``, ``x`` and ``y``, and any others that are given.

    `points` is one point, or has shape (n, 2). A single value is repeated down its column.
    """
    places = np.atleast_2d(np.asarray(points, dtype=float))
    if places.shape[1:] != (2,):
        raise ValueError(
            f"points must have shape (n, 2), got {np.shape(points)}. The picture is of the "
            "plane, so give the law and the layers two dimensions"
        )
    return pd.DataFrame({"kind": kind, "x": places[:, 0], "y": places[:, 1], **columns})


def outlines(law: Measure, deviations: Iterable[float]) -> dict[tuple[int, float], Array]:
    """Closed curves that show a law in the plane, by component and size in standard deviations.

    A Gaussian, or each one in a mixture, has an ellipse of each size. A disc has only its edge.
    """
    if law.dim != 2 or not isinstance(law, Gaussian | GaussianMixture | UniformBall):
        raise ValueError(
            f"{law!r} has no outlines. Use a Gaussian, a GaussianMixture or a UniformBall, "
            "in two dimensions"
        )
    components = law.components if isinstance(law, GaussianMixture) else (law,)
    # A disc's standard deviation is half of its radius.
    sizes = [2.0] if isinstance(law, UniformBall) else list(deviations)
    rings = {}
    for index, component in enumerate(components):
        for size in sizes:
            rings[index, size] = figures.ellipse(component, size, _RING_POINTS)
    return rings


def density(law: Measure, y: ArrayLike) -> Array:
    """The density at `y` of a Gaussian, a mixture, a uniform law or an `ExpPower` on the line."""
    places = check.array("y", y)
    return np.sum([share * part.pdf(places) for share, part in _on_line(law)], axis=0)


def histograms(
    laws: Sequence[Measure], inputs: Sequence[Empirical], outputs: Sequence[Empirical]
) -> pd.DataFrame:
    """Clouds on the line before and after a model, beside each law rescaled to be standard.

    The laws are as in `density`, and each has one input and one output. The columns are ``law``
    (its number), ``series`` ("in", "out" or "target"), ``y``, ``density``, and ``height``, which
    is ``law + density``. All share 40 bins from -5 to 5, or further if a token lies beyond.
    """
    reach = max(5, *(abs(cloud.points).max() for cloud in [*inputs, *outputs]))
    edges = np.linspace(-reach, reach, 41)
    centres = (edges[:-1] + edges[1:]) / 2
    y = np.linspace(-reach, reach, 121)

    parts = []
    for index, (law, before, after) in enumerate(zip(laws, inputs, outputs, strict=True)):
        deviation = np.sqrt(law.cov[0, 0])
        target = deviation * density(law, law.mean[0] + deviation * y)
        for name, cloud in [("in", before), ("out", after)]:
            bars, _ = np.histogram(cloud.points[:, 0], edges, weights=cloud.weights, density=True)
            parts.append({"law": index, "series": name, "y": centres, "density": bars})
        parts.append({"law": index, "series": "target", "y": y, "density": target})
    table = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
    return table.assign(height=table["law"] + table["density"])


def tail_through(layer: Layer, law: Measure, radii: ArrayLike) -> pd.DataFrame:
    """The exact mass beyond each radius, before and after a layer, for a law as in `density`.

    The columns are ``stage`` ("in" or "out"), ``radius`` and ``tail``. The layer's map must be
    odd, and keep the radii in order. Then the mass beyond r ends up beyond the image of r.
    """
    before = np.unique(check.bounded("radii", radii, 0))
    tail = np.zeros(len(before))
    for share, part in _on_line(law):
        tail += share * (part.cdf(-before) + part.sf(before))

    images = layer(law, before)[:, 0]
    is_odd = np.allclose(layer(law, -before)[:, 0], -images)
    if not is_odd or (np.diff(abs(images)) <= 0).any():
        raise ValueError(
            f"on {law!r}, the layer's map is not odd, or does not keep the radii in order. "
            "Use a law that is symmetric about 0, and positive weights"
        )
    stages = [
        pd.DataFrame({"stage": "in", "radius": before, "tail": tail}),
        pd.DataFrame({"stage": "out", "radius": abs(images), "tail": tail}),
    ]
    return pd.concat(stages, ignore_index=True)


def _on_line(law: Measure) -> list[tuple[float, Any]]:
    """The law as a mixture of SciPy's distributions: each share, with its distribution."""
    if law.dim == 1:
        if isinstance(law, Gaussian):
            return [(1.0, stats.norm(law.mean[0], np.sqrt(law.cov[0, 0])))]
        if isinstance(law, GaussianMixture):
            parts = map(stats.norm, law.means[:, 0], np.sqrt(law.covs[:, 0, 0]))
            return list(zip(law.weights, parts, strict=True))
        if isinstance(law, UniformBall):
            return [(1.0, stats.uniform(-law.radius, 2 * law.radius))]
        if isinstance(law, ExpPower):
            return [(1.0, stats.gennorm(law.p))]
    raise ValueError(
        f"no density is known here for {law!r}. Use a Gaussian, a GaussianMixture, a UniformBall "
        "or an ExpPower, in one dimension"
    )
