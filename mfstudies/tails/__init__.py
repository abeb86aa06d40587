"""The tail of a model's output in one call, far beyond the reach of a sample."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import mfcore as mf
from mfcore import validate as check
from mfcore.layers import audit
from mfcore.reference import Reference, exact_output, has_closed_form, require_model
from mfcore.rounding import rounded
from mfcore.tails import class_of
from mfcore.validate import Array

from . import _rays as rays

__all__ = ["OutputTail", "output_tail"]

Map = Callable[[Array], Array]
Radii = tuple[Array, Array, str]  # of the input, of the output, and how they were found

LEVELS = tuple(10.0 ** -np.arange(1, 10))
MIN_LEVEL, MAX_LEVELS, MAX_POINTS, MAX_PAIRS = 1e-100, 100, 2**19, 2e10


@dataclass(frozen=True, repr=False)
class OutputTail:
    r"""What `output_tail` measured: for each mass, the least radius with only that much beyond it.

    Attributes
    ----------
    levels : (n,) array
        The masses.
    inputs, radii : (n,) arrays
        The radii of the law, and of the model's output.
    envelope : (n,) array
        The radii of the proved envelope, which no input of the class exceeds.
    guarantee : mfcore.Guarantees
        The classes behind it.
    reference : str
        How the output was found and tested.
    """

    levels: Array
    inputs: Array
    radii: Array
    envelope: Array
    guarantee: mf.Guarantees
    reference: str

    def table(self) -> Any:
        """A DataFrame, with a row for each mass."""
        from pandas import DataFrame

        radii = {"input": self.inputs, "output": self.radii, "envelope": self.envelope}
        return DataFrame({"mass_beyond": self.levels, **radii})

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw the output's tail in `style`, between the input's and the envelope."""
        from mfcore import figures

        ax, table = ax or figures.subplots()[1], self.table().sort_values("mass_beyond")
        far = bool(self.envelope.min() > 1e3 * max(self.inputs.max(), self.radii.max()))
        for name, look in (
            ("input", figures.GUIDE),
            ("output", {"marker": "o", **style}),
            ("envelope", {**figures.THEORY, "label": "proved envelope" + far * ", off the page"}),
        ):
            radii = np.nan * table[name] if far and name == "envelope" else table[name]
            ax.loglog(radii, table.mass_beyond, **{"label": name, **look})
        ax.set(xlabel="radius $r$", ylabel="mass beyond $r$")
        figures.plain_ticks(ax.xaxis)
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25), ncols=2)
        return ax

    def __repr__(self) -> str:
        safe = {"envelope": partial(rounded, up=True)}
        table = self.table().to_string(index=False, float_format="{:.4g}".format, formatters=safe)
        return f"{table}\n{self.reference}.\nThe envelope is proved, for every input of the class."


def output_tail(
    model: mf.Layer,
    law: mf.Measure,
    levels: ArrayLike = LEVELS,
    *,
    alpha: float = 2.0,
    beta: float | None = None,
    delta: float = 0.1,
    grid: tuple[float, float] | None = None,
    tolerance: float = 0.02,
    seed: int = 0,
) -> OutputTail:
    r"""The radii beyond which the output of `model` on `law` has the masses `levels`.

    No sample reaches these masses. So the exact map is followed along rays from the centre of the
    law, or of each component, and on a ray the law's mass is known. The line has two rays. In
    space there are enough to find a half-space of the least mass, and a request that needs too
    many is refused at once. A spike of the map that falls between rays, or between the points on
    them, is not seen. A point cloud as the law is exact, in any dimension, for that cloud alone.

    Parameters
    ----------
    levels : numbers from 1e-100 to below 1
        By default :math:`10^{-1}` to :math:`10^{-9}`.
    alpha, beta, delta : float
        The envelope's, as in `guarantees`. By default ``beta = subgaussian_beta(law, alpha)``.
    grid : (radius, spacing), optional
        On the line, take ``law.discretize`` with these two lengths as the context, **untested**.
        By default the context is exact, or is tested on the far queries.
    tolerance : float
        The share of a radius by which it may be in doubt. Beyond it a RuntimeError says why.
    seed : int
        It seeds the rays' directions, and the test of the context.

    Examples
    --------
    >>> import mfcore as mf
    >>> found = output_tail(mf.Attention(0.5, 1, 1), mf.Gaussian(0, 1), [0.05, 1e-12])
    >>> found.inputs.round(2), found.radii.round(2)
    (array([1.96, 7.13]), array([ 2.94, 10.7 ]))
    """
    stack = require_model(model, law)
    masses = np.atleast_1d(check.bounded("levels", levels, MIN_LEVEL))
    if masses.ndim > 1 or not 0 < len(masses) <= MAX_LEVELS or masses.max() >= 1:
        raise ValueError(f"levels must be a list of 1 to {MAX_LEVELS} masses, each below 1")
    if (share := check.positive("tolerance", tolerance)) > 0.5:
        raise ValueError(f"tolerance is a share of a radius, and at most 0.5, got {share:g}")
    rng = np.random.default_rng(check.count("seed", seed, 0))
    parts = [] if isinstance(law, mf.Empirical) else rays.parts_of(law)
    bound = mf.guarantees(stack, *class_of(law, alpha, beta), delta)

    if isinstance(law, mf.Empirical):
        inputs, radii, note = _of_cloud(stack, law, masses)
    elif grid is None:
        inputs, radii, note = _tested(stack, law, parts, masses, share, rng)
    else:
        inputs, radii, note = _on_grid(stack, law, parts, masses, grid)
    if (inputs / (1 + share) > _envelope(np.log(bound.alpha), np.log(bound.beta), masses)).any():
        raise ValueError(f"law is outside the class with alpha = {alpha:g} and beta = {beta}")
    envelope = _envelope(bound.layers[-1].log_alpha, bound.layers[-1].log_beta, masses)
    return OutputTail(masses, inputs, radii, envelope, bound, note)


def _envelope(log_alpha: float, log_beta: float, levels: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.exp(log_beta / 2) * np.sqrt(log_alpha - np.log(levels))


def _of_cloud(model: mf.Transformer, cloud: mf.Empirical, levels: Array) -> Radii:
    found = []
    for each in (cloud, cloud.with_points(model(cloud, cloud.points))):
        radii, log_tail = mf.log_tail(each)
        found.append(radii[(log_tail[1:] > np.log(levels[:, None]) + 1e-12).sum(axis=1)])
    return found[0], found[1], "Exact for this cloud, and not for a law that it was drawn from"


def _norms(function: Map, fans: list[rays.Fan]) -> list[Array]:
    points = [fan.points for fan in fans]
    images = function(np.concatenate([x.reshape(-1, x.shape[-1]) for x in points]))
    ends = np.cumsum([x[..., 0].size for x in points])
    pieces = np.split(np.hypot.reduce(images, axis=1, initial=0.0), ends[:-1])
    return [piece.reshape(x.shape[:-1]) for piece, x in zip(pieces, points, strict=True)]


def _admit(
    points: float, cost: float, levels: Array, advice: str, error: type[Exception] = ValueError
) -> None:
    """Refuse too many points. Each costs more on a grid, or with many levels."""
    if points > (limit := MAX_POINTS / max(cost, len(levels) / 16)):
        raise error(f"the rays need {points:,.0f} points, and the limit is {limit:,.0f}. {advice}")


def _on_grid(
    model: mf.Transformer, law: mf.Measure, parts: list[rays.Part], levels: Array, grid: Any
) -> Radii:
    if law.dim > 1:
        raise ValueError(f"grid is for a law on the line, and this one has dimension {law.dim}")
    radius, spacing = check.vector("grid", check.bounded("grid", grid, 0, strict=True), 2)
    if isinstance(law, mf.UniformBall):  # whole cells, so that the edge is in the right place
        spacing = law.radius / (np.ceil(2 * law.radius / spacing) + 0.5)
    step = radius / max(1, round(radius / spacing)) / 2  # the queries are twice as fine
    reach = parts[0].reach(1e-9 * levels.min())
    points = sum(2 * reach * part.factor.item() / step for part in parts)
    _admit(points, 1, levels, "Use a larger spacing")
    nodes = law.discretize(radius=radius, spacing=spacing)
    readers = sum(layer.uses_context for layer in model.layers) or 1
    if (pairs := readers * len(nodes) * (len(nodes) + points)) > MAX_PAIRS:
        raise ValueError(f"grid needs {pairs:.1e} pairs of points; the limit is {MAX_PAIRS:.0e}")
    fans = [fan for part in parts for fan in rays.on_lattice(part, step, reach)]
    inputs, radii = (
        rays.radii(fans, _norms(f, fans), levels) for f in (np.asarray, partial(model, nodes))
    )
    return inputs, radii, "Quadrature, not tested: vary its radius and its spacing"


def _tested(
    model: mf.Transformer,
    law: mf.Measure,
    parts: list[rays.Part],
    levels: Array,
    tolerance: float,
    rng: np.random.Generator,
) -> Radii:
    """Add points to the rays, or rays, until fewer of either would give the same radii."""
    count, steps = (2, 256) if law.dim == 1 else (256, 24)
    while count < min(parts[0].rays_needed(levels.min(), tolerance / 2), 2**60):
        count *= 2
    advice = "Use larger levels or a larger tolerance; a point cloud needs no rays"
    cost = 1 if has_closed_form(model, law) else 4
    _admit(len(parts) * count * steps, cost, levels, advice)
    reach = parts[0].reach(1e-3 * levels.min())
    exact, error = _reference(model, law, parts, reach, tolerance, rng)
    while True:
        lengths = np.linspace(0, reach, steps + 1)
        fans = [rays.spread(part, count, lengths, rng) for part in parts]
        found = [_with_doubts(fans, _norms(f, fans), levels) for f in (np.asarray, exact.map)]
        coarse, noise = np.max([doubts for _, doubts in found], axis=0)
        doubt = f"a radius is in doubt by {error + coarse + noise:.2%}"
        if error + coarse + noise <= tolerance:
            note = exact.note if cost > 1 else "The exact map has a closed form"
            return found[0][0], found[1][0], f"{note}.\nOn {count * len(parts):,} rays, {doubt}"
        count, steps = (count, 2 * steps) if coarse > noise else (2 * count, steps)
        why = f"With half as many {doubt}. {advice}"
        _admit(len(parts) * count * steps, cost, levels, why, RuntimeError)


def _with_doubts(fans: list[rays.Fan], norms: list[Array], levels: Array) -> tuple[Array, Array]:
    """The radii. Also their relative change on half the points, and across a 95% interval."""
    radii = rays.radii(fans, norms, levels)
    halved = [fan._replace(lengths=fan.lengths[::2]) for fan in fans]
    coarse = rays.radii(halved, [each[..., ::2] for each in norms], levels)
    ends = [rays.radii(fans, norms, levels, t) for t in (-2.4, 2.4) if len(norms[0]) > 1]
    changes = abs(np.array([coarse, radii, *ends]) - radii) / np.maximum(radii, 1e-150)
    return radii, np.array([changes[0].max(), changes[1:].max()])


def _reference(
    model: mf.Transformer,
    law: mf.Measure,
    parts: list[rays.Part],
    reach: float,
    tolerance: float,
    rng: np.random.Generator,
) -> tuple[Reference, float]:
    """The exact map, tested on far queries, which read the farthest keys. Also its relative error.

    Unless the keys are bounded, a few directions can hold all of that error and decide the tail.
    So their mean is held to a twentieth of the tolerance.
    """
    lengths = np.linspace(0, reach, 257 if law.dim == 1 else 5)[1:]
    probes = np.vstack([rays.spread(part, 128, lengths, rng).points for part in parts])
    probes = probes.reshape(-1, law.dim)
    scale = np.linalg.norm(model(law.sample(256, rng), probes), axis=1).mean()
    bounded, _ = audit.bounded(model.layers, isinstance(law, mf.UniformBall))
    allowed = tolerance * scale / (4 if bounded else 20)
    found = exact_output(model, law, allowed, rng, probes=probes)
    if found.error > tolerance * scale / 2:
        raise RuntimeError(f"{found.note}. That is too much: use a larger tolerance")
    return found, found.error and found.error / scale
