"""A model's map on a law, as a function that tests its grid on the queries that it is given."""

import numpy as np

from .. import validate as check
from ..layers import Layer, Transformer, audit
from ..measures import Empirical, Measure
from ..validate import Array
from . import grids
from .carry import Map, carried, has_closed_form, require_model
from .grid_search import GridSearch, Step
from .influence import ROUND_OFF
from .own_law import require_one_law
from .probes import Probes
from .survey import lengths

#: The scale of the outputs is taken from this many contexts, of as many tokens each.
SMALL_CONTEXTS = 16


def quadrature_map(
    model: Layer, law: Measure, radius: float, spacing: float, *, tolerance: float | None = 0.01
) -> Map:
    """The function ``x -> model(law, x)``, also where the deeper contexts have no closed form.

    A grid of at most 60,000 weighted nodes stands for the law. Each call of the function widens
    and refines that grid until it passes at every query of the call, or raises RuntimeError.

    Parameters
    ----------
    radius, spacing : float
        Those of the first grid to try, in standard deviations of `law`.
    tolerance : float or None
        How far an output may be off, as a share of its distance from the centre of the usual
        outputs, or of their spread if that is larger. None gives the map of the first grid as it
        is, for a study of the grid's own error.

    Examples
    --------
    A grid of radius 3 lacks the keys that the query 5 reads, so it is widened.

    >>> import mfcore as mf
    >>> identity = mf.FeedForward([[1], [-1]], [[1, -1]])
    >>> model = mf.Transformer([identity, mf.Attention(1, 1, 1)])
    >>> mf.quadrature_map(model, mf.Gaussian(0, 1), 3, 0.5)([5]).round(1)
    array([[10.]])
    """
    model = require_model(model, law)
    radius = check.positive("radius", radius)
    spacing = check.positive("spacing", spacing)
    share = None if tolerance is None else check.positive("tolerance", tolerance)
    require_one_law(law)
    nodes = grids.grid(law, radius, spacing)
    audit.require_maps(model.layers, nodes, weighted=bool(np.ptp(nodes.weights)))
    if share is None or isinstance(law, Empirical):
        return carried(model, law, nodes)
    if has_closed_form(model, law):
        return lambda x: model(law, x)
    return _TestedMap(model, law, radius, spacing, share)


class _TestedMap:
    def __init__(
        self, model: Transformer, law: Measure, radius: float, spacing: float, tolerance: float
    ) -> None:
        self.search = GridSearch(model, law, radius, spacing, grids.MAX_NODES)
        self.tolerance = tolerance
        # Outputs in small contexts have a spread even if the exact output is a single point.
        tokens = law.sample(SMALL_CONTEXTS**2, np.random.default_rng(0)).points
        clouds = tokens.reshape(SMALL_CONTEXTS, SMALL_CONTEXTS, law.dim)
        weights = np.full(SMALL_CONTEXTS, 1 / SMALL_CONTEXTS)
        outputs = model._push_each(clouds, weights).reshape(-1, model.output_dim)
        self.centre = np.median(outputs, axis=0)
        self.spread = float(np.median(lengths(outputs - self.centre)))

    def __call__(self, x: Array) -> Array:
        queries = Empirical(check.points("x", x, self.search.law.dim))
        # The allowances need the outputs. A short grid understates them, which is safe.
        rough = self.search.map(Step())(queries.points)
        scales = np.maximum(lengths(rough - self.centre), self.spread)
        round_off = ROUND_OFF * lengths(rough) + np.finfo(float).tiny
        probes = Probes.of(queries, self.tolerance * scales + round_off)
        return self.search.passing(probes).map(queries.points)
