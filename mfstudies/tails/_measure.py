"""`output_tail` itself: check the request, find the radii, and put the envelope beside them."""

import numpy as np
from numpy.typing import ArrayLike

import mfcore as mf
from mfcore import validate as check
from mfcore.reference import require_model
from mfcore.reference.exact import FIRST_GRID
from mfcore.tails import class_of
from mfcore.validate import Array

from ._context import GIVEN_NOTE, Request
from ._levels import radii_that_can_be_found
from ._parts import Part, parts_of
from ._rays import TIE
from ._refinement import Radii
from ._result import OutputTail

#: The default masses.
LEVELS = tuple(10.0 ** -np.arange(1, 10))

#: The smallest mass. Squares and shares of it must stay within float64.
MIN_LEVEL = 1e-100

#: The most masses in one call.
MAX_LEVELS = 100

#: A radius that is in doubt by more than this share says nothing.
MAX_TOLERANCE = 0.5

#: A first grid with more nodes than this is thinned, or no finer one could be made to test it.
MAX_FIRST_NODES = 10_000


def output_tail(
    model: mf.Layer,
    law: mf.Measure,
    levels: ArrayLike = LEVELS,
    *,
    alpha: float = 2.0,
    beta: float | None = None,
    delta: float = 0.1,
    grid: tuple[float, float] | None = None,
    context: mf.Empirical | None = None,
    tolerance: float = 0.02,
    seed: int = 0,
) -> OutputTail:
    r"""The radii beyond which the output of `model` on `law` has the masses `levels`.

    No sample reaches these masses. So the exact map is followed along rays from the centre of the
    law, or of each component, and on a ray the law's mass is known. The line has two rays. In
    space there are enough to find a half-space of the least mass. In many dimensions that takes too
    many, so plain draws give the larger masses, and the radii of the smaller ones are NaN. A point
    cloud as the law is exact, in any dimension, for that cloud alone.

    The context is tested at points along the rays. A spike of the map that falls between the rays,
    or between the points on them, is not seen.

    Parameters
    ----------
    levels : numbers from 1e-100 to below 1
        By default :math:`10^{-1}` to :math:`10^{-9}`.
    alpha, beta, delta : float
        The envelope's, as in `guarantees`. By default ``beta = subgaussian_beta(law, alpha)``.
    grid : (radius, spacing), optional
        On the line, the first grid of nodes to try as the context, as two lengths. Like any
        other, it is widened and refined until it passes its tests. A point cloud needs none.
    context : Empirical, optional
        A cloud for attention to read in place of `law`, such as ``law.discretize(...)``. The radii
        are then those of ``model(context, x)`` for x from `law`, which is another question.
    tolerance : float
        The share by which any one radius may be in doubt. Beyond it a RuntimeError says why.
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
    masses = _checked_levels(levels)
    tolerance = check.positive("tolerance", tolerance)
    if tolerance > MAX_TOLERANCE:
        raise ValueError(
            f"tolerance is a share of a radius, and at most {MAX_TOLERANCE}, got {tolerance:g}"
        )
    rng = np.random.default_rng(check.count("seed", seed, 0))
    if context is not None:
        _check_context(context, law, grid)

    if isinstance(law, mf.Empirical):
        guarantee = mf.guarantees(stack, *class_of(law, alpha, beta), delta)
        found = _radii_of_cloud(stack, law, masses, context)
    else:
        parts = parts_of(law)  # first, since it has the best advice for a law that is not known
        guarantee = mf.guarantees(stack, *class_of(law, alpha, beta), delta)
        first_grid = FIRST_GRID if grid is None else _in_deviations(grid, law, parts)
        request = Request(stack, law, parts, masses, tolerance, first_grid, context)
        found = radii_that_can_be_found(request, rng)

    input_envelope = _envelope(np.log(guarantee.alpha), np.log(guarantee.beta), masses)
    if (found.inputs > (1 + tolerance) * input_envelope).any():
        raise ValueError(f"law is outside the class with alpha = {alpha:g} and beta = {beta}")
    last = guarantee.layers[-1]
    envelope = _envelope(last.log_alpha, last.log_beta, masses)
    return OutputTail(masses, found.inputs, found.outputs, envelope, guarantee, found.note)


def _checked_levels(levels: ArrayLike) -> Array:
    masses = np.atleast_1d(check.bounded("levels", levels, MIN_LEVEL))
    if masses.ndim > 1 or not 1 <= len(masses) <= MAX_LEVELS or masses.max() >= 1:
        raise ValueError(f"levels must be a list of 1 to {MAX_LEVELS} masses, each below 1")
    return masses.copy()


def _check_context(context: mf.Empirical, law: mf.Measure, grid: ArrayLike | None) -> None:
    if not isinstance(context, mf.Empirical):
        raise TypeError(f"context must be a point cloud, got a {type(context).__name__}")
    if context.dim != law.dim:
        raise ValueError(f"context has dimension {context.dim}, but law has {law.dim}")
    if grid is not None:
        raise ValueError("pass grid, where the search for a context starts, or context, not both")


def _in_deviations(grid: ArrayLike, law: mf.Measure, parts: list[Part]) -> tuple[float, float]:
    """The radius and spacing of `grid`, in the units of `exact_output`."""
    if law.dim > 1:
        raise ValueError(f"grid is for a law on the line, and this one has dimension {law.dim}")
    radius, spacing = check.vector("grid", check.bounded("grid", grid, 0, strict=True), 2)
    spacing = max(spacing, 2 * radius * len(parts) / MAX_FIRST_NODES)
    if isinstance(law, mf.GaussianMixture):  # each component has a grid in its own deviations
        deviation = max(part.factor.item() for part in parts)
    else:
        deviation = np.sqrt(law.cov.item())
    if deviation == 0:  # point masses are their own nodes, in any units
        return radius, spacing
    return radius / deviation, spacing / deviation


def _envelope(log_alpha: float, log_beta: float, levels: Array) -> Array:
    """The radii at which ``alpha * exp(-r**2 / beta)`` equals each level."""
    with np.errstate(over="ignore"):
        return np.exp(log_beta / 2) * np.sqrt(log_alpha - np.log(levels))


def _radii_of_cloud(
    model: mf.Transformer, cloud: mf.Empirical, levels: Array, context: mf.Empirical | None
) -> Radii:
    note = "Exact for this cloud, and not for a law that it was drawn from"
    if context is None:
        context = cloud
    else:
        note += f".\n{GIVEN_NOTE}"
    image = cloud.with_points(model(context, cloud.points))
    return Radii(_cloud_quantiles(cloud, levels), _cloud_quantiles(image, levels), note)


def _cloud_quantiles(cloud: mf.Empirical, levels: Array) -> Array:
    radii, log_mass_from = mf.log_tail(cloud)
    log_mass_beyond = log_mass_from[1:]  # of each radius but the last, which has nothing beyond it
    too_heavy = log_mass_beyond > np.log(levels[:, None]) + TIE
    return radii[too_heavy.sum(axis=1)]
